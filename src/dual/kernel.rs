//! A dual from a ball in a reproducing-kernel Hilbert space.

use candle_core::Tensor;
use nalgebra::DMatrix;
use sbeed_envs::{Spec, stream};
use sbeed_kernels::{Design, FeatureMap, Function, RandomFourier, Ridge};

use super::{Dual, Points, Report, prepared};
use crate::Result;
use crate::settings::{DualSettings, Settings};

/// ν = φ(s)ᵀ·Ω·ψ(u), with R = μ‖Ω‖² and C the ball ‖Ω‖ ≤ radius.
///
/// φ are random Fourier features. ψ = [1, u, (u² − 1)/√2] are Hermite polynomials, which are
/// orthonormal under π and span the scores of its mean and of its deviation.
pub struct KernelDual {
    features: Box<dyn FeatureMap>,
    function: Function,
    settings: DualSettings,
    eta: f64,
    batch: Option<Ridge>,
}

impl KernelDual {
    /// Draws the features, and starts at ν = 0.
    pub fn new(task: &Spec, settings: &Settings) -> Result<Self> {
        let dual = settings.dual.clone();
        let bandwidth = dual.bandwidth * (task.observations as f64).sqrt();
        let rng = &mut stream(settings.seed, "features");
        Ok(Self {
            features: Box::new(RandomFourier::gaussian(
                task.observations,
                dual.features,
                bandwidth,
                rng,
            )?),
            function: Function::zero(dual.features, 1 + 2 * task.actions.size()),
            settings: dual,
            eta: settings.objective.eta,
            batch: None,
        })
    }
}

/// A tensor's rows as a matrix's columns, which is the same memory.
fn columns(rows: &Tensor) -> Result<DMatrix<f32>> {
    let (count, size) = rows.dims2()?;
    Ok(DMatrix::from_vec(size, count, rows.flatten_all()?.to_vec1()?))
}

fn hermite(noise: &DMatrix<f32>) -> DMatrix<f32> {
    let size = noise.nrows();
    DMatrix::from_fn(1 + 2 * size, noise.ncols(), |k, point| match k {
        0 => 1.0,
        k if k <= size => noise[(k - 1, point)],
        k => (noise[(k - 1 - size, point)].powi(2) - 1.0) * std::f32::consts::FRAC_1_SQRT_2,
    })
}

impl Dual for KernelDual {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        // Frees the last batch's features before the next are made.
        self.batch = None;
        let states = self.features.features(&columns(&points.states)?);
        let design = Design::product(states, hermite(&columns(&points.actions)?));
        // In Ω, L − R is η times a ridge regression of e with the ridge μ/η.
        self.batch = Some(Ridge::new(design, self.settings.ridge / self.eta, &self.function)?);
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        Ok(prepared(self.batch.as_ref())?.fitted().to_vec())
    }

    fn ascend(&mut self, residuals: &[f32], _: f64) -> Result<()> {
        prepared(self.batch.as_mut())?.step(
            &mut self.function,
            residuals,
            self.settings.step as f32,
        );
        Ok(())
    }

    fn project(&mut self) {
        if let Some(batch) = &mut self.batch {
            batch.project(&mut self.function, self.settings.radius as f32);
        }
    }

    fn report(&self) -> Result<Report> {
        let norm = f64::from(self.function.norm());
        Ok(Report { norm, penalty: self.settings.ridge * norm * norm })
    }

    fn stationarity(&self, residuals: &[f32]) -> Result<Option<f64>> {
        let gradient =
            prepared(self.batch.as_ref())?.gradient(&self.function, residuals) * self.eta as f32;
        let mut moved = Function { weights: &self.function.weights + gradient };
        moved.project(self.settings.radius as f32);
        Ok(Some(f64::from((moved.weights - &self.function.weights).norm_squared())))
    }
}
