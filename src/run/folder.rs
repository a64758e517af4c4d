//! The files of a run.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use candle_core::Device;
use sbeed_envs::Task;

use super::Metrics;
use crate::{Agent, Error, Evaluation, Result, Settings, evaluate, files};

const CONFIG: &str = "config.toml";
const METRICS: &str = "metrics.csv";
const POLICY: &str = "policy.safetensors";
const CURVE: &str = "curve.svg";

/// A folder that holds a run.
#[derive(Clone, Debug)]
pub struct RunFolder {
    path: PathBuf,
    settings: Settings,
}

impl RunFolder {
    /// Opens a run that was trained earlier, or is being trained.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !Self::holds_run(path) {
            return Err(Error::reading(path)(format!("not a run folder: it has no {CONFIG}")));
        }
        Ok(Self { path: path.to_owned(), settings: Settings::load(&path.join(CONFIG))? })
    }

    pub(crate) fn holds_run(path: &Path) -> bool {
        path.join(CONFIG).is_file()
    }

    pub(super) fn create(path: &Path, settings: &Settings) -> Result<Self> {
        if let Some(file) =
            [CONFIG, METRICS, POLICY, CURVE].iter().find(|file| path.join(file).exists())
        {
            return Err(Error::reading(path)(format!(
                "already holds a run (it has {file}); choose another folder"
            )));
        }
        fs::create_dir_all(path).map_err(Error::reading(path))?;
        // Of two commands that race for the folder, one fails here.
        fs::File::create_new(path.join(METRICS)).map_err(Error::reading(path))?;
        files::write_atomically(&path.join(CONFIG), settings.to_toml()?.as_bytes())?;
        Ok(Self { path: path.to_owned(), settings: settings.clone() })
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The run's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The task that the run trained on, with its options.
    pub fn task(&self) -> Result<Task> {
        Ok(Task::with_options(&self.settings.task, &self.settings.env)?)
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

    pub(super) fn metrics_path(&self) -> PathBuf {
        self.path.join(METRICS)
    }

    pub(super) fn policy_path(&self) -> PathBuf {
        self.path.join(POLICY)
    }

    pub(super) fn draw_curve(&self) -> Result<()> {
        Ok(())
    }
}

/// Text as one harmless component of a path.
pub(crate) fn file_name(text: &str) -> String {
    let safe = |c: char| if c.is_alphanumeric() || "-_.=".contains(c) { c } else { '_' };
    let name: String = text.chars().map(safe).take(50).collect();
    match name.trim_start_matches(['.', '-', '=']) {
        "" => "_".to_owned(),
        name => name.to_owned(),
    }
}

/// Makes a new, empty folder `runs/NAME-N`, with the first number that is free.
pub fn fresh_folder(name: &str) -> Result<PathBuf> {
    let (runs, name) = (Path::new("runs"), file_name(name.rsplit('/').next().unwrap_or(name)));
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
