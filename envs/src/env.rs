//! One copy of a task.

use std::fmt;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Rng, Scene};

/// One copy of a task. It draws all its random numbers from the generator that it is handed.
pub trait Env: Send {
    /// The sizes and bounds, which never change.
    fn spec(&self) -> Spec;

    /// Starts an episode, which nothing from an earlier one may affect.
    fn reset(&mut self, rng: &mut Rng) -> Result<()>;

    /// Applies an action. A [`Batch`](crate::Batch) enforces the time limit, so `step` need not.
    fn step(&mut self, action: &[f64], rng: &mut Rng) -> Result<Step>;

    /// Appends the current observation to `out`.
    fn observe(&self, out: &mut Vec<f64>);

    /// Starts an episode from a chosen state. For a robot, that is `qpos` followed by `qvel`.
    fn reset_to(&mut self, _state: &[f64]) -> Result<()> {
        Err(Error::Input("this task cannot start from a chosen state".to_owned()))
    }

    /// The range of each observed number, if it is known. Only [`check`](crate::check) reads it.
    fn observation_bounds(&self) -> Vec<[f64; 2]> {
        vec![]
    }

    /// What the task looks like now, if it can be drawn.
    fn scene(&self) -> Option<Scene> {
        None
    }
}

/// What one action led to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Step {
    /// The reward, in the task's own units.
    pub reward: f64,
    /// The episode reached a terminal state, after which nothing is earned.
    pub terminated: bool,
    /// The episode was cut short, as by a time limit. Its last state still has a value.
    pub truncated: bool,
}

impl Step {
    /// A step that no time limit has cut.
    pub fn new(reward: f64, terminated: bool) -> Self {
        Self { reward, terminated, truncated: false }
    }

    /// Whether the episode is over, for either reason.
    pub fn ended(&self) -> bool {
        self.terminated || self.truncated
    }
}

/// The shape of a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// The length of an observation.
    pub observations: usize,
    /// The actions that the task accepts.
    pub actions: Actions,
    /// The number of steps after which an episode is truncated.
    pub time_limit: usize,
}

/// A set of actions. An action is a slice with one number for each range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actions {
    /// Real numbers, each within `[low, high]`. A bound may be infinite.
    Continuous(Vec<[f64; 2]>),
    /// Whole numbers, each from `[first, last]`.
    Discrete(Vec<[i64; 2]>),
}

/// The most numbers in an observation, and the most numbers or choices in an action.
pub(crate) const MOST_VALUES: usize = 1 << 17;

impl Spec {
    /// Says why no task can have this shape, if so.
    pub(crate) fn fault(&self) -> Option<String> {
        if !(1..=MOST_VALUES).contains(&self.observations) {
            return Some(format!(
                "an observation must have 1 to {MOST_VALUES} numbers, not {}",
                self.observations
            ));
        }
        if self.time_limit == 0 {
            return Some("the time limit must be at least one step".to_owned());
        }
        self.actions.fault()
    }
}

impl Actions {
    /// One choice among `count`, numbered from 0.
    pub fn choices(count: usize) -> Self {
        Self::Discrete(vec![[0, count as i64 - 1]])
    }

    /// The length of an action.
    pub fn size(&self) -> usize {
        match self {
            Self::Continuous(bounds) => bounds.len(),
            Self::Discrete(ranges) => ranges.len(),
        }
    }

    /// The least and the greatest value of each number in an action.
    pub fn bounds(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Continuous(bounds) => bounds.clone(),
            Self::Discrete(ranges) => ranges.iter().map(|range| range.map(|x| x as f64)).collect(),
        }
    }

    /// Whether the actions are whole numbers.
    pub fn is_discrete(&self) -> bool {
        matches!(self, Self::Discrete(_))
    }

    /// A uniformly random action. Where a bound is infinite, a standard normal number stands in.
    pub fn sample(&self, rng: &mut Rng) -> Vec<f64> {
        let mut continuous = |&[low, high]: &[f64; 2]| match (low.is_finite(), high.is_finite()) {
            (true, true) => low + (high - low) * rng.random::<f64>(),
            (true, false) => low + rng.sample::<f64, _>(StandardNormal).abs(),
            (false, true) => high - rng.sample::<f64, _>(StandardNormal).abs(),
            (false, false) => rng.sample(StandardNormal),
        };
        match self {
            Self::Continuous(bounds) => bounds.iter().map(&mut continuous).collect(),
            Self::Discrete(ranges) => {
                ranges.iter().map(|&[first, last]| rng.random_range(first..=last) as f64).collect()
            }
        }
    }

    /// Says why these are not usable actions, if so.
    pub fn fault(&self) -> Option<String> {
        let bounds = self.bounds();
        let empty = |&[low, high]: &[f64; 2]| {
            !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY)
        };
        if let Some(index) = bounds.iter().position(empty) {
            return Some(format!(
                "the bounds of action {index} are {:?}, which hold no number",
                bounds[index]
            ));
        }
        let width =
            |[low, high]: &[f64; 2]| if self.is_discrete() { high - low + 1.0 } else { 1.0 };
        let values: f64 = bounds.iter().map(width).sum();
        (!(1.0..=MOST_VALUES as f64).contains(&values)).then(|| {
            format!("an action must have 1 to {MOST_VALUES} numbers or choices, not {values}")
        })
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<String> = match self {
            Self::Discrete(ranges) => {
                ranges.iter().map(|[first, last]| format!("{{{first}..{last}}}")).collect()
            }
            // Gymnasium's bounds are f32, whose f64 digits are noise.
            Self::Continuous(bounds) => bounds
                .iter()
                .map(|&[low, high]| format!("[{}, {}]", low as f32, high as f32))
                .collect(),
        };
        match ranges.as_slice() {
            [first, rest @ ..] if rest.iter().all(|range| range == first) => {
                write!(f, "{} in {first}", ranges.len())
            }
            _ => f.write_str(&ranges.join(" × ")),
        }
    }
}
