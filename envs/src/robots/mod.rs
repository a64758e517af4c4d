//! Tasks on MuJoCo. Each is a `Rules` value, and one `Robot` plays them all.

pub mod arms;
pub mod described;
mod gymnasium;
pub mod humanoid;
pub mod poles;
mod robot;
pub mod runners;
mod signal;
