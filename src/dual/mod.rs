//! The dual ν(s, a), which ascends L − R and so learns E[e | s, a].

mod design;
mod features;
mod kernel;
mod neural;
mod none;
mod spectrum;
mod twins;

use candle_core::{Device, Tensor};
use rand::RngExt;
use sbeed_envs::{Spec, stream};

use crate::settings::{DualKind, Gradient, Settings};
use crate::{Error, Result, Store};
pub(crate) use features::kernel_named;
pub use kernel::KernelDual;
pub use neural::NeuralDual;
pub use none::NoDual;
use twins::Twins;

/// The pairs (s, a) of a batch.
pub struct Points {
    /// Standardised observations, `[rows, observations]`.
    pub states: Tensor,
    /// Encoded actions, `[rows, width]`: one-hot if discrete. A continuous one is u = (a − mean)/σ
    /// if π has just drawn it, and otherwise the action itself, scaled to ±√3.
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

/// The dual at some of a batch's rows, given by index, and at new encoded actions.
pub type Critic<'a> = Box<dyn Fn(&Tensor, &Tensor) -> candle_core::Result<Tensor> + 'a>;

/// The maximising player. All methods but `prepare` refer to the points that it was last given.
///
/// It is fitted to *targets*: the residuals e, or under the `critic` gradient e + λ·log π.
pub trait Dual: Send {
    /// Takes a new batch, and does whatever work the rounds on it can share.
    fn prepare(&mut self, points: &Points) -> Result<()>;

    /// The dual at each point. Only [`NoDual`] has a use for the targets here.
    fn values(&self, targets: &[f32]) -> Result<Vec<f32>>;

    /// One ascent step on L − R. `pace` is the share of a learning rate that annealing has left.
    fn ascend(&mut self, targets: &[f32], pace: f64) -> Result<()>;

    /// Projects Ω onto the set C.
    fn project(&mut self) -> Result<()> {
        Ok(())
    }

    /// Names to the store all that outlives a batch, so that a run can be resumed.
    fn persist(&mut self, store: &mut Store) -> Result<()>;

    /// The dual's size.
    fn report(&self) -> Result<Report> {
        Ok(Report::default())
    }

    /// The theorem's term ‖Ω − Π_C(Ω + ∇_Ω(L − R))‖², if this dual can tell it.
    fn stationarity(&self, _targets: &[f32]) -> Result<Option<f64>> {
        Ok(None)
    }

    /// More columns for the log, with the same names every time.
    fn measurements(&self) -> Result<Vec<(String, f64)>> {
        Ok(vec![])
    }

    /// The dual as a differentiable function of the action, which the `critic` gradient needs.
    fn critic(&self) -> Result<Critic<'_>> {
        Err(Error::Input("this dual cannot serve `solver.gradient = \"critic\"`".to_owned()))
    }
}

/// The dual that the settings ask for. There is none where it could not affect the gradient.
pub fn from_settings(task: &Spec, settings: &Settings, device: &Device) -> Result<Box<dyn Dual>> {
    let (first, pessimism) = (single(task, settings, device)?, settings.dual.pessimism);
    if pessimism == 0.0 || settings.solver.gradient != Gradient::Critic {
        return Ok(first);
    }
    let twin = Settings { seed: stream(settings.seed, "twin").random(), ..settings.clone() };
    let duals = [first, single(task, &twin, device)?];
    Ok(Box::new(Twins { duals, pessimism, device: device.clone() }))
}

fn single(task: &Spec, settings: &Settings, device: &Device) -> Result<Box<dyn Dual>> {
    let unused = settings.objective.eta == 0.0 || settings.solver.gradient == Gradient::Semi;
    if unused { Ok(Box::new(NoDual)) } else { of_kind(task, settings, device) }
}

/// The dual of `dual.kind`, whatever it is wanted for.
pub(crate) fn of_kind(task: &Spec, settings: &Settings, device: &Device) -> Result<Box<dyn Dual>> {
    Ok(match settings.dual.kind {
        DualKind::Kernel => Box::new(KernelDual::new(task, settings, device)),
        DualKind::Neural => Box::new(NeuralDual::new(task, settings, device)?),
        DualKind::None => Box::new(NoDual),
    })
}

fn prepared<T>(batch: Option<T>) -> Result<T> {
    batch.ok_or_else(|| Error::Failed("the dual was used before `prepare`".to_owned()))
}
