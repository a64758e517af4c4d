//! Steps that can grow at their end, which is how replay holds them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Successor, Transitions};

/// [`Transitions`] with the extra rows apart. `Successor::Extra` counts from the first of those.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Page {
    steps: Transitions,
    extras: Vec<f32>,
    /// The length of an observation.
    size: usize,
}

impl Page {
    /// An empty page with room for these rows.
    pub fn new(size: usize, rows: usize) -> Self {
        let steps =
            Transitions { observations: Vec::with_capacity(rows * size), ..Default::default() };
        Self { steps, extras: vec![], size }
    }

    pub fn of(mut steps: Transitions, size: usize) -> Self {
        let rows = steps.rewards.len();
        let extras = steps.observations.split_off(rows * size);
        for successor in &mut steps.successors {
            if let Successor::Extra(row) = successor {
                *row -= rows as u32;
            }
        }
        Self { steps, extras, size }
    }

    pub fn into_transitions(self) -> Transitions {
        let (rows, Self { mut steps, extras, .. }) = (self.rows(), self);
        steps.observations.extend(extras);
        for successor in &mut steps.successors {
            if let Successor::Extra(row) = successor {
                *row += rows as u32;
            }
        }
        steps
    }

    pub fn rows(&self) -> usize {
        self.steps.rewards.len()
    }

    pub fn observations(&self) -> usize {
        self.rows() + self.extras.len() / self.size
    }

    /// Up to `most` steps of one episode.
    pub fn segment(&self, first: usize, most: usize) -> Range<usize> {
        let successors = self.steps.successors[first..].iter().take(most - 1);
        first..first + 1 + successors.take_while(|&&next| next == Successor::NextRow).count()
    }

    /// Declares that the next step to be added starts where the last one ended.
    pub fn go_on(&mut self) {
        if let Some(last @ Successor::Extra(_)) = self.steps.successors.last_mut() {
            *last = Successor::NextRow;
            self.extras.truncate(self.extras.len() - self.size);
        }
    }

    /// Copies some steps, with the observations that they led to.
    pub fn add(&mut self, from: &Self, rows: Range<usize>) {
        let (Self { steps, extras, size }, source) = (self, &from.steps);
        let (size, width) = (*size, source.actions.len() / from.rows());
        steps.observations.extend(&source.observations[rows.start * size..rows.end * size]);
        steps.actions.extend(&source.actions[rows.start * width..rows.end * width]);
        steps.rewards.extend(&source.rewards[rows.clone()]);
        let mut extra = |all: &[f32], row: usize| {
            extras.extend(&all[row * size..][..size]);
            Successor::Extra((extras.len() / size - 1) as u32)
        };
        steps.successors.extend(rows.clone().map(|row| match source.successors[row] {
            Successor::Extra(index) => extra(&from.extras, index as usize),
            Successor::NextRow if row + 1 == rows.end => extra(&source.observations, row + 1),
            same => same,
        }));
    }
}
