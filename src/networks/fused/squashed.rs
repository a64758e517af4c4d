//! A reparameterised draw from a Gaussian that tanh squashes, whose σ depends on the state.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, Tensor};
use rten_simd::SimdUnaryOp;
use rten_vecmath::{Exp, Softplus};

use super::activation::Tanh;
use super::{slice, with_slices};

/// With the rows [mean, o] as its input:
///
/// ```text
/// log σ = middle + reach·tanh(o + shift)        raw = mean + σ·noise
/// ```
///
/// It gives the rows [scale·tanh(raw), Σ log σ + log tanh′(raw)].
pub struct SquashedDraw {
    pub noise: Vec<f32>,
    pub middle: f32,
    pub reach: f32,
    pub shift: f32,
    pub scale: f32,
    /// tanh(o + shift) and σ.
    pub kept: OnceLock<[Vec<f32>; 2]>,
}

fn mapped(function: impl SimdUnaryOp<f32>, values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<f32> = values.collect();
    function.map_mut(&mut values);
    values
}

impl CustomOp1 for SquashedDraw {
    fn name(&self) -> &'static str {
        "squashed-draw"
    }

    fn cpu_fwd(&self, outputs: &CpuStorage, at: &Layout) -> Result<(CpuStorage, Shape)> {
        let (rows, width) = at.shape().dims2()?;
        if rows * width != 2 * self.noise.len() || width % 2 == 1 {
            candle_core::bail!(
                "expected 2 outputs for each of {} draws, got {at:?}",
                self.noise.len()
            );
        }
        let (size, mut raw, mut levels) = (width / 2, vec![], vec![]);
        for row in slice(outputs, at)?.chunks_exact(width) {
            raw.extend(&row[..size]);
            levels.extend(row[size..].iter().map(|o| o + self.shift));
        }
        Tanh.map_mut(&mut levels);
        let log_std = || levels.iter().map(|level| self.middle + self.reach * level);
        let deviations = mapped(Exp {}, log_std());
        for ((raw, deviation), noise) in raw.iter_mut().zip(&deviations).zip(&self.noise) {
            *raw += deviation * noise;
        }
        // log tanh′(x) = log 4 − 2x − 2·softplus(−2x), which stays finite when tanh saturates.
        let mut terms = mapped(Softplus {}, raw.iter().map(|x: &f32| -2.0 * x));
        for ((term, x), log_std) in terms.iter_mut().zip(&raw).zip(log_std()) {
            *term = log_std + 4f32.ln() - 2.0 * (x + *term);
        }
        Tanh.map_mut(&mut raw);
        let mut drawn = Vec::with_capacity(rows * (size + 1));
        for (squashed, terms) in raw.chunks_exact(size).zip(terms.chunks_exact(size)) {
            drawn.extend(squashed.iter().map(|t| self.scale * t));
            drawn.push(terms.iter().sum());
        }
        self.kept.get_or_init(|| [levels, deviations]);
        Ok((CpuStorage::F32(drawn), (rows, size + 1).into()))
    }

    fn bwd(&self, outputs: &Tensor, drawn: &Tensor, upstream: &Tensor) -> Result<Option<Tensor>> {
        let Some([levels, deviations]) = self.kept.get() else {
            candle_core::bail!("backward before forward")
        };
        let (size, mut slopes) = (outputs.dim(1)? / 2, vec![0f32; outputs.elem_count()]);
        with_slices([drawn, &upstream.contiguous()?], |[drawn, upstream]| {
            let rows = drawn.chunks_exact(size + 1).zip(upstream.chunks_exact(size + 1));
            for (row, (slopes, (drawn, upstream))) in
                slopes.chunks_exact_mut(2 * size).zip(rows).enumerate()
            {
                for (j, at) in (0..size).zip(row * size..) {
                    let t = drawn[j] / self.scale;
                    slopes[j] = upstream[j] * self.scale * (1.0 - t * t) - 2.0 * t * upstream[size];
                    let of_log_std = slopes[j] * deviations[at] * self.noise[at] + upstream[size];
                    slopes[size + j] = of_log_std * self.reach * (1.0 - levels[at] * levels[at]);
                }
            }
        })?;
        Tensor::from_vec(slopes, outputs.shape(), outputs.device()).map(Some)
    }
}
