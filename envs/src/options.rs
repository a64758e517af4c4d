//! A task's options, as the keyword arguments of `gymnasium.make` give them.

use serde::{Serialize, de::DeserializeOwned};
use toml::{Table, Value};

use crate::{Error, Result, suggestion};

pub(crate) const MOST_STEPS: usize = 1_000_000_000;

/// The options that the user gave. A task asks for each one that it has, with the default.
pub(crate) struct Options {
    given: Table,
    resolved: Table,
}

impl Options {
    pub fn new(given: Table) -> Self {
        Self { given, resolved: Table::new() }
    }

    /// The value of `key`, which must be `expected` as `accept` decides.
    pub fn checked<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        default: T,
        expected: &str,
        accept: impl Fn(&T) -> bool,
    ) -> Result<T> {
        // A default is checked too, because it can come from a user's task file.
        let default =
            || Value::try_from(default).map_err(|error| Error::Input(format!("`{key}`: {error}")));
        let (name, stored) = match self.given.remove(key) {
            Some(given) => (format!("env.{key}"), given),
            None => (key.to_owned(), default()?),
        };
        let refuse = || Error::Input(format!("`{name}` must be {expected}, not {stored}"));
        let value = stored.clone().try_into().ok().filter(accept).ok_or_else(refuse)?;
        self.resolved.insert(key.to_owned(), stored);
        Ok(value)
    }

    pub fn number(&mut self, key: &str, default: f64) -> Result<f64> {
        self.checked(key, default, "a finite number", |x| x.is_finite())
    }

    pub fn count(&mut self, key: &str, default: usize, most: usize) -> Result<usize> {
        let expected = format!("a whole number from 1 to {most}");
        self.checked(key, default, &expected, |n| (1..=most).contains(n))
    }

    pub fn flag(&mut self, key: &str, default: bool) -> Result<bool> {
        self.checked(key, default, "true or false", |_| true)
    }

    pub fn range(&mut self, key: &str, default: [f64; 2]) -> Result<[f64; 2]> {
        let ordered = |range: &Vec<f64>| matches!(range[..], [low, high] if low <= high);
        let range = self.checked(key, default.to_vec(), "[low, high] with low ≤ high", ordered)?;
        Ok([range[0], range[1]])
    }

    pub fn scale(&mut self, key: &str, default: f64) -> Result<f64> {
        self.checked(key, default, "a finite number, 0 or more", |x| x.is_finite() && *x >= 0.0)
    }

    pub fn time_limit(&mut self, default: usize) -> Result<usize> {
        self.count("max_episode_steps", default, MOST_STEPS)
    }

    pub fn has(&self, key: &str) -> bool {
        self.given.contains_key(key)
    }

    /// Takes all options that were not asked for, to hand them on.
    pub fn rest(&mut self) -> Table {
        self.resolved.extend(self.given.clone());
        std::mem::take(&mut self.given)
    }

    /// Stores a value in place of the one that was given or left out.
    pub fn resolve(&mut self, key: &str, value: impl Into<Value>) {
        self.resolved.insert(key.to_owned(), value.into());
    }

    /// Every option with its value, or an error for one that the task never asked for.
    pub fn finish(self, task: &str) -> Result<Table> {
        let Some(unknown) = self.given.keys().next() else {
            return Ok(self.resolved);
        };
        let known = self.resolved.keys().map(|key| format!("env.{key}"));
        let hint = suggestion(unknown, known);
        Err(Error::Input(format!("{task} has no option `env.{unknown}`; {hint}")))
    }
}
