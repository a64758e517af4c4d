//! What follows a hidden layer, forward and backward.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};

use super::{dot, vectorised};
use crate::networks::mlp::MEAN_SQUARE_FLOOR;
use crate::settings::Activation;

/// A hidden layer's outputs for a block of rows, and what its backward pass needs.
pub struct Activated {
    pub outputs: Vec<f32>,
    /// For the normalised ReLU: the rows that came in, and the factor that normalises each.
    normalised: Option<(Vec<f32>, Vec<f32>)>,
}

impl Activated {
    /// Only if `learning` can a backward pass follow.
    pub fn new(activation: Activation, mut rows: Vec<f32>, width: usize, learning: bool) -> Self {
        if activation == Activation::Tanh {
            Tanh.map_mut(&mut rows);
            return Self { outputs: rows, normalised: None };
        }

        // Not `max`, which would turn NaN into 0.
        let relu = |x: f32| if x < 0.0 { 0.0 } else { x };
        vectorised(
            #[inline(always)]
            || {
                // In loops of their own, the sums and roots of many rows overlap.
                let mut factors = row_means(&rows, &rows, width);
                factors
                    .iter_mut()
                    .for_each(|x| *x = (*x + MEAN_SQUARE_FLOOR as f32).sqrt().recip());
                if !learning {
                    for (row, factor) in rows.chunks_exact_mut(width).zip(&factors) {
                        row.iter_mut().for_each(|x| *x = relu(*x * factor));
                    }
                    return Self { outputs: rows, normalised: None };
                }
                let mut outputs = Vec::with_capacity(rows.len());
                for (row, factor) in rows.chunks_exact(width).zip(&factors) {
                    outputs.extend(row.iter().map(|x| relu(x * factor)));
                }
                Self { outputs, normalised: Some((rows, factors)) }
            },
        )
    }

    /// Turns the gradient of the outputs into that of the inputs.
    pub fn backward(&self, slope: &mut [f32], width: usize) {
        vectorised(
            #[inline(always)]
            || match &self.normalised {
                None => {
                    slope.iter_mut().zip(&self.outputs).for_each(|(slope, y)| *slope *= 1.0 - y * y)
                }
                Some((rows, factors)) => {
                    // The outputs are 0 wherever the ReLU would stop the slope.
                    let along = row_means(slope, &self.outputs, width);
                    let pairs = slope.chunks_exact_mut(width).zip(rows.chunks_exact(width));
                    for ((slope, row), (factor, along)) in pairs.zip(factors.iter().zip(along)) {
                        for (slope, x) in slope.iter_mut().zip(row) {
                            *slope = factor
                                * (if *x >= 0.0 { *slope } else { 0.0 } - along * factor * x);
                        }
                    }
                }
            },
        );
    }
}

/// The mean of left·right in each row.
#[inline(always)]
fn row_means(left: &[f32], right: &[f32], width: usize) -> Vec<f32> {
    let mut means = vec![0.0; left.len() / width];
    for (mean, (left, right)) in
        means.iter_mut().zip(left.chunks_exact(width).zip(right.chunks_exact(width)))
    {
        *mean = dot(left, right) / width as f32;
    }
    means
}

/// x·P(x²)/Q(x²), fitted to tanh on ±7.9 with a relative error of 1.4e-7 before rounding.
/// It takes about a quarter of the time of rten-vecmath's, which is exact to the last two bits.
pub struct Tanh;

impl SimdUnaryOp<f32> for Tanh {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        // With x as the second operand, NaN passes through.
        let x = ops.min(ops.splat(7.9), ops.max(ops.splat(-7.9), x));
        let square = ops.mul(x, x);
        let mut above = ops.splat(1.157_803_1e-5);
        for coefficient in [2.965_156_2e-3, 0.129_389_88, 1.0] {
            above = ops.mul_add(above, square, ops.splat(coefficient));
        }
        let mut below = ops.splat(2.506_52e-7);
        for coefficient in [2.406_471e-4, 2.387_382_5e-2, 0.462_722_48, 1.0] {
            below = ops.mul_add(below, square, ops.splat(coefficient));
        }
        ops.div(ops.mul(x, above), below)
    }
}
