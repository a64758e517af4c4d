//! What an iteration measures. docs/runs.md defines each figure.

use super::primal::{Movement, Primal};
use super::{Estimate, Problem};
use crate::dual::Dual;
use crate::objective::{explained, mean};
use crate::settings::Gradient;
use crate::{Agent, Error, Result};

/// Named figures, in the same order in every iteration of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(Vec<(String, Option<f64>)>);

impl Diagnostics {
    /// The figure of this name, if it was measured.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.iter().find(|(known, _)| *known == name)?.1
    }

    /// Every name, with its figure if it was measured.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), *value))
    }

    pub(crate) fn push(&mut self, name: &str, value: impl Into<Option<f64>>) {
        self.0.push((name.to_owned(), value.into()));
    }

    /// Before anything is fitted to the batch, which is therefore a fair sample for the theorem's terms.
    pub(super) fn on_arrival(
        &mut self,
        problem: &Problem,
        at: &Estimate,
        dual: &dyn Dual,
        primal: &Primal,
    ) -> Result<()> {
        let nu = dual.values(&at.residuals)?;
        let [value, policy] = at.linearise(&problem.gradient(Gradient::Saddle, at, &nu))?;
        let (value, policy) = rayon::join(
            || primal.value.squared_gradient_norm(&value),
            || primal.policy.squared_gradient_norm(&policy),
        );
        self.push("residual", mean(at.residuals.iter().map(|e| e * e)));
        self.push("entropy", -mean(at.log_policy.iter().copied()));
        self.push("stationarity_value", value?);
        self.push("stationarity_policy", policy?);
        self.push("stationarity_dual", dual.stationarity(&at.residuals)?);
        self.push("dual_explained_fresh", explained(&at.residuals, &nu));
        Ok(())
    }

    pub(super) fn after_ascent(
        &mut self,
        problem: &Problem,
        at: &Estimate,
        nu: &[f32],
        dual: &dyn Dual,
    ) -> Result<()> {
        let report = dual.report()?;
        self.push("dual_explained", explained(&at.residuals, nu));
        self.push("dual_norm", report.norm);
        self.push("objective", problem.objective.loss(&at.residuals, nu) - report.penalty);
        self.push("lambda", f64::from(problem.objective.smoothing));
        Ok(())
    }

    pub(super) fn after_descent(&mut self, moved: Movement, agent: &Agent) {
        self.push("kl", moved.kl);
        self.push("tau", moved.stiffness);
        self.push("reward_unit", agent.reward_unit());
    }

    pub(super) fn require_finite(&self) -> Result<()> {
        match self
            .iter()
            .find_map(|(name, value)| value.filter(|x| !x.is_finite()).map(|x| (name, x)))
        {
            None => Ok(()),
            Some((name, value)) => {
                Err(Error::Failed(format!("the solver diverged: `{name}` is {value}")))
            }
        }
    }
}
