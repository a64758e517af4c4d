//! What an iteration measures. docs/runs.md defines each figure.

use super::problem::Movement;
use super::{Estimate, Problem};
use crate::dual::Dual;
use crate::exact::Bellman;
use crate::hardware::both;
use crate::networks::squared_gradient_norm;
use crate::objective::{explained, mean};
use crate::settings::Gradient;
use crate::{Agent, Error, Result};

/// Named figures, in the same order in every iteration of a run.
///
/// The costly ones are left out of an iteration that `solver.measure_every` skips, which the
/// first iteration never is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics {
    figures: Vec<(String, Option<f64>)>,
    thorough: bool,
}

impl Diagnostics {
    pub(super) fn new(thorough: bool) -> Self {
        Self { figures: vec![], thorough }
    }

    pub(super) fn is_thorough(&self) -> bool {
        self.thorough
    }

    /// The figure of this name, if it was measured.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.iter().find(|(known, _)| *known == name)?.1
    }

    /// Every name, with its figure if it was measured.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.figures.iter().map(|(name, value)| (name.as_str(), *value))
    }

    pub(crate) fn push(&mut self, name: &str, value: impl Into<Option<f64>>) {
        self.figures.push((name.to_owned(), value.into()));
    }

    /// Before anything is fitted to the batch, which is therefore a fair sample for the theorem's terms.
    pub(super) fn on_arrival(
        &mut self,
        agent: &Agent,
        problem: &Problem,
        at: &Estimate,
        dual: &dyn Dual,
    ) -> Result<()> {
        self.push("residual", mean(at.dual_targets.iter().map(|e| e * e)));
        if !self.thorough {
            return Ok(());
        }
        let nu = at.nu(dual)?;
        let [value, policy] = at.linearise(&problem.gradient(Gradient::Saddle, at, &nu))?;
        let (value, policy) = both(
            &agent.device,
            || squared_gradient_norm(&value, &agent.value.variables()),
            || squared_gradient_norm(&policy, &agent.policy.variables()),
        );
        self.push("stationarity_value", value?);
        self.push("stationarity_policy", policy?);
        self.push("stationarity_dual", dual.stationarity(&at.dual_targets)?);
        self.push("dual_explained_fresh", explained(&at.dual_targets, &at.fitted(dual)?));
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
        self.push("dual_explained", explained(&at.dual_targets, nu));
        self.push("dual_norm", report.norm);
        self.push("objective", problem.objective.loss(&at.dual_targets, nu) - report.penalty);
        if self.thorough {
            dual.measurements()?.iter().for_each(|(name, value)| self.push(name, *value));
        }
        Ok(())
    }

    pub(super) fn after_descent(
        &mut self,
        agent: &Agent,
        problem: &Problem,
        moved: &Movement,
        stiffness: f64,
        exact: Option<&Bellman>,
    ) -> Result<()> {
        let lambda = f64::from(problem.objective.smoothing) * agent.reward_unit();
        self.push("entropy", moved.entropy);
        self.push("kl", moved.kl);
        self.push("tau", stiffness);
        self.push("lambda", lambda);
        self.push("reward_unit", agent.reward_unit());
        if let Some(bellman) = exact.filter(|_| self.thorough) {
            let tables = bellman.tables(agent)?;
            let distance = bellman.distance(&tables, &bellman.solve(lambda));
            self.push("exact_value_error", distance.value);
            self.push("exact_policy_error", distance.policy);
            self.push("exact_bellman_error", bellman.error(&tables, lambda));
        }
        Ok(())
    }

    pub(super) fn require_finite(self) -> Result<Self> {
        let broken = self.figures.iter().find(|(_, value)| value.is_some_and(|x| !x.is_finite()));
        match broken {
            Some((name, Some(value))) => {
                Err(Error::Failed(format!("the solver diverged: `{name}` is {value}")))
            }
            _ => Ok(self),
        }
    }
}
