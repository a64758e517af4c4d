//! Noise that makes any task's transitions random.

use std::borrow::Cow;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{Actions, Error, Result, Rng, stream};

/// Noise between a task and its agent. It is drawn anew at each step, from the episode's seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Noise {
    /// For a continuous action, a deviation as a share of half its range, or in its own units if
    /// it is unbounded. For a discrete one, the probability that a uniform draw replaces it.
    pub action: f64,
    /// A deviation, in the observation's own units.
    pub observation: f64,
    /// A deviation, in the reward's own units. Reported returns leave it out.
    pub reward: f64,
}

impl Noise {
    /// Refuses a level that is out of range for a task with these actions.
    pub fn validate(&self, actions: &Actions) -> Result<()> {
        let most_action = if actions.is_discrete() { 1.0 } else { 1e30 };
        for (name, value, most) in [
            ("action", self.action, most_action),
            ("observation", self.observation, 1e30),
            ("reward", self.reward, 1e30),
        ] {
            if !(0.0..=most).contains(&value) {
                return Err(Error::Input(format!(
                    "`noise.{name}` must be from 0 to {most:?}, not {value}"
                )));
            }
        }
        Ok(())
    }
}

/// The noise of a batch, with a generator for each copy.
pub(crate) struct Noisy {
    noise: Noise,
    rngs: Vec<Rng>,
}

/// Adds normal noise of deviation `scale`.
pub(crate) fn shake(values: &mut [f64], scale: f64, rng: &mut Rng) {
    if scale > 0.0 {
        values.iter_mut().for_each(|x| *x += scale * rng.sample::<f64, _>(StandardNormal));
    }
}

impl Noisy {
    pub fn new(noise: Noise, copies: usize) -> Self {
        Self { noise, rngs: vec![stream(0, "noise"); copies] }
    }

    pub fn reset(&mut self, copy: usize, seed: u64, observation: &mut [f64]) {
        if self.noise != Noise::default() {
            self.rngs[copy] = stream(seed, "noise");
            shake(observation, self.noise.observation, &mut self.rngs[copy]);
        }
    }

    pub fn actions<'a>(
        &mut self,
        space: &Actions,
        moving: &[bool],
        actions: &'a [f64],
    ) -> Cow<'a, [f64]> {
        let level = self.noise.action;
        if level == 0.0 {
            return Cow::Borrowed(actions);
        }
        let mut actions = actions.to_vec();
        let rows = actions.chunks_mut(space.size()).zip(&mut self.rngs).zip(moving);
        for ((action, rng), _) in rows.filter(|(_, moving)| **moving) {
            match space {
                Actions::Discrete(_) if rng.random_bool(level) => {
                    action.copy_from_slice(&space.sample(rng))
                }
                Actions::Discrete(_) => {}
                Actions::Continuous(bounds) => {
                    for (x, &[low, high]) in action.iter_mut().zip(bounds) {
                        let unit = if (high - low).is_finite() { (high - low) / 2.0 } else { 1.0 };
                        *x = (*x + level * unit * rng.sample::<f64, _>(StandardNormal))
                            .clamp(low, high);
                    }
                }
            }
        }
        Cow::Owned(actions)
    }

    pub fn outcome(&mut self, copy: usize, observation: &mut [f64], reward: &mut f64) {
        shake(observation, self.noise.observation, &mut self.rngs[copy]);
        shake(std::slice::from_mut(reward), self.noise.reward, &mut self.rngs[copy]);
    }
}
