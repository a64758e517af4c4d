//! The limit: what bare MuJoCo takes to play every action of a run again.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::prelude::*;
use sbeed::envs::mujoco::{Array, Model, Simulation, gymnasium_models};
use sbeed::envs::{self, Env, Rng, Spec, Step};
use sbeed::{Error, Overrides, Result, Run, Task};

struct Episode {
    /// The generator as it was handed to `reset`.
    start: Rng,
    actions: Vec<f64>,
    last_observation: Vec<f64>,
}

/// A copy of a task that hands in each episode when it is over.
struct Recorder {
    env: Box<dyn Env>,
    running: Option<Episode>,
    finished: Arc<Mutex<Vec<Episode>>>,
}

impl Recorder {
    fn hand_in(&mut self) {
        if let Some(mut episode) = self.running.take() {
            self.env.observe(&mut episode.last_observation);
            self.finished.lock().expect("no copy panics").push(episode);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.hand_in();
    }
}

impl Env for Recorder {
    fn spec(&self) -> Spec {
        self.env.spec()
    }

    fn reset(&mut self, rng: &mut Rng) -> envs::Result<()> {
        self.hand_in();
        self.running =
            Some(Episode { start: rng.clone(), actions: vec![], last_observation: vec![] });
        self.env.reset(rng)
    }

    fn step(&mut self, action: &[f64], rng: &mut Rng) -> envs::Result<Step> {
        self.running.iter_mut().for_each(|episode| episode.actions.extend(action));
        self.env.step(action, rng)
    }

    fn observe(&self, out: &mut Vec<f64>) {
        self.env.observe(out);
    }
}

/// Trains, replays, and prints the seconds of both as JSON. It serves the robots that walk.
pub fn limit(name: &str, assignments: &[&str]) -> Result<()> {
    let started = Instant::now();
    let changes = crate::assigned(Overrides::new(), assignments)?;
    let ((task, settings), finished) = (changes.open(name)?, Arc::new(Mutex::new(vec![])));
    let (inner, sink) = (task.clone(), finished.clone());
    let recorded = Task::custom(name, move || Recorder {
        env: inner.env().expect("the task made a copy before"),
        running: None,
        finished: sink.clone(),
    })?;
    let folder = tempfile::tempdir().map_err(|cause| Error::Failed(cause.to_string()))?;
    Run::create(&folder, &recorded, &settings)?.train()?;
    let run = started.elapsed().as_secs_f64();

    let physics = replay(&task, &finished.lock().expect("no copy panics"))?;
    println!("{}", serde_json::json!({ "run": run, "physics": physics, "share": physics / run }));
    Ok(())
}

fn replay(task: &Task, episodes: &[Episode]) -> Result<f64> {
    let option = |key: &str| task.options().get(key);
    let (Some(toml::Value::String(file)), Some(&toml::Value::Integer(substeps))) =
        (option("xml_file"), option("frame_skip"))
    else {
        return Err(Error::Input(format!("{} is not one of Gymnasium's robots", task.name())));
    };
    let model = Arc::new(Model::load(&gymnasium_models()?.join(file))?);
    let [positions, velocities, controls] =
        [Array::Positions, Array::Velocities, Array::Controls].map(|array| array.length(&model));
    // With this option an observation begins with the whole state.
    let mut options = task.options().clone();
    options.insert("exclude_current_positions_from_observation".to_owned(), false.into());
    let mut open = Task::with_options(task.name(), &options)?.env()?;
    let hidden = open.spec().observations - task.spec().observations;
    let mut starts = vec![vec![]; episodes.len()];
    for (episode, start) in episodes.iter().zip(&mut starts) {
        open.reset(&mut episode.start.clone())?;
        open.observe(start);
    }

    let started = Instant::now();
    let play = |simulation: &mut Simulation, (episode, start): (&Episode, &Vec<f64>)| {
        simulation.restart(&start[..positions], &start[positions..][..velocities])?;
        for action in episode.actions.chunks(controls) {
            simulation.advance(action, substeps as usize)?;
        }
        let arrived = &simulation.read(Array::Positions)[hidden..];
        assert!(episode.last_observation.starts_with(arrived), "the replay went another way");
        Ok::<(), Error>(())
    };
    let make = || Simulation::new(model.clone()).expect("the model made a simulation before");
    episodes.par_iter().zip(&starts).try_for_each_init(make, play)?;
    Ok(started.elapsed().as_secs_f64())
}
