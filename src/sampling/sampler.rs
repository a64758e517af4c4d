//! Runs the policy on copies of the task.

use std::collections::VecDeque;

use candle_core::Device;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use sbeed_envs::{Rng, Snapshot, Task, stream};

use super::Transitions;
use super::group::{Group, Rules, Share};
use crate::{Agent, Result, Settings, Store};

/// The episodes that the training return is the mean of.
const RECENT_EPISODES: usize = 20;

/// Draws batches. Episodes carry on from one batch to the next.
pub struct Sampler {
    /// Each plays a whole batch by itself, so that threads do not meet at every step.
    groups: Vec<Group>,
    rules: Rules,
    /// Whether the task's rewards are only logged.
    imitates: bool,
    noise: Rng,
    recent_returns: VecDeque<f64>,
    steps: u64,
}

impl Sampler {
    /// A sampler that has taken no step yet. Samplers of different names are independent.
    pub fn new(task: &Task, settings: &Settings, name: &str) -> Result<Self> {
        Self::on(task, settings, name, &Device::Cpu)
    }

    /// The same, laid out for a policy on this device.
    pub fn on(task: &Task, settings: &Settings, name: &str, device: &Device) -> Result<Self> {
        let Settings { batch, objective, seed, .. } = settings;
        // A call to a GPU or to Python is slow enough that all copies should share it.
        let shared = !device.is_cpu() || task.is_external();
        let count = if shared { 1 } else { (batch.envs / 8).clamp(2, 16) };
        let seeds: Vec<u64> =
            stream(*seed, &format!("{name} episodes")).random_iter().take(batch.envs).collect();
        let groups = seeds.chunks(batch.envs.div_ceil(count).max(1));
        Ok(Self {
            groups: groups.map(|seeds| Group::new(task, seeds)).collect::<Result<_>>()?,
            rules: Rules {
                horizon: batch.horizon,
                gamma: objective.gamma,
                behaviour: batch.behaviour,
            },
            imitates: settings.imitates(),
            noise: stream(*seed, &format!("{name} actions")),
            recent_returns: VecDeque::new(),
            steps: 0,
        })
    }

    /// The environment steps taken, over all copies.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The mean return of the last 20 episodes, once one has ended.
    pub fn recent_return(&self) -> Option<f64> {
        let count = self.recent_returns.len();
        (count > 0).then(|| self.recent_returns.iter().sum::<f64>() / count as f64)
    }

    /// For each copy, whether its next step goes on with an episode.
    pub fn running(&self) -> Vec<bool> {
        self.groups.iter().flat_map(|group| group.copies.running()).copied().collect()
    }

    /// Draws one batch and then, if `normalise`, adds it to the agent's normalisers.
    pub fn sample(&mut self, agent: &mut Agent, normalise: bool) -> Result<Transitions> {
        let shares = self.play(agent)?;
        let mut episodes: Vec<_> = shares.iter().flat_map(|share| &share.episodes).collect();
        episodes.sort_by_key(|(ended, _)| ended);
        self.recent_returns.extend(episodes.iter().map(|(_, earned)| earned));
        self.recent_returns.drain(..self.recent_returns.len().saturating_sub(RECENT_EPISODES));

        let size = agent.observations.mean.len();
        let (parts, discounted): (Vec<_>, Vec<_>) =
            shares.into_iter().map(|share| (share.steps, share.discounted)).unzip();
        let batch = Transitions::joined(parts, size);
        if normalise {
            agent.observations.add(&batch.observations[..batch.rewards.len() * size]);
            if !self.imitates {
                agent.returns.add(&discounted.concat());
            }
        }
        Ok(batch)
    }

    fn play(&mut self, agent: &Agent) -> Result<Vec<Share>> {
        let Self { groups, rules, noise, .. } = self;
        let jobs: Vec<_> = groups.iter_mut().map(|group| (group, Rng::from_rng(noise))).collect();
        let play = |(group, mut noise): (&mut Group, Rng)| group.play(agent, *rules, &mut noise);
        let mut shares: Vec<_> = if agent.device.is_cpu() {
            jobs.into_par_iter().with_max_len(1).map(play).collect()
        } else {
            jobs.into_iter().map(play).collect()
        };
        // A failure is told at its own step, and the earliest one whichever thread came first.
        let copies: usize = groups.iter().map(|group| group.discounted.len()).sum();
        if let Some((played, index)) = groups.iter().map(|group| group.played).zip(0..).min() {
            self.steps += (played * copies) as u64;
            // If none failed, all played as long, and `index` is 0.
            shares.swap(0, index);
        }
        shares.into_iter().collect()
    }

    /// Saves or loads the sampler. Returns how many episodes could not be restored.
    ///
    /// What is saved does not tell of the groups, which differ between devices.
    pub fn persist(&mut self, store: &mut Store) -> Result<usize> {
        let groups = self.groups.iter();
        let mut seeds: Vec<u64> =
            groups.clone().flat_map(|group| group.episode_seeds.clone()).collect();
        let mut discounted: Vec<f64> =
            groups.clone().flat_map(|group| group.discounted.clone()).collect();
        let mut snapshot: Snapshot = groups.map(|group| group.copies.snapshot()).collect();
        store.value("action generator", &mut self.noise)?;
        store.value("episode seeds", &mut seeds)?;
        store.value("discounted returns", &mut discounted)?;
        store.value("recent returns", &mut self.recent_returns)?;
        store.value("steps", &mut self.steps)?;
        store.value("episodes", &mut snapshot)?;
        if !store.is_loading() {
            return Ok(0);
        }
        let (mut seeds, mut discounted, mut lost) = (seeds.into_iter(), discounted.into_iter(), 0);
        for group in &mut self.groups {
            group.episode_seeds.iter_mut().zip(&mut seeds).for_each(|(own, saved)| *own = saved);
            group.discounted.iter_mut().zip(&mut discounted).for_each(|(own, saved)| *own = saved);
            for copy in group.copies.restore(&snapshot.take(group.discounted.len()))? {
                (group.discounted[copy], lost) = (0.0, lost + 1);
            }
        }
        Ok(lost)
    }
}
