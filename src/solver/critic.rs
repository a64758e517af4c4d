//! The `critic` gradient: π asks the dual about actions that nobody took.
//!
//! ```text
//! g = r + γ·(1 − terminal)·V(s′) − V(s)        c(s, a) is fitted to g
//! π ascends        c(s, a′) − λ·log π(a′|s),   with a′ freshly drawn from π
//! V regresses onto V + [c(s, a′) − λ·log π(a′|s)] + [g − c(s, a)]
//! ```

use candle_core::{Result, Tensor};
use sbeed_envs::Rng;

use super::{Estimate, Problem};
use crate::Agent;
use crate::dual::Critic;
use crate::networks::Learner;

/// Moves π, on half of the rows, and returns V's targets.
pub(super) fn improve(
    learner: &mut Learner,
    agent: &Agent,
    problem: &Problem,
    at: &Estimate,
    nu: &[f32],
    critic: &Critic,
    pace: f64,
) -> Result<Vec<f32>> {
    let advantage = |some: &Tensor, rng: &mut Rng| {
        let outputs =
            agent.policy.network.forward(&problem.points.states.index_select(some, 0)?)?;
        let smoothing = problem.objective.smoothing.into();
        agent.policy.distribution.soft_expectation(
            &outputs,
            &|actions| critic(some, actions),
            smoothing,
            rng,
        )
    };
    let rows = at.residuals.len();
    learner.pass(rows.div_ceil(2), pace, &agent.device, |some, rng| {
        advantage(some, rng)?.mean_all()?.neg()
    })?;

    let advantages: Vec<f32> =
        advantage(&Tensor::arange(0, rows as u32, &agent.device)?, learner.rng())?.to_vec1()?;
    // e − ν is g − c(s, a), by which the data correct the dual's error.
    Ok((0..rows).map(|t| at.values[t] + advantages[t] + (at.residuals[t] - nu[t])).collect())
}
