//! Gathering experience: batches to learn from, and episodes to judge by.

mod evaluation;
mod group;
mod page;
mod replay;
mod sampler;
mod source;
mod transitions;

pub use evaluation::{Evaluation, evaluate};
pub(crate) use evaluation::{Played, episode_seeds, play};
pub use replay::Replay;
pub use sampler::Sampler;
pub(crate) use source::Source;
pub use transitions::{Successor, Transitions};
