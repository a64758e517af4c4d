//! A batch of steps.

use serde::{Deserialize, Serialize};

/// Where the state after a step stands among a batch's observations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Successor {
    /// In the next row, which goes on with the same episode.
    NextRow,
    /// In this extra row, because a time limit or the batch's end cut the episode.
    Extra(u32),
    /// Nowhere: the state is terminal, and its value is 0.
    Terminal,
}

impl Successor {
    /// The row that holds the successor of `row`.
    pub fn row(self, row: usize) -> Option<usize> {
        match self {
            Self::NextRow => Some(row + 1),
            Self::Extra(extra) => Some(extra as usize),
            Self::Terminal => None,
        }
    }
}

/// Steps in the task's own units, one row each. An episode's rows follow one another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transitions {
    /// The observation before each step, and after them the extra rows.
    pub observations: Vec<f32>,
    /// The raw actions.
    pub actions: Vec<f32>,
    /// The rewards.
    pub rewards: Vec<f32>,
    /// Where each step led.
    pub successors: Vec<Successor>,
}
