//! A run: the training loop, and the folder that it leaves.

mod checkpoint;
mod events;
mod folder;
mod metrics;
mod policy_file;

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use candle_core::Device;
use sbeed_envs::Task;

use crate::solver::{Diagnostics, Solver};
use crate::store::Shelf;
use crate::{Error, Result, Settings, evaluate, files};
use checkpoint::Bookmark;
pub(crate) use folder::file_name;
pub use folder::{RunFolder, Status, fresh_folder};
pub use metrics::Metrics;
use metrics::MetricsWriter;

/// The column for an evaluation on the scale from a random policy, 0, to the expert, 1.
pub(crate) const SCALED: &str = "scaled_performance";

/// Where a run stands after an iteration. This is a row of `metrics.csv`.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The environment steps taken.
    pub step: u64,
    /// The wall clock since the run began, summed over resumes.
    pub seconds: f64,
    /// The mean return of the last 20 training episodes.
    pub recent_return: Option<f64>,
    /// The mean return of the policy's mode, if this iteration was evaluated.
    pub eval_return: Option<f64>,
    /// What the solver measured.
    pub diagnostics: Diagnostics,
}

/// A solver with a folder to write to. While it exists, no other process can use that folder.
pub struct Run {
    solver: Solver,
    folder: RunFolder,
    shelf: Shelf,
    started: Instant,
    resumed: Bookmark,
    _lock: File,
}

impl Run {
    /// Checks the settings and claims the folder, which must not hold a run.
    pub fn create(out: impl AsRef<Path>, task: &Task, settings: &Settings) -> Result<Self> {
        let started = Instant::now();
        RunFolder::check_free(out.as_ref())?;
        Ok(Self::create_with(out, Solver::new(task, settings, &Device::Cpu)?)?.since(started))
    }

    /// The same for a solver of your own making, which has not iterated yet.
    pub fn create_with(out: impl AsRef<Path>, solver: Solver) -> Result<Self> {
        if solver.iterations() > 0 {
            return Err(Error::Input(
                "a run starts with a solver that has not iterated".to_owned(),
            ));
        }
        let (folder, lock) = RunFolder::create(out.as_ref(), solver.settings())?;
        Ok(Self {
            solver,
            shelf: checkpoint::shelf(folder.path()),
            folder,
            started: Instant::now(),
            resumed: Bookmark::default(),
            _lock: lock,
        })
    }

    /// Goes on from a run's checkpoint, or from step 0 if it has none. `steps` is a new length.
    pub fn resume(dir: impl AsRef<Path>, steps: Option<u64>) -> Result<Self> {
        Self::resume_on(dir, steps, &Device::Cpu)
    }

    /// The same on this device, whichever the run began on.
    pub fn resume_on(dir: impl AsRef<Path>, steps: Option<u64>, device: &Device) -> Result<Self> {
        let (started, folder) = (Instant::now(), RunFolder::open(dir)?);
        let settings = Settings {
            steps: steps.unwrap_or(folder.settings().steps),
            ..folder.settings().clone()
        };
        let solver = Solver::new(&folder.task()?, &settings, device)?;
        Ok(Self::resume_with(folder.path(), solver)?.since(started))
    }

    /// The same with a new solver that was made as the run's was. Its `steps` may differ.
    pub fn resume_with(dir: impl AsRef<Path>, mut solver: Solver) -> Result<Self> {
        let folder = RunFolder::open(dir)?;
        let lock = folder::lock(folder.path())?;
        folder
            .settings()
            .require_same_run(solver.settings())
            .map_err(Error::reading(folder.path()))?;
        let mut shelf = checkpoint::shelf(folder.path());
        let resumed = checkpoint::load(folder.path(), &mut shelf, &mut solver)?.unwrap_or_default();
        Ok(Self { solver, folder, shelf, started: Instant::now(), resumed, _lock: lock })
    }

    /// Counts `seconds` from an earlier moment, such as the program's start.
    pub fn since(self, started: Instant) -> Self {
        Self { started, ..self }
    }

    /// The solver as it stands.
    pub fn solver(&self) -> &Solver {
        &self.solver
    }

    /// Whether no step is left to take.
    pub fn is_finished(&self) -> bool {
        self.solver.steps() >= self.solver.settings().steps
    }

    /// What a user should be told about how the run was resumed.
    pub fn warning(&self) -> Option<String> {
        let (lost, path) = (self.resumed.lost_episodes, self.folder.path().display());
        (lost > 0 && !self.is_finished()).then(|| {
            format!("{path}: {lost} running episodes could not be restored, so new ones start, and the run will differ from one that never stopped")
        })
    }

    /// Trains to the last step, on the current rayon pool. A finished run is left as it is.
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
        if self.is_finished() {
            return Ok(self.folder);
        }
        let mut metrics = MetricsWriter::open(&self.folder, self.solver.iterations())?;
        self.folder.begin(self.solver.settings())?;
        let mut last_good = self.solver.agent().to_bytes()?;
        let outcome = self.iterate_to_end(&mut metrics, &mut last_good, observe);
        let (step, path) = (self.solver.steps(), self.folder.path().display().to_string());
        match outcome {
            Ok(()) if self.is_finished() => Ok(self.folder),
            Ok(()) => Err(Error::Interrupted(format!(
                "stopped at step {step}; `sbeed resume` on {path} goes on from there"
            ))),
            Err(cause) => {
                let message = format!("the run failed at step {step}: {cause}");
                let kept = match files::write_atomically(&self.folder.policy_path(), &last_good) {
                    Ok(()) => "The metrics and the last good policy are in",
                    Err(_) => "What was saved earlier is in",
                };
                self.folder.record_failure(&message);
                Err(Error::Failed(format!("{message}\n{kept} {path}")))
            }
        }
    }

    fn iterate_to_end(
        &mut self,
        metrics: &mut MetricsWriter,
        last_good: &mut Vec<u8>,
        mut observe: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        loop {
            let before = self.solver.steps();
            let mut diagnostics = self.solver.iterate()?;
            let (step, Settings { eval, checkpoint, seed, .. }) =
                (self.solver.steps(), self.solver.settings());
            let due = |every: u64| step / every > before / every || self.is_finished();
            let evaluation = (due(eval.every) && eval.episodes > 0)
                .then(|| evaluate(self.solver.agent(), self.solver.task(), eval.episodes, *seed));
            let eval_return = evaluation.transpose()?.map(|evaluation| evaluation.mean);
            if let Some([random, expert]) = self.solver.expert_scale() {
                diagnostics.push(SCALED, eval_return.map(|x| (x - random) / (expert - random)));
            }
            let progress = Progress {
                step,
                eval_return,
                seconds: self.resumed.seconds + self.started.elapsed().as_secs_f64(),
                recent_return: self.solver.recent_return(),
                diagnostics,
            };
            *last_good = self.solver.agent().to_bytes()?;
            metrics.write(&progress)?;

            let stop = observe(&progress).is_break() || self.is_finished();
            if stop || due(checkpoint.every) {
                // The checkpoint comes last: once it says that a step is done, all else is on disk.
                metrics.sync()?;
                files::write_atomically(&self.folder.policy_path(), last_good)?;
                if stop {
                    self.folder.draw_curve()?;
                }
                checkpoint::save(
                    self.folder.path(),
                    &mut self.shelf,
                    &mut self.solver,
                    progress.seconds,
                )?;
            }
            if stop {
                return Ok(());
            }
        }
    }
}
