//! A dual from a ball in a reproducing-kernel Hilbert space.

use candle_core::{Device, Tensor};
use nalgebra::DMatrix;
use sbeed_envs::Spec;
use sbeed_kernels::{FeatureMap, Function, Ridge};

use super::design::{Placed, columns};
use super::features::{feature_map, spaced};
use super::{Critic, Dual, Points, Report, prepared};
use crate::policy::encoded_width;
use crate::settings::{Settings, StepRule};
use crate::{Result, Store};

/// The fewest states that are kept for the median heuristic.
const SAMPLE: usize = 256;

/// ν = φ(s)ᵀ·Ω·ψ(a), with R = μ‖Ω‖² and C the ball ‖Ω‖ ≤ radius.
///
/// φ are a kernel's features. For a continuous action, ψ = [1, u, (u² − 1)/√2] are Hermite
/// polynomials, which are orthonormal under π and span the scores of its mean and its deviation.
/// For a discrete one ψ is one-hot, which gives each action a function of its own.
pub struct KernelDual {
    settings: Settings,
    discrete: bool,
    device: Device,
    /// States of the first batch, from which the features are made.
    sample: Vec<f32>,
    features: Option<Box<dyn FeatureMap>>,
    function: Function,
    batch: Option<Ridge<Placed>>,
}

impl KernelDual {
    /// Starts at ν = 0.
    pub fn new(task: &Spec, settings: &Settings, device: &Device) -> Self {
        let (discrete, width) = (task.actions.is_discrete(), encoded_width(&task.actions));
        Self {
            settings: settings.clone(),
            discrete,
            device: device.clone(),
            sample: vec![],
            features: None,
            function: Function::zero(
                settings.dual.features,
                if discrete { width } else { 1 + 2 * width },
            ),
            batch: None,
        }
    }

    /// φ
    fn state_features(&mut self, states: &Tensor) -> Result<&dyn FeatureMap> {
        let (dual, size) = (&self.settings.dual, states.dim(1)?);
        if self.sample.is_empty() {
            self.sample = spaced(&columns(states)?, dual.features.max(SAMPLE)).data.into();
        }
        let make = || {
            feature_map(
                dual,
                self.settings.seed,
                &DMatrix::from_column_slice(size, self.sample.len() / size, &self.sample),
            )
        };
        let features = self.features.take().map_or_else(make, Ok)?;
        Ok(&**self.features.insert(features))
    }

    /// ψ
    fn action_features(&self, u: &Tensor) -> candle_core::Result<Tensor> {
        if self.discrete {
            return Ok(u.clone());
        }
        let ones = Tensor::ones((u.dim(0)?, 1), u.dtype(), u.device())?;
        Tensor::cat(&[&ones, u, &((u.sqr()? - 1.0)? * std::f64::consts::FRAC_1_SQRT_2)?], 1)
    }
}

impl Dual for KernelDual {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        // Frees the last batch's features before the next are made.
        self.batch = None;
        let (states, actions) =
            (points.states.to_device(&self.device)?, points.actions.to_device(&self.device)?);
        let second = self.action_features(&actions)?;
        let design = Placed::new(self.state_features(&states)?, &states, second)?;
        // In Ω, L − R is η times a ridge regression of e with the ridge μ/η.
        self.batch = Some(Ridge::new(
            design,
            self.settings.dual.ridge / self.settings.objective.eta,
            &self.function,
        )?);
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        Ok(prepared(self.batch.as_ref())?.fitted().to_vec())
    }

    fn ascend(&mut self, targets: &[f32], pace: f64) -> Result<()> {
        let (batch, Settings { dual, solver, objective, .. }) =
            (prepared(self.batch.as_mut())?, &self.settings);
        match solver.step {
            StepRule::Plain => batch.plain_step(
                &mut self.function,
                targets,
                (dual.step * pace * objective.eta) as f32,
            ),
            _ => batch.step(&mut self.function, targets, dual.step as f32),
        }
    }

    fn project(&mut self) -> Result<()> {
        prepared(self.batch.as_mut())?
            .project(&mut self.function, self.settings.dual.radius as f32);
        Ok(())
    }

    fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.value("kernel sample", &mut self.sample)?;
        store.numbers("kernel weights", self.function.weights.as_mut_slice())
    }

    fn report(&self) -> Result<Report> {
        let norm = f64::from(self.function.norm());
        Ok(Report { norm, penalty: self.settings.dual.ridge * norm * norm })
    }

    fn stationarity(&self, targets: &[f32]) -> Result<Option<f64>> {
        let gradient = prepared(self.batch.as_ref())?.gradient(&self.function, targets)?
            * self.settings.objective.eta as f32;
        let mut moved = Function { weights: &self.function.weights + gradient };
        moved.project(self.settings.dual.radius as f32);
        Ok(Some(f64::from((moved.weights - &self.function.weights).norm_squared())))
    }

    fn critic(&self) -> Result<Critic<'_>> {
        let weights = prepared(self.batch.as_ref())?.design().partly(&self.function)?;
        Ok(Box::new(move |rows, actions| {
            (weights.index_select(rows, 0)? * self.action_features(actions)?)?.sum(1)
        }))
    }
}
