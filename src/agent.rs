//! All that acting needs.

use candle_core::{DType, Device, Tensor};
use sbeed_envs::{Actions, Rng, Spec, stream};

use crate::hardware::both;
use crate::moments::Moments;
use crate::networks::{Mlp, Network};
use crate::policy::{Policy, Softmax, distribution};
use crate::settings::NetworkSettings;
use crate::{Error, Result, Store};

/// π and V, with the normalisers that make them independent of the task's units.
pub struct Agent {
    /// π, of standardised observations.
    pub policy: Policy,
    /// V's network, of standardised observations. [`Agent::values`] gives V in the task's units.
    pub value: Box<dyn Network>,
    /// The moments of the observations.
    pub observations: Moments,
    /// The moments of the discounted return so far in an episode.
    pub returns: Moments,
    pub(crate) actions: Actions,
    pub(crate) network: NetworkSettings,
    pub(crate) device: Device,
    /// Which of `policy` and `value` have networks other than `network` describes.
    pub(crate) custom: Vec<String>,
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
        Self::with_networks(observations, actions, network, device, |outputs, gain, purpose| {
            let (gains, rng) = ([network.input_gain, gain], &mut stream(seed, purpose));
            Mlp::with_gains(observations, &network.hidden, outputs, gains, rng, device)
        })
    }

    /// `make` takes a network's outputs, the gain of its last layer, and its name.
    pub(crate) fn with_networks(
        observations: usize,
        actions: &Actions,
        network: &NetworkSettings,
        device: &Device,
        make: impl Fn(usize, f64, &str) -> candle_core::Result<Mlp> + Sync,
    ) -> Result<Self> {
        let distribution = distribution(actions, network, device)?;
        let (policy, value) =
            both(device, || make(distribution.inputs(), 0.01, "policy"), || make(1, 1.0, "value"));
        Ok(Self {
            policy: Policy {
                network: Box::new(policy?.with_activation(network.activation)),
                distribution,
            },
            value: Box::new(value?.with_activation(network.activation)),
            observations: Moments::new(observations),
            returns: Moments::new(1),
            actions: actions.clone(),
            network: network.clone(),
            device: device.clone(),
            custom: vec![],
        })
    }

    /// The best action for each observation, in the task's units. Observations are concatenated.
    pub fn act(&self, observations: &[f64]) -> Result<Vec<f64>> {
        Ok(self.policy.distribution.to_task(&self.draw(&single(observations), None)?))
    }

    /// The same with a random action from π.
    pub fn sample(&self, observations: &[f64], rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.policy.distribution.to_task(&self.draw(&single(observations), Some(rng))?))
    }

    /// For discrete actions, the probability of every choice after each observation.
    pub fn probabilities(&self, observations: &[f64]) -> Result<Vec<f64>> {
        let Actions::Discrete(ranges) = &self.actions else {
            return Err(Error::Input("continuous actions have no probabilities".to_owned()));
        };
        let logits = self
            .policy
            .network
            .infer(&self.states(&single(observations))?)?
            .to_dtype(DType::F64)?;
        Ok(Softmax::new(ranges).log_probabilities(&logits)?.exp()?.flatten_all()?.to_vec1()?)
    }

    /// V of each observation, in the task's reward units.
    pub fn values(&self, observations: &[f64]) -> Result<Vec<f64>> {
        let values = self.as_values(&self.value.infer(&self.states(&single(observations))?)?)?;
        Ok(values
            .to_vec1::<f32>()?
            .into_iter()
            .map(|value| f64::from(value) * self.reward_unit())
            .collect())
    }

    /// V of standardised observations, in the solver's units.
    pub(crate) fn value_of(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        self.as_values(&self.value.forward(states)?)
    }

    /// The same from the outputs of V's network.
    pub(crate) fn as_values(&self, outputs: &Tensor) -> candle_core::Result<Tensor> {
        outputs.flatten_all()? * self.network.value_scale
    }

    /// What the solver divides rewards by: the discounted return's deviation over `reward_scale`.
    pub fn reward_unit(&self) -> f64 {
        let (mean, deviation) = (self.returns.mean[0].abs(), self.returns.variance[0].sqrt());
        // A return that hardly varies gives no scale, but its size does.
        let spread = deviation.max(1e-3 * mean);
        (if spread > 0.0 { spread } else { 1.0 }) / self.network.reward_scale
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
        let outputs = self.policy.network.infer(&self.states(observations)?)?;
        Ok(self.policy.distribution.draw(&outputs, rng)?)
    }

    pub(crate) fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.variables("policy", &self.policy.variables())?;
        store.variables("value", &self.value.variables())?;
        store.value("observation moments", &mut self.observations)?;
        store.value("return moments", &mut self.returns)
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
