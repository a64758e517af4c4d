//! The environment that plays any set of rules on any model.

use std::sync::Arc;

use rand::RngExt;

use super::signal::Signal;
use crate::mujoco::{Array, Model, Simulation};
use crate::task::{Maker, maker};
use crate::{Actions, Env, Result, Rng, Scene, Spec, Step};

/// Perturbs `qpos` and `qvel`, which come in as the reference pose at rest.
pub type Start = Box<dyn Fn(&mut [f64], &mut [f64], &mut Rng) + Send + Sync>;

/// All that makes a model a task.
pub struct Rules {
    pub model: Arc<Model>,
    pub frame_skip: usize,
    pub time_limit: usize,
    pub start: Start,
    pub observation: Vec<Signal>,
    /// Each pays its weight times the sum of its signal, after the step.
    pub rewards: Vec<(f64, Signal)>,
    /// Each pays its weight times the change per second, over the step, of its signal's sum.
    pub rates: Vec<(f64, Signal)>,
    /// The robot is healthy while every number of each signal is strictly inside its range.
    pub healthy: Vec<(Signal, [f64; 2])>,
    pub healthy_reward: f64,
    pub terminate_when_unhealthy: bool,
}

impl Rules {
    /// Rules with nothing to observe or earn yet.
    pub fn new(model: Model, frame_skip: usize, time_limit: usize) -> Self {
        Self {
            model: Arc::new(model),
            frame_skip,
            time_limit,
            start: Box::new(|_, _, _| ()),
            observation: vec![],
            rewards: vec![],
            rates: vec![],
            healthy: vec![],
            healthy_reward: 0.0,
            terminate_when_unhealthy: true,
        }
    }

    fn step_seconds(&self) -> f64 {
        self.model.timestep() * self.frame_skip as f64
    }

    pub fn into_maker(self) -> Maker {
        let terms = self.rewards.iter().chain(&self.rates).map(|(_, signal)| signal);
        let needs_contact_forces = (self.observation.iter())
            .chain(terms)
            .chain(self.healthy.iter().map(|(signal, _)| signal))
            .any(|signal| signal.needs_contact_forces);
        let rules = Arc::new(self);
        maker(move || {
            let sim = Simulation::new(rules.model.clone())?;
            Ok(Robot { rules: rules.clone(), sim, needs_contact_forces, scratch: vec![] })
        })
    }
}

/// Adds noise that is uniform within ±`scale`.
pub fn jitter(values: &mut [f64], scale: f64, rng: &mut Rng) {
    values.iter_mut().for_each(|x| *x += scale * rng.random_range(-1.0..1.0));
}

/// The open range that holds the same numbers as a closed one.
pub fn inclusive([low, high]: [f64; 2]) -> [f64; 2] {
    [low.next_down(), high.next_up()]
}

struct Robot {
    rules: Arc<Rules>,
    sim: Simulation,
    needs_contact_forces: bool,
    scratch: Vec<f64>,
}

fn weighted_sum(terms: &[(f64, Signal)], sim: &Simulation, scratch: &mut Vec<f64>) -> f64 {
    terms
        .iter()
        .map(|(weight, signal)| weight * signal.read(sim, scratch).iter().sum::<f64>())
        .sum()
}

impl Env for Robot {
    fn spec(&self) -> Spec {
        let mut observation = vec![];
        self.observe(&mut observation);
        // Gymnasium's action spaces are f32.
        let single = |bounds: [f64; 2]| bounds.map(|x| f64::from(x as f32));
        let bounds = self.rules.model.control_bounds().into_iter().map(single).collect();
        Spec {
            observations: observation.len(),
            actions: Actions::Continuous(bounds),
            time_limit: self.rules.time_limit,
        }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        let mut positions = self.rules.model.initial_positions().to_vec();
        let mut velocities = vec![0.0; Array::Velocities.length(&self.rules.model)];
        (self.rules.start)(&mut positions, &mut velocities, rng);
        self.sim.restart(&positions, &velocities)
    }

    fn reset_to(&mut self, state: &[f64]) -> Result<()> {
        let count = Array::Positions.length(&self.rules.model).min(state.len());
        self.sim.restart(&state[..count], &state[count..])
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let Self { rules, sim, scratch, .. } = self;
        let before = weighted_sum(&rules.rates, sim, scratch);
        sim.advance(action, rules.frame_skip)?;
        if self.needs_contact_forces {
            sim.compute_contact_forces()?;
        }

        let progress = (weighted_sum(&rules.rates, sim, scratch) - before) / rules.step_seconds();
        let healthy = rules.healthy.iter().all(|(signal, [low, high])| {
            signal.read(sim, scratch).iter().all(|x| low < x && x < high)
        });
        let bonus = if healthy { rules.healthy_reward } else { 0.0 };
        let reward = progress + bonus + weighted_sum(&rules.rewards, sim, scratch);
        Ok(Step::new(reward, !healthy && rules.terminate_when_unhealthy))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        self.rules.observation.iter().for_each(|signal| signal.append(&self.sim, out));
    }

    fn scene(&self) -> Option<Scene> {
        Some(Scene { shapes: self.sim.shapes(), step_seconds: self.rules.step_seconds() })
    }
}
