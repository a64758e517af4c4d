//! What a step costs: a built-in task against bare `mj_step` on the same actions,
//! and `gym:ID` against Gymnasium's `SyncVectorEnv`.
//!
//! The other side always uses one core, so for the cost of a step give sbeed one too:
//!
//!     taskset -c 0 cargo bench --workspace --bench steps

#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CString, c_char, c_int, c_void};
use std::process::Command;
use std::time::Instant;

use sbeed_envs::mujoco::gymnasium_models;
use sbeed_envs::{Task, built_in_tasks, next_seed, stream};

const COPIES: usize = 16;
const REPEATS: usize = 5;
/// mjSTATE_CTRL
const CONTROLS: c_int = 1 << 6;

type Pointer = *mut c_void;
/// For each step of the batch, the copies that were reset before it, and the actions.
type Script = Vec<(Vec<Option<u64>>, Vec<f64>)>;

const SYNC_VECTOR_ENV: &str = "
import sys, time, gymnasium as gym
envs = gym.make_vec(sys.argv[1], 16, 'sync')
actions = [envs.action_space.sample() for _ in range(int(sys.argv[2]))]
envs.reset(seed=0)
started, steps, ended = time.perf_counter(), 0, 0
for action in actions:
    steps += 16 - ended  # A copy that has ended spends the next call on its reset.
    _, _, terminated, truncated, _ = envs.step(action)
    ended = int((terminated | truncated).sum())
print(1e6 * (time.perf_counter() - started) / steps)";

/// Microseconds for each step of each copy, and what was done.
fn through_a_batch(task: &Task, length: usize) -> Result<(f64, Script), Box<dyn Error>> {
    let (mut batch, rng) = (task.batch(COPIES)?, &mut stream(0, "actions"));
    let draw = |_| (vec![], (0..COPIES).flat_map(|_| task.spec().actions.sample(rng)).collect());
    let mut script: Script = (0..length).map(draw).collect();
    let mut upcoming = Vec::from_iter(0..COPIES as u64);
    let started = Instant::now();
    for (seeds, actions) in &mut script {
        let advance = |(running, seed): (&bool, &mut u64)| {
            (!running).then(|| std::mem::replace(seed, next_seed(*seed)))
        };
        *seeds = batch.running().iter().zip(&mut upcoming).map(advance).collect();
        batch.reset(seeds)?;
        batch.step(actions)?;
    }
    Ok((started.elapsed().as_secs_f64() * 1e6 / (length * COPIES) as f64, script))
}

/// The same through MuJoCo's C functions alone.
fn bare(task: &Task, script: &Script) -> Result<f64, Box<dyn Error>> {
    let models = gymnasium_models()?;
    let file = CString::new(
        models.join(task.options()["xml_file"].as_str().ok_or("no model")?).display().to_string(),
    )?;
    let substeps = task.options()["frame_skip"].as_integer().ok_or("no frame skip")?;
    // SAFETY: the signatures are mujoco.h's.
    unsafe {
        let library =
            libloading::Library::new(models.join("../../../../mujoco/libmujoco.so.4.2.0"))?;
        let load = library
            .get::<unsafe extern "C" fn(*const c_char, usize, usize, c_int) -> Pointer>(
                "mj_loadXML",
            )?;
        let make = library.get::<unsafe extern "C" fn(Pointer) -> Pointer>("mj_makeData")?;
        let set = library
            .get::<unsafe extern "C" fn(Pointer, Pointer, *const f64, c_int)>("mj_setState")?;
        let stage = |name: &str| library.get::<unsafe extern "C" fn(Pointer, Pointer)>(name);
        let (reset, forward, step) =
            (stage("mj_resetData")?, stage("mj_forward")?, stage("mj_step")?);
        let model = load(file.as_ptr(), 0, 0, 0);
        let copies = [(); COPIES].map(|()| make(model));

        let started = Instant::now();
        for (seeds, actions) in script {
            for ((&data, seed), action) in
                copies.iter().zip(seeds).zip(actions.chunks(actions.len() / COPIES))
            {
                if seed.is_some() {
                    reset(model, data);
                    forward(model, data);
                }
                set(model, data, action.as_ptr(), CONTROLS);
                (0..substeps).for_each(|_| step(model, data));
            }
        }
        Ok(started.elapsed().as_secs_f64() * 1e6 / (script.len() * COPIES) as f64)
    }
}

/// Prints the best of several alternating measurements of both.
fn compare(
    name: &str,
    measure: impl Fn() -> Result<[f64; 2], Box<dyn Error>>,
) -> Result<(), Box<dyn Error>> {
    let all = (0..REPEATS).map(|_| measure()).collect::<Result<Vec<_>, _>>()?;
    let [ours, theirs] =
        [0, 1].map(|side| all.iter().map(|pair| pair[side]).fold(f64::INFINITY, f64::min));
    println!("{name:26} {ours:7.2} µs against {theirs:7.2} µs: {:.2}", ours / theirs);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    // An argument picks tasks by a part of their names.
    let part = std::env::args().nth(1).filter(|part| part != "--bench").unwrap_or_default();
    for name in built_in_tasks().filter(|name| name.ends_with("v5") && name.contains(&part)) {
        // Without reset noise both sides follow one trajectory. The arms have no such option.
        let task = Task::with_options(name, &"reset_noise_scale = 0".parse()?)
            .or_else(|_| Task::open(name))?;
        compare(name, || {
            through_a_batch(&task, 100).and_then(|(ours, script)| Ok([ours, bare(&task, &script)?]))
        })?;
    }
    let python = std::env::var_os("SBEED_PYTHON").unwrap_or("python3".into());
    for (id, length) in
        [("CartPole-v1", 2000), ("Pendulum-v1", 1000), ("LunarLander-v3", 500), ("Hopper-v5", 200)]
    {
        let name = format!("gym:{id}");
        if !name.contains(&part) {
            continue;
        }
        let task = Task::open(&name)?;
        compare(task.name(), || {
            let output = Command::new(&python)
                .args(["-c", SYNC_VECTOR_ENV, id, &length.to_string()])
                .output()?;
            Ok([
                through_a_batch(&task, length)?.0,
                String::from_utf8(output.stdout)?.trim().parse()?,
            ])
        })?;
    }
    Ok(())
}
