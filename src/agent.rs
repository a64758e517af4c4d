//! All that acting needs.

use candle_core::{Device, Tensor};
use sbeed_envs::{Actions, Rng, Spec, stream};

use crate::moments::Moments;
use crate::networks::{Mlp, Network};
use crate::policy::{Policy, distribution};
use crate::settings::NetworkSettings;
use crate::{Error, Result};

/// π and V, with the normalisers that make them independent of the task's units.
pub struct Agent {
    /// π, of standardised observations.
    pub policy: Policy,
    /// V, of standardised observations and in units of [`Agent::reward_unit`].
    pub value: Box<dyn Network>,
    /// The moments of the observations.
    pub observations: Moments,
    /// The moments of the discounted return so far in an episode.
    pub returns: Moments,
    pub(crate) actions: Actions,
    pub(crate) network: NetworkSettings,
    pub(crate) device: Device,
}

impl Agent {
    /// An untrained agent, whose policy is nearly the same in every state.
    pub fn new(
        observations: usize,
        actions: &Actions,
        network: &NetworkSettings,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        let distribution = distribution(actions, network.log_std, device)?;
        let mlp = |outputs, gain, purpose| {
            Mlp::new(
                observations,
                &network.hidden,
                outputs,
                gain,
                &mut stream(seed, purpose),
                device,
            )
        };
        Ok(Self {
            policy: Policy {
                network: Box::new(mlp(distribution.inputs(), 0.01, "policy")?),
                distribution,
            },
            value: Box::new(mlp(1, 1.0, "value")?),
            observations: Moments::new(observations),
            returns: Moments::new(1),
            actions: actions.clone(),
            network: network.clone(),
            device: device.clone(),
        })
    }

    /// The best action for each observation, in the task's units. Observations are concatenated.
    pub fn act(&self, observations: &[f64]) -> Result<Vec<f64>> {
        Ok(self.policy.distribution.to_task(&self.draw(&single(observations), None)?))
    }

    /// V of each observation, in the task's reward units.
    pub fn values(&self, observations: &[f64]) -> Result<Vec<f64>> {
        let values = self.value.forward(&self.states(&single(observations))?)?;
        let in_task_units = |value: f32| f64::from(value) * self.reward_unit();
        Ok(values.flatten_all()?.to_vec1()?.into_iter().map(in_task_units).collect())
    }

    /// The deviation of the discounted return, by which the solver divides rewards.
    pub fn reward_unit(&self) -> f64 {
        let (mean, deviation) = (self.returns.mean[0].abs(), self.returns.variance[0].sqrt());
        // A return that hardly varies gives no scale, but its size does.
        match deviation.max(1e-3 * mean) {
            0.0 => 1.0,
            unit => unit,
        }
    }

    /// Observations as the networks take them.
    pub fn states(&self, observations: &[f32]) -> Result<Tensor> {
        let size = self.observations.mean.len();
        if !observations.len().is_multiple_of(size) {
            let found = observations.len();
            return Err(Error::Input(format!(
                "expected observations of {size} values, got {found} values"
            )));
        }
        let shape = (observations.len() / size, size);
        Ok(Tensor::from_vec(self.observations.standardise(observations), shape, &self.device)?)
    }

    /// Raw actions: random ones, or the mode if there is no generator.
    pub(crate) fn draw(&self, observations: &[f32], rng: Option<&mut Rng>) -> Result<Vec<f32>> {
        let outputs = self.policy.network.forward(&self.states(observations)?)?;
        Ok(self.policy.distribution.draw(&outputs.detach(), rng)?)
    }

    /// Refuses a task that this agent cannot play.
    pub(crate) fn check_fits(&self, task: &Spec) -> Result<()> {
        let size = self.observations.mean.len();
        if size == task.observations && self.actions == task.actions {
            return Ok(());
        }
        Err(Error::Input(format!(
            "the policy has {size} observations and actions {}, but the task has {} and {}",
            self.actions, task.observations, task.actions
        )))
    }
}

pub(crate) fn single(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&x| x as f32).collect()
}
