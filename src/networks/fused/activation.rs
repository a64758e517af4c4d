//! What follows a hidden layer, forward and backward.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};

use super::{dot, vectorised};
use crate::networks::mlp::MEAN_SQUARE_FLOOR;
use crate::settings::Activation;

/// A hidden layer's outputs for a block of rows, and what its backward pass needs.
pub struct Activated {
    pub outputs: Vec<f32>,
    /// For the normalised ReLU: the rows before the ReLU, and the factor that normalised each.
    normalised: Option<(Vec<f32>, Vec<f32>)>,
}

impl Activated {
    pub fn new(activation: Activation, mut rows: Vec<f32>, width: usize) -> Self {
        if activation == Activation::Tanh {
            Tanh.map_mut(&mut rows);
            return Self { outputs: rows, normalised: None };
        }
        vectorised(
            #[inline(always)]
            || {
                let mut factors = Vec::with_capacity(rows.len() / width);
                for row in rows.chunks_exact_mut(width) {
                    let factor =
                        (dot(row, row) / width as f32 + MEAN_SQUARE_FLOOR as f32).sqrt().recip();
                    row.iter_mut().for_each(|x| *x *= factor);
                    factors.push(factor);
                }
                let mut outputs = rows.clone();
                // Not `max`, which would turn NaN into 0.
                outputs.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x });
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
                    for ((slope, row), factor) in
                        slope.chunks_exact_mut(width).zip(rows.chunks_exact(width)).zip(factors)
                    {
                        slope
                            .iter_mut()
                            .zip(row)
                            .for_each(|(slope, z)| *slope = if *z >= 0.0 { *slope } else { 0.0 });
                        let along = dot(slope, row) / width as f32;
                        slope
                            .iter_mut()
                            .zip(row)
                            .for_each(|(slope, z)| *slope = factor * (*slope - along * z));
                    }
                }
            },
        );
    }
}

/// x·P(x²)/Q(x²), fitted to tanh on ±7.9 with a relative error of 1.4e-7 before rounding.
/// It takes about a quarter of the time of rten-vecmath's, which is exact to the last two bits.
struct Tanh;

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
