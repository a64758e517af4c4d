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

/// The replayed rows on which a critic's π is watched, for its entropy and the log.
const WATCHED: usize = 64;

/// A batch in the solver's units: standardised observations, and rewards over the reward unit.
pub struct Problem {
    /// The constants, with λ in these units.
    pub objective: Objective,
    /// What the dual sees.
    pub points: Points,
    /// The states of all rows, the extra ones included.
    pub(super) states: Tensor,
    pub(super) actions: Tensor,
    /// The log density of the raw actions when the batch began. A critic needs it for few rows.
    pub(super) first_log_density: Tensor,
    /// What the policy's network gave then, for the same rows.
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
    outputs: Option<[Tensor; 2]>,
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
        let (on_policy, for_critic) =
            (settings.is_on_policy(), settings.solver.gradient == Gradient::Critic);
        let watched = if for_critic && settings.replays() { rows.min(WATCHED) } else { rows };
        let outputs = agent.policy.network.infer(&acted_on.narrow(0, 0, watched)?)?;
        let first_actions = actions.narrow(0, 0, watched)?;
        let encoded = if on_policy {
            distribution.encode_relative(&outputs, &actions)?
        } else {
            distribution.encode(&actions)?
        };
        Ok(Self {
            objective,
            points: Points { states: acted_on, actions: encoded },
            first_log_density: distribution.log_density(&outputs, &first_actions)?.detach(),
            first_outputs: outputs,
            log_jacobian: distribution.log_jacobian(&first_actions)?,
            rewards: batch
                .rewards
                .iter()
                .map(|&reward| (f64::from(reward) / unit) as f32)
                .collect(),
            successors: batch.successors,
            for_critic,
            on_policy,
            states,
            actions,
        })
    }

    /// The residuals of the agent's present π and V, ready for [`Estimate::linearise`].
    pub fn estimate(&self, agent: &Agent) -> Result<Estimate> {
        self.estimate_by(agent, |network, states| network.forward(states))
    }

    /// The same without the graphs, which hold every activation of the batch. A critic has no use
    /// for log π, so its residuals are then g.
    pub(super) fn glance(&self, agent: &Agent) -> Result<Estimate> {
        if self.for_critic {
            let outputs = agent.as_values(&agent.value.infer(&self.states)?)?;
            let values = outputs.to_vec1()?;
            let gains = self.gains(&values);
            return Ok(Estimate {
                values,
                residuals: gains.clone(),
                dual_targets: gains,
                outputs: None,
            });
        }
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
        let log_jacobian = if self.for_critic {
            &distribution.log_jacobian(&self.actions)?
        } else {
            &self.log_jacobian
        };
        let (values, log_policy) =
            (outputs[0].to_vec1()?, (&outputs[1] - log_jacobian)?.to_vec1()?);
        let residuals =
            self.objective.residuals(&self.rewards, &log_policy, &values, &self.successors);
        let dual_targets = if self.for_critic { self.gains(&values) } else { residuals.clone() };
        Ok(Estimate { values, residuals, dual_targets, outputs: Some(outputs) })
    }

    /// g: the residuals without log π.
    fn gains(&self, values: &[f32]) -> Vec<f32> {
        self.objective.residuals(
            &self.rewards,
            &vec![0.0; self.rewards.len()],
            values,
            &self.successors,
        )
    }

    /// The coefficients of the gradient against a dual with the values `nu`.
    pub fn gradient(&self, form: Gradient, at: &Estimate, nu: &[f32]) -> Coefficients {
        self.objective.gradient(form, &at.residuals, nu, &self.successors, at.values.len())
    }

    pub(super) fn movement(&self, agent: &Agent, rng: &mut Rng) -> Result<Movement> {
        let (distribution, watched) = (&agent.policy.distribution, self.first_outputs.dim(0)?);
        // The batch's own actions serve only if π drew them.
        let (actions, before, log_jacobian) = if self.on_policy {
            (self.actions.clone(), self.first_log_density.clone(), self.log_jacobian.clone())
        } else {
            let drawn = Tensor::from_vec(
                distribution.draw(&self.first_outputs, Some(rng))?,
                (watched, agent.actions.size()),
                &agent.device,
            )?;
            (
                drawn.clone(),
                distribution.log_density(&self.first_outputs, &drawn)?,
                distribution.log_jacobian(&drawn)?,
            )
        };
        let outputs = agent.policy.network.infer(&self.points.states.narrow(0, 0, watched)?)?;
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
    /// The dual's fit of its targets: ν, or a critic's c.
    pub(super) fn fitted(&self, dual: &dyn Dual) -> Result<Vec<f32>> {
        values_of(dual, &self.dual_targets)
    }

    /// ν at each row. A critic c gives ν = c − λ·log π.
    pub fn nu(&self, dual: &dyn Dual) -> Result<Vec<f32>> {
        let gaps = self.residuals.iter().zip(&self.dual_targets).map(|(e, target)| e - target);
        Ok(self.fitted(dual)?.into_iter().zip(gaps).map(|(fitted, gap)| fitted + gap).collect())
    }

    /// Two scalars whose `backward` gives the gradient for V, and the one for π.
    pub fn linearise(&self, gradient: &Coefficients) -> Result<[Tensor; 2]> {
        let weigh = |output: &Tensor, coefficients: &[f32]| {
            (output * Tensor::new(coefficients, output.device())?)?.sum_all()?
                * (2.0 / self.residuals.len() as f64)
        };
        let Some([values, log_density]) = &self.outputs else {
            return Err(Error::Failed("this estimate has no graph".to_owned()));
        };
        Ok([weigh(values, &gradient.value)?, weigh(log_density, &gradient.policy)?])
    }
}

/// A dual's values, which a dual of the user's may give too few of.
pub(super) fn values_of(dual: &dyn Dual, targets: &[f32]) -> Result<Vec<f32>> {
    let (values, rows) = (dual.values(targets)?, targets.len());
    if values.len() != rows {
        let found = values.len();
        return Err(Error::Failed(format!("the dual gave {found} values for {rows} points")));
    }
    Ok(values)
}
