//! A run: the training loop, and the folder that it leaves.

mod folder;
mod metrics;
mod policy_file;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use candle_core::Device;
use sbeed_envs::Task;

use crate::solver::{Diagnostics, Solver};
use crate::{Error, Result, Settings, evaluate, files};
pub use folder::{RunFolder, fresh_folder};
pub use metrics::Metrics;
use metrics::MetricsWriter;

/// How long the policy on disk may lag behind.
const SAVE_EVERY: Duration = Duration::from_secs(30);

/// Where a run stands after an iteration. This is a row of `metrics.csv`.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The environment steps taken.
    pub step: u64,
    /// The wall clock since the run began.
    pub seconds: f64,
    /// The mean return of the last 20 training episodes.
    pub recent_return: Option<f64>,
    /// The mean return of the policy's mode, if this iteration was evaluated.
    pub eval_return: Option<f64>,
    /// What the solver measured.
    pub diagnostics: Diagnostics,
}

/// A solver with a folder to write to.
pub struct Run {
    task: Task,
    settings: Settings,
    solver: Solver,
    folder: RunFolder,
    started: Instant,
}

impl Run {
    /// Checks the settings and claims the folder, which must not hold a run.
    pub fn create(out: impl AsRef<Path>, task: &Task, settings: &Settings) -> Result<Self> {
        let started = Instant::now();
        let solver = Solver::new(task, settings, &Device::Cpu)?;
        let folder = RunFolder::create(out.as_ref(), settings)?;
        Ok(Self { task: task.clone(), settings: settings.clone(), solver, folder, started })
    }

    /// Counts `seconds` from an earlier moment, such as the program's start.
    pub fn since(self, started: Instant) -> Self {
        Self { started, ..self }
    }

    /// Trains to the last step, on the current rayon pool.
    pub fn train(self) -> Result<RunFolder> {
        self.train_with(|_| ControlFlow::Continue(()))
    }

    /// Trains, and shows each iteration to `observe`, which may stop the run.
    ///
    /// However the run ends, the folder keeps the metrics, the curve and the last good policy.
    pub fn train_with(
        mut self,
        observe: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<RunFolder> {
        let mut last_good = self.solver.agent().to_bytes()?;
        let outcome = self.iterate_to_end(&mut last_good, observe);
        let saved = files::write_atomically(&self.folder.policy_path(), &last_good)
            .and_then(|()| self.folder.draw_curve());
        let (step, path) = (self.solver.steps(), self.folder.path().display());
        match (outcome, saved) {
            (Ok(ControlFlow::Continue(())), Ok(())) => Ok(self.folder),
            (Ok(ControlFlow::Break(())), Ok(())) => Err(Error::Interrupted(format!(
                "stopped at step {step}; the run so far is in {path}"
            ))),
            (Err(cause), Ok(())) => Err(Error::Failed(format!(
                "the run failed at step {step}: {cause}\nThe metrics and the last good policy are in {path}"
            ))),
            (Err(cause), Err(_)) | (Ok(_), Err(cause)) => {
                Err(Error::Failed(format!("the run failed at step {step}: {cause}")))
            }
        }
    }

    fn iterate_to_end(
        &mut self,
        last_good: &mut Vec<u8>,
        mut observe: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let mut metrics = MetricsWriter::create(&self.folder.metrics_path())?;
        let mut saved = Instant::now();
        while self.solver.steps() < self.settings.steps {
            let progress = self.iterate()?;
            *last_good = self.solver.agent().to_bytes()?;
            metrics.write(&progress)?;
            if saved.elapsed() > SAVE_EVERY {
                files::write_atomically(&self.folder.policy_path(), last_good)?;
                saved = Instant::now();
            }
            if observe(&progress).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn iterate(&mut self) -> Result<Progress> {
        let before = self.solver.steps();
        let diagnostics = self.solver.iterate()?;
        let (step, eval) = (self.solver.steps(), &self.settings.eval);
        let due = step / eval.every > before / eval.every || step >= self.settings.steps;
        let eval_return = if due && eval.episodes > 0 {
            Some(evaluate(self.solver.agent(), &self.task, eval.episodes, self.settings.seed)?.mean)
        } else {
            None
        };
        let (seconds, recent_return) =
            (self.started.elapsed().as_secs_f64(), self.solver.recent_return());
        Ok(Progress { step, seconds, recent_return, eval_return, diagnostics })
    }
}
