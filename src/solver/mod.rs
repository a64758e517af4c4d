//! Projected stochastic alternating gradients on large batches.

mod builder;
mod critic;
mod diagnostics;
mod imitation;
mod primal;
mod problem;
mod smoothing;

use candle_core::{Device, Var};
use sbeed_envs::{Rng, Task};

use crate::dual::Dual;
use crate::exact::Bellman;
use crate::networks::squared_norm;
use crate::sampling::{Source, Transitions};
use crate::settings::{Settings, StepRule};
use crate::{Agent, Error, Result, Store};
pub use builder::Builder;
pub use diagnostics::Diagnostics;
use imitation::Imitation;
use primal::Primal;
pub use problem::{Estimate, Problem};
use smoothing::Smoothing;

/// Solves min over π and V, max over Ω in C, of L(π, V; ν) − R(Ω). Iterating does no I/O.
pub struct Solver {
    task: Task,
    settings: Settings,
    agent: Agent,
    source: Source,
    dual: Box<dyn Dual>,
    primal: Primal,
    /// With an expert, the player who sets the rewards.
    imitation: Option<Imitation>,
    smoothing: Smoothing,
    /// For a finite MDP, the equation that the agent is measured against.
    bellman: Option<Bellman>,
    /// Draws the actions from which the entropy is estimated.
    rng: Rng,
    iterations: usize,
}

impl Solver {
    /// A solver at step 0, with its networks on `device`. [`Builder`] takes parts of your own.
    pub fn new(task: &Task, settings: &Settings, device: &Device) -> Result<Self> {
        Builder::new(task, settings, device)?.build()
    }

    /// Samples a batch, and learns from it.
    pub fn iterate(&mut self) -> Result<Diagnostics> {
        if let Some(imitation) = self.imitation.as_mut().filter(|_| self.iterations == 0) {
            imitation.start(&self.agent, &mut self.source, &self.settings)?;
        }
        let pace = self.settings.pace(self.steps());
        let mut batches = self.source.next(&mut self.agent)?;
        let mut log = Diagnostics::new(self.is_due_for_measuring());
        if let Some(imitation) = &mut self.imitation {
            if self.settings.clones() {
                log.push("cloning_loss", imitation.copy(&self.agent, &batches[0], pace)?);
                return self.close(log);
            }
            imitation.reward(&mut self.agent, &mut batches, &mut self.source, &mut log)?;
        }
        self.update(batches, pace, log)
    }

    /// Learns from a batch of your own, at the present learning rates. It counts as no step, and
    /// the normalisers stay as they are.
    pub fn learn(&mut self, batch: Transitions) -> Result<Diagnostics> {
        let log = Diagnostics::new(self.is_due_for_measuring());
        self.update(vec![batch], self.settings.pace(self.steps()), log)
    }

    /// For some rounds ascends, projects and descends. A second batch is the dual's own.
    fn update(
        &mut self,
        batches: Vec<Transitions>,
        pace: f64,
        mut log: Diagnostics,
    ) -> Result<Diagnostics> {
        let problems =
            batches.into_iter().map(|batch| self.pose(batch)).collect::<Result<Vec<_>>>()?;
        let (problem, duals_own) = (&problems[0], problems.get(1));
        let Self { settings, agent, dual, primal, .. } = self;

        dual.prepare(&problem.points)?;
        for round in 0..settings.solver.rounds {
            let differentiated =
                settings.solver.step == StepRule::Plain || (round == 0 && log.is_thorough());
            let estimate =
                if differentiated { problem.estimate(agent) } else { problem.glance(agent) }?;
            if round == 0 {
                log.on_arrival(agent, problem, &estimate, dual.as_ref())?;
            }
            if let Some(own) = duals_own {
                dual.prepare(&own.points)?;
                dual.ascend(&own.glance(agent)?.dual_targets, pace)?;
                dual.prepare(&problem.points)?;
            } else {
                dual.ascend(&estimate.dual_targets, pace)?;
            }
            dual.project()?;
            let nu = estimate.fitted(dual.as_ref())?;
            if round == 0 {
                log.after_ascent(problem, &estimate, &nu, dual.as_ref())?;
            }
            primal.descend(agent, problem, &estimate, &nu, dual.as_ref(), pace)?;
        }
        self.conclude(problem, log)
    }

    fn pose(&self, batch: Transitions) -> Result<Problem> {
        Problem::new(&self.agent, batch, &self.settings, self.smoothing.weight(&self.agent))
    }

    fn is_due_for_measuring(&self) -> bool {
        self.iterations.is_multiple_of(self.settings.solver.measure_every)
            || self.steps() >= self.settings.steps
    }

    /// Adapts τ and λ to what the iteration did.
    fn conclude(&mut self, problem: &Problem, mut log: Diagnostics) -> Result<Diagnostics> {
        let moved = problem.movement(&self.agent, &mut self.rng)?;
        log.after_descent(
            &self.agent,
            problem,
            &moved,
            self.primal.stiffness,
            self.bellman.as_ref(),
        )?;
        self.primal.adapt(moved.kl);
        self.smoothing.adapt(moved.entropy / self.agent.actions.size() as f64);
        self.close(log)
    }

    /// Counts the iteration, and makes sure that it did not diverge.
    fn close(&mut self, log: Diagnostics) -> Result<Diagnostics> {
        self.iterations += 1;

        for (name, variables) in
            [("policy", self.agent.policy.variables()), ("value", self.agent.value.variables())]
        {
            if !squared_norm(variables.iter().map(Var::as_tensor))?.is_finite() {
                return Err(Error::Failed(format!("the {name} diverged: a weight is NaN or huge")));
            }
        }
        log.require_finite()
    }

    /// The residual and the theorem's three terms on a batch of your own. Nothing is learned.
    pub fn measure(&mut self, batch: Transitions) -> Result<Diagnostics> {
        let (problem, mut log) = (self.pose(batch)?, Diagnostics::new(true));
        self.dual.prepare(&problem.points)?;
        log.on_arrival(&self.agent, &problem, &problem.estimate(&self.agent)?, self.dual.as_ref())?;
        Ok(log)
    }

    /// Saves or loads all that later iterations depend on.
    ///
    /// Returns how many running episodes could not be restored, and will start anew.
    pub fn persist(&mut self, store: &mut Store) -> Result<usize> {
        store.value("iterations", &mut self.iterations)?;
        store.value("generator", &mut self.rng)?;
        self.agent.persist(store)?;
        self.dual.persist(store)?;
        self.primal.persist(store)?;
        self.smoothing.persist(store)?;
        self.imitation.iter_mut().try_for_each(|imitation| imitation.persist(store))?;
        self.source.persist(store)
    }

    /// The returns of a random policy and of the expert, if there is one whose return is known.
    pub fn expert_scale(&self) -> Option<[f64; 2]> {
        self.imitation.as_ref()?.scale
    }

    /// The task, with the settings' noise.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// π and V as they stand.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The iterations that are done.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The environment steps taken over all copies, or with stored episodes the rows drawn.
    pub fn steps(&self) -> u64 {
        self.source.steps()
    }

    /// The mean return of the last 20 training episodes, once one has ended.
    pub fn recent_return(&self) -> Option<f64> {
        self.source.recent_return()
    }
}
