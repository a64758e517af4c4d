//! The entropy weight λ.

use crate::settings::{Lambda, Settings};
use crate::{Agent, Result, Store};

/// The most by which log λ moves in an iteration, when it follows the entropy.
const RATE: f64 = 0.005;

pub(super) struct Smoothing {
    rule: Lambda,
    target_entropy: f64,
    /// λ in the solver's units, unless it is fixed in the task's.
    scaled: f64,
}

impl Smoothing {
    pub fn new(Settings { objective, network, .. }: &Settings) -> Self {
        Self {
            rule: objective.lambda,
            target_entropy: objective.entropy,
            scaled: objective.lambda_scale * network.reward_scale,
        }
    }

    /// λ in the solver's units.
    pub fn weight(&self, agent: &Agent) -> f64 {
        match self.rule {
            Lambda::Fixed(lambda) => lambda / agent.reward_unit(),
            Lambda::Auto | Lambda::Entropy => self.scaled,
        }
    }

    /// Takes π's entropy for each number in an action.
    pub fn adapt(&mut self, entropy: f64) {
        if self.rule == Lambda::Entropy {
            self.scaled *= (RATE * (self.target_entropy - entropy).clamp(-1.0, 1.0)).exp();
        }
    }

    pub fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.value("smoothing", &mut self.scaled)
    }
}
