//! What only a GPU can show: `cargo test --release --features cuda --test cuda -- --ignored`.

use std::fs;

use sbeed::candle::{Device, Tensor};
use sbeed::sampling::{Sampler, Transitions};
use sbeed::solver::Problem;
use sbeed::{Agent, Hardware, Overrides, Result, Run, RunFolder, Settings, Solver, Task, dual};

const CASES: [(&str, &str); 8] = [
    ("Hopper-v5", ""),
    ("Hopper-v5", "dual.kind=neural dual.spectrum=slow_decay"),
    ("Hopper-v5", "dual.kernel=gaussian*linear batch.independent=true"),
    ("Hopper-v5", "preset=ppo"),
    ("Hopper-v5", "preset=replay dual.kind=kernel replay.warm_up=64 steps=640"),
    ("Pendulum-v1", "preset=theorem"),
    ("CartPole-v1", ""),
    ("CartPole-v1", "preset=replay replay.warm_up=64 steps=640"),
];

fn open(name: &str, assignments: &str) -> Result<(Task, Settings)> {
    let start = Overrides::new().set("steps", "8k").set("eval.episodes", 1);
    assignments.split_whitespace().try_fold(start, Overrides::assign)?.open(name)
}

fn agent(task: &Task, settings: &Settings, device: &Device) -> Result<Agent> {
    Agent::new(task.spec().observations, &task.spec().actions, &settings.network, 0, device)
}

/// The distance between two vectors, as a share of the second's length.
fn gap(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let distance: f32 = found.iter().zip(expected).map(|(x, y)| (x - y).powi(2)).sum();
    (distance / expected.iter().map(|y| y * y).sum::<f32>()).sqrt()
}

/// The residuals, ν after one ascent, the loss, and the gradients for V and π.
fn losses_and_gradients(
    (task, settings): &(Task, Settings),
    batch: Transitions,
    device: &Device,
) -> Result<Vec<Vec<f32>>> {
    let (agent, mut dual) =
        (agent(task, settings, device)?, dual::from_settings(task.spec(), settings, device)?);
    let problem = Problem::new(&agent, batch, settings, 0.1)?;
    let at = problem.estimate(&agent)?;
    dual.prepare(&problem.points)?;
    dual.ascend(&at.dual_targets, 1.0)?;
    let nu = at.nu(dual.as_ref())?;
    let scalars = at.linearise(&problem.gradient(settings.solver.gradient, &at, &nu))?;
    let mut all = vec![vec![problem.objective.loss(&at.residuals, &nu) as f32], at.residuals, nu];
    for (scalar, variables) in
        scalars.iter().zip([agent.value.variables(), agent.policy.variables()])
    {
        let gradients = scalar.backward()?;
        let parts: Vec<&Tensor> = variables.iter().filter_map(|x| gradients.get(x)).collect();
        all.push(Tensor::cat(&parts, 0)?.to_vec1()?);
    }
    Ok(all)
}

#[test]
#[ignore = "needs a GPU"]
fn both_devices_agree_on_the_losses_and_gradients_of_a_batch() -> Result<()> {
    for (name, assignments) in CASES.into_iter().filter(|(_, changes)| !changes.contains("ppo")) {
        let case @ (task, settings) = &open(name, assignments)?;
        let mut player = agent(task, settings, &Device::Cpu)?;
        let batch = Sampler::new(task, settings, "test")?.sample(&mut player, false)?;
        let cpu = losses_and_gradients(case, batch.clone(), &Device::Cpu)?;
        let gpu = losses_and_gradients(case, batch, &Hardware::Cuda.open()?)?;
        let gaps: Vec<f32> = gpu.iter().zip(&cpu).map(|(gpu, cpu)| gap(gpu, cpu)).collect();
        println!("{name} {assignments}: {:.0e}", gaps.iter().copied().fold(0.0, f32::max));
        assert!(gaps.iter().all(|&gap| gap < 1e-3), "{name} {assignments}: {gaps:?}");
    }
    Ok(())
}

fn train(
    out: &std::path::Path,
    (task, settings): &(Task, Settings),
    device: &Device,
) -> Result<RunFolder> {
    Run::create_with(out, Solver::new(task, settings, device)?)?.train()
}

#[test]
#[ignore = "needs a GPU"]
fn a_run_resumes_exactly_on_a_gpu_and_moves_between_devices() -> Result<()> {
    let gpu = &Hardware::Cuda.open()?;
    for (name, assignments) in CASES {
        let (folder, (task, settings)) = (tempfile::tempdir().unwrap(), open(name, assignments)?);
        let (steps, at) = (settings.steps, |name: &str| folder.path().join(name));
        let longer = (task.clone(), Settings { steps: 2 * steps, ..settings.clone() });
        let (whole, case) = (train(&at("whole"), &longer, gpu)?, (task, settings));
        train(&at("halves"), &case, gpu)?;
        let halves = Run::resume_on(at("halves"), Some(2 * steps), gpu)?.train()?;
        let bytes = |run: &RunFolder| fs::read(run.policy_path()).unwrap();
        assert!(bytes(&whole) == bytes(&halves), "{name} {assignments}");

        for (device, times) in [(&Device::Cpu, 4), (gpu, 6)] {
            let run = Run::resume_on(at("whole"), Some(times * steps), device)?;
            assert_eq!((run.warning(), run.solver().steps() >= (times - 2) * steps), (None, true));
            let path = run.train()?.policy_path();
            let observation = vec![0.1; case.0.spec().observations];
            let [here, there] =
                [&Device::Cpu, gpu].map(|device| Agent::load(&path, device)?.values(&observation));
            let (here, there) = (here?[0], there?[0]);
            assert!((here - there).abs() < 1e-4 * (1.0 + here.abs()), "{here} is not {there}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn hopper_learns_on_a_gpu() -> Result<()> {
    let (folder, case) = (tempfile::tempdir().unwrap(), open("Hopper-v5", "steps=200k")?);
    let run = sbeed::with_threads(0, || train(folder.path(), &case, &Hardware::Cuda.open()?))?;
    // Random actions earn about 20, and standing still less than 1000.
    let mean = run.evaluate(20, 0)?.mean;
    println!("Hopper: {mean:.0}");
    assert!(mean > 1000.0, "{mean}");
    Ok(())
}
