//! The policy π: a network, and a family of distributions over actions.

mod gaussian;

use candle_core::{Device, Result, Tensor, Var};
use sbeed_envs::{Actions, Rng};

use crate::networks::Network;
use gaussian::Gaussian;

/// A family of distributions over actions, indexed by a network's outputs.
///
/// It works on *raw* actions, which are unbounded and free of the task's units.
pub trait Distribution: Send + Sync {
    /// The outputs that the network must have.
    fn inputs(&self) -> usize;

    /// Parameters of its own.
    fn variables(&self) -> Vec<Var>;

    /// A raw action for each row: a random one, or the mode if there is no generator.
    fn draw(&self, outputs: &Tensor, rng: Option<&mut Rng>) -> Result<Vec<f32>>;

    /// The actions to give to the task.
    fn to_task(&self, raw: &[f32]) -> Vec<f64>;

    /// The log density of each row's raw action.
    fn log_density(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor>;

    /// What must be subtracted from [`log_density`](Self::log_density) to give log π(a|s).
    /// No parameter affects it.
    fn log_jacobian(&self, raw: &[f32]) -> Vec<f32>;

    /// The actions as a dual sees them.
    fn standardise(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor>;
}

/// The family that suits a set of actions.
pub(crate) fn distribution(
    actions: &Actions,
    log_std: f64,
    device: &Device,
) -> Result<Box<dyn Distribution>> {
    Ok(match actions {
        Actions::Continuous(bounds) => Box::new(Gaussian::new(bounds, log_std, device)?),
    })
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
