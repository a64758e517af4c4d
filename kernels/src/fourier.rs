//! Random Fourier features (Rahimi and Recht, 2007).

use std::f32::consts::TAU;

use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};

use rten_simd::SimdUnaryOp;
use rten_vecmath::Cos;

use crate::FeatureMap;

/// φ(x) = √(2/D)·cos(Wx + b), with b uniform and the rows of W drawn from a kernel's spectrum.
#[derive(Clone, Debug)]
pub struct RandomFourier {
    frequencies: DMatrix<f32>,
    phases: DVector<f32>,
}

impl RandomFourier {
    /// From W, with a row for each feature. [`Kernel::random_features`](crate::Kernel::random_features) draws it.
    pub fn new(frequencies: DMatrix<f64>, rng: &mut dyn Rng) -> Self {
        let phases = DVector::from_fn(frequencies.nrows(), |_, _| rng.random_range(0.0..TAU));
        Self { frequencies: frequencies.cast(), phases }
    }

    /// W
    pub fn frequencies(&self) -> &DMatrix<f32> {
        &self.frequencies
    }

    /// b
    pub fn phases(&self) -> &DVector<f32> {
        &self.phases
    }

    /// √(2/D)
    pub fn amplitude(&self) -> f32 {
        (2.0 / self.count() as f32).sqrt()
    }
}

impl FeatureMap for RandomFourier {
    fn count(&self) -> usize {
        self.phases.len()
    }

    fn features(&self, points: &DMatrix<f32>) -> DMatrix<f32> {
        let mut features = &self.frequencies * points;
        let scale = self.amplitude();
        for column in features.as_mut_slice().chunks_mut(self.count()) {
            column.iter_mut().zip(self.phases.as_slice()).for_each(|(x, phase)| *x += phase);
            Cos::new().map_mut(column);
            column.iter_mut().for_each(|x| *x *= scale);
        }
        features
    }

    fn as_fourier(&self) -> Option<&RandomFourier> {
        Some(self)
    }
}
