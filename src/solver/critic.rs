//! The `critic` gradient: π asks the dual about actions that nobody took.
//!
//! ```text
//! g = r + γ·(1 − terminal)·V(s′) − V(s)        c(s, a) is fitted to g
//! π ascends        c(s, a′) − λ·log π(a′|s),   with a′ freshly drawn from π
//! V regresses onto V + [c(s, a′) − λ·log π(a′|s)] + [g − c(s, a)]
//! ```
//!
//! With a trace, g also takes in γκ times the next step's g.

use candle_core::{Result, Tensor};
use sbeed_envs::Rng;

use super::primal::under_attack;
use super::{Estimate, Problem};
use crate::Agent;
use crate::attack::Attacker;
use crate::dual::Critic;
use crate::networks::Learner;
use crate::policy::Policy;

/// Moves π, on half of the rows, and returns V's targets. `fitted` is c(s, a).
pub(super) fn improve(
    (learner, attacker): (&mut Learner, &mut Option<Attacker>),
    agent: &Agent,
    problem: &Problem,
    at: &Estimate,
    fitted: &[f32],
    critic: &Critic,
    pace: f64,
) -> Result<Vec<f32>> {
    let (Policy { network, distribution }, states) = (&agent.policy, &problem.points.states);
    let (rows, taught) = (fitted.len(), fitted.len().div_ceil(2));
    // A row's draw serves both π and V.
    let mut advantages = vec![0f32; rows];
    let mut advantage = |some: &Tensor, outputs: Tensor, rng: &mut Rng| {
        let (score, smoothing) =
            (|actions: &Tensor| critic(some, actions), problem.objective.smoothing);
        let found = distribution.soft_expectation(&outputs, &score, smoothing.into(), rng)?;
        for (row, value) in some.to_vec1::<u32>()?.into_iter().zip(found.to_vec1()?) {
            advantages[row as usize] = value;
        }
        Result::Ok(found)
    };
    learner.pass(taught, pace, &agent.device, |some, rng| {
        let states = states.index_select(some, 0)?;
        let outputs = network.forward(&states)?;
        let loss = advantage(some, outputs.clone(), rng)?.mean_all()?.neg()?;
        under_attack(loss, attacker, agent, [&states, &outputs])
    })?;
    if taught < rows {
        let others = Tensor::arange(taught as u32, rows as u32, &agent.device)?;
        advantage(
            &others,
            network.infer(&states.narrow(0, taught, rows - taught)?)?,
            learner.rng(),
        )?;
    }
    // With g − c(s, a) the data correct the dual's error.
    Ok((0..rows).map(|t| at.values[t] + advantages[t] + (at.dual_targets[t] - fitted[t])).collect())
}
