//! The descent of π and V.

use candle_core::Tensor;
use sbeed_envs::stream;

use super::{Estimate, Problem};
use crate::networks::Learner;
use crate::objective::{Coefficients, mean};
use crate::settings::Settings;
use crate::{Agent, Result};

/// The minimising player. Plain gradient steps are too slow, so each step is preconditioned.
pub(super) struct Primal {
    pub value: Learner,
    pub policy: Learner,
    /// τ, the weight of π's proximal term.
    stiffness: f64,
    target_kl: f64,
    pull_clip: f32,
}

/// How far π moved in an iteration.
pub(super) struct Movement {
    pub kl: f64,
    pub stiffness: f64,
}

impl Primal {
    pub fn new(agent: &Agent, settings: &Settings) -> Result<Self> {
        let solver = &settings.solver;
        let learner = |variables, rate, purpose| {
            Learner::new(variables, rate, solver, stream(settings.seed, purpose))
        };
        Ok(Self {
            value: learner(agent.value.variables(), solver.value_rate, "value minibatches")?,
            policy: learner(agent.policy.variables(), solver.policy_rate, "policy minibatches")?,
            stiffness: 1.0,
            target_kl: solver.kl,
            pull_clip: solver.pull_clip as f32,
        })
    }

    /// One pass for V and one for π.
    ///
    /// ```text
    /// V regresses onto V − its coefficient
    /// π minimises E[−pull·ρ + τ/2·ρ²], with ρ = log π − log π at the batch's start
    /// ```
    pub fn descend(
        &mut self,
        agent: &Agent,
        problem: &Problem,
        at: &Estimate,
        gradient: &Coefficients,
        pace: f64,
    ) -> Result<()> {
        let targets: Vec<f32> = at.values.iter().zip(&gradient.value).map(|(v, c)| v - c).collect();
        let pull = pull(&gradient.own, self.pull_clip);
        // The loss is τ/2·(ρ − pull/τ)² and a constant.
        let goal =
            ((Tensor::new(pull, &agent.device)? / self.stiffness)? + &problem.first_log_density)?;
        let proximal_loss = |some: &Tensor| {
            let (states, actions) =
                (problem.states.index_select(some, 0)?, problem.actions.index_select(some, 0)?);
            let gap =
                (agent.policy.log_density(&states, &actions)? - goal.index_select(some, 0)?)?;
            gap.sqr()?.mean_all()? * (self.stiffness / 2.0)
        };
        let (value, policy) = rayon::join(
            || self.value.regress(agent.value.as_ref(), &problem.states, &targets, pace),
            || self.policy.pass(at.residuals.len(), pace, &agent.device, proximal_loss),
        );
        Ok(value.and(policy)?)
    }

    /// Measures KL ≈ E[ρ²]/2 over the iteration, and moves τ so that the next is nearer the target.
    pub fn adapt(&mut self, agent: &Agent, problem: &Problem) -> Result<Movement> {
        let log_density = agent.policy.log_density(&problem.points.states, &problem.actions)?;
        let ratios: Vec<f32> = (log_density - &problem.first_log_density)?.to_vec1()?;
        let moved = Movement {
            kl: mean(ratios.iter().map(|ratio| ratio * ratio)) / 2.0,
            stiffness: self.stiffness,
        };
        self.stiffness =
            (self.stiffness * (moved.kl / self.target_kl).sqrt().clamp(0.7, 1.5)).clamp(0.1, 100.0);
        Ok(moved)
    }
}

/// `own`, centred, standardised and clipped.
fn pull(own: &[f32], clip: f32) -> Vec<f32> {
    let centre = mean(own.iter().copied()) as f32;
    let deviation = mean(own.iter().map(|x| (x - centre).powi(2))).sqrt() as f32;
    own.iter().map(|x| ((x - centre) / (deviation + 1e-8)).clamp(-clip, clip)).collect()
}
