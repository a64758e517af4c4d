//! Adam's update, in place.

use candle_core::{CpuStorage, InplaceOp2, Layout, Result, Tensor};

use super::{slice, slice_mut, vectorised};
use crate::networks::adam::{DECAYS, Update};

/// Moments that decay below this become zero, because subnormal numbers are slow on many CPUs.
const NEGLIGIBLE: f32 = 1e-30;

/// `moments` holds the first moments, then the second.
pub fn adam_step(
    parameter: &Tensor,
    moments: &Tensor,
    gradient: &Tensor,
    update: Update,
) -> Result<()> {
    moments
        .inplace_op2(&gradient.contiguous()?, &Accumulate { shrink: update.shrink.to_scalar()? })?;
    parameter
        .inplace_op2(moments, &Move { rate: update.rate as f32, epsilon: update.epsilon as f32 })
}

struct Accumulate {
    shrink: f32,
}

impl InplaceOp2 for Accumulate {
    fn name(&self) -> &'static str {
        "adam-moments"
    }

    fn cpu_fwd(
        &self,
        moments: &mut CpuStorage,
        at: &Layout,
        gradient: &CpuStorage,
        gradient_at: &Layout,
    ) -> Result<()> {
        let gradient = slice(gradient, gradient_at)?;
        let (first, second) = slice_mut(moments, at)?.split_at_mut(gradient.len());
        let (shrink, [fast, slow]) = (self.shrink, DECAYS.map(|decay| (1.0 - decay) as f32));
        let flush = |x: f32| if x.abs() < NEGLIGIBLE { 0.0 } else { x };
        vectorised(
            #[inline(always)]
            || {
                for ((first, second), gradient) in first.iter_mut().zip(second).zip(gradient) {
                    let gradient = shrink * gradient;
                    *first = flush(*first + fast * (gradient - *first));
                    *second = flush(*second + slow * (gradient * gradient - *second));
                }
            },
        );
        Ok(())
    }
}

struct Move {
    rate: f32,
    epsilon: f32,
}

impl InplaceOp2 for Move {
    fn name(&self) -> &'static str {
        "adam-move"
    }

    fn cpu_fwd(
        &self,
        parameter: &mut CpuStorage,
        at: &Layout,
        moments: &CpuStorage,
        moments_at: &Layout,
    ) -> Result<()> {
        let parameter = slice_mut(parameter, at)?;
        let (first, second) = slice(moments, moments_at)?.split_at(parameter.len());
        let Self { rate, epsilon } = *self;
        vectorised(
            #[inline(always)]
            || {
                for ((parameter, first), second) in parameter.iter_mut().zip(first).zip(second) {
                    *parameter -= rate * first / (second.sqrt() + epsilon);
                }
            },
        );
        Ok(())
    }
}
