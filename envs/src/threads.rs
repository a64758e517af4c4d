//! Copies that are Rust values, stepped on the current rayon pool.

use std::time::{Duration, Instant};

use rand::SeedableRng;
use rayon::prelude::*;

use crate::batch::{Copies, expect_length};
use crate::{Env, Result, Rng, Scene, Step};

/// Waking other threads costs more than it saves on less work than this.
const WORTH_SHARING: Duration = Duration::from_micros(40);

pub(crate) struct Threaded {
    slots: Vec<Slot>,
    share: bool,
}

/// Aligned so that two threads never write to one cache line.
#[repr(align(128))]
struct Slot {
    env: Box<dyn Env>,
    rng: Rng,
    observation: Vec<f64>,
    outcome: Option<Result<Step>>,
}

impl Slot {
    fn observe(&mut self) {
        self.observation.clear();
        self.env.observe(&mut self.observation);
    }

    fn copy_observation(&self, out: &mut [f64]) -> Result<()> {
        expect_length("values in an observation", self.observation.len(), out.len())?;
        out.copy_from_slice(&self.observation);
        Ok(())
    }
}

impl Threaded {
    pub fn new(envs: Vec<Box<dyn Env>>) -> Self {
        let slot =
            |env| Slot { env, rng: Rng::seed_from_u64(0), observation: vec![], outcome: None };
        Self { slots: envs.into_iter().map(slot).collect(), share: false }
    }
}

impl Copies for Threaded {
    fn scene(&self, copy: usize) -> Option<Scene> {
        self.slots[copy].env.scene()
    }

    fn reset(&mut self, seeds: &[Option<u64>], observations: &mut [f64]) -> Result<()> {
        let rows = observations.chunks_mut(observations.len() / seeds.len());
        for ((slot, seed), row) in self.slots.iter_mut().zip(seeds).zip(rows) {
            if let Some(seed) = *seed {
                slot.rng = Rng::seed_from_u64(seed);
                slot.env.reset(&mut slot.rng)?;
                slot.observe();
                slot.copy_observation(row)?;
            }
        }
        Ok(())
    }

    fn step(
        &mut self,
        running: &[bool],
        actions: &[f64],
        observations: &mut [f64],
        steps: &mut [Step],
    ) -> Result<()> {
        let size = actions.len() / running.len();
        let advance = |(copy, slot): (usize, &mut Slot)| {
            if running[copy] {
                slot.outcome = Some(slot.env.step(&actions[copy * size..][..size], &mut slot.rng));
                slot.observe();
            }
        };
        let started = Instant::now();
        if self.share {
            self.slots.par_iter_mut().with_max_len(1).enumerate().for_each(advance);
        } else {
            self.slots.iter_mut().enumerate().for_each(advance);
        }
        self.share = started.elapsed() > WORTH_SHARING && rayon::current_num_threads() > 1;

        // In order, so that the error reported does not depend on which thread came first.
        let rows = observations.chunks_mut(observations.len() / running.len());
        for ((slot, step), row) in self.slots.iter_mut().zip(steps).zip(rows) {
            if let Some(outcome) = slot.outcome.take() {
                *step = outcome?;
                slot.copy_observation(row)?;
            }
        }
        Ok(())
    }
}
