//! Puts a solver together, with parts of the user's own if there are any.

use candle_core::{DType, Device, Tensor};
use sbeed_envs::{Task, stream};

use super::{Imitation, Primal, Smoothing, Solver};
use crate::dual::{self, Dual};
use crate::episodes::Expert;
use crate::exact::Bellman;
use crate::networks::Network;
use crate::sampling::Source;
use crate::settings::ObjectiveSettings;
use crate::{Agent, Error, Result, Settings};

/// A solver whose parts can still be replaced.
pub struct Builder {
    task: Task,
    settings: Settings,
    agent: Agent,
    dual: Option<Box<dyn Dual>>,
}

impl Builder {
    /// Checks the settings, and starts with the parts that they ask for.
    pub fn new(task: &Task, settings: &Settings, device: &Device) -> Result<Self> {
        let spec = task.spec();
        settings.validate_for(task)?;
        let agent =
            Agent::new(spec.observations, &spec.actions, &settings.network, settings.seed, device)?;
        // config.toml must tell of the task that really ran.
        let settings = Settings {
            task: task.name().to_owned(),
            env: task.options().clone(),
            ..settings.clone()
        };
        Ok(Self { task: task.with_noise(settings.noise)?, settings, agent, dual: None })
    }

    /// The outputs that a network for π must have: means, means and spreads, or logits.
    pub fn policy_outputs(&self) -> usize {
        self.agent.policy.distribution.inputs()
    }

    /// Uses this network for π. It takes standardised observations.
    pub fn policy(mut self, network: impl Network + 'static) -> Result<Self> {
        self.admit("policy", &network, self.policy_outputs())?;
        self.agent.policy.network = Box::new(network);
        Ok(self)
    }

    /// Uses this network for V. It takes standardised observations, and has one output.
    pub fn value(mut self, network: impl Network + 'static) -> Result<Self> {
        self.admit("value", &network, 1)?;
        self.agent.value = Box::new(network);
        Ok(self)
    }

    /// Uses this dual: as ν, or with an expert as the adversary.
    pub fn dual(self, dual: impl Dual + 'static) -> Self {
        Self { dual: Some(Box::new(dual)), ..self }
    }

    fn admit(&mut self, name: &str, network: &dyn Network, outputs: usize) -> Result<()> {
        let inputs =
            Tensor::zeros((2, self.task.spec().observations), DType::F32, &self.agent.device)?;
        let refuse = |cause| {
            Error::Input(format!(
                "the {name} network must map {:?} to [2, {outputs}]: {cause}",
                inputs.dims()
            ))
        };
        let result = network.forward(&inputs).map_err(|cause| refuse(cause.to_string()))?;
        if result.dims() != [2, outputs] {
            return Err(refuse(format!("it gave {:?}", result.dims())));
        }
        self.agent.custom.push(name.to_owned());
        Ok(())
    }

    /// Starts the task's copies, or reads the stored episodes.
    pub fn build(self) -> Result<Solver> {
        let Self { task, mut settings, mut agent, mut dual } = self;
        let custom: Vec<String> =
            agent.custom.iter().cloned().chain(dual.as_ref().map(|_| "dual".to_owned())).collect();
        if let Some(part) = settings.custom.iter().find(|part| !custom.contains(part)) {
            return Err(Error::Input(format!(
                "these settings are of a run with its own {part}, which only its program can supply"
            )));
        }
        settings.custom = custom;
        let expert = settings.imitates().then(|| Expert::load(&task, &settings)).transpose()?;
        let imitation = expert.as_ref().map(|expert| {
            // η weighs ν alone.
            let objective = ObjectiveSettings { eta: 1.0, ..settings.objective.clone() };
            let of_kind = || {
                dual::of_kind(
                    task.spec(),
                    &Settings { objective, ..settings.clone() },
                    &agent.device,
                )
            };
            Imitation::new(dual.take().map_or_else(of_kind, Ok)?, expert, &agent, &settings)
        });
        // Noise on actions or observations makes it another MDP.
        let exact = task
            .mdp()
            .filter(|_| !settings.imitates())
            .filter(|_| settings.noise.action == 0.0 && settings.noise.observation == 0.0);
        Ok(Solver {
            bellman: exact.map(|mdp| Bellman::new(mdp, settings.objective.gamma)).transpose()?,
            dual: dual
                .map_or_else(|| dual::from_settings(task.spec(), &settings, &agent.device), Ok)?,
            source: Source::new(&task, &settings, &mut agent, expert)?,
            imitation: imitation.transpose()?,
            primal: Primal::new(&agent, &settings)?,
            smoothing: Smoothing::new(&settings),
            rng: stream(settings.seed, "entropy"),
            iterations: 0,
            task,
            settings,
            agent,
        })
    }
}
