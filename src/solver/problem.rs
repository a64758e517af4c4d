//! The objective on one batch, as a function of π and V.

use candle_core::Tensor;

use crate::dual::Points;
use crate::objective::{Coefficients, Objective};
use crate::sampling::{Successor, Transitions};
use crate::settings::{Gradient, Lambda, ObjectiveSettings};
use crate::{Agent, Result};

/// A batch in the solver's units: standardised observations, and rewards over the reward unit.
pub struct Problem {
    /// The constants, with λ in these units.
    pub objective: Objective,
    /// What the dual sees.
    pub points: Points,
    /// The states of all rows, the extra ones included.
    pub(super) states: Tensor,
    pub(super) actions: Tensor,
    /// The log density of the raw actions when the batch began.
    pub(super) first_log_density: Tensor,
    log_jacobian: Vec<f32>,
    rewards: Vec<f32>,
    successors: Vec<Successor>,
}

/// π and V on a batch.
pub struct Estimate {
    /// V of each row and each extra row.
    pub values: Vec<f32>,
    /// log π(a|s) of each row.
    pub log_policy: Vec<f32>,
    /// e of each row.
    pub residuals: Vec<f32>,
    /// V and the log density, with the graphs that differentiate them.
    outputs: [Tensor; 2],
}

impl Problem {
    /// Puts a batch into the agent's present units.
    pub fn new(agent: &Agent, batch: Transitions, settings: &ObjectiveSettings) -> Result<Self> {
        let unit = agent.reward_unit();
        let smoothing = match settings.lambda {
            Lambda::Auto => settings.lambda_scale,
            Lambda::Fixed(lambda) => lambda / unit,
        };
        let objective = Objective {
            gamma: settings.gamma as f32,
            smoothing: smoothing as f32,
            eta: settings.eta as f32,
            trace: settings.trace as f32,
        };
        let (rows, distribution) = (batch.rewards.len(), &agent.policy.distribution);
        let states = agent.states(&batch.observations)?;
        let acted_on = states.narrow(0, 0, rows)?;
        let actions =
            Tensor::from_slice(&batch.actions, (rows, agent.actions.size()), &agent.device)?;
        let outputs = agent.policy.network.forward(&acted_on)?;
        Ok(Self {
            objective,
            points: Points {
                states: acted_on,
                actions: distribution.standardise(&outputs, &actions)?,
            },
            first_log_density: distribution.log_density(&outputs, &actions)?.detach(),
            log_jacobian: distribution.log_jacobian(&batch.actions),
            rewards: batch
                .rewards
                .iter()
                .map(|&reward| (f64::from(reward) / unit) as f32)
                .collect(),
            successors: batch.successors,
            states,
            actions,
        })
    }

    /// The residuals of the agent's present π and V.
    pub fn estimate(&self, agent: &Agent) -> Result<Estimate> {
        let (values, log_density) = rayon::join(
            || agent.value.forward(&self.states)?.flatten_all(),
            || agent.policy.log_density(&self.points.states, &self.actions),
        );
        let outputs = [values?, log_density?];
        let (values, mut log_policy) = (outputs[0].to_vec1()?, outputs[1].to_vec1::<f32>()?);
        log_policy.iter_mut().zip(&self.log_jacobian).for_each(|(log, jacobian)| *log -= jacobian);
        let residuals =
            self.objective.residuals(&self.rewards, &log_policy, &values, &self.successors);
        Ok(Estimate { values, log_policy, residuals, outputs })
    }

    /// The coefficients of the gradient against a dual with the values `nu`.
    pub fn gradient(&self, form: Gradient, at: &Estimate, nu: &[f32]) -> Coefficients {
        self.objective.gradient(form, &at.residuals, nu, &self.successors, at.values.len())
    }
}

impl Estimate {
    /// Two scalars whose `backward` gives the gradient for V, and the one for π.
    pub fn linearise(&self, gradient: &Coefficients) -> Result<[Tensor; 2]> {
        let weigh = |output: &Tensor, coefficients: &[f32]| {
            (output * Tensor::new(coefficients, output.device())?)?.sum_all()?
                * (2.0 / self.residuals.len() as f64)
        };
        Ok([weigh(&self.outputs[0], &gradient.value)?, weigh(&self.outputs[1], &gradient.policy)?])
    }
}
