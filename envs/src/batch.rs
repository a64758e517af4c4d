//! Copies of a task that step together.

use serde::{Deserialize, Serialize};

use crate::noise::Noisy;
use crate::{Actions, Error, Noise, Result, Scene, Spec, Step};

/// Longer episodes are not remembered, so that memory stays bounded.
const LONGEST_REMEMBERED: usize = 100_000;

/// Where the copies of a batch run. `reset` and `step` write the observations of the copies they move.
pub(crate) trait Copies: Send {
    /// Starts an episode in each copy that has a seed.
    fn reset(&mut self, seeds: &[Option<u64>], observations: &mut [f64]) -> Result<()>;

    /// What a copy looks like, if it can be drawn.
    fn scene(&self, _copy: usize) -> Option<Scene> {
        None
    }

    /// Steps each copy that is running.
    fn step(
        &mut self,
        running: &[bool],
        actions: &[f64],
        observations: &mut [f64],
        steps: &mut [Step],
    ) -> Result<()>;
}

/// Copies of a task that step together, with the time limit enforced and every number finite.
///
/// A copy whose episode has ended waits for [`reset`](Self::reset), so the observation after a
/// step is always that step's real successor. Results do not depend on the number of threads.
pub struct Batch {
    spec: Spec,
    copies: Box<dyn Copies>,
    noise: Noisy,
    observations: Vec<f64>,
    steps: Vec<Step>,
    running: Vec<bool>,
    ages: Vec<usize>,
    returns: Vec<f64>,
    histories: Vec<History>,
}

/// All that decides an episode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct History {
    seed: u64,
    actions: Vec<f64>,
}

/// A batch's running episodes: for each, its seed, its actions, and the observation and the return
/// that they led to.
///
/// Playing them again restores every detail of any simulator, even one in another process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot(Vec<Option<(History, Vec<f64>, f64)>>);

impl Snapshot {
    /// Removes the first `count` copies, and returns them.
    pub fn take(&mut self, count: usize) -> Self {
        Self(self.0.drain(..count.min(self.0.len())).collect())
    }
}

impl FromIterator<Snapshot> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Snapshot>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl Batch {
    pub(crate) fn new(spec: Spec, noise: Noise, copies: Box<dyn Copies>, count: usize) -> Self {
        Self {
            noise: Noisy::new(noise, count),
            observations: vec![0.0; count * spec.observations],
            steps: vec![Step::default(); count],
            running: vec![false; count],
            ages: vec![0; count],
            returns: vec![0.0; count],
            histories: vec![History::default(); count],
            spec,
            copies,
        }
    }

    /// The latest observations, one copy after another.
    pub fn observations(&self) -> &[f64] {
        &self.observations
    }

    /// The latest observation of one copy.
    pub fn observation(&self, copy: usize) -> &[f64] {
        &self.observations[copy * self.spec.observations..][..self.spec.observations]
    }

    /// What a copy looks like, if the task can be drawn.
    pub fn scene(&self, copy: usize) -> Option<Scene> {
        self.copies.scene(copy)
    }

    /// Whether each copy is within an episode.
    pub fn running(&self) -> &[bool] {
        &self.running
    }

    /// The undiscounted return of each copy's latest episode so far, without noise on the rewards.
    pub fn returns(&self) -> &[f64] {
        &self.returns
    }

    /// Starts an episode in each copy that is given a seed. Seed and actions decide the episode.
    pub fn reset(&mut self, seeds: &[Option<u64>]) -> Result<()> {
        expect_length("seeds", seeds.len(), self.running.len())?;
        if seeds.iter().all(Option::is_none) {
            return Ok(());
        }
        self.copies.reset(seeds, &mut self.observations)?;
        let rows = self.observations.chunks_mut(self.spec.observations);
        for (copy, (seed, observation)) in seeds.iter().zip(rows).enumerate() {
            let Some(seed) = *seed else { continue };
            expect_finite("observation after a reset", observation)?;
            self.noise.reset(copy, seed, observation);
            (self.running[copy], self.ages[copy], self.returns[copy]) = (true, 0, 0.0);
            self.histories[copy].seed = seed;
            self.histories[copy].actions.clear();
        }
        Ok(())
    }

