//! Weights that follow an optimiser's at a distance.

use candle_core::{Result, Var};

use crate::Store;

/// Between passes a network holds θ̄, a running mean of the optimiser's iterates θ:
///
/// ```text
/// θ̄ ← θ̄ + share·(θ − θ̄)
/// ```
pub(super) struct Average {
    variables: Vec<Var>,
    /// θ − θ̄, so that a projection of θ̄ takes θ along.
    leads: Vec<Var>,
    share: f64,
}

impl Average {
    /// With a share of 1 the mean is the iterate, and nothing is kept.
    pub fn new(variables: &[Var], share: f64) -> Result<Self> {
        let variables = if share < 1.0 { variables.to_vec() } else { vec![] };
        let zeros = |variable: &Var| Var::from_tensor(&variable.zeros_like()?);
        Ok(Self { leads: variables.iter().map(zeros).collect::<Result<_>>()?, variables, share })
    }

    /// Runs `pass` with θ in the variables, and then leaves the new θ̄ there.
    pub fn around(&self, pass: impl FnOnce() -> Result<()>) -> Result<()> {
        let pairs = || self.variables.iter().zip(&self.leads);
        let mut means = vec![];
        for (variable, lead) in pairs() {
            means.push(variable.detach().copy()?);
            variable.set(&(variable.detach() + lead.detach())?)?;
        }
        pass()?;
        for ((variable, lead), mean) in pairs().zip(means) {
            lead.set(&((variable.detach() - mean)? * (1.0 - self.share))?)?;
            variable.set(&(variable.detach() - lead.detach())?)?;
        }
        Ok(())
    }

    pub fn persist(&mut self, store: &mut Store) -> crate::Result<()> {
        store.variables("lead of the iterate", &self.leads)
    }
}
