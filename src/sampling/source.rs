//! Where each iteration's batches come from: the task, a replay buffer, or stored episodes.

use std::path::Path;

use sbeed_envs::{Rng, Task, stream};
use sha2::{Digest, Sha256};

use super::{Replay, Sampler, Transitions};
use crate::episodes::Episodes;
use crate::settings::{Normalise, Settings};
use crate::{Agent, Error, Result, Store};

/// The data of a run.
pub(crate) struct Source {
    settings: Settings,
    /// None for stored episodes, and two for independent batches straight from the task.
    samplers: Vec<Sampler>,
    replay: Replay,
    /// A hash of the stored episodes, which a checkpoint holds in their place.
    fingerprint: Option<String>,
    rng: Rng,
    rows_drawn: u64,
}

impl Source {
    pub fn new(task: &Task, settings: &Settings, agent: &mut Agent) -> Result<Self> {
        let mut source = Self {
            settings: settings.clone(),
            samplers: vec![],
            replay: Replay::new(settings.replay.capacity as usize, task.spec().observations),
            fingerprint: None,
            rng: stream(settings.seed, "replay"),
            rows_drawn: 0,
        };
        if settings.data.is_empty() {
            let count = if settings.replays() { 1 } else { settings.batches() };
            let sampler = |name: &&str| Sampler::on(task, settings, name, &agent.device);
            source.samplers =
                ["training", "dual"][..count].iter().map(sampler).collect::<Result<_>>()?;
            return Ok(source);
        }
        let episodes = Episodes::read(Path::new(&settings.data), task.spec())?;
        if settings.network.normalise != Normalise::Never {
            agent.observations.add(&episodes.observations);
            agent.returns.add(&episodes.discounted_returns(settings.objective.gamma));
        }
        let batch = episodes.into_transitions(agent);
        let mut hash = Sha256::new();
        [&batch.observations, &batch.actions, &batch.rewards]
            .into_iter()
            .flatten()
            .for_each(|x| hash.update(x.to_le_bytes()));
        source.fingerprint = Some(hex::encode(hash.finalize()));
        source.replay = Replay::holding(batch, task.spec().observations);
        Ok(source)
    }

    /// The environment steps taken, or with stored episodes the rows drawn.
    pub fn steps(&self) -> u64 {
        if self.samplers.is_empty() {
            self.rows_drawn
        } else {
            self.samplers.iter().map(Sampler::steps).sum()
        }
    }

    pub fn recent_return(&self) -> Option<f64> {
        self.samplers.first()?.recent_return()
    }

    /// The batch for π and V, and after it the dual's if that is to be independent.
    pub fn next(&mut self, agent: &mut Agent) -> Result<Vec<Transitions>> {
        let normalise = match self.settings.network.normalise {
            Normalise::Running => true,
            Normalise::Early => self.steps() <= self.settings.steps / 10,
            Normalise::Once => self.steps() == 0,
            Normalise::Never => false,
        };
        if !self.settings.replays() {
            return self
                .samplers
                .iter_mut()
                .map(|sampler| sampler.sample(agent, normalise))
                .collect();
        }
        let replay = &self.settings.replay;
        if let Some(sampler) = self.samplers.first_mut() {
            loop {
                let running = sampler.running();
                self.replay.push(sampler.sample(agent, normalise)?, &running);
                if sampler.steps() >= replay.warm_up.min(self.settings.steps) {
                    break;
                }
            }
        }
        let count = self.settings.batches();
        self.rows_drawn += (count * replay.rows) as u64;
        Ok((0..count)
            .map(|_| self.replay.draw(replay.rows, replay.segment, &mut self.rng))
            .collect())
    }

    /// Returns how many episodes could not be restored.
    pub fn persist(&mut self, store: &mut Store) -> Result<usize> {
        store.value("replay generator", &mut self.rng)?;
        store.value("rows drawn", &mut self.rows_drawn)?;
        let mut fingerprint = self.fingerprint.clone();
        store.value("data", &mut fingerprint)?;
        if fingerprint != self.fingerprint {
            return Err(Error::Input(format!(
                "{} has changed since the run began",
                self.settings.data
            )));
        }
        if fingerprint.is_none() {
            self.replay.persist(store)?;
        }
        self.samplers.iter_mut().map(|sampler| sampler.persist(store)).sum()
    }
}
