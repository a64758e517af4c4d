//! Steps down a loss: a pass of Adam over minibatches, or one plain step.

use candle_core::{Device, Result, Tensor, Var};
use rand::seq::SliceRandom;
use sbeed_envs::Rng;

use super::average::Average;
use super::{Adam, squared_norm};
use crate::Store;
use crate::settings::SolverSettings;

/// Moves some variables down a loss. It has its own generator, so learners can work side by side.
pub struct Learner {
    optimiser: Adam,
    average: Average,
    rate: f64,
    minibatch: usize,
    epochs: usize,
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
        let average = Average::new(&variables, settings.averaging)?;
        let optimiser = Adam::new(variables, settings.gradient_clip)?;
        let SolverSettings { minibatch, epochs, .. } = *settings;
        Ok(Self { optimiser, average, rate, minibatch, epochs, rng })
    }

    /// Visits `rows` rows in random order, once for each epoch. `loss` gets a minibatch's indices.
    pub fn pass(
        &mut self,
        rows: usize,
        pace: f64,
        device: &Device,
        mut loss: impl FnMut(&Tensor, &mut Rng) -> Result<Tensor>,
    ) -> Result<()> {
        let mut order: Vec<u32> = (0..rows as u32).collect();
        // Leftover rows are spread out, since a tiny minibatch would get a full step of Adam.
        let count = (rows / self.minibatch).max(1);
        self.average.around(|| {
            for _ in 0..self.epochs {
                order.shuffle(&mut self.rng);
                let order = Tensor::new(order.as_slice(), device)?;
                for part in 0..count {
                    let (start, end) = (part * rows / count, (part + 1) * rows / count);
                    let gradients =
                        loss(&order.narrow(0, start, end - start)?, &mut self.rng)?.backward()?;
                    self.optimiser.step(&gradients, self.rate * pace)?;
                }
            }
            Ok(())
        })
    }

    pub(crate) fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Saves or loads the optimiser and the generator, but not the variables.
    pub fn persist(&mut self, store: &mut Store) -> crate::Result<()> {
        store.value("minibatch generator", &mut self.rng)?;
        self.average.persist(store)?;
        self.optimiser.persist(store)
    }
}

/// θ ← θ − rate·∇loss
pub fn plain_step(loss: &Tensor, variables: &[Var], rate: f64) -> Result<()> {
    let gradients = loss.backward()?;
    for (variable, gradient) in
        variables.iter().filter_map(|variable| Some((variable, gradients.get(variable)?)))
    {
        variable.set(&(variable.detach() - (gradient.detach() * rate)?)?)?;
    }
    Ok(())
}

/// ‖∇loss‖² with respect to these variables.
pub fn squared_gradient_norm(loss: &Tensor, variables: &[Var]) -> Result<f64> {
    let gradients = loss.backward()?;
    squared_norm(variables.iter().filter_map(|variable| gradients.get(variable)))
}
