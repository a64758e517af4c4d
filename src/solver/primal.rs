//! The descent of π and V.

use candle_core::Tensor;
use sbeed_envs::stream;

use super::{Estimate, Problem, critic};
use crate::attack::Attacker;
use crate::dual::Dual;
use crate::hardware::both;
use crate::networks::{Learner, plain_step};
use crate::objective::{Coefficients, mean};
use crate::settings::{Gradient, Settings, SolverSettings, StepRule};
use crate::{Agent, Result, Store};

/// The minimising player.
pub(super) struct Primal {
    settings: SolverSettings,
    value: Learner,
    policy: Learner,
    /// In robust training, the player who perturbs what π observes.
    attacker: Option<Attacker>,
    /// τ, the weight of π's proximal term.
    pub stiffness: f64,
}

impl Primal {
    pub fn new(agent: &Agent, settings: &Settings) -> Result<Self> {
        let solver = &settings.solver;
        let learner = |variables, rate, purpose| {
            Learner::new(variables, rate, solver, stream(settings.seed, purpose))
        };
        let attacker = || Attacker::new(&settings.robust, agent, settings.seed);
        Ok(Self {
            attacker: (settings.robust.radius > 0.0).then(attacker).transpose()?,
            settings: solver.clone(),
            value: learner(agent.value.variables(), solver.value_rate, "value minibatches")?,
            policy: learner(agent.policy.variables(), solver.policy_rate, "policy minibatches")?,
            stiffness: 1.0,
        })
    }

    /// Moves π and V against a dual with the values `nu`, which for a critic are c.
    pub fn descend(
        &mut self,
        agent: &Agent,
        problem: &Problem,
        at: &Estimate,
        nu: &[f32],
        dual: &dyn Dual,
        pace: f64,
    ) -> Result<()> {
        if self.settings.gradient == Gradient::Critic {
            let targets = critic::improve(
                (&mut self.policy, &mut self.attacker),
                agent,
                problem,
                at,
                nu,
                &dual.critic()?,
                pace,
            )?;
            return Ok(regress(&mut self.value, agent, &problem.points.states, &targets, pace)?);
        }
        let gradient = problem.gradient(self.settings.gradient, at, nu);
        if self.settings.step != StepRule::Plain {
            return self.preconditioned(agent, problem, at, &gradient, pace);
        }
        let [value, mut policy] = at.linearise(&gradient)?;
        if let Some(attacker) = &mut self.attacker {
            let states = &problem.points.states;
            let outputs = agent.policy.network.forward(states)?;
            policy = (policy + attacker.penalty(&agent.policy, states, &outputs)?)?;
        }
        plain_step(&value, &agent.value.variables(), self.settings.value_rate * pace)?;
        Ok(plain_step(&policy, &agent.policy.variables(), self.settings.policy_rate * pace)?)
    }

    /// One pass for V and one for π. With ρ = log π − log π at the batch's start,
    ///
    /// ```text
    /// V regresses onto V − its coefficient
    /// π minimises E[−pull·ρ + τ/2·ρ²], or for PPO −E[min(pull·e^ρ, pull·clip(e^ρ))]
    /// ```
    fn preconditioned(
        &mut self,
        agent: &Agent,
        problem: &Problem,
        at: &Estimate,
        gradient: &Coefficients,
        pace: f64,
    ) -> Result<()> {
        let Self { settings, stiffness, attacker, .. } = self;
        let targets: Vec<f32> = at.values.iter().zip(&gradient.value).map(|(v, c)| v - c).collect();
        let pull = Tensor::new(pull(&gradient.own, settings.pull_clip as f32), &agent.device)?;
        let policy_loss = |some: &Tensor, _: &mut _| {
            let [states, actions, first, pull] =
                [&problem.states, &problem.actions, &problem.first_log_density, &pull]
                    .map(|all| all.index_select(some, 0));
            let (states, pull) = (states?, pull?);
            let outputs = agent.policy.network.forward(&states)?;
            let log_ratio = (agent.policy.distribution.log_density(&outputs, &actions?)? - first?)?;
            let loss = if settings.step == StepRule::Clipped {
                let ratio = log_ratio.exp()?;
                let clipped = ratio.clamp(1.0 - settings.ratio_clip, 1.0 + settings.ratio_clip)?;
                (ratio * &pull)?.minimum(&(clipped * pull)?)?.mean_all()?.neg()
            } else {
                // The same as the loss above, but for a constant.
                (log_ratio - (pull / *stiffness)?)?.sqr()?.mean_all()? * (*stiffness / 2.0)
            };
            under_attack(loss?, attacker, agent, [&states, &outputs])
        };
        let (value, policy) = both(
            &agent.device,
            || regress(&mut self.value, agent, &problem.states, &targets, pace),
            || self.policy.pass(at.residuals.len(), pace, &agent.device, policy_loss),
        );
        Ok(value.and(policy)?)
    }

    /// Moves τ so that the next iteration's KL is nearer the target.
    pub fn adapt(&mut self, kl: f64) {
        self.stiffness =
            (self.stiffness * (kl / self.settings.kl).sqrt().clamp(0.7, 1.5)).clamp(0.1, 100.0);
    }

    pub fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.value("stiffness", &mut self.stiffness)?;
        self.attacker.iter_mut().try_for_each(|attacker| attacker.persist(store))?;
        self.value.persist(store)?;
        self.policy.persist(store)
    }
}

/// π's loss on some states and its network's outputs there, with the damage that an attacker does.
pub(super) fn under_attack(
    loss: Tensor,
    attacker: &mut Option<Attacker>,
    agent: &Agent,
    [states, outputs]: [&Tensor; 2],
) -> candle_core::Result<Tensor> {
    match attacker {
        Some(attacker) => loss + attacker.penalty(&agent.policy, states, outputs)?,
        None => Ok(loss),
    }
}

fn regress(
    learner: &mut Learner,
    agent: &Agent,
    states: &Tensor,
    targets: &[f32],
    pace: f64,
) -> candle_core::Result<()> {
    let goals = Tensor::new(targets, states.device())?;
    learner.pass(targets.len(), pace, states.device(), |some, _| {
        (agent.value_of(&states.index_select(some, 0)?)? - goals.index_select(some, 0)?)?
            .sqr()?
            .mean_all()
    })
}

/// `own`, centred, standardised and clipped.
fn pull(own: &[f32], clip: f32) -> Vec<f32> {
    let centre = mean(own.iter().copied()) as f32;
    let deviation = mean(own.iter().map(|x| (x - centre).powi(2))).sqrt() as f32;
    own.iter().map(|x| ((x - centre) / (deviation + 1e-8)).clamp(-clip, clip)).collect()
}
