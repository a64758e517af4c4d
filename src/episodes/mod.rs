//! Stored episodes: recording them, and their `.npz` file.

mod expert;
mod minari;
mod npz;

use std::path::Path;

use sbeed_envs::{Task, stream};

use crate::agent::single;
use crate::sampling::{Played, Successor, Transitions, play};
use crate::settings::MINARI;
use crate::{Agent, Error, Evaluation, Result};
pub(crate) use expert::Expert;

/// Steps in the task's own units, one row each, with one episode after another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Episodes {
    /// The observation before each step.
    pub observations: Vec<f32>,
    /// What was passed to the task.
    pub actions: Vec<f64>,
    /// The observation after each step. An expert's file may leave it empty.
    pub next_observations: Vec<f32>,
    /// The rewards. An expert's file may leave them empty.
    pub rewards: Vec<f32>,
    /// Whether each step reached a terminal state.
    pub terminations: Vec<bool>,
    /// Whether each step's episode was cut there.
    pub truncations: Vec<bool>,
    /// The name of the task that was played, if that is known.
    pub task: String,
}

/// Who chooses the actions of a recording.
#[derive(Clone, Copy)]
pub enum Player<'a> {
    /// The policy's mode. The episodes are those that [`evaluate`](crate::evaluate) plays.
    Mode(&'a Agent),
    /// Draws from the policy.
    Sample(&'a Agent),
    /// Uniformly random actions.
    Random,
}

impl Episodes {
    /// Plays `count` episodes, and returns them with their returns.
    pub fn record(
        task: &Task,
        player: Player,
        count: usize,
        seed: u64,
    ) -> Result<(Self, Evaluation)> {
        let (spec, rng) = (task.spec(), &mut stream(seed, "recorded actions"));
        if let Player::Mode(agent) | Player::Sample(agent) = player {
            agent.check_fits(spec)?;
        }
        let act = |observations: &[f64]| match player {
            Player::Mode(agent) => agent.act(observations),
            Player::Sample(agent) => agent.sample(observations, rng),
            Player::Random => Ok(observations
                .chunks(spec.observations)
                .flat_map(|_| spec.actions.sample(rng))
                .collect()),
        };
        let mut apart: Vec<Self> = vec![];
        let evaluation = play(task, count, seed, act, |played| {
            apart.resize_with(apart.len().max(played.episode + 1), Self::default);
            apart[played.episode].push(&played);
        })?;
        let mut all = Self { task: task.name().to_owned(), ..Self::default() };
        for episode in apart {
            all.observations.extend(episode.observations);
            all.actions.extend(episode.actions);
            all.next_observations.extend(episode.next_observations);
            all.rewards.extend(episode.rewards);
            all.terminations.extend(episode.terminations);
            all.truncations.extend(episode.truncations);
        }
        Ok((all, evaluation))
    }

    /// Reads an `.npz` file or `minari:ID`, and refuses episodes that cannot be this task's.
    pub fn load(source: &str, task: &Task) -> Result<Self> {
        Self::load_without(source, task, &[])
    }

    /// The same, but the `optional` arrays may be missing.
    fn load_without(source: &str, task: &Task, optional: &[&str]) -> Result<Self> {
        let read = |path: &Path| {
            let episodes = Self::from_npz(path, task.spec(), optional)?;
            require_same(&episodes.task, task)?;
            Ok(episodes)
        };
        match source.strip_prefix(MINARI) {
            Some(id) => minari::to_npz(id).and_then(|file| read(file.path())),
            None => read(source.as_ref()),
        }
        .map_err(Error::reading(source.as_ref()))
    }

    fn push(&mut self, played: &Played) {
        self.observations.extend(single(played.observation));
        self.actions.extend(played.action);
        self.next_observations.extend(single(played.next_observation));
        self.rewards.push(played.step.reward as f32);
        self.terminations.push(played.step.terminated);
        self.truncations.push(played.step.truncated);
    }

    /// Whether the next row carries on from this one. Shuffled or thinned rows do not.
    fn goes_on(&self, row: usize) -> bool {
        let size = self.observations.len() / self.terminations.len();
        let (after, next) = (
            &self.next_observations[row * size..][..size],
            self.observations.get((row + 1) * size..(row + 2) * size),
        );
        !self.terminations[row] && !self.truncations[row] && next == Some(after)
    }

    /// Each episode's discounted return so far, at each row.
    pub(crate) fn discounted_returns(&self, gamma: f64) -> Vec<f32> {
        let mut earlier = 0.0;
        let so_far = |(row, &reward): (usize, &f32)| {
            let sum = gamma * earlier + f64::from(reward);
            // Rows in any order still give sums of a typical size, so only an episode's end restarts.
            earlier = if self.terminations[row] || self.truncations[row] { 0.0 } else { sum };
            sum as f32
        };
        self.rewards.iter().enumerate().map(so_far).collect()
    }

    pub(crate) fn into_transitions(self, agent: &Agent) -> Transitions {
        let (rows, mut extras) = (self.rewards.len(), vec![]);
        let size = self.observations.len() / rows;
        let successor = |row: usize| match (self.terminations[row], self.goes_on(row)) {
            (true, _) => Successor::Terminal,
            (_, true) => Successor::NextRow,
            _ => {
                extras.extend_from_slice(&self.next_observations[row * size..][..size]);
                Successor::Extra((rows + extras.len() / size - 1) as u32)
            }
        };
        let successors = (0..rows).map(successor).collect();
        let mut observations = self.observations;
        observations.append(&mut extras);
        Transitions {
            observations,
            actions: agent.policy.distribution.to_raw(&self.actions),
            rewards: self.rewards,
            successors,
        }
    }
}

/// Shapes do not tell all tasks apart.
fn require_same(played: &str, task: &Task) -> Result<(), String> {
    match (family(played), family(task.name())) {
        (Some(theirs), Some(ours)) if theirs != ours => {
            Err(format!("its episodes are of {played}, not {}", task.name()))
        }
        _ => Ok(()),
    }
}

/// A registered task's name without its version. Task files get copied and renamed, so have none.
fn family(name: &str) -> Option<&str> {
    let (family, version) = name.rsplit([':', '/']).next()?.rsplit_once("-v")?;
    version.parse::<u32>().is_ok().then_some(family)
}
