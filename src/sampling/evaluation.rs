//! Whole episodes, and the return of a policy's mode.

use rand::RngExt;
use sbeed_envs::{Step, Task, stream};
use serde::Serialize;

use crate::{Agent, Error, Result};

/// Episodes that run side by side.
const COPIES: usize = 16;
const MOST_EPISODES: usize = 1_000_000;

/// Undiscounted returns, in the task's own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The mean of the returns.
    pub mean: f64,
    /// Their standard deviation, with n in the denominator.
    pub std: f64,
    /// Each episode's return.
    pub returns: Vec<f64>,
}

impl Evaluation {
    pub(crate) fn of(returns: Vec<f64>) -> Self {
        let count = returns.len() as f64;
        let mean = returns.iter().sum::<f64>() / count;
        let variance = returns.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count;
        Self { mean, std: variance.sqrt(), returns }
    }
}

/// Plays exactly `episodes` episodes with the policy's mode and frozen normalisers.
///
/// The episodes are chosen before any starts, so short ones are not favoured. They are drawn
/// apart from the training episodes, whatever the seed.
pub fn evaluate(agent: &Agent, task: &Task, episodes: usize, seed: u64) -> Result<Evaluation> {
    agent.check_fits(task.spec())?;
    play(task, episodes, seed, |observations| agent.act(observations), |_| ())
}

/// One step of one episode.
pub(crate) struct Played<'a> {
    pub episode: usize,
    pub observation: &'a [f64],
    pub action: &'a [f64],
    pub step: Step,
    pub next_observation: &'a [f64],
}

/// The seeds of the episodes that are played for `seed`, in order.
pub(crate) fn episode_seeds(seed: u64) -> impl Iterator<Item = u64> {
    stream(seed, "evaluation episodes").random_iter()
}

/// Plays episodes with the actions that `act` gives for a batch of observations.
pub(crate) fn play(
    task: &Task,
    episodes: usize,
    seed: u64,
    mut act: impl FnMut(&[f64]) -> Result<Vec<f64>>,
    mut watch: impl FnMut(Played),
) -> Result<Evaluation> {
    if !(1..=MOST_EPISODES).contains(&episodes) {
        return Err(Error::Input(format!(
            "the episodes must number from 1 to {MOST_EPISODES}, not {episodes}"
        )));
    }
    let (size, width) = (task.spec().observations, task.spec().actions.size());
    let mut waiting = (0..episodes).zip(episode_seeds(seed));
    let mut playing: Vec<Option<usize>> = vec![None; episodes.min(COPIES)];
    let mut copies = task.batch(playing.len())?;
    let mut returns = vec![0.0; episodes];
    loop {
        let mut starts = vec![None; playing.len()];
        for (episode, start) in
            playing.iter_mut().zip(&mut starts).filter(|(episode, _)| episode.is_none())
        {
            (*episode, *start) = waiting.next().unzip();
        }
        if playing.iter().all(Option::is_none) {
            return Ok(Evaluation::of(returns));
        }
        copies.reset(&starts)?;
        let before = copies.observations().to_vec();
        let actions = act(&before)?;
        for (copy, step) in copies.step(&actions)?.to_vec().into_iter().enumerate() {
            let Some(episode) = playing[copy] else { continue };
            let (observation, action) =
                (&before[copy * size..][..size], &actions[copy * width..][..width]);
            watch(Played {
                episode,
                observation,
                action,
                step,
                next_observation: copies.observation(copy),
            });
            if step.ended() {
                (returns[episode], playing[copy]) = (copies.returns()[copy], None);
            }
        }
    }
}
