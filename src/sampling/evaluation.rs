//! The return of a policy's mode.

use rand::RngExt;
use sbeed_envs::{Task, stream};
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

/// Plays exactly `episodes` episodes with the policy's mode and frozen normalisers.
///
/// The episodes are chosen before any starts, so short ones are not favoured. None of them is
/// a training episode, whatever the seed.
pub fn evaluate(agent: &Agent, task: &Task, episodes: usize, seed: u64) -> Result<Evaluation> {
    if !(1..=MOST_EPISODES).contains(&episodes) {
        return Err(Error::Input(format!(
            "the episodes must number from 1 to {MOST_EPISODES}, not {episodes}"
        )));
    }
    agent.check_fits(task.spec())?;
    let mut seeds = stream(seed, "evaluation episodes");
    let mut waiting = 0..episodes;
    let mut playing: Vec<Option<usize>> = vec![None; episodes.min(COPIES)];
    let mut copies = task.batch(playing.len())?;
    let mut returns = vec![0.0; episodes];
    loop {
        let mut starts = vec![None; playing.len()];
        for (copy, episode) in
            playing.iter_mut().enumerate().filter(|(copy, _)| !copies.running()[*copy])
        {
            if let Some(ended) = std::mem::replace(episode, waiting.next()) {
                returns[ended] = copies.returns()[copy];
            }
            starts[copy] = episode.map(|_| seeds.random());
        }
        if playing.iter().all(Option::is_none) {
            break;
        }
        copies.reset(&starts)?;
        copies.step(&agent.act(copies.observations())?)?;
    }
    let mean = returns.iter().sum::<f64>() / episodes as f64;
    let variance = returns.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / episodes as f64;
    Ok(Evaluation { mean, std: variance.sqrt(), returns })
}
