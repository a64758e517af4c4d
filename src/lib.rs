//! Reinforcement learning by smoothed Bellman error minimisation (SBEED).
//!
//! A policy π and a value V minimise, and a dual ν maximises, an objective whose saddle point
//! solves the soft Bellman equation. [`objective`] has the equations and [`solver`] the algorithm.
//!
//! ```
//! use sbeed::{Overrides, Run};
//!
//! # let out = tempfile::tempdir().unwrap();
//! let (task, settings) = Overrides::new().set("steps", "4k").open("Pendulum-v1")?;
//! let run = Run::create(&out, &task, &settings)?.train()?;
//! println!("return {}", run.evaluate(10, 0)?.mean);
//! # Ok::<(), sbeed::Error>(())
//! ```

/// Compiles the README's example.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod agent;
pub mod attack;
pub mod dual;
pub mod episodes;
mod error;
pub mod exact;
pub mod export;
mod files;
mod hardware;
pub mod moments;
pub mod networks;
pub mod objective;
pub mod plot;
pub mod policy;
pub mod run;
pub mod sampling;
pub mod settings;
pub mod solver;
pub mod statistics;
mod store;
pub mod study;

pub use candle_core as candle;
pub use sbeed_envs as envs;
pub use sbeed_kernels as kernels;

pub use agent::Agent;
pub use envs::Task;
pub use error::{Error, Result};
pub use hardware::Hardware;
pub use run::{Run, RunFolder};
pub use sampling::{Evaluation, evaluate};
pub use settings::{Overrides, Settings};
pub use solver::Solver;
pub use store::Store;
pub use study::{Study, StudyFolder};

/// Does the work on a pool of so many threads, or of all cores for 0. No result depends on that.
///
/// Training is faster inside a pool than beside the global one, which each step would have to wake.
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Failed(format!("cannot start threads: {cause}")))?.install(work)
}
