//! Copies of the task that wait for one another at every step.

use sbeed_envs::{Batch, Rng, Task, next_seed};

use super::{Successor, Transitions};
use crate::Result;
use crate::agent::{Agent, single};
use crate::settings::Behaviour;

pub(super) struct Group {
    pub copies: Batch,
    /// The seed of each copy's next episode.
    pub episode_seeds: Vec<u64>,
    /// Each copy's discounted return so far.
    pub discounted: Vec<f64>,
    /// The steps of each copy in the latest batch, which are too few if it failed.
    pub played: usize,
}

/// How a batch is drawn.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub horizon: usize,
    pub gamma: f64,
    pub behaviour: Behaviour,
}

/// A group's share of a batch.
pub(super) struct Share {
    pub steps: Transitions,
    /// The discounted return so far, at each step.
    pub discounted: Vec<f32>,
    /// When each episode ended, and its return.
    pub episodes: Vec<(usize, f64)>,
}

impl Group {
    pub fn new(task: &Task, episode_seeds: &[u64]) -> Result<Self> {
        Ok(Self {
            copies: task.batch(episode_seeds.len())?,
            episode_seeds: episode_seeds.to_vec(),
            discounted: vec![0.0; episode_seeds.len()],
            played: 0,
        })
    }

    pub fn play(&mut self, agent: &Agent, rules: Rules, noise: &mut Rng) -> Result<Share> {
        let (size, width) = (agent.observations.mean.len(), agent.actions.size());
        let (horizon, rows) = (rules.horizon, self.discounted.len() * rules.horizon);
        let mut batch = Transitions {
            observations: vec![0.0; rows * size],
            actions: vec![0.0; rows * width],
            rewards: vec![0.0; rows],
            successors: vec![Successor::NextRow; rows],
        };
        let (mut discounted, mut episodes) = (Vec::with_capacity(rows), vec![]);
        self.played = 0;
        for t in 0..horizon {
            self.start_episodes()?;
            let observations = single(self.copies.observations());
            let raw = match rules.behaviour {
                Behaviour::Policy => agent.draw(&observations, Some(noise))?,
                Behaviour::Uniform => self.uniform(agent, noise),
            };
            let steps = self.copies.step(&agent.policy.distribution.to_task(&raw))?.to_vec();
            self.played += 1;
            for (copy, step) in steps.into_iter().enumerate() {
                let row = copy * horizon + t;
                batch.observations[row * size..][..size]
                    .copy_from_slice(&observations[copy * size..][..size]);
                batch.actions[row * width..][..width]
                    .copy_from_slice(&raw[copy * width..][..width]);
                batch.rewards[row] = step.reward as f32;
                if step.terminated {
                    batch.successors[row] = Successor::Terminal;
                } else if step.truncated || t + 1 == horizon {
                    batch.successors[row] =
                        Successor::Extra((batch.observations.len() / size) as u32);
                    batch.observations.extend(single(self.copies.observation(copy)));
                }
                self.discounted[copy] = rules.gamma * self.discounted[copy] + step.reward;
                discounted.push(self.discounted[copy] as f32);
                if step.ended() {
                    self.discounted[copy] = 0.0;
                    episodes.push((t, self.copies.returns()[copy]));
                }
            }
        }
        Ok(Share { steps: batch, discounted, episodes })
    }

    fn uniform(&self, agent: &Agent, noise: &mut Rng) -> Vec<f32> {
        let actions: Vec<f64> =
            self.discounted.iter().flat_map(|_| agent.actions.sample(noise)).collect();
        agent.policy.distribution.to_raw(&actions)
    }

    fn start_episodes(&mut self) -> Result<()> {
        let advance = |(running, seed): (&bool, &mut u64)| {
            (!running).then(|| std::mem::replace(seed, next_seed(*seed)))
        };
        let seeds: Vec<Option<u64>> =
            self.copies.running().iter().zip(&mut self.episode_seeds).map(advance).collect();
        Ok(self.copies.reset(&seeds)?)
    }
}
