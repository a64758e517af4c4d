//! The theorem's rate, with its measure computed from exact gradients.

use rand::RngExt;
use sbeed::envs::{Mdp, stream};
use sbeed::plot::{Axis, Panel};
use sbeed::sampling::{Successor, Transitions};
use sbeed::{Result, Task};

use crate::cases::solver;
use crate::{line, log_slope, side_by_side};

const STATES: usize = 5;
const ACTIONS: usize = 2;
/// Each action has this many equally likely outcomes.
const OUTCOMES: usize = 4;
const SEEDS: [u64; 4] = [0, 1, 2, 3];

/// An MDP whose steps are independent and uniform in (s, a), and a batch with every outcome once.
/// A mean over that batch is therefore the exact expectation.
fn problem() -> Result<(Task, Transitions)> {
    let (rng, rows) = (&mut stream(0, "rate"), STATES * ACTIONS * OUTCOMES);
    let rewards: Vec<Vec<f64>> =
        (0..STATES).map(|_| (0..ACTIONS).map(|_| rng.random_range(-1.0..1.0)).collect()).collect();
    let (mut transitions, mut all) =
        (vec![vec![vec![0.0; STATES]; ACTIONS]; STATES], Transitions::default());
    all.observations = vec![0.0; 2 * rows * STATES];
    for row in 0..rows {
        let (state, action, next) =
            (row / (ACTIONS * OUTCOMES), row / OUTCOMES % ACTIONS, rng.random_range(0..STATES));
        transitions[state][action][next] += 1.0 / OUTCOMES as f64;
        all.observations[row * STATES + state] = 1.0;
        all.observations[(rows + row) * STATES + next] = 1.0;
        all.actions.push(action as f32);
        all.rewards.push(rewards[state][action] as f32);
        all.successors.push(Successor::Extra((rows + row) as u32));
    }
    Ok((
        Task::finite(
            "rate",
            Mdp::new(vec![1.0 / STATES as f64; STATES], 1, &[], transitions, rewards)?,
        )?,
        all,
    ))
}

/// The measure after each iteration, averaged over the seeds, as the theorem's expectation is.
fn measures(iterations: usize, batch: usize) -> Result<Vec<f64>> {
    let (task, all) = problem()?;
    let runs = side_by_side(&SEEDS, |seed| {
        // Small, and in the task's own units, so that every batch size solves the same problem.
        let assignments = format!(
            "preset=theorem seed={seed} objective.lambda=1 network.normalise=never network.hidden=[16] dual.features=32 \
             dual.bandwidth=0.3 solver.policy_rate=0.2 solver.value_rate=0.2 batch.envs=16 batch.horizon={} steps=1e12 solver.measure_every=1000000",
            batch / 16
        );
        let mut solver = solver(&task, &assignments)?;
        let measure = |_| {
            solver.iterate()?;
            let exact = solver.measure(all.clone())?;
            Ok(["value", "policy", "dual"]
                .iter()
                .filter_map(|player| exact.get(&format!("stationarity_{player}")))
                .sum())
        };
        (0..iterations).map(measure).collect::<Result<Vec<f64>>>()
    })?;
    Ok((0..iterations)
        .map(|t| runs.iter().map(|run| run[t]).sum::<f64>() / runs.len() as f64)
        .collect())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn panels() -> Result<Vec<Panel>> {
    let (mut best, mut average, mut late) = (vec![], vec![], vec![]);
    for length in [32, 64, 128, 256, 512, 1024, 2048] {
        let measures = measures(length, length)?;
        best.push((length as f64, measures.iter().copied().fold(f64::INFINITY, f64::min)));
        average.push((length as f64, mean(&measures)));
    }
    for batch in [16, 32, 64, 128, 256, 512] {
        late.push((batch as f64, mean(&measures(6000, batch)?[4000..])));
    }
    println!(
        "batch = T: the best measure has the slope {:.2}, and the mean {:.2}",
        log_slope(&best),
        log_slope(&average)
    );
    println!("fixed batch: the late mean has the slope {:.2} in the batch", log_slope(&late));

    let reference = |points: &[(f64, f64)]| {
        line(
            "slope −1",
            [points[0].0, points[points.len() - 1].0]
                .map(|x| (x, 2.0 * points[0].1 * points[0].0 / x)),
        )
    };
    let panel = |title: &str, x, curves| Panel {
        title: title.to_owned(),
        x: Axis::log(x),
        y: Axis::log("stationarity measure"),
        curves,
    };
    Ok(vec![
        panel(
            "batch = T",
            "iterations T",
            vec![reference(&average), line("best", best), line("mean", average)],
        ),
        panel(
            "fixed batch",
            "batch",
            vec![reference(&late), line("mean of iterations 4001 to 6000", late)],
        ),
    ])
}
