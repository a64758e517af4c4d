//! Imitation: the reward f(s, a) is an adversary, which tells the expert's steps from π's.
//!
//! ```text
//! min over π,  max over Ω in C,  of  E_expert[f] − E_π[f] − ½·E_expert[f²] − ½·E_π[f²] − R(Ω)
//! ```
//!
//! That is a regression of f onto 1 at the expert's steps and −1 at π's, so any dual can play it.

use candle_core::Tensor;
use rand::RngExt;
use rand_distr::StandardNormal;
use sbeed_envs::stream;

use super::Diagnostics;
use super::problem::values_of;
use crate::dual::{Dual, Points};
use crate::episodes::Expert;
use crate::networks::Learner;
use crate::objective::mean;
use crate::sampling::{Source, Successor, Transitions};
use crate::{Agent, Result, Settings, Store};

/// The bound on a terminal state's reward. At f's own bound of 1, a π whose every step is told
/// from the expert's would have no reason to stay up.
const TERMINAL_BOUND: f64 = 2.0;

pub(super) struct Imitation {
    adversary: Box<dyn Dual>,
    cloner: Learner,
    gamma: f64,
    /// The deviation that is added to the expert's raw actions.
    noise: f32,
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
            cloner: Learner::new(variables, settings.imitation.rate, &settings.solver, rng)?,
            gamma: settings.objective.gamma,
            noise: if agent.actions.is_discrete() { 0.0 } else { settings.imitation.noise as f32 },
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
        agent: &mut Agent,
        batches: &mut [Transitions],
        source: &mut Source,
        log: &mut Diagnostics,
    ) -> Result<()> {
        let mut gap = 0.0;
        for batch in batches {
            let rows = batch.rewards.len();
            let f = self.ascend(agent, batch, source.demonstrations(rows))?;
            gap = mean(f[rows..].iter().copied()) - mean(f[..rows].iter().copied());
            let returns = self.pay(batch, &f[..rows]);
            agent.returns.add(&returns);
        }
        log.push("adversary_gap", gap);
        log.push("adversary_norm", self.adversary.report()?.norm);
        Ok(())
    }

    /// Ascends and projects. Returns f at π's steps, and then at the expert's.
    fn ascend(
        &mut self,
        agent: &Agent,
        batch: &Transitions,
        mut shown: Transitions,
    ) -> Result<Vec<f32>> {
        // Otherwise π's exploration alone would give it away.
        for raw in &mut shown.actions {
            *raw += self.noise * self.cloner.rng().sample::<f32, _>(StandardNormal);
        }
        let (own, experts) = (pairs(agent, batch)?, pairs(agent, &shown)?);
        self.adversary.prepare(&Points {
            states: Tensor::cat(&[own.0, experts.0], 0)?,
            actions: agent.policy.distribution.encode(&Tensor::cat(&[own.1, experts.1], 0)?)?,
        })?;
        let targets = [vec![-1.0; batch.rewards.len()], vec![1.0; shown.rewards.len()]].concat();
        // Its rate does not fall with π's, so that it ends as a best response.
        self.adversary.ascend(&targets, 1.0)?;
        self.adversary.project()?;
        values_of(self.adversary.as_ref(), &targets)
    }

    /// Pays (1 − γ)·(f − E_π[f]) for each step, and returns the discounted sums that follow each.
    ///
    /// A terminal state lasts for ever, and has a reward of its own. So no constant in f can make
    /// an end worth more, or less, than going on.
    fn pay(
        &self,
        Transitions { rewards, successors, .. }: &mut Transitions,
        f: &[f32],
    ) -> Vec<f32> {
        let (gamma, level) = (self.gamma, mean(f.iter().copied()));
        let falls = mean(successors.iter().map(|next| f32::from(*next == Successor::Terminal)));
        let terminal = TERMINAL_BOUND * (self.expert_falls - falls) / (self.expert_falls + falls);
        let mut returns = vec![0.0; f.len()];
        for row in (0..f.len()).rev() {
            let (end, later) = match successors[row] {
                Successor::Terminal => (gamma * (terminal - level), 0.0),
                Successor::NextRow => (0.0, returns[row + 1]),
                Successor::Extra(_) => (0.0, 0.0),
            };
            rewards[row] = ((1.0 - gamma) * (f64::from(f[row]) - level) + end) as f32;
            returns[row] = rewards[row] + gamma as f32 * later;
        }
        returns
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
