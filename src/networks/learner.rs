//! A pass of minibatch steps over a batch.

use candle_core::{Device, Module, Result, Tensor, Var};
use rand::seq::SliceRandom;
use sbeed_envs::Rng;

use super::Adam;
use crate::settings::SolverSettings;

/// Moves some variables down a loss. It has its own generator, so learners can work side by side.
pub struct Learner {
    optimiser: Adam,
    rate: f64,
    minibatch: usize,
    rng: Rng,
}

impl Learner {
    /// A learner with this learning rate at a pace of 1.
    pub fn new(
        variables: Vec<Var>,
        rate: f64,
        settings: &SolverSettings,
        rng: Rng,
    ) -> Result<Self> {
        let optimiser = Adam::new(variables, settings.gradient_clip)?;
        Ok(Self { optimiser, rate, minibatch: settings.minibatch, rng })
    }

    /// Visits `rows` rows once, in random order. `loss` gets the indices of one minibatch.
    pub fn pass(
        &mut self,
        rows: usize,
        pace: f64,
        device: &Device,
        loss: impl Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<()> {
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.shuffle(&mut self.rng);
        let order = Tensor::from_vec(order, rows, device)?;
        // Leftover rows are spread out, since a tiny minibatch would get a full step of Adam.
        let count = (rows / self.minibatch).max(1);
        for part in 0..count {
            let (start, end) = (part * rows / count, (part + 1) * rows / count);
            let gradients = loss(&order.narrow(0, start, end - start)?)?.backward()?;
            self.optimiser.step(&gradients, self.rate * pace)?;
        }
        Ok(())
    }

    /// One pass on the mean squared distance between a network's single output and `targets`.
    pub fn regress(
        &mut self,
        network: &dyn Module,
        inputs: &Tensor,
        targets: &[f32],
        pace: f64,
    ) -> Result<()> {
        let rows = targets.len();
        let targets = Tensor::from_slice(targets, (rows, 1), inputs.device())?;
        self.pass(rows, pace, inputs.device(), |some| {
            let outputs = network.forward(&inputs.index_select(some, 0)?)?;
            (outputs - targets.index_select(some, 0)?)?.sqr()?.mean_all()
        })
    }

    /// ‖∇ loss‖² with respect to this learner's variables.
    pub fn squared_gradient_norm(&self, loss: &Tensor) -> Result<f64> {
        self.optimiser.squared_norm(&loss.backward()?)
    }
}
