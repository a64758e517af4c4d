//! Projected stochastic alternating gradients on large batches. It does no I/O.

mod diagnostics;
mod primal;
mod problem;

use candle_core::{Device, Var};
use sbeed_envs::Task;

use crate::dual::{self, Dual};
use crate::networks::squared_norm;
use crate::sampling::Sampler;
use crate::settings::Settings;
use crate::{Agent, Error, Result};
pub use diagnostics::Diagnostics;
use primal::Primal;
pub use problem::{Estimate, Problem};

/// Solves min over π and V, max over Ω in C, of L(π, V; ν) − R(Ω).
pub struct Solver {
    settings: Settings,
    agent: Agent,
    sampler: Sampler,
    dual: Box<dyn Dual>,
    primal: Primal,
}

impl Solver {
    /// A solver at step 0, with its networks on `device`.
    pub fn new(task: &Task, settings: &Settings, device: &Device) -> Result<Self> {
        let spec = task.spec();
        settings.validate_for(spec)?;
        let agent =
            Agent::new(spec.observations, &spec.actions, &settings.network, settings.seed, device)?;
        Ok(Self {
            sampler: Sampler::new(task, settings)?,
            dual: dual::from_settings(spec, settings, device)?,
            primal: Primal::new(&agent, settings)?,
            settings: settings.clone(),
            agent,
        })
    }

    /// Samples a batch, and then for some rounds ascends, projects and descends on it.
    pub fn iterate(&mut self) -> Result<Diagnostics> {
        let pace = self.pace();
        let Self { settings, agent, sampler, dual, primal } = self;

        let batch = sampler.sample(agent)?;
        let problem = Problem::new(agent, batch, &settings.objective)?;
        dual.prepare(&problem.points)?;

        let mut log = Diagnostics::default();
        for round in 0..settings.solver.rounds {
            let estimate = problem.estimate(agent)?;
            if round == 0 {
                log.on_arrival(&problem, &estimate, dual.as_ref(), primal)?;
            }
            dual.ascend(&estimate.residuals, pace)?;
            dual.project();
            let nu = dual.values(&estimate.residuals)?;
            if round == 0 {
                log.after_ascent(&problem, &estimate, &nu, dual.as_ref())?;
            }
            let gradient = problem.gradient(settings.solver.gradient, &estimate, &nu);
            primal.descend(agent, &problem, &estimate, &gradient, pace)?;
        }
        log.after_descent(primal.adapt(agent, &problem)?, agent);

        log.require_finite()?;
        require_finite(agent)?;
        Ok(log)
    }

    /// The share of the learning rates that annealing has left.
    fn pace(&self) -> f64 {
        let solver = &self.settings.solver;
        (1.0 - self.steps() as f64 / solver.anneal_steps as f64).max(solver.anneal_to)
    }

    /// π and V as they stand.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The environment steps taken, over all copies.
    pub fn steps(&self) -> u64 {
        self.sampler.steps()
    }

    /// The mean return of the last 20 training episodes, once one has ended.
    pub fn recent_return(&self) -> Option<f64> {
        self.sampler.recent_return()
    }
}

fn require_finite(agent: &Agent) -> Result<()> {
    for (name, variables) in
        [("policy", agent.policy.variables()), ("value", agent.value.variables())]
    {
        if !squared_norm(variables.iter().map(Var::as_tensor))?.is_finite() {
            return Err(Error::Failed(format!("the {name} diverged: a weight is NaN or huge")));
        }
    }
    Ok(())
}
