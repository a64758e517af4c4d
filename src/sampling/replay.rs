//! A buffer of past steps, from which segments are drawn.

use std::collections::VecDeque;

use rand::RngExt;
use sbeed_envs::Rng;

use super::Transitions;
use super::page::Page;
use crate::store::Frozen;
use crate::{Result, Store};

/// A page is closed at this share of the capacity, or at `PAGE_ROWS` if those are fewer.
const PAGES: usize = 16;
const PAGE_ROWS: usize = 1 << 14;

/// The latest steps. An observation is held once, as one step's end and the next one's start.
///
/// Each copy of the task writes to a lane of its own. Full lanes are joined into a page, which
/// never changes again: a checkpoint writes it once, and it is forgotten as a whole.
#[derive(Clone, Debug)]
pub struct Replay {
    pages: VecDeque<Frozen<Page>>,
    lanes: Vec<Page>,
    capacity: usize,
    observation_size: usize,
}

impl Replay {
    /// An empty buffer for `capacity` steps, or for one batch if that is more.
    pub fn new(capacity: usize, observation_size: usize) -> Self {
        Self { pages: VecDeque::new(), lanes: vec![], capacity, observation_size }
    }

    /// A buffer of these steps.
    pub(super) fn holding(steps: Transitions, observation_size: usize) -> Self {
        let page = Page::of(steps, observation_size);
        let empty = Self::new(page.rows(), observation_size);
        Self { pages: [Frozen::new(page)].into(), ..empty }
    }

    fn parts(&self) -> impl Iterator<Item = &Page> {
        self.pages.iter().map(|page| &**page).chain(&self.lanes)
    }

    /// The steps that are held.
    pub fn rows(&self) -> usize {
        self.parts().map(Page::rows).sum()
    }

    /// The observations that are held.
    pub fn observations(&self) -> usize {
        self.parts().map(Page::observations).sum()
    }

    /// Adds a sampler's batch. `running` is what [`Sampler::running`](super::Sampler::running)
    /// said before it was drawn.
    pub fn push(&mut self, batch: Transitions, running: &[bool]) {
        let (batch, size) = (Page::of(batch, self.observation_size), self.observation_size);
        let horizon = batch.rows() / running.len();
        self.lanes.resize(running.len(), Page::new(size, 0));
        for (copy, (lane, &running)) in self.lanes.iter_mut().zip(running).enumerate() {
            if running {
                lane.go_on();
            }
            lane.add(&batch, copy * horizon..(copy + 1) * horizon);
        }
        let rows = self.lanes.iter().map(Page::rows).sum();
        if rows >= PAGE_ROWS.min(self.capacity / PAGES) {
            let mut page = Page::new(size, rows);
            self.lanes.drain(..).for_each(|lane| page.add(&lane, 0..lane.rows()));
            self.pages.push_back(Frozen::new(page));
        }
        while self.rows() > self.capacity && self.pages.len() > 1 {
            self.pages.pop_front();
        }
    }

    /// `rows` steps, in segments that start at uniformly drawn steps.
    ///
    /// A segment has up to `segment` steps. It ends early where its episode or its page did.
    ///
    /// # Panics
    /// If the buffer is empty.
    pub fn draw(&self, rows: usize, segment: usize, rng: &mut Rng) -> Transitions {
        let (mut held, mut starts) = (0, vec![]);
        for part in self.parts() {
            starts.push((held, part));
            held += part.rows();
        }
        // Choosing before copying lets the processor wait for many rows of memory at once.
        let (mut chosen, mut left) = (vec![], rows);
        while left > 0 {
            let step = rng.random_range(0..held);
            let (start, part) = starts[starts.partition_point(|(start, _)| *start <= step) - 1];
            let steps = part.segment(step - start, segment.min(left));
            left -= steps.len();
            chosen.push((part, steps));
        }
        let mut drawn = Page::new(self.observation_size, rows + chosen.len());
        chosen.into_iter().for_each(|(part, steps)| drawn.add(part, steps));
        drawn.into_transitions()
    }

    pub(super) fn persist(&mut self, store: &mut Store) -> Result<()> {
        // Format 1 held the batches as they were drawn, and their rows.
        if store.comes_next("replay") {
            let mut old: (Vec<Transitions>, usize) = Default::default();
            store.value("replay", &mut old)?;
            old.0.into_iter().for_each(|batch| self.push(batch, &[false]));
            self.lanes.drain(..).for_each(|lane| self.pages.push_back(Frozen::new(lane)));
            return Ok(());
        }
        let mut count = self.pages.len();
        store.value("replay pages", &mut count)?;
        self.pages.resize_with(count, Frozen::default);
        self.pages.iter_mut().try_for_each(|page| store.frozen("replay page", page))?;
        store.value("replay lanes", &mut self.lanes)
    }
}
