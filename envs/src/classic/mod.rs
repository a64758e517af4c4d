//! Gymnasium's classic control tasks, which need no download.

pub mod acrobot;
pub mod cart_pole;
pub mod mountain_car;
pub mod pendulum;

use crate::{Error, Result, Shape};

const BLUE: [f32; 3] = [0.0, 0.45, 0.7];
const ORANGE: [f32; 3] = [0.9, 0.6, 0.0];
const GREY: [f32; 3] = [0.6; 3];

/// A bar between two points of the vertical plane.
fn bar(from: [f64; 2], to: [f64; 2], radius: f64, colour: [f32; 3]) -> Shape {
    Shape::Hull { points: [from, to].map(|[x, z]| [x, 0.0, z]).to_vec(), radius, colour }
}

/// Appends an observation rounded to `f32`, as Gymnasium rounds these tasks'.
fn observe_single(values: &[f64], out: &mut Vec<f64>) {
    out.extend(values.iter().map(|&x| f64::from(x as f32)));
}

fn chosen_state<const N: usize>(state: &[f64]) -> Result<[f64; N]> {
    let wrong_size = |_| Error::Input(format!("a state has {N} values, not {}", state.len()));
    state.try_into().map_err(wrong_size)
}
