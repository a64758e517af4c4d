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

impl Transitions {
    /// The steps of all parts in turn, and then their extra rows. Observations have this `size`.
    pub(super) fn joined(parts: Vec<Self>, size: usize) -> Self {
        let rows: usize = parts.iter().map(|part| part.rewards.len()).sum();
        let (mut all, mut extras) = (Self::default(), vec![]);
        all.observations.reserve_exact(parts.iter().map(|part| part.observations.len()).sum());
        for part in parts {
            let (own, extra) = part.observations.split_at(part.rewards.len() * size);
            let shift = (rows + extras.len() / size - part.rewards.len()) as u32;
            all.successors.extend(part.successors.iter().map(|&next| match next {
                Successor::Extra(row) => Successor::Extra(row + shift),
                next => next,
            }));
            all.observations.extend_from_slice(own);
            extras.extend_from_slice(extra);
            all.actions.extend(part.actions);
            all.rewards.extend(part.rewards);
        }
        all.observations.extend(extras);
        all
    }
}
