//! An adapter for environments of the crate gymnasium-rs.

use std::marker::PhantomData;

use gymnasium_rs::core::{Env as Foreign, Space};
use ndarray::Array1;
use rand::RngExt;

use crate::{Actions, Env, Error, Result, Rng, Spec, Step};

/// A type that gymnasium-rs environments use for observations or actions.
pub trait Payload: Sized {
    /// Appends the value's numbers.
    fn append(&self, out: &mut Vec<f64>);

    /// The value with these numbers.
    fn from_numbers(numbers: &[f64]) -> Self;
}

impl Payload for i32 {
    fn append(&self, out: &mut Vec<f64>) {
        out.push(f64::from(*self));
    }

    fn from_numbers(numbers: &[f64]) -> Self {
        numbers[0] as i32
    }
}

impl Payload for Array1<f32> {
    fn append(&self, out: &mut Vec<f64>) {
        out.extend(self.iter().map(|&x| f64::from(x)));
    }

    fn from_numbers(numbers: &[f64]) -> Self {
        numbers.iter().map(|&x| x as f32).collect()
    }
}

/// A gymnasium-rs environment as an [`Env`]. A discrete observation becomes one-hot.
pub struct GymnasiumRs<E, Observation, Action> {
    inner: E,
    space: Space,
    time_limit: usize,
    observation: Vec<f64>,
    types: PhantomData<fn(Action) -> Observation>,
}

impl<E: Foreign<O, A>, O: Payload, A> GymnasiumRs<E, O, A> {
    /// Wraps an environment, with a time limit in steps.
    pub fn new(inner: E, time_limit: usize) -> Self {
        Self {
            space: inner.observation_space(),
            inner,
            time_limit,
            observation: vec![],
            types: PhantomData,
        }
    }

    fn keep(&mut self, observation: &O) -> Result<()> {
        self.observation.clear();
        observation.append(&mut self.observation);
        if let Space::Discrete(count) = self.space {
            let Some(state) = (0..count).find(|&state| self.observation == [f64::from(state)])
            else {
                return Err(Error::Failed(format!(
                    "the observation {:?} is outside Discrete({count})",
                    self.observation
                )));
            };
            self.observation = (0..count).map(|index| f64::from(index == state)).collect();
        }
        Ok(())
    }
}

impl<E: Foreign<O, A> + Send, O: Payload, A: Payload> Env for GymnasiumRs<E, O, A> {
    fn spec(&self) -> Spec {
        // gymnasium-rs writes "unbounded" as f32::MAX.
        let bound =
            |x: f32| if x.abs() == f32::MAX { f64::INFINITY.copysign(x.into()) } else { x.into() };
        let actions = match self.inner.action_space() {
            Space::Discrete(count) => Actions::Discrete(vec![[0, i64::from(count) - 1]]),
            Space::Box { low, high } => Actions::Continuous(
                low.iter().zip(&high).map(|(&low, &high)| [bound(low), bound(high)]).collect(),
            ),
        };
        let observations = match &self.space {
            Space::Discrete(count) => (*count).max(0) as usize,
            Space::Box { low, .. } => low.len(),
        };
        Spec { observations, actions, time_limit: self.time_limit }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        let (observation, _) = self.inner.reset_seed(rng.random_range(0..=i32::MAX));
        self.keep(&observation)
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let (observation, reward, terminated, truncated, _) =
            self.inner.step(A::from_numbers(action));
        self.keep(&observation)?;
        Ok(Step { reward: reward.into(), terminated, truncated })
    }

    fn observe(&self, out: &mut Vec<f64>) {
        out.extend_from_slice(&self.observation);
    }
}
