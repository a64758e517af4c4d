//! The features of the state that the settings ask for.

use nalgebra::DMatrix;
use sbeed_envs::{stream, suggestion};
use sbeed_kernels::{
    Draw, FeatureMap, Gaussian, Kernel, Laplacian, Linear, Matern, Nystrom, Product,
    median_distance,
};

use crate::settings::{Approximation, Bandwidth, DualSettings};
use crate::{Error, Result};

type Maker = fn(f64) -> Result<Box<dyn Kernel>, sbeed_kernels::Error>;

/// The names that `dual.kernel` takes. A new kernel needs a line here.
const KERNELS: [(&str, Maker); 6] = [
    ("gaussian", |bandwidth| Ok(Box::new(Gaussian::new(bandwidth)?))),
    ("laplacian", |bandwidth| Ok(Box::new(Laplacian::new(bandwidth)?))),
    ("matern12", |bandwidth| Ok(Box::new(Matern::new(0.5, bandwidth)?))),
    ("matern32", |bandwidth| Ok(Box::new(Matern::new(1.5, bandwidth)?))),
    ("matern52", |bandwidth| Ok(Box::new(Matern::new(2.5, bandwidth)?))),
    ("linear", |bandwidth| Ok(Box::new(Linear::new(bandwidth)?))),
];
const MOST_FACTORS: usize = 8;

/// A kernel by its name, or a product such as `gaussian*linear`, for states of this dimension.
pub(crate) fn kernel_named(
    names: &str,
    bandwidth: f64,
    dimension: usize,
) -> Result<Box<dyn Kernel>> {
    let factor = |name: &str| match KERNELS.iter().find(|(known, _)| *known == name.trim()) {
        // Its distance is a sum over coordinates, and so √dimension times as long.
        Some(("laplacian", make)) => Ok(make(bandwidth * (dimension as f64).sqrt())?),
        Some((_, make)) => Ok(make(bandwidth)?),
        None => {
            let hint = suggestion(name, KERNELS.map(|(known, _)| known));
            Err(Error::Input(format!("`dual.kernel` has the unknown kernel `{name}`; {hint}")))
        }
    };
    if names.split('*').count() > MOST_FACTORS {
        return Err(Error::Input(format!("`dual.kernel` may have at most {MOST_FACTORS} factors")));
    }
    let (first, mut others) = (names.split('*').next().unwrap_or(names), names.split('*').skip(1));
    others.try_fold(factor(first)?, |product, name| {
        Ok(Box::new(Product(product, factor(name)?)) as Box<dyn Kernel>)
    })
}

/// `count` evenly spaced columns, which repeat if there are too few.
pub(super) fn spaced(states: &DMatrix<f32>, count: usize) -> DMatrix<f32> {
    DMatrix::from_fn(states.nrows(), count, |row, index| {
        states[(row, index * states.ncols() / count)]
    })
}

/// The same settings, seed and sample of states give the same features.
pub(super) fn feature_map(
    settings: &DualSettings,
    seed: u64,
    sample: &DMatrix<f32>,
) -> Result<Box<dyn FeatureMap>> {
    let (dimension, count) = (sample.nrows(), settings.features);
    let bandwidth = match settings.bandwidth {
        Bandwidth::Fixed(share) => share * (dimension as f64).sqrt(),
        // If all states are one, any bandwidth serves.
        Bandwidth::Median => median_distance(sample).unwrap_or(1.0),
    };
    let (kernel, rng) =
        (kernel_named(&settings.kernel, bandwidth, dimension)?, &mut stream(seed, "features"));
    Ok(match settings.approximation {
        Approximation::Random => kernel.random_features(Draw::plain(dimension, count)?, rng),
        Approximation::Orthogonal => {
            kernel.random_features(Draw::orthogonal(dimension, count)?, rng)
        }
        Approximation::Nystrom => Box::new(Nystrom::new(kernel, spaced(sample, count))?),
    })
}
