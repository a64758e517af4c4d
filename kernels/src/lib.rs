//! Random features, and functions of a reproducing-kernel Hilbert space built from them.
//!
//! Points are the columns of a matrix. A [`FeatureMap`] turns them into features φ whose inner
//! products approximate a kernel, and a [`Function`] is linear in those features.
//!
//! ```
//! use nalgebra::DMatrix;
//! use rand::SeedableRng;
//! use sbeed_kernels::{Design, Draw, Function, Gaussian, Kernel, Ridge};
//!
//! let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
//! let map = Gaussian::new(1.0)?.random_features(Draw::plain(1, 128)?, &mut rng);
//! let points = DMatrix::from_fn(1, 100, |_, i| i as f32 / 20.0);
//! let targets: Vec<f32> = points.iter().map(|x| x.sin()).collect();
//!
//! let design = Design::plain(map.features(&points));
//! let mut function = Function::zero(128, 1);
//! let mut ridge = Ridge::new(design, 1e-5, &function)?;
//! ridge.step(&mut function, &targets, 1.0)?;
//! assert!((ridge.fitted()[40] - 2f32.sin()).abs() < 0.01);
//! # Ok::<(), sbeed_kernels::Error>(())
//! ```

mod design;
mod fourier;
mod function;
mod kernel;
mod nystrom;
mod preconditioner;
mod ridge;

use nalgebra::DMatrix;

pub use design::{Design, Products};
pub use fourier::RandomFourier;
pub use function::Function;
pub use kernel::{Draw, Gaussian, Kernel, Laplacian, Linear, Matern, Product, median_distance};
pub use nystrom::Nystrom;
pub use ridge::Ridge;

/// Features whose inner products approximate a kernel: φ(x)·φ(y) ≈ k(x, y).
pub trait FeatureMap: Send + Sync {
    /// The number of features, D.
    fn count(&self) -> usize;

    /// A column of features for each column of `points`.
    ///
    /// # Panics
    /// If the points have another dimension than the map was made for.
    fn features(&self, points: &DMatrix<f32>) -> DMatrix<f32>;

    /// The map as random Fourier features, if it is such. Those can be computed on a GPU too.
    fn as_fourier(&self) -> Option<&RandomFourier> {
        None
    }
}

/// Why features could not be drawn, or a function fitted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A parameter that must be positive and finite is not.
    #[error("the {name} must be positive and finite, not {value}")]
    NotPositive {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: f64,
    },
    /// A Matérn kernel has no closed form here.
    #[error("the smoothness must be 0.5, 1.5 or 2.5, not {0}")]
    Smoothness(f64),
    /// The Gram matrix has no Cholesky factor.
    #[error("the features are not finite, so their Gram matrix cannot be factored")]
    NotFinite,
}

fn positive(name: &'static str, value: f64) -> Result<f64, Error> {
    if value > 0.0 && value.is_finite() {
        Ok(value)
    } else {
        Err(Error::NotPositive { name, value })
    }
}
