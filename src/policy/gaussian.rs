//! A Gaussian, squashed into the bounds of continuous actions.

use candle_core::{Device, Result, Tensor, Var};
use rand::RngExt;
use rand_distr::StandardNormal;
use sbeed_envs::Rng;

use super::{Distribution, Score};
use crate::networks::{SquashedDraw, gaussian_log_density, is_fused};
use crate::settings::NetworkSettings;

/// How near a bound a stored action is taken to be, since the bound itself has no raw action.
const MARGIN: f64 = 1e-4;

/// √3·tanh has unit variance if actions are uniform within their bounds.
const SCALE: f64 = 1.732_050_807_568_877_2;

/// The raw action is N(mean, σ²), with one σ for each coordinate.
///
/// It is squashed and not clipped, because a clipped Gaussian earns entropy for free.
pub struct Gaussian {
    squashes: Vec<Squash>,
    spread: Spread,
    /// For each coordinate, the rows c, l, w, k of [`Squash::log_slope`].
    slopes: Tensor,
    /// 1 for a bounded coordinate, and 0 for the others.
    bounded: Tensor,
}

enum Spread {
    /// log σ, the same in all states.
    Shared(Var),
    /// log σ = middle + reach·tanh(o + shift), of an output o of the network.
    OfState { middle: f64, reach: f64, shift: f64 },
}

/// How a raw coordinate becomes the task's.
#[derive(Clone, Copy)]
enum Squash {
    Between(f64, f64),
    Above(f64),
    Below(f64),
    Free,
}

impl Squash {
    fn new(&[low, high]: &[f64; 2]) -> Self {
        match (low.is_finite(), high.is_finite()) {
            (true, true) => Self::Between(low, high),
            (true, false) => Self::Above(low),
            (false, true) => Self::Below(high),
            (false, false) => Self::Free,
        }
    }

    fn apply(self, raw: f32) -> f64 {
        let softplus = |x: f32| f64::from(x.max(0.0) + (-x.abs()).exp().ln_1p());
        match self {
            Self::Between(low, high) => {
                ((low + high) / 2.0 + (high - low) / 2.0 * f64::from(raw.tanh())).clamp(low, high)
            }
            Self::Above(low) => low + softplus(raw),
            Self::Below(high) => high - softplus(-raw),
            Self::Free => f64::from(raw),
        }
    }

    fn invert(self, action: f64) -> f64 {
        let unsoftplus = |y: f64| y.max(MARGIN) + (-(-y.max(MARGIN)).exp_m1()).ln();
        match self {
            Self::Between(low, high) if low == high => 0.0,
            Self::Between(low, high) => ((2.0 * action - low - high) / (high - low))
                .clamp(MARGIN - 1.0, 1.0 - MARGIN)
                .atanh(),
            Self::Above(low) => unsoftplus(action - low),
            Self::Below(high) => -unsoftplus(high - action),
            Self::Free => action,
        }
    }

    /// The log of the slope is c + l·x − w·softplus(k·x), which stays finite when tanh saturates.
    ///
    /// A bounded coordinate is measured on [−1, 1], so that its units do not change the objective.
    fn log_slope(self) -> [f32; 4] {
        match self {
            Self::Between(..) => [4f32.ln(), -2.0, 2.0, -2.0],
            Self::Above(_) => [0.0, 0.0, 1.0, -1.0],
            Self::Below(_) => [0.0, 0.0, 1.0, 1.0],
            Self::Free => [0.0; 4],
        }
    }
}

impl Gaussian {
    pub fn new(bounds: &[[f64; 2]], settings: &NetworkSettings, device: &Device) -> Result<Self> {
        let (size, squashes): (_, Vec<Squash>) =
            (bounds.len(), bounds.iter().map(Squash::new).collect());
        let spread = match settings.state_std {
            // From 4 below the start to 1 above it.
            true => Spread::OfState {
                middle: settings.log_std - 1.5,
                reach: 2.5,
                shift: 0.6f64.atanh(),
            },
            false => {
                Spread::Shared(Var::from_vec(vec![settings.log_std as f32; size], size, device)?)
            }
        };
        let slopes =
            Tensor::from_iter(squashes.iter().flat_map(|squash| squash.log_slope()), device)?;
        let bounded =
            squashes.iter().map(|squash| f32::from(matches!(squash, Squash::Between(..))));
        Ok(Self {
            slopes: slopes.reshape((size, 4))?.t()?.contiguous()?,
            bounded: Tensor::from_iter(bounded, device)?,
            squashes,
            spread,
        })
    }

    /// The mean, and log σ either for each row or once for all.
    fn parameters(&self, outputs: &Tensor) -> Result<(Tensor, Tensor)> {
        let size = self.squashes.len();
        match &self.spread {
            Spread::Shared(log_std) => Ok((outputs.clone(), log_std.as_tensor().clone())),
            &Spread::OfState { middle, reach, shift } => {
                let level = (outputs.narrow(1, size, size)? + shift)?.tanh()?;
                Ok((outputs.narrow(1, 0, size)?, level.affine(reach, middle)?))
            }
        }
    }

