//! Gathering experience: batches to learn from, and episodes to judge by.

mod evaluation;
mod sampler;
mod transitions;

pub use evaluation::{Evaluation, evaluate};
pub use sampler::Sampler;
pub use transitions::{Successor, Transitions};
