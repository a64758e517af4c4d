//! What robust training adds to an update.

use sbeed::candle::{Device, Tensor};
use sbeed::envs::stream;
use sbeed::networks::Learner;
use sbeed::{Overrides, Result, Solver};

use crate::{assigned, first_batch, timed};

/// Turns that each method gets, so that a busy moment hits none of them alone.
const TURNS: usize = 9;

/// One batch's update by the solver, and the part of it that moves π.
pub fn updates(name: &str, assignments: &[&str]) -> Result<()> {
    let changes = assigned(Overrides::new(), assignments)?;
    let (task, settings) = changes.open(name)?;
    let (agent, batch) = first_batch(&task, &settings)?;

    let (rows, solver) = (batch.rewards.len(), &settings.solver);
    let states = agent.states(&batch.observations)?;
    let raw = Tensor::from_slice(&batch.actions, (rows, task.spec().actions.size()), &Device::Cpu)?;
    let mut learner = Learner::new(agent.policy.variables(), 0.0, solver, stream(0, "bench"))?;
    let mut pass = || {
        learner.pass(rows, 1.0, &Device::Cpu, |some, _| {
            let (states, raw) = (states.index_select(some, 0)?, raw.index_select(some, 0)?);
            agent.policy.log_density(&states, &raw)?.sqr()?.mean_all()
        })
    };

    let methods = [("random", 0.0), ("fgsm", 0.1), ("learned", 0.1), ("pgd", 0.1)];
    let mut solvers = vec![];
    for (attack, radius) in methods {
        let robust = changes.clone().set("robust.attack", attack).set("robust.radius", radius);
        solvers.push(Solver::new(&task, &robust.open(name)?.1, &Device::Cpu)?);
    }
    let (mut own, mut wholes) = (f64::INFINITY, [f64::INFINITY; 4]);
    for _ in 0..TURNS {
        own = own.min(solver.rounds as f64 * timed(|| Ok(pass()?))?);
        for (solver, whole) in solvers.iter_mut().zip(&mut wholes) {
            *whole = whole.min(timed(|| solver.learn(batch.clone()))?);
        }
    }

    println!("ms for π's update, and for the whole one with V and the dual");
    for ((attack, radius), whole) in methods.into_iter().zip(wholes) {
        let (name, policy) = (if radius > 0.0 { attack } else { "plain" }, own + whole - wholes[0]);
        println!("{name:8} {:8.1} {:8.1}", policy * 1e3, whole * 1e3);
    }
    Ok(())
}
