//! Tasks on MuJoCo. Each is a `Rules` value, and one `Robot` plays them all.

pub mod arms;
mod gymnasium;
pub mod humanoid;
mod robot;
pub mod runners;
mod signal;
