//! Kernels of x − y alone. Each one's spectrum is a normal distribution with a random scale.

use rand::Rng;

use super::{Draw, Kernel, chi_squared};
use crate::{Error, FeatureMap, RandomFourier, positive};

fn squared_distance(x: &[f32], y: &[f32]) -> f32 {
    x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum()
}

/// exp(−‖x − y‖² / 2σ²)
#[derive(Clone, Copy, Debug)]
pub struct Gaussian(f64);

impl Gaussian {
    /// With the bandwidth σ.
    pub fn new(bandwidth: f64) -> Result<Self, Error> {
        positive("bandwidth", bandwidth).map(Self)
    }
}

impl Kernel for Gaussian {
    fn at(&self, x: &[f32], y: &[f32]) -> f32 {
        (-0.5 * squared_distance(x, y) / self.0.powi(2) as f32).exp()
    }

    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap> {
        Box::new(RandomFourier::new(draw.directions(rng) / self.0, rng))
    }
}

/// exp(−‖x − y‖₁ / σ). The same with the Euclidean norm is [`Matern`] of smoothness ½.
#[derive(Clone, Copy, Debug)]
pub struct Laplacian(f64);

impl Laplacian {
    /// With the bandwidth σ.
    pub fn new(bandwidth: f64) -> Result<Self, Error> {
        positive("bandwidth", bandwidth).map(Self)
    }
}

impl Kernel for Laplacian {
    fn at(&self, x: &[f32], y: &[f32]) -> f32 {
        (-x.iter().zip(y).map(|(x, y)| (x - y).abs()).sum::<f32>() / self.0 as f32).exp()
    }

    /// Each coordinate of a frequency is Cauchy: a normal number over the size of another.
    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap> {
        let frequencies = draw.directions(rng).map(|x| x / (self.0 * chi_squared(1.0, rng).sqrt()));
        Box::new(RandomFourier::new(frequencies, rng))
    }
}

/// The Matérn kernel of smoothness ν = ½, 3/2 or 5/2. With r = √(2ν)·‖x − y‖/σ, it is
/// e⁻ʳ, (1 + r)·e⁻ʳ or (1 + r + r²/3)·e⁻ʳ.
#[derive(Clone, Copy, Debug)]
pub struct Matern {
    /// 2ν
    freedom: f64,
    bandwidth: f64,
}

impl Matern {
    /// With the smoothness ν and the bandwidth σ.
    pub fn new(smoothness: f64, bandwidth: f64) -> Result<Self, Error> {
        if ![0.5, 1.5, 2.5].contains(&smoothness) {
            return Err(Error::Smoothness(smoothness));
        }
        Ok(Self { freedom: 2.0 * smoothness, bandwidth: positive("bandwidth", bandwidth)? })
    }
}

impl Kernel for Matern {
    fn at(&self, x: &[f32], y: &[f32]) -> f32 {
        let r = (self.freedom as f32 * squared_distance(x, y)).sqrt() / self.bandwidth as f32;
        let terms = [1.0, r, r * r / 3.0];
        terms[..=(self.freedom / 2.0) as usize].iter().sum::<f32>() * (-r).exp()
    }

    /// A frequency has Student's t distribution with 2ν degrees of freedom.
    fn random_features(&self, draw: Draw, rng: &mut dyn Rng) -> Box<dyn FeatureMap> {
        let mut frequencies = draw.directions(rng);
        for mut row in frequencies.row_iter_mut() {
            row *= (self.freedom / chi_squared(self.freedom, rng)).sqrt() / self.bandwidth;
        }
        Box::new(RandomFourier::new(frequencies, rng))
    }
}
