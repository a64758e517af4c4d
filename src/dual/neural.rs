//! A network as the dual.

use candle_core::{Device, Module, Tensor, Var};
use sbeed_envs::{Spec, stream};

use super::{Dual, Points, Report, prepared};
use crate::Result;
use crate::networks::{Learner, Mlp, Network, squared_norm};
use crate::settings::Settings;

/// ν = network(s, u), with R = 0 and no constraint. Ascending L in ν is regression onto e.
pub struct NeuralDual {
    network: Mlp,
    learner: Learner,
    eta: f64,
    inputs: Option<Tensor>,
}

impl NeuralDual {
    /// Starts near ν = 0.
    pub fn new(task: &Spec, settings: &Settings, device: &Device) -> Result<Self> {
        let inputs = task.observations + task.actions.size();
        let mut rng = stream(settings.seed, "dual");
        let network = Mlp::new(inputs, &settings.dual.hidden, 1, 0.01, &mut rng, device)?;
        let learner = Learner::new(network.variables(), settings.dual.rate, &settings.solver, rng)?;
        Ok(Self { network, learner, eta: settings.objective.eta, inputs: None })
    }

    fn outputs(&self) -> Result<Tensor> {
        Ok(self.network.forward(prepared(self.inputs.as_ref())?)?.flatten_all()?)
    }
}

impl Dual for NeuralDual {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        self.inputs = Some(Tensor::cat(&[&points.states, &points.actions], 1)?.contiguous()?);
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        Ok(self.outputs()?.to_vec1()?)
    }

    fn ascend(&mut self, residuals: &[f32], pace: f64) -> Result<()> {
        Ok(self.learner.regress(&self.network, prepared(self.inputs.as_ref())?, residuals, pace)?)
    }

    fn report(&self) -> Result<Report> {
        let norm = squared_norm(self.network.variables().iter().map(Var::as_tensor))?.sqrt();
        Ok(Report { norm, penalty: 0.0 })
    }

    fn stationarity(&self, residuals: &[f32]) -> Result<Option<f64>> {
        let outputs = self.outputs()?;
        let errors = (Tensor::new(residuals, outputs.device())? - outputs)?;
        // L = −η·E[(e − ν)²], plus terms without ν.
        Ok(Some(self.learner.squared_gradient_norm(&(errors.sqr()?.mean_all()? * self.eta)?)?))
    }
}
