//! A study: tasks × variants × seeds, run side by side and summed up.

mod design;
mod file;
mod plan;
mod report;
mod results;
mod slurm;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::run::Status;
use crate::{Error, Hardware, Result, Run, RunFolder, Settings, files};
pub use design::{Distribution, RandomSearch, Seeds, Study};
pub(crate) use plan::PLAN;
use plan::Plan;
pub use results::{Results, Row};

/// A study's folder: its plan, and a run folder for each run.
pub struct StudyFolder {
    path: PathBuf,
    plan: Plan,
    hardware: Hardware,
}

/// What a study tells its observer.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A run has iterated.
    Progress {
        /// The steps that all runs have taken.
        steps: u64,
        /// The runs that have ended.
        ended: usize,
    },
    /// A run failed, or could not be resumed exactly. The others go on.
    Warning(&'a str),
}

impl Study {
    /// Checks every run's settings, and then lays out the folder. Nothing trains yet.
    ///
    /// The folder may hold this study already, or an earlier form of it with fewer runs or steps.
    pub fn prepare(&self, out: impl AsRef<Path>) -> Result<StudyFolder> {
        self.lay_out(self.runs()?, out.as_ref())
    }

    /// The same in a new folder under `runs/`, which is made only if the study is sound.
    pub fn prepare_fresh(&self, name: &str) -> Result<StudyFolder> {
        let runs = self.runs()?;
        self.lay_out(runs, &crate::run::fresh_folder(name)?)
    }

    fn lay_out(&self, runs: Vec<Settings>, out: &Path) -> Result<StudyFolder> {
        if StudyFolder::holds_study(out) {
            Plan::read(out)?;
        } else {
            RunFolder::check_free(out)?;
        }
        let folder = StudyFolder {
            path: out.to_owned(),
            plan: Plan::new(self, &runs)?,
            hardware: Hardware::Cpu,
        };
        let mut missing = vec![];
        for (entry, settings) in folder.plan.runs.iter().zip(&runs) {
            let path = out.join(&entry.folder);
            if RunFolder::holds_run(&path) {
                let advice = |cause| {
                    Error::reading(&path)(format!(
                        "{cause}; give the variant a new name, or the study a new folder"
                    ))
                };
                RunFolder::open(&path)?.settings().require_same_run(settings).map_err(advice)?;
            } else {
                missing.push((path, settings));
            }
        }
        for (path, settings) in missing {
            RunFolder::create(&path, settings)?;
        }
        folder.plan.write(out)?;
        Ok(folder)
    }
}

impl StudyFolder {
    /// Opens a study that was prepared earlier.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            path: path.as_ref().to_owned(),
            plan: Plan::read(path.as_ref())?,
            hardware: Hardware::Cpu,
        })
    }

    /// Trains or submits its runs on this hardware, in place of the CPU.
    pub fn on(self, hardware: Hardware) -> Self {
        Self { hardware, ..self }
    }

    /// Whether a folder has a study's plan.
    pub fn holds_study(path: &Path) -> bool {
        path.join(PLAN).is_file()
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives every run this length.
    pub fn extend(&mut self, steps: u64) -> Result<()> {
        Settings { steps, ..Settings::default() }.validate()?;
        self.plan.runs.iter_mut().for_each(|entry| entry.steps = steps);
        self.plan.write(&self.path)
    }

    /// The runs, in the study's order.
    pub fn runs(&self) -> Result<Vec<RunFolder>> {
        self.plan.runs.iter().map(|entry| RunFolder::open(self.path.join(&entry.folder))).collect()
    }

    /// The runs that have steps left, failed ones included, each with the length that it should reach.
    pub fn missing(&self) -> Result<Vec<(RunFolder, u64)>> {
        let runs = self.runs()?.into_iter().zip(self.plan.runs.iter().map(|entry| entry.steps));
        Ok(runs.filter(|(run, steps)| run.saved_step() < *steps).collect())
    }

    /// The steps that are left to take.
    pub fn steps_left(&self) -> Result<u64> {
        let left = |(run, steps): &(RunFolder, u64)| {
            Settings { steps: *steps, ..run.settings().clone() }.total_steps() - run.saved_step()
        };
        Ok(self.missing()?.iter().map(left).sum())
    }

    /// Finishes what is missing on all cores, and writes the figures, the table and the report.
    pub fn train(&self) -> Result<Results> {
        self.train_with(|_| ControlFlow::Continue(()))
    }

    /// The same on as many threads as the current rayon pool has. `observe` may stop the study.
    pub fn train_with(&self, observe: impl Fn(Event) -> ControlFlow<()> + Sync) -> Result<Results> {
        let missing = self.missing()?;
        // A missing GPU is not a failure of each run.
        self.hardware.open()?;
        // Whole runs side by side scale better than threads within one.
        let workers = rayon::current_num_threads().min(missing.len());
        let threads = rayon::current_num_threads() / workers.max(1);
        let (next, ended, steps, stop) =
            (AtomicUsize::new(0), AtomicUsize::new(0), AtomicU64::new(0), AtomicBool::new(false));
        let tell = |event: Event| {
            stop.fetch_or(observe(event).is_break(), Relaxed);
            if stop.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let work = || {
            while let Some((run, length)) =
                missing.get(next.fetch_add(1, Relaxed)).filter(|_| !stop.load(Relaxed))
            {
                let advanced = |more| {
                    tell(Event::Progress {
                        steps: steps.fetch_add(more, Relaxed) + more,
                        ended: ended.load(Relaxed),
                    })
                };
                finish(run, *length, self.hardware, advanced, |warning| {
                    _ = tell(Event::Warning(warning))
                });
                ended.fetch_add(1, Relaxed);
            }
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..workers)
                .map(|_| {
                    scope.spawn(|| {
                        crate::with_threads(threads, || {
                            work();
                            Ok(())
                        })
                    })
                })
                .collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        if stop.into_inner() {
            return Err(Error::Interrupted(format!(
                "`sbeed resume` on {} goes on with the study",
                self.path.display()
            )));
        }
        self.gather()
    }

    /// Writes the figures, the table and the report from the runs as they stand. Nothing trains.
    pub fn gather(&self) -> Result<Results> {
        let runs = self.runs()?;
        let results = Results::of(&runs, &self.plan.scores)?;
        for (name, text) in report::files(&runs, &results)? {
            files::write_atomically(&self.path.join(name), text.as_bytes())?;
        }
        Ok(results)
    }
}

/// Trains one run. Its failure, even a panic, is recorded in its folder and stops no other.
fn finish(
    folder: &RunFolder,
    steps: u64,
    hardware: Hardware,
    advanced: impl Fn(u64) -> ControlFlow<()>,
    warn: impl Fn(&str),
) {
    let train = || {
        let run = Run::resume_on(folder.path(), Some(steps), &hardware.open()?)?;
        run.warning().inspect(|warning| warn(warning));
        let mut done = run.solver().steps();
        run.train_with(|progress| {
            advanced(progress.step - std::mem::replace(&mut done, progress.step))
        })
    };
    let panicked = |_| Err(Error::Failed("the run panicked".to_owned()));
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(train)).unwrap_or_else(panicked) {
        Ok(_) | Err(Error::Interrupted(_)) => {}
        Err(Error::Busy(message)) => warn(&message),
        Err(error) => {
            if matches!(error, Error::Input(_)) || !matches!(folder.status(), Status::Failed(_)) {
                folder.record_failure(&error.to_string());
            }
            warn(&format!("{}: {error}", folder.path().display()));
        }
    }
}
