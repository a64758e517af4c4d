//! A batch's kernel features, on the device that holds the batch.

use candle_core::{Device, Tensor};
use nalgebra::DMatrix;
use sbeed_kernels::{Design, FeatureMap, Function, Products};

use crate::{Error, Result};

/// Φ and Ψ.
pub(super) enum Placed {
    /// In nalgebra.
    Host(Design),
    /// As tensors with a row for each point. Only vectors and D-sized matrices leave the device.
    Device { first: Tensor, second: Tensor },
}

/// A tensor's rows as a matrix's columns, which is the same order in memory.
pub(super) fn columns(rows: &Tensor) -> Result<DMatrix<f32>> {
    let (count, size) = rows.dims2()?;
    Ok(DMatrix::from_vec(size, count, rows.flatten_all()?.to_vec1()?))
}

/// The reverse.
fn rows(columns: &DMatrix<f32>, device: &Device) -> Result<Tensor> {
    Ok(Tensor::from_slice(columns.as_slice(), (columns.ncols(), columns.nrows()), device)?)
}

impl Placed {
    pub fn new(map: &dyn FeatureMap, states: &Tensor, second: Tensor) -> Result<Self> {
        if states.device().is_cpu() {
            return Ok(Self::Host(Design::of(map, &columns(states)?, &columns(&second)?)));
        }
        Self::in_tensors(map, states, second)
    }

    fn in_tensors(map: &dyn FeatureMap, states: &Tensor, second: Tensor) -> Result<Self> {
        let first = match map.as_fourier() {
            Some(fourier) => {
                let phases = Tensor::new(fourier.phases().as_slice(), states.device())?;
                let angles = states.matmul(&rows(fourier.frequencies(), states.device())?)?;
                (angles.broadcast_add(&phases)?.cos()? * f64::from(fourier.amplitude()))?
            }
            None => rows(&map.features(&columns(states)?), states.device())?,
        };
        Ok(Self::Device { first, second: second.contiguous()? })
    }

    /// Ωᵀ·φ, with a row for each point.
    pub fn partly(&self, function: &Function) -> Result<Tensor> {
        match self {
            Self::Host(design) => rows(&function.partly_at(design), &Device::Cpu),
            Self::Device { first, .. } => mix(first, &function.weights),
        }
    }
}

fn mix(first: &Tensor, weights: &DMatrix<f32>) -> Result<Tensor> {
    Ok(first.matmul(&rows(weights, first.device())?.t()?)?)
}

impl Products for Placed {
    type Error = Error;

    fn apply(&self, weights: &DMatrix<f32>) -> Result<Vec<f32>> {
        match self {
            Self::Host(design) => Ok(design.apply(weights)?),
            Self::Device { first, second } => {
                Ok((mix(first, weights)? * second)?.sum(1)?.to_vec1()?)
            }
        }
    }

    fn correlate(&self, values: &[f32]) -> Result<DMatrix<f32>> {
        match self {
            Self::Host(design) => Ok(design.correlate(values)?),
            Self::Device { first, second } => {
                let values = Tensor::from_slice(values, (values.len(), 1), first.device())?;
                mean_product(first, &second.broadcast_mul(&values)?)
            }
        }
    }

    fn grams(&self) -> Result<[DMatrix<f32>; 2]> {
        match self {
            Self::Host(design) => Ok(design.grams()?),
            Self::Device { first, second } => {
                Ok([mean_product(first, first)?, mean_product(second, second)?])
            }
        }
    }
}

/// The mean of x·yᵀ over the rows x and y of two tensors.
fn mean_product(left: &Tensor, right: &Tensor) -> Result<DMatrix<f32>> {
    columns(&(right.t()?.matmul(left)? / left.dim(0)? as f64)?)
}

#[cfg(test)]
mod tests {

    use sbeed_envs::stream;
    use sbeed_kernels::Draw;

    use super::*;

    /// The code that a GPU runs, run on the CPU.
    #[test]
    fn tensors_give_the_products_that_nalgebra_gives() -> Result<()> {
        let wave = |rows: usize, width: usize| {
            let values = (0..rows * width).map(|i| (i as f32).powf(1.3).sin()).collect();
            Tensor::from_vec(values, (rows, width), &Device::Cpu)
        };
        for name in ["gaussian", "gaussian*linear"] {
            let kernel = crate::dual::kernel_named(name, 1.5, 4)?;
            let map = kernel.random_features(Draw::plain(4, 70)?, &mut stream(0, "test"));
            let (weights, values) = (columns(&wave(3, 70)?)?, columns(&wave(300, 1)?)?);
            let products = |placed: Placed| -> Result<_> {
                let [first, second] = placed.grams()?.map(|gram| gram.lower_triangle());
                let applied = DMatrix::from_vec(300, 1, placed.apply(&weights)?);
                let mixed = columns(&placed.partly(&Function { weights: weights.clone() })?)?;
                Ok([first, second, applied, mixed, placed.correlate(values.as_slice())?])
            };
            let host = products(Placed::new(map.as_ref(), &wave(300, 4)?, wave(300, 3)?)?)?;
            let device =
                products(Placed::in_tensors(map.as_ref(), &wave(300, 4)?, wave(300, 3)?)?)?;
            for (host, device) in host.iter().zip(&device) {
                assert!((host - device).norm() < 1e-5 * host.norm(), "{name}");
            }
        }
        Ok(())
    }
}
