//! Gymnasium's classic control tasks, which need no download.

pub mod pendulum;

use crate::{Error, Result};

/// Appends an observation rounded to `f32`, as Gymnasium rounds these tasks'.
fn observe_single(values: &[f64], out: &mut Vec<f64>) {
    out.extend(values.iter().map(|&x| f64::from(x as f32)));
}

fn chosen_state<const N: usize>(state: &[f64]) -> Result<[f64; N]> {
    let wrong_size = |_| Error::Input(format!("a state has {N} values, not {}", state.len()));
    state.try_into().map_err(wrong_size)
}
