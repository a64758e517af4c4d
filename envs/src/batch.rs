//! Copies of a task that step together.

use crate::{Error, Result, Spec, Step};

/// Where the copies of a batch run. Both methods write the observations of the copies they move.
pub(crate) trait Copies: Send {
    /// Starts an episode in each copy that has a seed.
    fn reset(&mut self, seeds: &[Option<u64>], observations: &mut [f64]) -> Result<()>;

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
    observations: Vec<f64>,
    steps: Vec<Step>,
    running: Vec<bool>,
    ages: Vec<usize>,
    returns: Vec<f64>,
}

impl Batch {
    pub(crate) fn new(spec: Spec, copies: Box<dyn Copies>, count: usize) -> Self {
        Self {
            observations: vec![0.0; count * spec.observations],
            steps: vec![Step::default(); count],
            running: vec![false; count],
            ages: vec![0; count],
            returns: vec![0.0; count],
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

    /// Whether each copy is within an episode.
    pub fn running(&self) -> &[bool] {
        &self.running
    }

    /// The undiscounted return of each copy's latest episode so far.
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
        for copy in (0..seeds.len()).filter(|&copy| seeds[copy].is_some()) {
            expect_finite("observation after a reset", self.observation(copy))?;
            (self.running[copy], self.ages[copy], self.returns[copy]) = (true, 0, 0.0);
        }
        Ok(())
    }

    /// Gives each running copy its action. The step of a copy that waits stays as it was.
    pub fn step(&mut self, actions: &[f64]) -> Result<&[Step]> {
        let size = self.spec.actions.size();
        expect_length("action values", actions.len(), self.running.len() * size)?;
        actions.chunks(size).try_for_each(|action| expect_finite("action", action))?;
        self.copies.step(&self.running, actions, &mut self.observations, &mut self.steps)?;
        for copy in 0..self.running.len() {
            if !self.running[copy] {
                continue;
            }
            expect_finite("observation", self.observation(copy))?;
            let step = &mut self.steps[copy];
            if !step.reward.is_finite() {
                return Err(Error::Failed(format!("the reward is {}", step.reward)));
            }
            self.ages[copy] += 1;
            self.returns[copy] += step.reward;
            step.truncated |= self.ages[copy] >= self.spec.time_limit;
            self.running[copy] = !step.ended();
        }
        Ok(&self.steps)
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
