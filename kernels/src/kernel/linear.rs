//! The kernel of affine functions.

use nalgebra::DMatrix;
use rand::Rng;

use super::{Draw, Kernel};
use crate::{Error, FeatureMap, positive};

/// 1 + x·y/σ²
#[derive(Clone, Copy, Debug)]
pub struct Linear(f64);

impl Linear {
    /// With the bandwidth σ.
    pub fn new(bandwidth: f64) -> Result<Self, Error> {
        positive("bandwidth", bandwidth).map(Self)
    }
}

impl Kernel for Linear {
    fn at(&self, x: &[f32], y: &[f32]) -> f32 {
        1.0 + x.iter().zip(y).map(|(x, y)| x * y).sum::<f32>() / self.0.powi(2) as f32
    }

    /// Random projections of [x/σ, 1]. Unlike those exact features, they can enter a product.
    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap> {
        let mut directions = Draw { dimension: draw.dimension + 1, ..draw }.directions(rng)
            / (draw.count as f64).sqrt();
        directions.columns_mut(0, draw.dimension).unscale_mut(self.0);
        Box::new(Projections(directions.cast()))
    }
}

struct Projections(DMatrix<f32>);

impl FeatureMap for Projections {
    fn count(&self) -> usize {
        self.0.nrows()
    }

    fn features(&self, points: &DMatrix<f32>) -> DMatrix<f32> {
        &self.0 * points.clone().insert_row(points.nrows(), 1.0)
    }
}
