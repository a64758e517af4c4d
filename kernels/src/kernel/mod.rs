//! Kernels. A new one is a file with one `impl Kernel`.

mod linear;
mod product;
mod stationary;

use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::{ChiSquared, Distribution, StandardNormal};

use crate::{Error, FeatureMap, positive};
pub use linear::Linear;
pub use product::Product;
pub use stationary::{Gaussian, Laplacian, Matern};

/// A positive definite kernel.
pub trait Kernel: Send + Sync {
    /// k(x, y)
    fn at(&self, x: &[f32], y: &[f32]) -> f32;

    /// Random features whose inner product has the mean k(x, y).
    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap>;
}

/// How many random directions to draw, and how.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    dimension: usize,
    count: usize,
    orthogonal: bool,
}

impl Draw {
    /// `count` independent directions for points of this dimension.
    pub fn plain(dimension: usize, count: usize) -> Result<Self, Error> {
        positive("dimension", dimension as f64)?;
        positive("number of features", count as f64)?;
        Ok(Self { dimension, count, orthogonal: false })
    }

    /// Directions that are orthogonal in blocks of `dimension` (Yu et al., 2016).
    pub fn orthogonal(dimension: usize, count: usize) -> Result<Self, Error> {
        Ok(Self { orthogonal: true, ..Self::plain(dimension, count)? })
    }

    /// A `count × dimension` matrix. Each row by itself is standard normal.
    pub fn directions(self, rng: &mut dyn Rng) -> DMatrix<f64> {
        let Self { dimension, count, orthogonal } = self;
        let mut rows = DMatrix::from_fn(count, dimension, |_, _| rng.sample(StandardNormal));
        if orthogonal {
            for first in (0..count).step_by(dimension) {
                let mut block = rows.rows_mut(first, dimension.min(count - first));
                block.tr_copy_from(&block.transpose().qr().q());
                block
                    .row_iter_mut()
                    .for_each(|mut row| row *= chi_squared(dimension as f64, rng).sqrt());
            }
        }
        rows
    }
}

fn chi_squared(freedom: f64, rng: &mut dyn Rng) -> f64 {
    ChiSquared::new(freedom).expect("callers pass a positive number").sample(rng)
}

/// The median heuristic for a bandwidth: the median distance between two different points.
///
/// It looks at up to 512 evenly spaced columns, and gives `None` if they are all the same.
pub fn median_distance(points: &DMatrix<f32>) -> Option<f64> {
    let some: Vec<_> = points.column_iter().step_by(points.ncols().div_ceil(512).max(1)).collect();
    let pairs = some
        .iter()
        .enumerate()
        .flat_map(|(i, x)| some[..i].iter().map(move |y| x.metric_distance(y)));
    let mut distances: Vec<f32> = pairs.filter(|&distance| distance > 0.0).collect();
    let middle = distances.len() / 2;
    (!distances.is_empty())
        .then(|| f64::from(*distances.select_nth_unstable_by(middle, f32::total_cmp).1))
}
