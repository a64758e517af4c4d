//! Imitation: the reward f(s, a) is an adversary, which tells the expert's steps from π's.
//!
//! ```text
//! min over π,  max over Ω in C,  of  E_expert[f] − E_π[f] − ½·E_expert[f²] − ½·E_π[f²] − R(Ω)
//! ```
//!
//! That is a regression of f onto 1 at the expert's steps and −1 at π's, so any dual can play it.

use candle_core::Tensor;
use sbeed_envs::stream;

use super::Diagnostics;
use crate::dual::{Dual, Points};
use crate::episodes::Expert;
use crate::networks::Learner;
use crate::objective::mean;
use crate::sampling::{Source, Successor, Transitions};
use crate::{Agent, Result, Settings, Store};

pub(super) struct Imitation {
    adversary: Box<dyn Dual>,
    cloner: Learner,
    gamma: f64,
    /// The share of the expert's steps that reached a terminal state.
    expert_falls: f64,
    /// The returns of a random policy and of the expert.
    pub scale: Option<[f64; 2]>,
}

impl Imitation {
    pub fn new(
        adversary: Box<dyn Dual>,
        expert: &Expert,
        agent: &Agent,
        settings: &Settings,
    ) -> Result<Self> {
        // A shared σ stays as it is, so that a cloned π still explores.
        let (variables, rng) = (agent.policy.network.variables(), stream(settings.seed, "cloning"));
        Ok(Self {
            adversary,
            cloner: Learner::new(variables, settings.solver.policy_rate, &settings.solver, rng)?,
            gamma: settings.objective.gamma,
            expert_falls: expert.falls,
            scale: expert.scale,
        })
    }

    /// Clones the expert for `imitation.cloning` rows, at a falling rate.
    pub fn start(&mut self, agent: &Agent, source: &mut Source, settings: &Settings) -> Result<()> {
        let (all, rows) = (settings.imitation.cloning, settings.replay.rows);
        for done in (0..all).step_by(rows) {
            self.copy(agent, &source.demonstrations(rows), 1.0 - done as f64 / all as f64)?;
        }
        Ok(())
    }

    /// Lets the adversary set the rewards of each batch, and logs how it did on the last.
    pub fn reward(
        &mut self,
        agent: &Agent,
        batches: &mut [Transitions],
        source: &mut Source,
        pace: f64,
        log: &mut Diagnostics,
    ) -> Result<()> {
        let mut gap = 0.0;
        for batch in batches {
            let shown = source.demonstrations(batch.rewards.len());
            gap = self.play(agent, batch, &shown, pace)?;
        }
        log.push("adversary_gap", gap);
        log.push("adversary_norm", self.adversary.report()?.norm);
        Ok(())
    }

    /// Ascends, projects, and pays (1 − γ)·f for each step. Returns E_expert[f] − E_π[f].
    fn play(
        &mut self,
        agent: &Agent,
        batch: &mut Transitions,
        shown: &Transitions,
        pace: f64,
    ) -> Result<f64> {
        let (rows, [own, experts]) =
            (batch.rewards.len(), [pairs(agent, batch)?, pairs(agent, shown)?]);
        let targets = [vec![-1.0; rows], vec![1.0; rows]].concat();
        let raw = Tensor::cat(&[own.1, experts.1], 0)?;
        self.adversary.prepare(&Points {
            states: Tensor::cat(&[own.0, experts.0], 0)?,
            actions: agent.policy.distribution.encode(&raw)?,
        })?;
        self.adversary.ascend(&targets, pace)?;
        self.adversary.project()?;
        let f = super::problem::values_of(self.adversary.as_ref(), &targets)?;

        // A terminal state lasts for ever, and has a reward of its own: the maximiser there. So
        // no constant in f can make an end worth more, or less, than going on.
        let is_terminal = |next: &Successor| *next == Successor::Terminal;
        let falls =
            batch.successors.iter().filter(|next| is_terminal(next)).count() as f64 / rows as f64;
        let absorbed = (self.expert_falls - falls) / (self.expert_falls + falls);
        for ((reward, next), &f) in batch.rewards.iter_mut().zip(&batch.successors).zip(&f) {
            let after = if is_terminal(next) { self.gamma * absorbed } else { 0.0 };
            *reward = ((1.0 - self.gamma) * f64::from(f.clamp(-1.0, 1.0)) + after) as f32;
        }
        let [of_policy, of_expert] = [&f[..rows], &f[rows..]].map(|f| mean(f.iter().copied()));
        Ok(of_expert - of_policy)
    }

    /// Behaviour cloning: one pass down −E_expert[log π(a|s)]. Returns that loss before the pass.
    pub fn copy(&mut self, agent: &Agent, shown: &Transitions, pace: f64) -> Result<f64> {
        let (states, raw) = pairs(agent, shown)?;
        let mut first = None;
        self.cloner.pass(shown.rewards.len(), pace, &agent.device, |some, _| {
            let (states, raw) = (states.index_select(some, 0)?, raw.index_select(some, 0)?);
            let loss = agent.policy.log_density(&states, &raw)?.mean_all()?.neg()?;
            first.get_or_insert(loss.detach());
            Ok(loss)
        })?;
        Ok(first.map_or(Ok(0.0), |loss| loss.to_scalar::<f32>())?.into())
    }

    pub fn persist(&mut self, store: &mut Store) -> Result<()> {
        self.adversary.persist(store)?;
        self.cloner.persist(store)
    }
}

/// The states and the raw actions of some steps.
fn pairs(agent: &Agent, steps: &Transitions) -> Result<(Tensor, Tensor)> {
    let (rows, size) = (steps.rewards.len(), agent.observations.mean.len());
    let raw = Tensor::from_slice(&steps.actions, (rows, agent.actions.size()), &agent.device)?;
    Ok((agent.states(&steps.observations[..rows * size])?, raw))
}
