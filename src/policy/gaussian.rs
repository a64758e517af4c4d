//! A Gaussian, squashed into the bounds of continuous actions.

use candle_core::{Device, Result, Tensor, Var};
use rand::RngExt;
use rand_distr::StandardNormal;
use sbeed_envs::Rng;

use super::Distribution;
use crate::networks::gaussian_log_density;

/// The raw action is N(outputs, σ²), with one σ for each coordinate.
///
/// It is squashed and not clipped, because a clipped Gaussian earns entropy for free.
pub struct Gaussian {
    bounds: Vec<[f64; 2]>,
    log_std: Var,
}

impl Gaussian {
    pub fn new(bounds: &[[f64; 2]], log_std: f64, device: &Device) -> Result<Self> {
        let log_std = Var::from_vec(vec![log_std as f32; bounds.len()], bounds.len(), device)?;
        Ok(Self { bounds: bounds.to_vec(), log_std })
    }
}

/// log(1 + eˣ), without overflow.
fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

impl Distribution for Gaussian {
    fn inputs(&self) -> usize {
        self.bounds.len()
    }

    fn variables(&self) -> Vec<Var> {
        vec![self.log_std.clone()]
    }

    fn draw(&self, outputs: &Tensor, rng: Option<&mut Rng>) -> Result<Vec<f32>> {
        let mut raw: Vec<f32> = outputs.flatten_all()?.to_vec1()?;
        if let Some(rng) = rng {
            let deviations: Vec<f32> = self.log_std.to_vec1()?.into_iter().map(f32::exp).collect();
            for (raw, deviation) in raw.iter_mut().zip(deviations.iter().cycle()) {
                *raw += deviation * rng.sample::<f32, _>(StandardNormal);
            }
        }
        Ok(raw)
    }

    fn to_task(&self, raw: &[f32]) -> Vec<f64> {
        let squash =
            |(&raw, &[low, high]): (&f32, &[f64; 2])| match (low.is_finite(), high.is_finite()) {
                (true, true) => {
                    let (centre, reach) = ((low + high) / 2.0, (high - low) / 2.0);
                    (centre + reach * f64::from(raw.tanh())).clamp(low, high)
                }
                (true, false) => low + f64::from(softplus(raw)),
                (false, true) => high - f64::from(softplus(-raw)),
                (false, false) => f64::from(raw),
            };
        raw.iter().zip(self.bounds.iter().cycle()).map(squash).collect()
    }

    fn log_density(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        gaussian_log_density(outputs, &self.log_std, raw)
    }

    /// A bounded coordinate is measured on [−1, 1], so that its units do not change the objective.
    fn log_jacobian(&self, raw: &[f32]) -> Vec<f32> {
        let slope =
            |(&raw, &[low, high]): (&f32, &[f64; 2])| match (low.is_finite(), high.is_finite()) {
                // log(1 − tanh²), in a form that stays finite when tanh saturates.
                (true, true) => 2.0 * (std::f32::consts::LN_2 - raw - softplus(-2.0 * raw)),
                (true, false) => -softplus(-raw),
                (false, true) => -softplus(raw),
                (false, false) => 0.0,
            };
        raw.chunks(self.bounds.len())
            .map(|row| row.iter().zip(&self.bounds).map(slope).sum())
            .collect()
    }

    fn standardise(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        (raw - outputs.detach())?.broadcast_div(&self.log_std.detach().exp()?)
    }
}
