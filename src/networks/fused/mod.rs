//! CPU operators that do in one pass what takes stock candle many.
//!
//! Each has a stock twin for other devices, and tests/suite/fused.rs holds the two together.

mod activation;
mod adam;
mod gaussian;
mod mlp;
mod product;
mod squashed;

use candle_core::{CpuStorage, DType, Layout, Result, Storage, Tensor};
use rten_simd::{Isa, SimdOp};

pub use adam::adam_step;
pub use gaussian::gaussian_log_density;
pub use mlp::mlp;
pub use squashed::SquashedDraw;

pub fn applies_to(tensor: &Tensor) -> bool {
    tensor.device().is_cpu() && tensor.dtype() == DType::F32
}

fn range(layout: &Layout) -> Result<std::ops::Range<usize>> {
    match layout.contiguous_offsets() {
        Some((start, end)) => Ok(start..end),
        None => candle_core::bail!("a fused operator needs contiguous tensors, got {layout:?}"),
    }
}

fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    Ok(&storage.as_slice()?[range(layout)?])
}

fn slice_mut<'a>(storage: &'a mut CpuStorage, layout: &Layout) -> Result<&'a mut [f32]> {
    match storage {
        CpuStorage::F32(values) => Ok(&mut values[range(layout)?]),
        _ => candle_core::bail!("a fused operator needs f32 tensors"),
    }
}

/// Lends the numbers of some CPU tensors without copying them.
fn with_slices<const N: usize, T>(
    tensors: [&Tensor; N],
    read: impl FnOnce([&[f32]; N]) -> T,
) -> Result<T> {
    let guards = tensors.map(Tensor::storage_and_layout);
    let mut slices: [&[f32]; N] = [&[]; N];
    for (place, (storage, layout)) in slices.iter_mut().zip(&guards) {
        let Storage::Cpu(storage) = &**storage else {
            candle_core::bail!("a fused operator needs tensors on the CPU")
        };
        *place = slice(storage, layout)?;
    }
    Ok(read(slices))
}

/// Sums in lanes, which the compiler may not do by itself.
#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        (0..8).for_each(|lane| lanes[lane] += left[lane] * right[lane]);
    }
    lanes.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(x, y)| x * y).sum::<f32>()
}

/// The sum of the squares of all entries.
pub fn squares(tensor: &Tensor) -> Result<Tensor> {
    let sum = with_slices([&tensor.contiguous()?], |[x]| {
        vectorised(
            #[inline(always)]
            || dot(x, x),
        )
    })?;
    Tensor::new(sum, tensor.device())
}

/// Compiles plain loops for each instruction set, and runs the widest that this CPU has.
/// The closure must be `#[inline(always)]`.
#[inline(always)]
fn vectorised<T>(loops: impl FnOnce() -> T) -> T {
    struct Loops<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Loops<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Loops(loops).dispatch()
}