    /// Gives each running copy its action. The step of a copy that waits stays as it was.
    pub fn step(&mut self, actions: &[f64]) -> Result<&[Step]> {
        self.step_some(&self.running.clone(), actions)?;
        Ok(&self.steps)
    }

    fn step_some(&mut self, moving: &[bool], actions: &[f64]) -> Result<()> {
        let size = self.spec.actions.size();
        expect_length("action values", actions.len(), moving.len() * size)?;
        for (action, _) in actions.chunks(size).zip(moving).filter(|(_, moving)| **moving) {
            expect_finite("action", action)?;
            if let Actions::Discrete(ranges) = &self.spec.actions
                && !action.iter().zip(ranges).all(|(x, [first, last])| {
                    x.fract() == 0.0 && (*first..=*last).contains(&(*x as i64))
                })
            {
                return Err(Error::Failed(format!(
                    "the action {action:?} is not among {}",
                    self.spec.actions
                )));
            }
        }
        let applied = self.noise.actions(&self.spec.actions, moving, actions);
        self.copies.step(moving, &applied, &mut self.observations, &mut self.steps)?;
        let rows = self.observations.chunks_mut(self.spec.observations);
        for (copy, observation) in rows.enumerate().filter(|(copy, _)| moving[*copy]) {
            let step = &mut self.steps[copy];
            expect_finite("observation", observation)?;
            if !step.reward.is_finite() {
                return Err(Error::Failed(format!("the reward is {}", step.reward)));
            }
            self.ages[copy] += 1;
            self.returns[copy] += step.reward;
            self.noise.outcome(copy, observation, &mut step.reward);
            step.truncated |= self.ages[copy] >= self.spec.time_limit;
            self.running[copy] = !step.ended();
            if self.ages[copy] <= LONGEST_REMEMBERED {
                self.histories[copy].actions.extend_from_slice(&actions[copy * size..][..size]);
            }
        }
        Ok(())
    }

    /// What [`restore`](Self::restore) needs.
    pub fn snapshot(&self) -> Snapshot {
        let episode = |copy: usize| {
            (self.histories[copy].clone(), self.observation(copy).to_vec(), self.returns[copy])
        };
        Snapshot(
            (0..self.running.len()).map(|copy| self.running[copy].then(|| episode(copy))).collect(),
        )
    }

    /// Plays a snapshot's episodes again. Returns the copies that did not arrive where they had
    /// been, as happens if a task ignores its seed. Those wait for a reset.
    pub fn restore(&mut self, Snapshot(episodes): &Snapshot) -> Result<Vec<usize>> {
        self.running.fill(false);
        let seeds: Vec<_> = episodes
            .iter()
            .map(|episode| episode.as_ref().map(|(history, ..)| history.seed))
            .collect();
        self.reset(&seeds)?;
        let size = self.spec.actions.size();
        let mut actions = vec![0.0; episodes.len() * size];
        for t in 0.. {
            let mut moving = vec![false; episodes.len()];
            for (copy, episode) in
                episodes.iter().enumerate().filter(|(copy, _)| self.running[*copy])
            {
                if let Some(action) = episode
                    .as_ref()
                    .and_then(|(history, ..)| history.actions.get(t * size..(t + 1) * size))
                {
                    actions[copy * size..][..size].copy_from_slice(action);
                    moving[copy] = true;
                }
            }
            if !moving.contains(&true) {
                break;
            }
            self.step_some(&moving, &actions)?;
        }
        let astray = |&copy: &usize| {
            episodes[copy].as_ref().is_some_and(|(_, observation, earned)| {
                !self.running[copy]
                    || self.observation(copy) != observation
                    || self.returns[copy] != *earned
            })
        };
        let lost: Vec<usize> = (0..episodes.len()).filter(astray).collect();
        lost.iter().for_each(|&copy| self.running[copy] = false);
        Ok(lost)
    }
}

pub(crate) fn expect_length(what: &str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Failed(format!("expected {expected} {what}, got {found}")))
}

fn expect_finite(what: &str, values: &[f64]) -> Result<()> {
    match values.iter().position(|x| !x.is_finite()) {
        None => Ok(()),
        Some(at) => Err(Error::Failed(format!("entry {at} of the {what} is {}", values[at]))),
    }
}
