//! Control tasks for reinforcement learning. This crate knows nothing of learning.
//!
//! An [`Env`] is one copy of a task, a [`Task`] makes copies, and a [`Batch`] steps them together.
//!
//! ```
//! let task = sbeed_envs::Task::open("Pendulum-v1")?;
//! let mut batch = task.batch(2)?;
//! batch.reset(&[Some(1), Some(2)])?;
//! let steps = batch.step(&[0.5, -0.5])?;
//! assert!(steps[0].reward < 0.0);
//! # Ok::<(), sbeed_envs::Error>(())
//! ```

#[cfg(feature = "gymnasium-rs")]
mod adapter;
mod batch;
mod catalogue;
mod check;
mod classic;
mod env;
mod error;

mod mdp;
pub mod mujoco;
mod noise;
mod options;
mod python;
mod random;
mod robots;
mod shape;
mod task;
mod task_file;
mod threads;

pub use batch::{Batch, Snapshot};
pub use catalogue::built_in_tasks;
pub use check::{Findings, check};
pub use env::{Actions, Env, Spec, Step};
pub use error::{Error, Result, suggestion};
pub use mdp::Mdp;
pub use noise::Noise;
pub use python::interpreter;
pub use random::{Rng, next_seed, stream};
pub use shape::{Scene, Shape};
pub use task::Task;
pub use task_file::read_text;
#[cfg(feature = "gymnasium-rs")]
pub use {
    adapter::{GymnasiumRs, Payload},
    gymnasium_rs,
};
