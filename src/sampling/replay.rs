//! A buffer of past steps, from which segments are drawn.

use std::collections::VecDeque;

use rand::RngExt;
use sbeed_envs::Rng;
use serde::{Deserialize, Serialize};

use super::{Successor, Transitions};

/// The latest batches, each kept whole, so that no segment can run into another's steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replay {
    batches: VecDeque<Transitions>,
    rows: usize,
}

impl Replay {
    /// The steps that are held.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds a batch as long as the others, and forgets the oldest ones beyond `capacity` steps.
    pub fn push(&mut self, mut batch: Transitions, capacity: usize) {
        batch.observations.shrink_to_fit();
        self.rows += batch.rewards.len();
        self.batches.push_back(batch);
        while self.rows > capacity && self.batches.len() > 1 {
            self.rows -= self.batches.pop_front().map_or(0, |oldest| oldest.rewards.len());
        }
    }

    /// `rows` steps, in segments that start at uniformly drawn steps.
    ///
    /// A segment has up to `segment` steps. It ends early where its episode or its batch did.
    ///
    /// # Panics
    /// If the buffer is empty.
    pub fn draw(
        &self,
        rows: usize,
        segment: usize,
        observation_size: usize,
        rng: &mut Rng,
    ) -> Transitions {
        let (mut drawn, mut extras) = (Transitions::default(), vec![]);
        while drawn.rewards.len() < rows {
            let batch = &self.batches[rng.random_range(0..self.batches.len())];
            let (first, most) =
                (rng.random_range(0..batch.rewards.len()), segment.min(rows - drawn.rewards.len()));
            let goes_on = batch.successors[first..]
                .iter()
                .take(most - 1)
                .take_while(|&&next| next == Successor::NextRow);
            let last = first + goes_on.count();
            let width = batch.actions.len() / batch.rewards.len();
            drawn.observations.extend_from_slice(
                &batch.observations[first * observation_size..(last + 1) * observation_size],
            );
            drawn.actions.extend_from_slice(&batch.actions[first * width..(last + 1) * width]);
            drawn.rewards.extend_from_slice(&batch.rewards[first..=last]);
            drawn.successors.extend_from_slice(&batch.successors[first..last]);
            drawn.successors.push(batch.successors[last].row(last).map_or(
                Successor::Terminal,
                |row| {
                    extras.extend_from_slice(
                        &batch.observations[row * observation_size..][..observation_size],
                    );
                    Successor::Extra((rows + extras.len() / observation_size - 1) as u32)
                },
            ));
        }
        drawn.observations.append(&mut extras);
        drawn
    }
}
