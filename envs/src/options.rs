//! A task's options, as the keyword arguments of `gymnasium.make` give them.

use serde::{Serialize, de::DeserializeOwned};
use toml::{Table, Value};

use crate::{Error, Result, suggestion};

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
        let value = match self.given.remove(key) {
            None => default,
            Some(given) => given.clone().try_into().ok().filter(accept).ok_or_else(|| {
                Error::Input(format!("`env.{key}` must be {expected}, not {given}"))
            })?,
        };
        let stored = Value::try_from(&value).map_err(|error| Error::Input(error.to_string()))?;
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

    pub fn time_limit(&mut self, default: usize) -> Result<usize> {
        self.count("max_episode_steps", default, 1_000_000_000)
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
