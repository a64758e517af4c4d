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

mod agent;
pub mod dual;
pub mod episodes;
mod error;
pub mod exact;
mod files;
pub mod moments;
pub mod networks;
pub mod objective;
pub mod policy;
pub mod run;
pub mod sampling;
pub mod settings;
pub mod solver;
mod store;

pub use candle_core as candle;
pub use sbeed_envs as envs;
pub use sbeed_kernels as kernels;

pub use agent::Agent;
pub use envs::Task;
pub use error::{Error, Result};
pub use run::{Run, RunFolder};
pub use sampling::{Evaluation, evaluate};
pub use settings::{Overrides, Settings};
pub use solver::Solver;
pub use store::Store;
