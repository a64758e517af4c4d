//! Where each iteration's batches come from: the task, a replay buffer, or stored episodes.

use sbeed_envs::{Rng, Task, stream};
use sha2::{Digest, Sha256};

use super::{Replay, Sampler, Transitions};
use crate::episodes::{Episodes, Expert};
use crate::settings::{Normalise, Settings};
use crate::{Agent, Error, Result, Store};

/// The data of a run.
pub(crate) struct Source {
    settings: Settings,
    /// None for stored episodes, and two for independent batches straight from the task.
    samplers: Vec<Sampler>,
    replay: Replay,
    /// The steps of `data`, or of the expert.
    stored: Replay,
    /// A hash of the stored episodes, which a checkpoint holds in their place.
    fingerprint: Option<String>,
    rng: Rng,
    rows_drawn: u64,
}

impl Source {
    pub fn new(
        task: &Task,
        settings: &Settings,
        agent: &mut Agent,
        expert: Option<Expert>,
    ) -> Result<Self> {
        let size = task.spec().observations;
        let count = if settings.replays() {
            usize::from(!settings.is_offline())
        } else {
            settings.batches()
        };
        let sampler = |name: &&str| Sampler::on(task, settings, name, &agent.device);
        let mut source = Self {
            settings: settings.clone(),
            samplers: ["training", "dual"][..count].iter().map(sampler).collect::<Result<_>>()?,
            replay: Replay::new(settings.replay.capacity as usize, size),
            stored: Replay::new(0, size),
            fingerprint: None,
            rng: stream(settings.seed, "replay"),
            rows_drawn: 0,
        };
        match expert {
            Some(expert) => source.hold(expert.steps, expert.policy, agent),
            None if settings.data.is_empty() => {}
            None => source.hold(Episodes::load(&settings.data, task)?, None, agent),
        }
        Ok(source)
    }

    /// Keeps stored episodes, which are known by their numbers unless they have an `origin`.
    fn hold(&mut self, episodes: Episodes, origin: Option<Vec<u8>>, agent: &mut Agent) {
        if self.settings.network.normalise != Normalise::Never {
            agent.observations.add(&episodes.observations);
            if !self.settings.imitates() {
                agent.returns.add(&episodes.discounted_returns(self.settings.objective.gamma));
            }
        }
        let (batch, mut hash) = (episodes.into_transitions(agent), Sha256::new());
        match origin {
            Some(bytes) => hash.update(bytes),
            None => [&batch.observations, &batch.actions, &batch.rewards]
                .into_iter()
                .flatten()
                .for_each(|x| hash.update(x.to_le_bytes())),
        }
        self.fingerprint = Some(hex::encode(hash.finalize()));
        self.stored = Replay::holding(batch, agent.observations.mean.len());
    }

    /// Single steps of the expert, drawn at random.
    pub fn demonstrations(&mut self, rows: usize) -> Transitions {
        self.stored.draw(rows, 1, &mut self.rng)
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
            // A cloned π has to go on seeing what it was cloned on.
            _ if self.settings.imitates() && self.settings.imitation.cloning > 0 => false,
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
        let held = if self.samplers.is_empty() { &self.stored } else { &self.replay };
        Ok((0..count).map(|_| held.draw(replay.rows, replay.segment, &mut self.rng)).collect())
    }

    /// Returns how many episodes could not be restored.
    pub fn persist(&mut self, store: &mut Store) -> Result<usize> {
        store.value("replay generator", &mut self.rng)?;
        store.value("rows drawn", &mut self.rows_drawn)?;
        let mut fingerprint = self.fingerprint.clone();
        store.value("data", &mut fingerprint)?;
        if fingerprint != self.fingerprint {
            let Settings { data, expert, .. } = &self.settings;
            return Err(Error::Input(format!("{data}{expert} has changed since the run began")));
        }
        if !self.settings.is_offline() {
            self.replay.persist(store)?;
        }
        self.samplers.iter_mut().map(|sampler| sampler.persist(store)).sum()
    }
}
