//! The library's entry points, and the solver's update on each device.

use sbeed::candle::Device;
use sbeed::envs::stream;
use sbeed::episodes::{Episodes, Player};
use sbeed::{Agent, Error, Hardware, Overrides, Result, Solver, Task, evaluate};

use crate::{first_batch, timed, uniform};

/// Each entry point on a small input and a large one.
pub fn entry_points() -> Result<()> {
    let folder = tempfile::tempdir().map_err(|cause| Error::Failed(cause.to_string()))?;
    let (cpu, rng) = (&Device::Cpu, &mut stream(0, "bench"));
    for (name, width, rows, episodes) in
        [("Acrobot-v1", 64, 1, 1), ("HumanoidStandup-v5", 1024, 10_000, 8)]
    {
        println!("{name}, {width} × {width}, {rows} observations, {episodes} episodes");
        let show = |call: &str, seconds: f64| println!("    {call:18} {:10.3} ms", seconds * 1e3);
        let changes = Overrides::new().set("network.hidden", vec![width; 2]);
        let (task, settings) = changes.open(name)?;
        show("Task::open", timed(|| Ok(Task::open(name)?))?);
        show("Solver::new", timed(|| Solver::new(&task, &settings, cpu))?);
        let mut solver = Solver::new(&task, &settings, cpu)?;
        show("Solver::iterate", timed(|| solver.iterate())?);

        let (agent, path) = (solver.agent(), folder.path().join("policy"));
        let observations = uniform(rows * task.spec().observations, rng);
        let observations = Vec::from_iter(observations.into_iter().map(f64::from));
        show("Agent::act", timed(|| agent.act(&observations))?);
        show("Agent::values", timed(|| agent.values(&observations))?);
        show("Agent::save", timed(|| agent.save(&path))?);
        show("Agent::load", timed(|| Agent::load(&path, cpu))?);
        show("evaluate", timed(|| evaluate(agent, &task, episodes, 0))?);
        show(
            "Episodes::record",
            timed(|| Episodes::record(&task, Player::Sample(agent), episodes, 0))?,
        );
    }
    Ok(())
}

/// The `large` preset's update on one batch, on all cores and on a GPU.
pub fn devices(name: &str, assignments: &[&str]) -> Result<()> {
    println!("ms for one update, on {} threads and on a GPU", rayon::current_num_threads());
    for dual in ["kernel", "neural"] {
        let changes = Overrides::new().set("preset", "large").set("dual.kind", dual);
        let (task, settings) = crate::assigned(changes, assignments)?.open(name)?;
        let (_, batch) = first_batch(&task, &settings)?;
        // The update ends by reading its diagnostics, so a GPU has finished by then.
        let time = |hardware: Hardware| {
            let mut solver = Solver::new(&task, &settings, &hardware.open()?)?;
            timed(|| solver.learn(batch.clone()))
        };
        let (gpu, cpu) = (time(Hardware::Cuda)?, time(Hardware::Cpu)?);
        println!("{dual:8} {:10.1} {:10.1} {:6.1}", cpu * 1e3, gpu * 1e3, cpu / gpu);
    }
    Ok(())
}
