//! Times the library and its parts for docs/performance.md.
//!
//!     taskset -c 0 cargo bench --bench speed -- PART

mod dual;
mod figure;
mod library;
mod operators;
mod physics;
mod robust;

use std::time::Instant;

use rand::RngExt;
use sbeed::candle::{Device, Tensor};
use sbeed::envs::Rng;
use sbeed::sampling::{Sampler, Transitions};
use sbeed::{Agent, Error, Overrides, Result, Settings, Task};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|x| x != "--bench").collect();
    let parts = "operators, dual, library, figure FILE.csv, or physics, devices or robust with TASK [KEY=VALUE]...";
    sbeed::with_threads(0, || match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["operators"] => operators::all(),
        ["dual"] => dual::all(),
        ["library"] => library::entry_points(),
        ["figure", curves] => figure::draw(curves.as_ref()),
        ["devices", task, assignments @ ..] => library::devices(task, assignments),
        ["physics", task, assignments @ ..] => physics::limit(task, assignments),
        ["robust", task, assignments @ ..] => robust::updates(task, assignments),
        _ => Err(Error::Input(format!("name a part: {parts}"))),
    })
}

fn assigned(start: Overrides, assignments: &[&str]) -> Result<Overrides> {
    assignments.iter().try_fold(start, |all, one| all.assign(one))
}

/// An untrained agent, and one batch of its steps.
fn first_batch(task: &Task, settings: &Settings) -> Result<(Agent, Transitions)> {
    let (size, actions) = (task.spec().observations, &task.spec().actions);
    let mut agent = Agent::new(size, actions, &settings.network, 0, &Device::Cpu)?;
    let batch = Sampler::new(task, settings, "bench")?.sample(&mut agent, false)?;
    Ok((agent, batch))
}

/// The median seconds of a call, over at least three calls and half a second.
fn timed<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let (started, mut times) = (Instant::now(), vec![]);
    while times.len() < 3 || started.elapsed().as_secs_f64() < 0.5 {
        let before = Instant::now();
        std::hint::black_box(work()?);
        times.push(before.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn uniform(count: usize, rng: &mut Rng) -> Vec<f32> {
    (0..count).map(|_| rng.random_range(-1.5..1.5)).collect()
}

fn random(rows: usize, columns: usize, rng: &mut Rng) -> Result<Tensor> {
    Ok(Tensor::from_vec(uniform(rows * columns, rng), (rows, columns), &Device::Cpu)?)
}
