//! `gym:ID`: a Gymnasium environment in child Pythons, each of which steps many copies at once.

mod worker;

use std::ffi::OsString;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use toml::Value;

use crate::batch::Copies;
use crate::options::Options;
use crate::{Actions, Error, Result, Spec, Step, next_seed};
use worker::{Order, Worker};

/// For an environment that is registered without one. Otherwise an evaluation might never end.
const DEFAULT_TIME_LIMIT: usize = 10_000;

/// The interpreter that `SBEED_PYTHON` names, or `python3`.
pub fn interpreter() -> OsString {
    let chosen = std::env::var_os("SBEED_PYTHON").filter(|name| !name.is_empty());
    chosen.unwrap_or_else(|| "python3".into())
}

/// JSON as Python reads it, with `Infinity` and `NaN` where serde_json would write `null`.
fn python_json(value: &Value) -> String {
    let text = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::Float(x) => format!("{x:?}").replace("inf", "Infinity"),
        Value::String(string) => text(string),
        Value::Datetime(time) => text(&time.to_string()),
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(python_json).collect::<Vec<_>>().join(","))
        }
        Value::Table(table) => {
            let pairs =
                table.iter().map(|(key, value)| format!("{}:{}", text(key), python_json(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
    }
}

/// What a child says of its environment.
#[derive(Deserialize)]
struct Description {
    observation_bounds: Vec<[f64; 2]>,
    discrete: bool,
    actions: Actions,
    time_limit: Option<usize>,
}

/// How to start children for one environment, and those that are not in use.
pub(crate) struct Bridge {
    pub spec: Spec,
    pub observation_bounds: Vec<[f64; 2]>,
    /// Whether any part of an observation is discrete.
    pub discrete: bool,
    /// The id and the keyword arguments, as JSON.
    request: String,
    patience: Duration,
    /// Python takes long to start, so evaluations reuse their children.
    idle: Mutex<Vec<Worker>>,
}

impl Bridge {
    pub fn open(id: &str, options: &mut Options) -> Result<Self> {
        let sound = |seconds: &f64| *seconds > 0.0 && *seconds <= 1e6;
        let patience = Duration::from_secs_f64(options.checked(
            "python_timeout",
            60.0,
            "seconds, above 0 and up to 1e6",
            sound,
        )?);
        let given_limit =
            options.has("max_episode_steps").then(|| options.time_limit(1)).transpose()?;
        let mut keywords = options.rest();
        keywords.extend(
            given_limit.map(|limit| ("max_episode_steps".to_owned(), (limit as i64).into())),
        );
        let request = format!(
            r#"{{"id": {}, "keywords": {}}}"#,
            serde_json::Value::from(id),
            python_json(&keywords.into())
        );

        let refuse =
            |cause: &dyn std::fmt::Display| Error::Input(format!("cannot open gym:{id}: {cause}"));
        let mut worker = Worker::start(&request, patience).map_err(|cause| refuse(&cause))?;
        let reply = worker
            .send(Order::Describe, &[])
            .and_then(|()| worker.receive())
            .map_err(|cause| refuse(&cause))?;
        let Description { observation_bounds, discrete, actions, time_limit } =
            toml::from_slice(reply).map_err(|cause| refuse(&cause))?;
        let spec = Spec {
            observations: observation_bounds.len(),
            actions,
            time_limit: time_limit.unwrap_or(DEFAULT_TIME_LIMIT),
        };
        Ok(Self {
            spec,
            observation_bounds,
            discrete,
            request,
            patience,
            idle: Mutex::new(vec![worker]),
        })
    }

    /// Spreads the copies over one child for each thread of the current pool.
    pub fn copies(self: &Arc<Self>, count: usize) -> Result<PythonCopies> {
        let children = rayon::current_num_threads().min(count.div_ceil(4));
        let mut copies = PythonCopies {
            bridge: self.clone(),
            workers: vec![],
            upcoming: vec![(0, None); count],
        };
        for child in 0..children {
            let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
            let mut worker =
                idle.map_or_else(|| Worker::start(&self.request, self.patience), Ok)?;
            let share = child * count / children..(child + 1) * count / children;
            worker.send(Order::Make, &[share.len() as f64, children as f64])?;
            copies.workers.push((worker, share));
        }
        for (worker, _) in &mut copies.workers {
            worker.receive()?;
        }
        Ok(copies)
    }
}

pub(crate) struct PythonCopies {
    bridge: Arc<Bridge>,
    /// Each child, with the copies that it holds.
    workers: Vec<(Worker, Range<usize>)>,
    /// For each copy, the seed that its next reset will probably have. A child resets a copy with
    /// it as soon as an episode ends, and then this holds the first observation too.
    upcoming: Vec<(u64, Option<Vec<f64>>)>,
}

/// 31 bits, which every seeding function in Python accepts.
fn python_seed(seed: u64) -> f64 {
    (seed % (1 << 31)) as f64
}

impl PythonCopies {
    /// Sends each child a row `[copy, seed, action…]` for each of its copies that has a seed.
    ///
    /// A reply has each copy's observation, then each `[reward, terminated, truncated]`, and then
    /// the next episode's first observation for each copy whose episode ended.
    fn exchange(
        &mut self,
        order: Order,
        seeds: &[Option<u64>],
        actions: &[f64],
        observations: &mut [f64],
        mut take: impl FnMut(usize, Step),
    ) -> Result<()> {
        let (size, width) = (self.bridge.spec.observations, actions.len() / seeds.len());
        let named =
            |share: &Range<usize>| share.clone().filter_map(|copy| Some((copy, seeds[copy]?)));
        for (worker, share) in
            self.workers.iter_mut().filter(|(_, share)| named(share).next().is_some())
        {
            let mut message = vec![];
            for (copy, seed) in named(share) {
                message.extend([(copy - share.start) as f64, python_seed(seed)]);
                message.extend(&actions[copy * width..][..width]);
            }
            worker.send(order, &message)?;
        }
        for (worker, share) in
            self.workers.iter_mut().filter(|(_, share)| named(share).next().is_some())
        {
            let reply: Vec<f64> = worker
                .receive()?
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f64::from_ne_bytes(bytes))
                .collect();
            let count = named(share).count();
            let (rows, starts) = reply
                .split_at_checked(count * (size + 3))
                .ok_or_else(|| Error::Failed("Python's reply is too short".to_owned()))?;
            let ((seen, outcomes), mut starts) =
                (rows.split_at(count * size), starts.chunks_exact(size));
            for (((copy, _), observation), &[reward, terminated, truncated]) in
                named(share).zip(seen.chunks(size)).zip(outcomes.as_chunks().0)
            {
                observations[copy * size..][..size].copy_from_slice(observation);
                let step =
                    Step { reward, terminated: terminated != 0.0, truncated: truncated != 0.0 };
                self.upcoming[copy].1 =
                    step.ended().then(|| starts.next()).flatten().map(<[f64]>::to_vec);
                take(copy, step);
            }
        }
        Ok(())
    }
}

impl Copies for PythonCopies {
    fn reset(&mut self, seeds: &[Option<u64>], observations: &mut [f64]) -> Result<()> {
        let mut unforeseen = seeds.to_vec();
        let rows = observations.chunks_mut(self.bridge.spec.observations);
        for ((order, upcoming), row) in unforeseen.iter_mut().zip(&mut self.upcoming).zip(rows) {
            if let Some(seed) = *order
                && let (foreseen, Some(start)) =
                    std::mem::replace(upcoming, (next_seed(seed), None))
                && foreseen == seed
            {
                row.copy_from_slice(&start);
                *order = None;
            }
        }
        self.exchange(Order::Reset, &unforeseen, &[], observations, |_, _| ())
    }

    fn step(
        &mut self,
        running: &[bool],
        actions: &[f64],
        observations: &mut [f64],
        steps: &mut [Step],
    ) -> Result<()> {
        let seeds: Vec<_> = running
            .iter()
            .zip(&self.upcoming)
            .map(|(running, (seed, _))| running.then_some(*seed))
            .collect();
        self.exchange(Order::Step, &seeds, actions, observations, |copy, step| steps[copy] = step)
    }
}

impl Drop for PythonCopies {
    fn drop(&mut self) {
        if let Ok(mut idle) = self.bridge.idle.lock() {
            idle.extend(self.workers.drain(..).map(|(worker, _)| worker).filter(Worker::is_idle));
        }
    }
}
