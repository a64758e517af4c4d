//! A network as the dual.

use candle_core::{Device, Tensor, Var};
use sbeed_envs::{Spec, stream};

use super::spectrum::Controlled;
use super::{Critic, Dual, Points, Report, prepared};
use crate::networks::{Learner, Mlp, plain_step, squared_gradient_norm, squared_norm};
use crate::policy::encoded_width;
use crate::settings::{Settings, StepRule};
use crate::{Result, Store};

/// ν = network(s, a). Ascending L in ν is regression onto e. R and C come from `dual.spectrum`.
pub struct NeuralDual {
    network: Controlled,
    learner: Learner,
    eta: f64,
    /// The rate, if steps are plain.
    plain: Option<f64>,
    /// The states, and the states with their actions.
    batch: Option<(Tensor, Tensor)>,
}

impl NeuralDual {
    /// Starts near ν = 0.
    pub fn new(task: &Spec, settings: &Settings, device: &Device) -> Result<Self> {
        let Settings { network, dual, solver, .. } = settings;
        let (inputs, mut rng) =
            (task.observations + encoded_width(&task.actions), stream(settings.seed, "dual"));
        let gains = [network.input_gain, 0.01];
        let mlp = Mlp::with_gains(inputs, &dual.hidden, 1, gains, &mut rng, device)?
            .with_activation(network.activation);
        let network = Controlled::new(mlp, dual.spectrum, dual.spectrum_weight)?;
        let learner = Learner::new(network.variables(), dual.rate, solver, rng)?;
        let plain = (solver.step == StepRule::Plain).then_some(dual.rate);
        Ok(Self { network, learner, eta: settings.objective.eta, plain, batch: None })
    }

    fn batch(&self, targets: &[f32]) -> Result<(Tensor, Tensor)> {
        let (_, pairs) = prepared(self.batch.as_ref())?;
        Ok((pairs.clone(), Tensor::from_slice(targets, (targets.len(), 1), pairs.device())?))
    }
}

/// R − L, less the terms without ν.
fn loss(
    network: &Controlled,
    eta: f64,
    pairs: &Tensor,
    targets: &Tensor,
) -> candle_core::Result<Tensor> {
    let misfit = ((network.mlp.forward_with(pairs, &network.parameters()?)? - targets)?
        .sqr()?
        .mean_all()?
        * eta)?;
    match network.penalty()? {
        Some(penalty) => misfit + penalty,
        None => Ok(misfit),
    }
}

impl Dual for NeuralDual {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        self.batch = Some((
            points.states.clone(),
            Tensor::cat(&[&points.states, &points.actions], 1)?.contiguous()?,
        ));
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        let (_, pairs) = prepared(self.batch.as_ref())?;
        Ok(self
            .network
            .mlp
            .forward_with(pairs, &self.network.parameters()?.detach())?
            .flatten_all()?
            .to_vec1()?)
    }

    fn ascend(&mut self, targets: &[f32], pace: f64) -> Result<()> {
        let ((pairs, goals), network) = (self.batch(targets)?, &self.network);
        Ok(match self.plain {
            Some(rate) => plain_step(
                &loss(network, self.eta, &pairs, &goals)?,
                &network.variables(),
                rate * pace,
            ),
            None => self.learner.pass(targets.len(), pace, pairs.device(), |some, _| {
                loss(
                    network,
                    self.eta,
                    &pairs.index_select(some, 0)?,
                    &goals.index_select(some, 0)?,
                )
            }),
        }?)
    }

    fn project(&mut self) -> Result<()> {
        Ok(self.network.project()?)
    }

    fn persist(&mut self, store: &mut Store) -> Result<()> {
        self.network.persist(store)?;
        self.learner.persist(store)
    }

    fn report(&self) -> Result<Report> {
        let norm = squared_norm(self.network.variables().iter().map(Var::as_tensor))?.sqrt();
        let penalty =
            self.network.penalty()?.map_or(Ok(0.0), |penalty| penalty.to_scalar::<f32>())?;
        Ok(Report { norm, penalty: penalty.into() })
    }

    /// It leaves out the bound on the singular values, where there is one.
    fn stationarity(&self, targets: &[f32]) -> Result<Option<f64>> {
        let (pairs, goals) = self.batch(targets)?;
        Ok(Some(squared_gradient_norm(
            &loss(&self.network, self.eta, &pairs, &goals)?,
            &self.network.variables(),
        )?))
    }

    /// Five points of each hidden layer's spectrum.
    fn measurements(&self) -> Result<Vec<(String, f64)>> {
        let mut columns = vec![];
        for (layer, values) in self.network.singular_values()?.iter().enumerate() {
            for (quarter, name) in ["max", "q3", "median", "q1", "min"].iter().enumerate() {
                columns.push((
                    format!("singular_{}_{name}", layer + 1),
                    values[quarter * (values.len() - 1) / 4].into(),
                ));
            }
        }
        Ok(columns)
    }

    fn critic(&self) -> Result<Critic<'_>> {
        let (states, _) = prepared(self.batch.as_ref())?;
        let network = self.network.mlp.given(states, &self.network.parameters()?)?;
        Ok(Box::new(move |rows, actions| network(rows, actions)?.flatten_all()))
    }
}
