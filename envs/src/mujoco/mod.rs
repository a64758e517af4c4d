//! MuJoCo's own C library, fetched on first use and loaded at run time, behind safe types.

#![allow(unsafe_code)]

mod geometry;
mod install;
mod layout;
mod library;
mod model;
mod simulation;

pub use install::gymnasium_models;
pub use model::{Model, Object};
pub use simulation::{Array, Simulation};
