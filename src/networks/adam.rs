//! Adam (Kingma and Ba, 2015), with the gradient's norm clipped.

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor, Var};

use super::{fused, squares};
use crate::Store;

/// β₁ and β₂.
pub(super) const DECAYS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-6;

/// ```text
/// m ← β₁·m + (1 − β₁)·g        v ← β₂·v + (1 − β₂)·g²
/// θ ← θ − rate · m̂ / (√v̂ + ε)
/// ```
pub struct Adam {
    /// Each variable, with m and v stacked.
    variables: Vec<(Var, Var)>,
    clip: f64,
    steps: u64,
}

/// The numbers of one step, with the bias corrections folded into `rate` and `epsilon`.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    /// The factor on the gradient. It stays on the device, so that no step waits for a GPU.
    pub shrink: &'a Tensor,
    pub rate: f64,
    pub epsilon: f64,
}

impl Adam {
    /// An optimiser that first shrinks the joint gradient to a norm of at most `clip`.
    pub fn new(variables: Vec<Var>, clip: f64) -> Result<Self> {
        let with_moments = |variable: Var| {
            let moments =
                Var::zeros((2, variable.elem_count()), variable.dtype(), variable.device())?;
            Ok((variable, moments))
        };
        let variables = variables.into_iter().map(with_moments).collect::<Result<_>>()?;
        Ok(Self { variables, clip, steps: 0 })
    }

    /// Saves or loads the moments.
    pub fn persist(&mut self, store: &mut Store) -> crate::Result<()> {
        store.value("adam steps", &mut self.steps)?;
        store.variables(
            "adam moments",
            &self.variables.iter().map(|(_, moments)| moments.clone()).collect::<Vec<_>>(),
        )
    }

    /// One step against the gradients.
    pub fn step(&mut self, gradients: &GradStore, rate: f64) -> Result<()> {
        self.steps += 1;
        let [first, second] = DECAYS.map(|decay| 1.0 - decay.powf(self.steps as f64));
        let mut parts =
            self.variables.iter().filter_map(|(variable, _)| gradients.get(variable)).map(squares);
        let Some(part) = parts.next() else { return Ok(()) };
        let norm = parts.try_fold(part?, |sum, part| sum + part?)?.sqrt()?;
        let update = Update {
            shrink: &(norm / self.clip)?.maximum(1.0)?.recip()?,
            rate: rate * second.sqrt() / first,
            epsilon: EPSILON * second.sqrt(),
        };
        for (variable, moments) in &self.variables {
            match gradients.get(variable) {
                Some(gradient) if fused::applies_to(variable) => {
                    fused::adam_step(variable, moments, gradient, update)?
                }
                Some(gradient) => stock_step(variable, moments, gradient, update)?,
                None => {}
            }
        }
        Ok(())
    }
}

fn stock_step(variable: &Var, moments: &Var, gradient: &Tensor, update: Update) -> Result<()> {
    let gradient = gradient.detach().flatten_all()?.broadcast_mul(update.shrink)?;
    let blend = |row: usize, new: Tensor| {
        (moments.detach().get(row)? * DECAYS[row])? + (new * (1.0 - DECAYS[row]))?
    };
    let (first, second) = (blend(0, gradient.clone())?, blend(1, gradient.sqr()?)?);
    let change = ((&first / (second.sqrt()? + update.epsilon)?)? * update.rate)?;
    moments.set(&Tensor::stack(&[first, second], 0)?)?;
    variable.set(&(variable.detach() - change.reshape(variable.shape())?)?)
}
