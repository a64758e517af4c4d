//! The objective on one batch, as a function of π and V.

use candle_core::Tensor;
use sbeed_envs::Rng;

use crate::dual::{Dual, Points};
use crate::hardware::both;
use crate::networks::Network;
use crate::objective::{Coefficients, Objective, mean};
use crate::policy::Policy;
use crate::sampling::{Successor, Transitions};
use crate::settings::{Gradient, Settings};
use crate::{Agent, Error, Result};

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
    /// What the policy's network gave then.
    first_outputs: Tensor,
    log_jacobian: Tensor,
    rewards: Vec<f32>,
    successors: Vec<Successor>,
    on_policy: bool,
    for_critic: bool,
}

/// π and V on a batch.
pub struct Estimate {
    /// V of each row and each extra row.
    pub values: Vec<f32>,
    /// e of each row.
    pub residuals: Vec<f32>,
    /// What the dual is fitted to: e, or for a critic e + λ·log π, which π has no part in.
    pub dual_targets: Vec<f32>,
    /// V and the log density, with the graphs that differentiate them.
    outputs: [Tensor; 2],
}

/// What an iteration did to π.
pub(super) struct Movement {
    /// From π at the batch's start, as E[ρ²]/2 of the log ratio ρ.
    pub kl: f64,
    /// At the batch's start.
    pub entropy: f64,
}

impl Problem {
    /// Puts a batch into the agent's present units. `smoothing` is λ in those units.
    pub fn new(
        agent: &Agent,
        batch: Transitions,
        settings: &Settings,
        smoothing: f64,
    ) -> Result<Self> {
        let objective = Objective {
            gamma: settings.objective.gamma as f32,
            smoothing: smoothing as f32,
            eta: settings.objective.eta as f32,
            trace: settings.objective.trace as f32,
        };
        let (rows, distribution, unit) =
            (batch.rewards.len(), &agent.policy.distribution, agent.reward_unit());
        let states = agent.states(&batch.observations)?;
        let beyond = |(row, next): (usize, &Successor)| {
            next.row(row).is_some_and(|next| next >= states.dims()[0])
        };
        if rows == 0 {
            return Err(Error::Input("a batch needs at least one step".to_owned()));
        }
        if batch.successors.len() != rows || batch.successors.iter().enumerate().any(beyond) {
            return Err(Error::Input(
                "each step of a batch needs a successor among its observations".to_owned(),
            ));
        }
        let acted_on = states.narrow(0, 0, rows)?;
        let actions = Tensor::from_vec(batch.actions, (rows, agent.actions.size()), &agent.device)?;
        let outputs = agent.policy.network.infer(&acted_on)?;
        let on_policy = settings.is_on_policy();
        let encoded = if on_policy {
            distribution.encode_relative(&outputs, &actions)?
        } else {
            distribution.encode(&actions)?
        };
        Ok(Self {
            objective,
            points: Points { states: acted_on, actions: encoded },
            first_log_density: distribution.log_density(&outputs, &actions)?.detach(),
            first_outputs: outputs,
            log_jacobian: distribution.log_jacobian(&actions)?,
            rewards: batch
                .rewards
                .iter()
                .map(|&reward| (f64::from(reward) / unit) as f32)
                .collect(),
            successors: batch.successors,
            for_critic: settings.solver.gradient == Gradient::Critic,
            on_policy,
            states,
            actions,
        })
    }

    /// The residuals of the agent's present π and V, ready for [`Estimate::linearise`].
    pub fn estimate(&self, agent: &Agent) -> Result<Estimate> {
        self.estimate_by(agent, |network, states| network.forward(states))
    }

    /// The same without the graphs, which hold every activation of the batch.
    pub(super) fn glance(&self, agent: &Agent) -> Result<Estimate> {
        self.estimate_by(agent, |network, states| network.infer(states))
    }

    fn estimate_by(
        &self,
        agent: &Agent,
        run: fn(&dyn Network, &Tensor) -> candle_core::Result<Tensor>,
    ) -> Result<Estimate> {
        let Policy { network, distribution } = &agent.policy;
        let (values, log_density) = both(
            &agent.device,
            || agent.as_values(&run(agent.value.as_ref(), &self.states)?),
            || {
                distribution
                    .log_density(&run(network.as_ref(), &self.points.states)?, &self.actions)
            },
        );
        let outputs = [values?, log_density?];
        let (values, log_policy) =
            (outputs[0].to_vec1()?, (&outputs[1] - &self.log_jacobian)?.to_vec1()?);
        let residuals_of = |objective: Objective| {
            objective.residuals(&self.rewards, &log_policy, &values, &self.successors)
        };
        let residuals = residuals_of(self.objective);
        let dual_targets = if self.for_critic {
            residuals_of(Objective { smoothing: 0.0, ..self.objective })
        } else {
            residuals.clone()
        };
        Ok(Estimate { values, residuals, dual_targets, outputs })
    }

    /// The coefficients of the gradient against a dual with the values `nu`.
    pub fn gradient(&self, form: Gradient, at: &Estimate, nu: &[f32]) -> Coefficients {
        self.objective.gradient(form, &at.residuals, nu, &self.successors, at.values.len())
    }

    pub(super) fn movement(&self, agent: &Agent, rng: &mut Rng) -> Result<Movement> {
        let distribution = &agent.policy.distribution;
        // The batch's own actions serve only if π drew them.
        let (actions, before, log_jacobian) = if self.on_policy {
            (self.actions.clone(), self.first_log_density.clone(), self.log_jacobian.clone())
        } else {
            let drawn = Tensor::from_vec(
                distribution.draw(&self.first_outputs, Some(rng))?,
                self.actions.shape(),
                &agent.device,
            )?;
            (
                drawn.clone(),
                distribution.log_density(&self.first_outputs, &drawn)?,
                distribution.log_jacobian(&drawn)?,
            )
        };
        let outputs = agent.policy.network.infer(&self.points.states)?;
        let ratios: Vec<f32> =
            (distribution.log_density(&outputs, &actions)? - &before)?.to_vec1()?;
        let log_policy: Vec<f32> = (before - log_jacobian)?.to_vec1()?;
        Ok(Movement {
            kl: mean(ratios.iter().map(|ratio| ratio * ratio)) / 2.0,
            entropy: -mean(log_policy.into_iter()),
        })
    }
}

impl Estimate {
    /// ν at each row. A critic c gives ν = c − λ·log π.
    pub fn nu(&self, dual: &dyn Dual) -> Result<Vec<f32>> {
        let mut nu = dual.values(&self.dual_targets)?;
        if nu.len() != self.residuals.len() {
            return Err(Error::Failed(format!(
                "the dual gave {} values for {} points",
                nu.len(),
                self.residuals.len()
            )));
        }
        nu.iter_mut()
            .zip(self.residuals.iter().zip(&self.dual_targets))
            .for_each(|(nu, (e, target))| *nu += e - target);
        Ok(nu)
    }

    /// Two scalars whose `backward` gives the gradient for V, and the one for π.
    pub fn linearise(&self, gradient: &Coefficients) -> Result<[Tensor; 2]> {
        let weigh = |output: &Tensor, coefficients: &[f32]| {
            (output * Tensor::new(coefficients, output.device())?)?.sum_all()?
                * (2.0 / self.residuals.len() as f64)
        };
        Ok([weigh(&self.outputs[0], &gradient.value)?, weigh(&self.outputs[1], &gradient.policy)?])
    }
}
