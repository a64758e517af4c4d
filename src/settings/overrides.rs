//! Settings from files and from `KEY=VALUE`, stacked on a task's preset.

use std::path::Path;

use sbeed_envs::{Task, suggestion};
use toml::{Table, Value};

use super::Settings;
use crate::{Error, Result, files};

/// The version of `config.toml` that this release writes.
const FORMAT: i64 = 1;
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
    pub fn file(mut self, path: &Path) -> Result<Self> {
        let mut table: Table = files::read_toml(path)?;
        match table.remove("format") {
            None | Some(Value::Integer(FORMAT)) => {}
            Some(other) => {
                let cause =
                    format!("its format is {other}, and this release reads format {FORMAT}");
                return Err(Error::reading(path)(cause));
            }
        }
        Self(table.clone()).apply(&Settings::default()).map_err(Error::reading(path))?;
        merge(&mut self.0, &table);
        Ok(self)
    }

    /// Opens a task with the options under `env`, and stacks the changes on its preset.
    pub fn open(&self, task: &str) -> Result<(Task, Settings)> {
        // A wrong key is reported before a task is fetched or started.
        let early = self.apply(&Settings::for_name(task))?;
        early.validate()?;
        if early.task != task {
            return Err(Error::Input(format!(
                "these settings are for {}, not {task}; to reuse them, delete `task` and `[env]`",
                early.task
            )));
        }
        let task = Task::with_options(task, &early.env)?;
        let settings = self.for_task(&task)?;
        Ok((task, settings))
    }

    /// The changes on top of the preset of a task that is open already.
    pub fn for_task(&self, task: &Task) -> Result<Settings> {
        let mut settings = self.apply(&Settings::for_task(task))?;
        (settings.task, settings.env) = (task.name().to_owned(), task.options().clone());
        settings.validate_for(task.spec())?;
        Ok(settings)
    }

    fn apply(&self, base: &Settings) -> Result<Settings> {
        let mut table = base.to_table()?;
        refuse_unknown_keys(&self.0, &table)?;
        merge(&mut table, &self.0);
        serde_path_to_error::deserialize(table).map_err(|error| {
            Error::Input(format!("`{}`: {}", error.path(), error.inner().message()))
        })
    }
}

impl Settings {
    /// Reads a run's `config.toml`.
    pub fn load(path: &Path) -> Result<Self> {
        let settings = Overrides::new().file(path)?.apply(&Self::default())?;
        settings.validate().map_err(Error::reading(path))?;
        Ok(settings)
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("format = {FORMAT}\n{}", self.to_table()?))
    }

    /// Each setting under its whole key, such as `objective.gamma`.
    pub fn keys(&self) -> Result<Vec<(String, Value)>> {
        Ok(flatten(&self.to_table()?))
    }

    fn to_table(&self) -> Result<Table> {
        Table::try_from(self).map_err(|cause| Error::Input(format!("the settings: {cause}")))
    }
}

fn merge(base: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}

fn flatten(table: &Table) -> Vec<(String, Value)> {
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
    let known: Vec<String> = flatten(all).into_iter().map(|(key, _)| key).collect();
    let unknown = |key: &String| !known.contains(key) && !key.starts_with("env.");
    match flatten(changes).into_iter().map(|(key, _)| key).find(unknown) {
        None => Ok(()),
        Some(key) => {
            Err(Error::Input(format!("unknown key `{key}`; {}", suggestion(&key, &known))))
        }
    }
}