    /// A differentiable draw for each row, encoded, and Σ log σ plus its log Jacobian.
    fn reparameterised(&self, outputs: &Tensor, rng: &mut Rng) -> Result<(Tensor, Tensor)> {
        let (rows, size) = (outputs.dim(0)?, self.squashes.len());
        let noise: Vec<f32> = (0..rows * size).map(|_| normal(rng)).collect();
        if let Spread::OfState { middle, reach, shift } = self.spread
            && is_fused(outputs)
            && self.squashes.iter().all(|squash| matches!(squash, Squash::Between(..)))
        {
            let [middle, reach, shift, scale] = [middle, reach, shift, SCALE].map(|x| x as f32);
            let draw =
                SquashedDraw { noise, middle, reach, shift, scale, kept: Default::default() };
            let drawn = outputs.contiguous()?.apply_op1(draw)?;
            return Ok((drawn.narrow(1, 0, size)?, drawn.narrow(1, size, 1)?.flatten_all()?));
        }
        let (mean, log_std) = self.parameters(outputs)?;
        let noise =
            Tensor::from_vec(noise, (rows, size), outputs.device())?.to_dtype(outputs.dtype())?;
        let raw = (noise.broadcast_mul(&log_std.exp()?)? + mean)?;
        let entropy =
            self.log_jacobian(&raw)?.broadcast_add(&log_std.sum(candle_core::D::Minus1)?)?;
        Ok((self.encode(&raw)?, entropy))
    }
}

fn normal(rng: &mut Rng) -> f32 {
    rng.sample(StandardNormal)
}

impl Distribution for Gaussian {
    fn inputs(&self) -> usize {
        self.squashes.len() * if matches!(self.spread, Spread::Shared(_)) { 1 } else { 2 }
    }

    fn variables(&self) -> Vec<Var> {
        match &self.spread {
            Spread::Shared(log_std) => vec![log_std.clone()],
            Spread::OfState { .. } => vec![],
        }
    }

    fn draw(&self, outputs: &Tensor, rng: Option<&mut Rng>) -> Result<Vec<f32>> {
        let (mean, log_std) = self.parameters(outputs)?;
        let mut raw: Vec<f32> = mean.flatten_all()?.to_vec1()?;
        if let Some(rng) = rng {
            let deviations: Vec<f32> =
                log_std.flatten_all()?.to_vec1()?.into_iter().map(f32::exp).collect();
            raw.iter_mut()
                .zip(deviations.iter().cycle())
                .for_each(|(raw, deviation)| *raw += deviation * normal(rng));
        }
        Ok(raw)
    }

    fn to_task(&self, raw: &[f32]) -> Vec<f64> {
        raw.iter()
            .zip(self.squashes.iter().cycle())
            .map(|(&raw, squash)| squash.apply(raw))
            .collect()
    }

    fn to_raw(&self, actions: &[f64]) -> Vec<f32> {
        actions
            .iter()
            .zip(self.squashes.iter().cycle())
            .map(|(&action, squash)| squash.invert(action) as f32)
            .collect()
    }

    fn log_density(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        let (mean, log_std) = self.parameters(outputs)?;
        gaussian_log_density(&mean, &log_std, raw)
    }

    fn log_jacobian(&self, raw: &Tensor) -> Result<Tensor> {
        let [c, l, w, k] = [0, 1, 2, 3].map(|row| self.slopes.get(row)?.to_dtype(raw.dtype()));
        let x = raw.broadcast_mul(&k?)?;
        let softplus = (x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
        (raw.broadcast_mul(&l?)? - softplus.broadcast_mul(&w?)?)?.broadcast_add(&c?)?.sum(1)
    }

    /// The squash is one-to-one, so this is the Gaussians' own.
    fn divergence(&self, from: &Tensor, to: &Tensor) -> Result<Tensor> {
        let ((mean, log_std), (to_mean, to_log_std)) =
            (self.parameters(from)?, self.parameters(to)?);
        let gap = (to_mean - mean)?;
        let doubled = if matches!(self.spread, Spread::Shared(_)) {
            gap.broadcast_div(&log_std.detach().exp()?)?.sqr()?
        } else {
            let log_ratio = ((log_std - &to_log_std)? * 2.0)?;
            ((gap / to_log_std.exp()?)?.sqr()? + ((log_ratio.exp()? - 1.0)? - log_ratio)?)?
        };
        doubled.sum(1)? / 2.0
    }

    fn encode(&self, raw: &Tensor) -> Result<Tensor> {
        raw + ((raw.tanh()? * SCALE)? - raw)?.broadcast_mul(&self.bounded.to_dtype(raw.dtype())?)?
    }

    /// u = (raw − mean)/σ, which is standard normal.
    fn encode_relative(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        let (mean, log_std) = self.parameters(outputs)?;
        Ok((raw - mean)?.broadcast_div(&log_std.exp()?)?.detach())
    }

    /// One reparameterised draw.
    fn soft_expectation(
        &self,
        outputs: &Tensor,
        score: Score,
        smoothing: f64,
        rng: &mut Rng,
    ) -> Result<Tensor> {
        let (actions, entropy) = self.reparameterised(outputs, rng)?;
        // The Gaussian's entropy is known: Σ log σ + log √(2πe).
        let constant = 0.5 * (std::f64::consts::TAU.ln() + 1.0) * self.squashes.len() as f64;
        score(&actions)? + entropy.affine(smoothing, smoothing * constant)?
    }
}
