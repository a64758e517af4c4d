//! A study as a TOML file. docs/studies.md describes it.

use std::collections::BTreeMap;
use std::path::Path;

use sbeed_envs::Task;
use serde::Deserialize;
use toml::{Table, Value};

use super::{RandomSearch, Seeds, Study};
use crate::settings::flatten;
use crate::{Error, Overrides, Result, files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StudyFile {
    tasks: Vec<String>,
    #[serde(default)]
    seeds: Seeds,
    /// Short for `settings.steps`.
    steps: Option<Value>,
    #[serde(default)]
    settings: Table,
    #[serde(default)]
    variants: Table,
    #[serde(default)]
    grid: Table,
    random: Option<RandomTable>,
    #[serde(default)]
    scores: BTreeMap<String, [f64; 2]>,
    #[serde(default)]
    slurm: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RandomTable {
    samples: usize,
    #[serde(default)]
    seed: u64,
    keys: Table,
}

impl StudyFile {
    /// Paths in the file are relative to its `folder`.
    fn into_study(self, folder: &Path) -> Result<Study, String> {
        let locate = |task: String| {
            if Task::short_name(&task) == task {
                task
            } else {
                folder.join(task).display().to_string()
            }
        };
        let (mut variants, mut own_seeds) = (vec![], BTreeMap::new());
        for (name, value) in self.variants {
            let Value::Table(mut table) = value else {
                return Err(format!("`variants.{name}` must be a table of settings"));
            };
            if let Some(seeds) = table.remove("seeds") {
                let wrong = |cause: toml::de::Error| {
                    format!("`variants.{name}.seeds`: {}", cause.message())
                };
                own_seeds.insert(name.clone(), seeds.try_into().map_err(wrong)?);
            }
            variants.push((name, Overrides::from(&table).relative_to(folder)));
        }
        let axis = |(key, value): (String, Value)| match value {
            Value::Array(values) => Ok((key, values)),
            _ => Err(format!("`grid.{key}` must be a list of values")),
        };
        // The last part of a flattened key is the distribution's name.
        let drawn = |(path, value): (String, Value)| {
            let (key, kind) = path.rsplit_once('.').unwrap_or((&path, ""));
            let distribution = Table::from_iter([(kind.to_owned(), value)]).try_into();
            let wrong = |_| {
                format!(
                    "`random.keys.{path}`: expected {{ uniform, log_uniform or integer = [low, high] }} or {{ choice = [values] }}"
                )
            };
            Ok((key.to_owned(), distribution.map_err(wrong)?))
        };
        let search = |RandomTable { samples, seed, keys }| -> Result<_, String> {
            Ok(RandomSearch {
                samples,
                seed,
                keys: flatten(&keys).into_iter().map(drawn).collect::<Result<_, String>>()?,
            })
        };
        let steps =
            self.steps.map_or(Overrides::new(), |steps| Overrides::new().set("steps", steps));
        Ok(Study {
            tasks: self.tasks.into_iter().map(locate).collect(),
            seeds: self.seeds,
            settings: steps.then(&Overrides::from(&self.settings).relative_to(folder)),
            variants,
            own_seeds,
            grid: flatten(&self.grid).into_iter().map(axis).collect::<Result<_, _>>()?,
            random: self.random.map(search).transpose()?,
            scores: self.scores.into_iter().map(|(task, range)| (locate(task), range)).collect(),
            slurm: self.slurm,
        })
    }
}

impl Study {
    /// Reads a study file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        files::read_toml::<StudyFile>(path)?
            .into_study(&path.with_file_name(""))
            .map_err(Error::reading(path))
    }
}
