//! The product of two kernels.

use nalgebra::DMatrix;
use rand::Rng;

use super::{Draw, Kernel};
use crate::FeatureMap;

/// k₁(x, y)·k₂(x, y). For kernels of different variables, see [`Design`](crate::Design).
pub struct Product(pub Box<dyn Kernel>, pub Box<dyn Kernel>);

impl Kernel for Product {
    fn at(&self, x: &[f32], y: &[f32]) -> f32 {
        self.0.at(x, y) * self.1.at(x, y)
    }

    /// The factors' features are independent, so the mean of their product is the product of means.
    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap> {
        Box::new(Paired([&self.0, &self.1].map(|kernel| kernel.random_features(draw, rng))))
    }
}

struct Paired([Box<dyn FeatureMap>; 2]);

impl FeatureMap for Paired {
    fn count(&self) -> usize {
        self.0[0].count()
    }

    fn features(&self, points: &DMatrix<f32>) -> DMatrix<f32> {
        let mut features = self.0[0].features(points) * (self.count() as f32).sqrt();
        features.component_mul_assign(&self.0[1].features(points));
        features
    }
}
