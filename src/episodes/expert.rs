//! The demonstrations of an imitation run.

use std::path::Path;

use candle_core::Device;
use sbeed_envs::Task;

use super::{Episodes, Player, require_same};

use crate::{Agent, Error, Result, RunFolder, Settings, files};

/// The episodes that are played with an expert's policy by default, and with a random one.
const PLAYED: usize = 10;

/// What `settings.expert` names: stored episodes, or a policy that plays them.
pub(crate) struct Expert {
    /// The steps that are imitated. They keep no reward and no next observation.
    pub steps: Episodes,
    /// The returns of a random policy and of the expert, if the demonstrations tell the latter.
    pub scale: Option<[f64; 2]>,
    /// The share of its steps that reached a terminal state, which thinning would distort.
    pub falls: f64,
    /// The bytes of the policy. Its episodes would differ on another processor.
    pub policy: Option<Vec<u8>>,
}

impl Expert {
    /// Reads or plays the episodes, and keeps the steps that `imitation.*` asks for.
    pub fn load(task: &Task, Settings { expert, imitation, .. }: &Settings) -> Result<Self> {
        let path = Path::new(expert);
        let run = path.is_dir().then(|| RunFolder::open(path)).transpose()?;
        if let Some(run) = &run {
            require_same(&run.settings().task, task).map_err(Error::reading(path))?;
        }
        let file = &run.map_or(path.to_owned(), |run| run.policy_path());
        let (episodes, policy) = if files::names_file(file, "safetensors") {
            let agent = Agent::load(file, &Device::Cpu)?;
            let count = if imitation.episodes == 0 { PLAYED } else { imitation.episodes };
            let recorded = Episodes::record(task, Player::Mode(&agent), count, 0);
            (recorded.map_err(Error::reading(path))?.0, Some(agent.to_bytes()?))
        } else {
            let optional = ["next_observations", "rewards", "truncations"];
            (Episodes::load_without(expert, task, &optional)?, None)
        };
        let rows = episodes.rows_of(imitation.episodes).map_err(Error::reading(path))?;
        let random = || Episodes::record(task, Player::Random, PLAYED, 0).map(|(_, all)| all.mean);
        let scale = episodes.mean_return(rows).map(|high| Ok::<_, Error>([random()?, high]));
        Ok(Self {
            scale: scale.transpose()?.filter(|[low, high]| low != high),
            falls: episodes.terminations[..rows].iter().filter(|&&end| end).count() as f64
                / rows as f64,
            steps: episodes.thinned(rows, imitation.thin),
            policy,
        })
    }
}

impl Episodes {
    fn ends_at(&self, row: usize) -> bool {
        self.terminations[row] || self.truncations.get(row) == Some(&true)
    }

    /// The rows of the first `count` episodes, or of all for 0.
    fn rows_of(&self, count: usize) -> Result<usize, String> {
        let rows = self.terminations.len();
        let ends: Vec<usize> =
            (1..=rows).filter(|&end| end == rows || self.ends_at(end - 1)).collect();
        let few = || format!("it has {} episodes, but `imitation.episodes` is {count}", ends.len());
        count.checked_sub(1).map_or(Ok(rows), |last| ends.get(last).copied().ok_or_else(few))
    }

    /// None unless these rows are whole episodes with their rewards.
    fn mean_return(&self, rows: usize) -> Option<f64> {
        let whole = !self.next_observations.is_empty()
            && !self.truncations.is_empty()
            && (0..rows).all(|row| self.ends_at(row) || (row + 1 < rows && self.goes_on(row)));
        let earned: f64 = self.rewards.get(..rows)?.iter().copied().map(f64::from).sum();
        whole.then(|| earned / (0..rows).filter(|&row| self.ends_at(row)).count() as f64)
    }

    /// Every `stride`th of the first `rows` steps.
    fn thinned(&self, rows: usize, stride: usize) -> Self {
        fn pick<T: Copy>(values: &[T], all: usize, rows: usize, stride: usize) -> Vec<T> {
            values
                .chunks(values.len() / all)
                .take(rows)
                .step_by(stride)
                .flatten()
                .copied()
                .collect()
        }
        let all = self.terminations.len();
        let observations = pick(&self.observations, all, rows, stride);
        let terminations = pick(&self.terminations, all, rows, stride);
        Self {
            next_observations: observations.clone(),
            observations,
            actions: pick(&self.actions, all, rows, stride),
            rewards: vec![0.0; terminations.len()],
            truncations: vec![false; terminations.len()],
            terminations,
            task: self.task.clone(),
        }
    }
}
