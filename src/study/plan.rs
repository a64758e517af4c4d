//! `plan.json`: which runs a study's folder holds.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use sbeed_envs::Task;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Study;
use crate::run::file_name;
use crate::{Error, Result, Settings, files};

pub(crate) const PLAN: &str = "plan.json";
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    format: u64,
    /// By the task's short name.
    pub scores: BTreeMap<String, [f64; 2]>,
    pub runs: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Below the study's folder.
    pub folder: PathBuf,
    pub steps: u64,
}

/// A name as a folder's. If it had to be changed, a hash keeps it apart from others.
fn component(name: &str) -> String {
    match file_name(name) {
        safe if safe == name => safe,
        safe => format!("{safe}-{}", hex::encode(&Sha256::digest(name)[..4])),
    }
}

impl Plan {
    pub fn new(study: &Study, runs: &[Settings]) -> Result<Self> {
        let (mut plan, mut taken) =
            (Self { format: FORMAT, scores: BTreeMap::new(), runs: vec![] }, HashSet::new());
        for Settings { task, label, seed, steps, .. } in runs {
            let folder =
                format!("{}/{}/seed-{seed}", component(Task::short_name(task)), component(label));
            // Some file systems ignore case.
            if !taken.insert(folder.to_lowercase()) {
                return Err(Error::Input(format!(
                    "two runs would share {folder}: a task, a variant, a value or a seed is listed twice"
                )));
            }
            plan.runs.push(Entry { folder: folder.into(), steps: *steps });
        }
        for (task, &[low, high]) in &study.scores {
            if !(study.tasks.contains(task) && low < high && (high - low).is_finite()) {
                return Err(Error::Input(format!(
                    "`scores` needs one of the study's tasks and [low, high], not {task} = [{low}, {high}]"
                )));
            }
            plan.scores.insert(Task::short_name(task).to_owned(), [low, high]);
        }
        Ok(plan)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(PLAN);
        let bytes = std::fs::read(&path).map_err(Error::reading(&path))?;
        let plan: serde_json::Value =
            serde_json::from_slice(&bytes).map_err(Error::reading(&path))?;
        if plan["format"] != FORMAT {
            return Err(Error::reading(&path)(format!(
                "its format is {}, and this release reads format {FORMAT}",
                plan["format"]
            )));
        }
        let plan: Self = serde_json::from_value(plan).map_err(Error::reading(&path))?;
        match plan.runs.iter().find(|entry| {
            !entry.folder.components().all(|part| matches!(part, Component::Normal(_)))
        }) {
            Some(entry) => Err(Error::reading(&path)(format!(
                "{} is outside the study",
                entry.folder.display()
            ))),
            None => Ok(plan),
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(PLAN);
        files::write_atomically(
            &path,
            &serde_json::to_vec_pretty(self).map_err(Error::writing(&path))?,
        )
    }
}
