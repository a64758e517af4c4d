//! Settings from files and from `KEY=VALUE`, stacked on a task's preset.

use std::path::{Path, PathBuf};

use sbeed_envs::{Task, suggestion};
use toml::{Table, Value};

use super::config_file::{FORMAT, later_keys};
use super::{Preset, Settings};
use crate::{Error, Result, files};

/// Deeper keys are refused. Real ones have two parts, and a task's options a few more.
const MOST_PARTS: usize = 16;

/// Changes to the settings. A later change of a key replaces an earlier one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides(Table);

impl Overrides {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a key such as `objective.gamma`.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        let nest =
            |inner, part: &str| Value::Table(Table::from_iter([(part.trim().to_owned(), inner)]));
        let parts: Vec<&str> = key.splitn(MOST_PARTS, '.').collect();
        if let Value::Table(table) = parts.into_iter().rev().fold(value.into(), nest) {
            merge(&mut self.0, &table);
        }
        self
    }

    /// Sets a key from `KEY=VALUE`. The value is TOML, and text needs no quotes.
    pub fn assign(self, assignment: &str) -> Result<Self> {
        let Some((key, text)) = assignment.split_once('=') else {
            return Err(Error::Input(format!("expected KEY=VALUE, got `{assignment}`")));
        };
        let text = text.trim();
        // TOML wants a digit on both sides of the point, and people write `.5`.
        let number = || text.parse::<f64>().map(Value::Float);
        let value = text.parse::<Value>().or_else(|_| number()).unwrap_or_else(|_| text.into());
        Ok(self.set(key, value))
    }

    /// Adds the keys of a TOML file, such as a run's `config.toml`.
    pub fn file(self, path: &Path) -> Result<Self> {
        let added = Self::versioned(files::read_toml(path)?).map_err(Error::reading(path))?;
        Ok(self.then(&added.relative_to(&path.with_file_name(""))))
    }

    pub(super) fn versioned(mut table: Table) -> Result<Self> {
        let stored = match table.remove("format") {
            None => Self::new(),
            Some(Value::Integer(FORMAT)) => later_keys(),
            Some(format) => {
                return Err(Error::Input(format!(
                    "its format is {format}, and this release reads format {FORMAT}"
                )));
            }
        };
        let overrides = stored.then(&Self::from(&table));
        overrides.check().map(|_| overrides)
    }

    /// A file's `data` and `expert` are found from the file's own folder.
    pub(crate) fn relative_to(mut self, folder: &Path) -> Self {
        for key in ["data", "expert"] {
            if let Some(Value::String(source)) = self.0.get_mut(key)
                && is_path(source)
            {
                *source = folder.join(&source).display().to_string();
            }
        }
        self
    }

    /// Adds other changes on top of these.
    pub fn then(mut self, later: &Self) -> Self {
        merge(&mut self.0, &later.0);
        self
    }

    /// Opens a task with the options under `env`, and stacks the changes on its preset.
    pub fn open(&self, task: &str) -> Result<(Task, Settings)> {
        // A wrong key is reported before a task is fetched or started.
        let task = Task::with_options(task, &self.check_for(task)?.env)?;
        let settings = self.for_task(&task)?;
        Ok((task.with_noise(settings.noise)?, settings))
    }

    /// The changes on top of the preset of a task that is open already.
    ///
    /// The key `preset` names a [`Preset`] to put between the two. `data` implies `replay`.
    pub fn for_task(&self, task: &Task) -> Result<Settings> {
        let early = self.check()?;
        if let Some(key) = early.env.keys().find(|&key| !task.options().contains_key(key)) {
            return Err(Error::Input(format!("{} has no option `env.{key}`", task.name())));
        }
        let mut base = Settings {
            data: early.data.clone(),
            ..Settings::for_task_at(task, early.objective.gamma)
        };
        if let Some(preset) = self.preset()?.or((!base.data.is_empty()).then_some(Preset::Replay)) {
            base.apply_preset(preset, task);
        }
        if early.clones() {
            base.for_cloning();
        } else if early.imitates() {
            base.for_imitation(task);
        }
        let mut settings = self.apply(&base)?;
        (settings.task, settings.env) = (base.task, base.env);
        for source in [&mut settings.data, &mut settings.expert] {
            if is_path(source) {
                let path = PathBuf::from(source.replace("{task}", Task::short_name(task.name())));
                // So that the run can be resumed from any folder.
                *source = path.canonicalize().map_err(Error::reading(&path))?.display().to_string();
            }
        }
        settings.validate_for(task)?;
        Ok(settings)
    }

    /// Also refuses the settings of another task, whose options could silently mean something else.
    pub(crate) fn check_for(&self, task: &str) -> Result<Settings> {
        let early = self.check()?;
        if !early.task.is_empty() && Task::full_name(&early.task) != Task::full_name(task) {
            let advice = "to reuse them, delete `task` and `[env]`";
            return Err(Error::Input(format!(
                "these settings are for {}, not {task}; {advice}",
                early.task
            )));
        }
        Ok(early)
    }

    /// Refuses unknown keys and values of the wrong type. Returns the changes on the defaults.
    pub(super) fn check(&self) -> Result<Settings> {
        self.preset()?;
        self.apply(&Settings::default())
    }

    fn preset(&self) -> Result<Option<Preset>> {
        let preset = self.0.get("preset").cloned().map(Value::try_into).transpose();
        preset.map_err(|error: toml::de::Error| {
            Error::Input(format!("`preset`: {}", error.message()))
        })
    }

    fn apply(&self, base: &Settings) -> Result<Settings> {
        let mut table = base.to_table()?;
        refuse_unknown_keys(&self.0, &table)?;
        merge(&mut table, &self.0);
        table.remove("preset");
        serde_path_to_error::deserialize(table).map_err(|error| {
            Error::Input(format!("`{}`: {}", error.path(), error.inner().message()))
        })
    }
}

impl From<&Table> for Overrides {
    /// A key may be a table's path or, in quotes, one with dots.
    fn from(table: &Table) -> Self {
        // A task's options stay whole: they may hold empty tables, or keys with dots of their own.
        let (mut rest, mut overrides) = (table.clone(), Self::new());
        overrides.0.extend(rest.remove_entry("env"));
        flatten(&rest)
            .into_iter()
            .fold(overrides, |overrides, (key, value)| overrides.set(&key, value))
    }
}

fn is_path(source: &str) -> bool {
    !source.is_empty() && !source.starts_with(super::MINARI)
}

/// A value as a reader would write it: text has no quotes.
pub(crate) fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn merge(base: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}

pub(crate) fn flatten(table: &Table) -> Vec<(String, Value)> {
    let entries = table.iter().flat_map(|(key, value)| match value {
        Value::Table(inner) => flatten(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        _ => vec![(key.clone(), value.clone())],
    });
    entries.collect()
}

/// The task itself judges the keys under `env`.
fn refuse_unknown_keys(changes: &Table, all: &Table) -> Result<()> {
    let known: Vec<String> = flatten(all)
        .into_iter()
        .map(|(key, _)| key)
        .chain(["preset", "custom"].map(String::from))
        .collect();
    let unknown = |key: &String| !known.contains(key) && !key.starts_with("env.");
    match flatten(changes).into_iter().map(|(key, _)| key).find(unknown) {
        None => Ok(()),
        Some(key) => {
            Err(Error::Input(format!("unknown key `{key}`; {}", suggestion(&key, &known))))
        }
    }
}
