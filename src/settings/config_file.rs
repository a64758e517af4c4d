//! A run's settings as it stores them: `config.toml`.

use std::path::Path;

use toml::{Table, Value};

use super::{Overrides, Settings, flatten, plain_text};
use crate::{Error, Result};

/// The version of `config.toml` that this release writes.
pub(super) const FORMAT: i64 = 1;

/// The keys that a stored file may lack, as its run had them. A preset must not fill them in.
pub(super) fn later_keys() -> Overrides {
    Overrides::new()
        .set("network.input_gain", 1.0)
        .set("dual.pessimism", 0.0)
        .set("solver.averaging", 1.0)
}

impl Settings {
    /// Reads a run's `config.toml`.
    pub fn load(path: &Path) -> Result<Self> {
        let settings = Overrides::new().file(path)?.check()?;
        settings.validate().map_err(Error::reading(path))?;
        Ok(settings)
    }

    pub(crate) fn from_toml(text: &str) -> Result<Self> {
        Overrides::versioned(
            toml::from_str(text).map_err(|cause| Error::Input(cause.to_string()))?,
        )?
        .check()
    }

    /// Refuses settings under which a run would not go on as it began.
    pub(crate) fn require_same_run(&self, new: &Self) -> Result<()> {
        let free = ["steps", "label", "env.python_timeout", "checkpoint.every"];
        let [old, new] = [self, new].map(|settings| settings.keys().map(Table::from_iter));
        let (old, new) = (old?, new?);
        let name = |value: Option<&Value>| {
            value.map(|value| Path::new(&plain_text(value)).file_name().map(ToOwned::to_owned))
        };
        let differs = |key: &&String| match key.as_str() {
            // A file may have moved.
            "task" | "data" | "expert" | "env.xml_file" => {
                name(old.get(*key)) != name(new.get(*key))
            }
            key => {
                !free.contains(&key)
                    && old.get(key).map(Value::to_string) != new.get(key).map(Value::to_string)
            }
        };
        let Some(key) = old.keys().chain(new.keys()).find(differs) else { return Ok(()) };
        let [old, new] =
            [&old, &new].map(|table| table.get(key).map_or("unset".to_owned(), Value::to_string));
        Err(Error::Input(format!(
            "the run began with `{key}` = {old}, and cannot go on with {new}"
        )))
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("format = {FORMAT}\n{}", self.to_table()?))
    }

    /// Each setting under its whole key, such as `objective.gamma`.
    pub fn keys(&self) -> Result<Vec<(String, Value)>> {
        Ok(flatten(&self.to_table()?))
    }

    pub(super) fn to_table(&self) -> Result<Table> {
        Table::try_from(self).map_err(|cause| Error::Input(format!("the settings: {cause}")))
    }
}
