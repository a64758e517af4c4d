//! Runs the policy on copies of the task.

use std::collections::VecDeque;

use rand::RngExt;
use sbeed_envs::{Batch, Rng, Task, next_seed, stream};

use super::{Successor, Transitions};
use crate::agent::{Agent, single};
use crate::settings::{Behaviour, Settings};
use crate::{Result, Store};

/// The episodes that the training return is the mean of.
const RECENT_EPISODES: usize = 20;

/// Draws batches. Episodes carry on from one batch to the next.
pub struct Sampler {
    copies: Batch,
    horizon: usize,
    gamma: f64,
    behaviour: Behaviour,
    noise: Rng,
    /// The seed of each copy's next episode.
    episode_seeds: Vec<u64>,
    discounted: Vec<f64>,
    recent_returns: VecDeque<f64>,
    steps: u64,
}

impl Sampler {
    /// A sampler that has taken no step yet. Samplers of different names are independent.
    pub fn new(task: &Task, settings: &Settings, name: &str) -> Result<Self> {
        Ok(Self {
            copies: task.batch(settings.batch.envs)?,
            horizon: settings.batch.horizon,
            gamma: settings.objective.gamma,
            behaviour: settings.batch.behaviour,
            noise: stream(settings.seed, &format!("{name} actions")),
            episode_seeds: stream(settings.seed, &format!("{name} episodes"))
                .random_iter()
                .take(settings.batch.envs)
                .collect(),
            discounted: vec![0.0; settings.batch.envs],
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

    /// Draws one batch and then, if `normalise`, adds it to the agent's normalisers.
    pub fn sample(&mut self, agent: &mut Agent, normalise: bool) -> Result<Transitions> {
        let (count, size, width) =
            (self.discounted.len(), agent.observations.mean.len(), agent.actions.size());
        let rows = count * self.horizon;
        let mut batch = Transitions {
            observations: vec![0.0; rows * size],
            actions: vec![0.0; rows * width],
            rewards: vec![0.0; rows],
            successors: vec![Successor::NextRow; rows],
        };
        let mut returns = Vec::with_capacity(rows);
        for t in 0..self.horizon {
            self.start_episodes()?;
            let observations = single(self.copies.observations());
            let raw = self.choose(agent, &observations)?;
            let steps = self.copies.step(&agent.policy.distribution.to_task(&raw))?.to_vec();
            self.steps += count as u64;
            for (copy, step) in steps.into_iter().enumerate() {
                let row = copy * self.horizon + t;
                batch.observations[row * size..][..size]
                    .copy_from_slice(&observations[copy * size..][..size]);
                batch.actions[row * width..][..width]
                    .copy_from_slice(&raw[copy * width..][..width]);
                batch.rewards[row] = step.reward as f32;
                if step.terminated {
                    batch.successors[row] = Successor::Terminal;
                } else if step.truncated || t + 1 == self.horizon {
                    batch.successors[row] =
                        Successor::Extra((batch.observations.len() / size) as u32);
                    batch.observations.extend(single(self.copies.observation(copy)));
                }
                self.discounted[copy] = self.gamma * self.discounted[copy] + step.reward;
                returns.push(self.discounted[copy] as f32);
                if step.ended() {
                    self.end_episode(copy);
                }
            }
        }
        if normalise {
            agent.observations.add(&batch.observations[..rows * size]);
            agent.returns.add(&returns);
        }
        Ok(batch)
    }

    fn choose(&mut self, agent: &Agent, observations: &[f32]) -> Result<Vec<f32>> {
        if self.behaviour == Behaviour::Policy {
            return agent.draw(observations, Some(&mut self.noise));
        }
        let actions: Vec<f64> =
            self.discounted.iter().flat_map(|_| agent.actions.sample(&mut self.noise)).collect();
        Ok(agent.policy.distribution.to_raw(&actions))
    }

    /// Saves or loads the sampler. Returns how many episodes could not be restored.
    pub fn persist(&mut self, store: &mut Store) -> Result<usize> {
        store.value("action generator", &mut self.noise)?;
        store.value("episode seeds", &mut self.episode_seeds)?;
        store.value("discounted returns", &mut self.discounted)?;
        store.value("recent returns", &mut self.recent_returns)?;
        store.value("steps", &mut self.steps)?;
        let mut snapshot = self.copies.snapshot();
        store.value("episodes", &mut snapshot)?;
        let lost = if store.is_loading() { self.copies.restore(&snapshot)? } else { vec![] };
        lost.iter().for_each(|&copy| self.discounted[copy] = 0.0);
        Ok(lost.len())
    }

    fn start_episodes(&mut self) -> Result<()> {
        let advance = |(running, seed): (&bool, &mut u64)| {
            (!running).then(|| std::mem::replace(seed, next_seed(*seed)))
        };
        let seeds: Vec<Option<u64>> =
            self.copies.running().iter().zip(&mut self.episode_seeds).map(advance).collect();
        Ok(self.copies.reset(&seeds)?)
    }

    fn end_episode(&mut self, copy: usize) {
        self.discounted[copy] = 0.0;
        if self.recent_returns.len() == RECENT_EPISODES {
            self.recent_returns.pop_front();
        }
        self.recent_returns.push_back(self.copies.returns()[copy]);
    }
}
