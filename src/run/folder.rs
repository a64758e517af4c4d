//! The files of a run.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use candle_core::Device;
use sbeed_envs::Task;

use super::{Metrics, checkpoint};
use crate::{Agent, Error, Evaluation, Result, Settings, evaluate, files, plot};

const CONFIG: &str = "config.toml";
const METRICS: &str = "metrics.csv";
const POLICY: &str = "policy.safetensors";
const CURVE: &str = "curve.svg";
const FAILURE: &str = "failure.txt";
const LOCK: &str = ".lock";
/// How deep `RunFolder::find` looks. A study's runs are three levels down.
const DEEPEST: usize = 8;

/// A folder that holds a run.
#[derive(Clone, Debug)]
pub struct RunFolder {
    path: PathBuf,
    settings: Settings,
}

/// How a run ended, if it did.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// It is running, or was stopped, with a checkpoint at this step.
    Unfinished(u64),
    /// It took all its steps.
    Finished,
    /// It stopped with this error.
    Failed(String),
}

impl RunFolder {
    /// Opens a run that was trained earlier, or is being trained.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !Self::holds_run(path) {
            return Err(Error::reading(path)(format!(
                "not a run folder: there is no {CONFIG} in it"
            )));
        }
        Ok(Self { path: path.to_owned(), settings: Settings::load(&path.join(CONFIG))? })
    }

    /// The run in a folder, or all runs below it, in the order of their paths.
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        let (mut runs, mut walk) = (
            vec![],
            walkdir::WalkDir::new(path).max_depth(DEEPEST).sort_by_file_name().into_iter(),
        );
        while let Some(entry) = walk.next().transpose().map_err(Error::reading(path))? {
            if Self::holds_run(entry.path()) {
                runs.push(Self::open(entry.path())?);
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
        if runs.is_empty() {
            Err(Error::reading(path)("there is no run in or below this folder"))
        } else {
            Ok(runs)
        }
    }

    /// Whether a folder has a run's settings.
    pub fn holds_run(path: &Path) -> bool {
        path.join(CONFIG).is_file()
    }

    /// Refuses a folder in which a new run would overwrite something.
    pub fn check_free(path: &Path) -> Result<()> {
        let taken = [CONFIG, METRICS, POLICY, CURVE, checkpoint::LATEST, crate::study::PLAN];
        match taken.iter().find(|file| path.join(file).exists()) {
            None => Ok(()),
            Some(file) => Err(Error::reading(path)(format!(
                "already holds a run or a study (it has {file}); choose another folder, or use `sbeed resume`"
            ))),
        }
    }

    pub(crate) fn create(path: &Path, settings: &Settings) -> Result<(Self, File)> {
        Self::check_free(path)?;
        fs::create_dir_all(path).map_err(Error::reading(path))?;
        let lock = lock(path)?;
        // Another command may have got here first.
        Self::check_free(path)?;
        files::write_atomically(&path.join(CONFIG), settings.to_toml()?.as_bytes())?;
        Ok((Self { path: path.to_owned(), settings: settings.clone() }, lock))
    }

    /// Brings the folder in line with a run that is about to train.
    pub(super) fn begin(&mut self, settings: &Settings) -> Result<()> {
        if self.settings != *settings {
            files::write_atomically(&self.path.join(CONFIG), settings.to_toml()?.as_bytes())?;
            self.settings = settings.clone();
        }
        match fs::remove_file(self.path.join(FAILURE)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::writing(&self.path)(error))
            }
            _ => Ok(()),
        }
    }

    /// Does what it can: the failure may be a full disk, and its message reaches the user anyway.
    pub(crate) fn record_failure(&self, message: &str) {
        let _ = fs::write(self.path.join(FAILURE), format!("{message}\n"));
        let _ = self.draw_curve();
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The run's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How the run ended, if it did.
    pub fn status(&self) -> Status {
        match (self.saved_step(), fs::read_to_string(self.path.join(FAILURE))) {
            (step, _) if step >= self.settings.steps => Status::Finished,
            (_, Ok(message)) => Status::Failed(message.trim().to_owned()),
            (step, Err(_)) => Status::Unfinished(step),
        }
    }

    /// The step of the latest checkpoint, or 0.
    pub fn saved_step(&self) -> u64 {
        checkpoint::step(&self.path)
    }

    /// The task that the run trained on, with its options and its noise.
    pub fn task(&self) -> Result<Task> {
        Ok(Task::with_options(&self.settings.task, &self.settings.env)?
            .with_noise(self.settings.noise)?)
    }

    /// The latest π and V, on the CPU.
    pub fn agent(&self) -> Result<Agent> {
        Agent::load(&self.policy_path(), &Device::Cpu)
    }

    /// The rows that have been logged.
    pub fn metrics(&self) -> Result<Metrics> {
        Metrics::read(&self.metrics_path())
    }

    /// Plays episodes of the run's task with its latest policy.
    pub fn evaluate(&self, episodes: usize, seed: u64) -> Result<Evaluation> {
        evaluate(&self.agent()?, &self.task()?, episodes, seed)
    }

    /// The file of the latest π and V.
    pub fn policy_path(&self) -> PathBuf {
        self.path.join(POLICY)
    }

    pub(super) fn metrics_path(&self) -> PathBuf {
        self.path.join(METRICS)
    }

    pub(super) fn draw_curve(&self) -> Result<()> {
        plot::learning_curve(self)?.save(&self.path.join(CURVE))
    }
}

/// Keeps other processes out until the file is closed, which a crash does too.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let file =
        File::options().create(true).append(true).open(&path).map_err(Error::reading(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::Busy(format!("{}: another process is training this run", folder.display())))
        }
        Err(TryLockError::Error(cause)) => {
            Err(Error::reading(&path)(format!("cannot lock it: {cause}")))
        }
    }
}

/// Text as one harmless component of a path.
pub(crate) fn file_name(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "-_.=".contains(c) { c } else { '_' };
    let name: String = text.chars().map(safe).take(100).collect();
    match name.trim_start_matches(['.', '-', '=']) {
        "" => "_".to_owned(),
        name => name.to_owned(),
    }
}

/// Makes a new, empty folder `runs/NAME-N`, with the first number that is free.
pub fn fresh_folder(name: &str) -> Result<PathBuf> {
    let (runs, name) = (Path::new("runs"), file_name(Task::short_name(name)));
    fs::create_dir_all(runs).map_err(Error::reading(runs))?;
    let mut number = 1;
    loop {
        let path = runs.join(format!("{name}-{number}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map_err(Error::reading(&path)).map(|()| path.clone()),
        }
    }
}
