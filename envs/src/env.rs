//! One copy of a task.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Rng};

/// One copy of a task. It draws all its random numbers from the generator that it is handed.
pub trait Env: Send {
    /// The sizes and bounds, which never change.
    fn spec(&self) -> Spec;

    /// Starts an episode.
    fn reset(&mut self, rng: &mut Rng) -> Result<()>;

    /// Applies an action. A [`Batch`](crate::Batch) enforces the time limit, so `step` need not.
    fn step(&mut self, action: &[f64], rng: &mut Rng) -> Result<Step>;

    /// Appends the current observation to `out`.
    fn observe(&self, out: &mut Vec<f64>);

    /// Starts an episode from a chosen state. For a robot, that is `qpos` followed by `qvel`.
    fn reset_to(&mut self, _state: &[f64]) -> Result<()> {
        Err(Error::Input("this task cannot start from a chosen state".to_owned()))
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
}

impl Actions {
    /// The length of an action.
    pub fn size(&self) -> usize {
        match self {
            Self::Continuous(bounds) => bounds.len(),
        }
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<String> = match self {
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
