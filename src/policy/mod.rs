//! The policy π: a network, and a family of distributions over actions.

mod gaussian;
mod softmax;

use candle_core::{Device, Result, Tensor, Var};
use sbeed_envs::{Actions, Rng};

use crate::networks::Network;
use crate::settings::NetworkSettings;
use gaussian::Gaussian;
pub(crate) use softmax::Softmax;

/// A differentiable function from a row of [encoded](Distribution::encode) actions to a number.
pub type Score<'a> = &'a dyn Fn(&Tensor) -> Result<Tensor>;

/// A family of distributions over actions, indexed by a network's outputs.
///
/// It works on *raw* actions, which are free of the task's units and bounds.
pub trait Distribution: Send + Sync {
    /// The outputs that the network must have.
    fn inputs(&self) -> usize;

    /// Parameters of its own.
    fn variables(&self) -> Vec<Var>;

    /// A raw action for each row: a random one, or the mode if there is no generator.
    fn draw(&self, outputs: &Tensor, rng: Option<&mut Rng>) -> Result<Vec<f32>>;

    /// The actions to give to the task.
    fn to_task(&self, raw: &[f32]) -> Vec<f64>;

    /// The raw actions behind some of the task's.
    fn to_raw(&self, actions: &[f64]) -> Vec<f32>;

    /// The log density of each row's raw action.
    fn log_density(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor>;

    /// What must be subtracted from [`log_density`](Self::log_density) to give log π(a|s).
    fn log_jacobian(&self, raw: &Tensor) -> Result<Tensor>;

    /// For each row, KL(π at `from` ‖ π at `to`). The distribution's own parameters take no gradient.
    fn divergence(&self, from: &Tensor, to: &Tensor) -> Result<Tensor>;

    /// The actions as a dual sees them, in a way that does not depend on π.
    fn encode(&self, raw: &Tensor) -> Result<Tensor>;

    /// The same, for actions that were drawn at these outputs. It may use that to whiten them.
    fn encode_relative(&self, _outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        self.encode(raw)
    }

    /// For each row, a differentiable, unbiased estimate of E[score(a) − λ·log π(a|s)] under π.
    fn soft_expectation(
        &self,
        outputs: &Tensor,
        score: Score,
        smoothing: f64,
        rng: &mut Rng,
    ) -> Result<Tensor>;
}

/// The family that suits a set of actions.
pub(crate) fn distribution(
    actions: &Actions,
    settings: &NetworkSettings,
    device: &Device,
) -> Result<Box<dyn Distribution>> {
    Ok(match actions {
        Actions::Continuous(bounds) => Box::new(Gaussian::new(bounds, settings, device)?),
        Actions::Discrete(ranges) => Box::new(Softmax::new(ranges)),
    })
}

/// The length of an encoded action: one number for a continuous one, and one for each choice.
pub fn encoded_width(actions: &Actions) -> usize {
    match actions {
        Actions::Continuous(bounds) => bounds.len(),
        Actions::Discrete(ranges) => Softmax::new(ranges).inputs(),
    }
}

/// π(a|s), for standardised observations.
pub struct Policy {
    /// From observations to the distribution's inputs.
    pub network: Box<dyn Network>,
    /// From those to actions.
    pub distribution: Box<dyn Distribution>,
}

impl Policy {
    /// The network's parameters, then the distribution's.
    pub fn variables(&self) -> Vec<Var> {
        [self.network.variables(), self.distribution.variables()].concat()
    }

    /// The log density of each row's raw action.
    pub fn log_density(&self, states: &Tensor, raw: &Tensor) -> Result<Tensor> {
        self.distribution.log_density(&self.network.forward(states)?, raw)
    }
}
