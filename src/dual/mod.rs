//! The dual ν(s, a), which ascends L − R and so learns E[e | s, a].

mod kernel;
mod neural;
mod none;

use candle_core::{Device, Tensor};
use sbeed_envs::Spec;

use crate::Result;
use crate::settings::{DualKind, Gradient, Settings};
pub use kernel::KernelDual;
pub use neural::NeuralDual;
pub use none::NoDual;

/// The pairs (s, a) of a batch.
pub struct Points {
    /// Standardised observations, `[rows, observations]`.
    pub states: Tensor,
    /// u = (a − mean)/σ under the policy that began the batch, `[rows, actions]`.
    pub actions: Tensor,
}

/// What a dual says of itself, for the log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// The norm of its parameters Ω.
    pub norm: f64,
    /// The regulariser R(Ω).
    pub penalty: f64,
}

/// The maximising player. All methods but `prepare` refer to the points that it was last given.
pub trait Dual: Send {
    /// Takes a new batch, and does whatever work the rounds on it can share.
    fn prepare(&mut self, points: &Points) -> Result<()>;

    /// ν at each point. Only [`NoDual`] has a use for the residuals here.
    fn values(&self, residuals: &[f32]) -> Result<Vec<f32>>;

    /// One ascent step on L − R. `pace` is the share of a learning rate that annealing has left.
    fn ascend(&mut self, residuals: &[f32], pace: f64) -> Result<()>;

    /// Projects Ω onto the set C.
    fn project(&mut self) {}

    /// The dual's size.
    fn report(&self) -> Result<Report> {
        Ok(Report::default())
    }

    /// The theorem's term ‖Ω − Π_C(Ω + ∇_Ω(L − R))‖², if this dual can tell it.
    fn stationarity(&self, _residuals: &[f32]) -> Result<Option<f64>> {
        Ok(None)
    }
}

/// The dual that the settings ask for. There is none where it could not affect the gradient.
pub fn from_settings(task: &Spec, settings: &Settings, device: &Device) -> Result<Box<dyn Dual>> {
    let unused = settings.objective.eta == 0.0 || settings.solver.gradient == Gradient::Semi;
    Ok(match if unused { DualKind::None } else { settings.dual.kind } {
        DualKind::Kernel => Box::new(KernelDual::new(task, settings)?),
        DualKind::Neural => Box::new(NeuralDual::new(task, settings, device)?),
        DualKind::None => Box::new(NoDual),
    })
}

fn prepared<T>(batch: Option<T>) -> Result<T> {
    batch.ok_or_else(|| crate::Error::Failed("the dual was used before `prepare`".to_owned()))
}
