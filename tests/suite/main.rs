//! Tests through the command and the public API. They are one program, so candle is linked once.

mod attack;
mod command;
mod critic;
mod curves;
mod data;
mod fused;
mod gradients;
#[cfg(feature = "gymnasium-rs")]
mod gymnasium_rs;
mod imitation;
mod learning;
mod pitfalls;
mod python;
mod resume;
mod statistics;
mod study;
mod support;
mod theory;
