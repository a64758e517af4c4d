//! Finds the usual faults of a home-made task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Batch, Error, Noise, Result, Step, Task, stream};

const EPISODES: u64 = 6;
const MOST_STEPS: usize = 1000;

/// What [`check`] found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// Faults that stop a run or spoil its result.
    pub problems: Vec<String>,
    /// Things that are legal, but often a mistake.
    pub notes: Vec<String>,
}

/// Each observation, with the step that led to it.
type Episode = Vec<(Vec<f64>, Step)>;

/// Plays a few episodes, with random and with extreme actions, and names what is wrong.
pub fn check(task: &Task) -> Findings {
    let mut findings = Findings::default();
    match catch_unwind(AssertUnwindSafe(|| examine(task, &mut findings))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => findings.problems.push(error.to_string()),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            findings.problems.push(format!("the task panicked: {}", text.unwrap_or("no message")));
        }
    }
    findings
}

fn examine(task: &Task, Findings { problems, notes }: &mut Findings) -> Result<()> {
    let task = &task.with_noise(Noise::default())?;
    let mut copy = task.batch(1)?;
    let episodes =
        (0..EPISODES).map(|seed| play(task, &mut copy, seed)).collect::<Result<Vec<_>>>()?;
    let (same_copy, new_copy) = (play(task, &mut copy, 2)?, play(task, &mut task.batch(1)?, 2)?);

    let differs = |again: &Episode| episodes[2].iter().zip(again).position(|(a, b)| a != b);
    match differs(&same_copy).into_iter().chain(differs(&new_copy)).min() {
        None => {}
        Some(0) => problems
            .push("reset ignores its seed: one seed gave different first observations".to_owned()),
        Some(step) => problems.push(format!(
            "one seed and the same actions gave different results at step {step}: \
             a step ignores the seed, or something outlives a reset"
        )),
    }

    let all = || episodes.iter().flatten();
    let bounds = task.observation_bounds()?;
    if ![0, task.spec().observations].contains(&bounds.len()) {
        problems.push(format!(
            "there are {} observation bounds for {} numbers",
            bounds.len(),
            task.spec().observations
        ));
    }
    problems.extend(all().find_map(|(observation, _)| {
        // Bounds are often f32 where observations are f64.
        let outside = |(x, [low, high]): (&f64, &[f64; 2])| {
            (*x as f32) < (*low as f32) || (*x as f32) > (*high as f32)
        };
        let index = observation.iter().zip(&bounds).position(outside)?;
        Some(format!(
            "entry {index} of the observation was {}, outside its bounds {:?}",
            observation[index], bounds[index]
        ))
    }));

    if episodes.iter().all(|episode| episode[0] == episodes[0][0]) {
        notes.push("every seed starts with the same observation; if the start should vary, reset ignores its seed".to_owned());
    }
    if all().all(|(observation, _)| *observation == episodes[0][0].0) {
        notes.push("the observation never changes".to_owned());
    }
    if all().all(|(_, step)| step.reward == 0.0) {
        notes.push("no reward was ever earned, so learning may not start".to_owned());
    }
    if episodes.iter().all(|episode| episode.len() == 2 && episode[1].1.terminated) {
        notes.push("every episode reaches a terminal state on its first step".to_owned());
    }
    Ok(())
}

/// Seed 0 holds every action at its lower bound and seed 1 at its upper one. The others are random.
fn play(task: &Task, copy: &mut Batch, seed: u64) -> Result<Episode> {
    let (actions, rng) = (&task.spec().actions, &mut stream(seed, "check"));
    copy.reset(&[Some(seed)])?;
    let mut episode = vec![(copy.observations().to_vec(), Step::default())];
    while copy.running()[0] && episode.len() <= MOST_STEPS {
        let mut action = actions.sample(rng);
        for (x, bounds) in action.iter_mut().zip(actions.bounds()) {
            *x = bounds.get(seed as usize).copied().filter(|bound| bound.is_finite()).unwrap_or(*x);
        }
        let at_step = |cause| {
            Error::Failed(format!("at step {} with the action {action:?}: {cause}", episode.len()))
        };
        let step = copy.step(&action).map_err(at_step)?[0];
        episode.push((copy.observations().to_vec(), step));
    }
    Ok(episode)
}
