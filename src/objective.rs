//! The smoothed Bellman objective and its gradient, as functions from numbers to numbers.

use crate::sampling::Successor;
use crate::settings::Gradient;

/// The constants of the objective.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// The discount γ.
    pub gamma: f32,
    /// The entropy weight λ, in the units of the rewards and values.
    pub smoothing: f32,
    /// The dual's weight η.
    pub eta: f32,
    /// The decay κ of the multi-step residual.
    pub trace: f32,
}

/// Half the gradient, as (1/n)·Σ coefficient·∇(a network's output) over a batch of n steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients {
    /// Of ∇V(s), for each row and each extra row.
    pub value: Vec<f32>,
    /// Of ∇log π(a|s), for each row.
    pub policy: Vec<f32>,
    /// `own`: the part of both that comes from a row's own residual.
    pub own: Vec<f32>,
}

impl Objective {
    /// γκ·goes_on: how much of the next row's residual belongs to this row's.
    fn decay(&self, successor: Successor) -> f32 {
        if successor == Successor::NextRow { self.gamma * self.trace } else { 0.0 }
    }

    /// The residual e of each row. `values` also covers the extra rows.
    ///
    /// ```text
    /// δ[t] = r + γ·(1 − terminal)·V(s′) − λ·log π(a|s) − V(s)
    /// e[t] = δ[t] + γκ·goes_on[t]·e[t+1]
    /// ```
    pub fn residuals(
        &self,
        rewards: &[f32],
        log_policy: &[f32],
        values: &[f32],
        successors: &[Successor],
    ) -> Vec<f32> {
        let mut residuals = vec![0.0; rewards.len()];
        let mut later = 0.0;
        for (t, &successor) in successors.iter().enumerate().rev() {
            let next_value = successor.row(t).map_or(0.0, |row| values[row]);
            let delta =
                rewards[t] + self.gamma * next_value - self.smoothing * log_policy[t] - values[t];
            later = delta + self.decay(successor) * later;
            residuals[t] = later;
        }
        residuals
    }

    /// ```text
    /// L = (1 − η)·E[e²] + η·(2·E[ν·e] − E[ν²])
    /// ```
    pub fn loss(&self, residuals: &[f32], dual: &[f32]) -> f64 {
        let term =
            |(e, nu): (&f32, &f32)| (1.0 - self.eta) * e * e + self.eta * (2.0 * nu * e - nu * nu);
        mean(residuals.iter().zip(dual).map(term))
    }

    /// The gradient for π and V, for a batch with `states` observations. Half of it is the mean of
    ///
    /// ```text
    /// − own[t]·∇V(s[t])
    /// + γ·(1 − terminal[t])·(1 − κ·goes_on[t])·z[t]·∇V(s′[t])
    /// − λ·(own[t] + carried[t])·∇log π(a[t]|s[t])
    ///
    /// b = (1 − η)·e + η·ν      carried[t] = γκ·goes_on[t−1]·z[t−1]      z = b + carried
    /// ```
    ///
    /// `own` is b for `Saddle`, and e for `Corrected`. `Semi` is `Corrected` with z = 0.
    /// `Critic` is not of this form; it gets the coefficients of `Semi`.
    pub fn gradient(
        &self,
        form: Gradient,
        residuals: &[f32],
        dual: &[f32],
        successors: &[Successor],
        states: usize,
    ) -> Coefficients {
        let rows = residuals.len();
        let mut of = Coefficients {
            value: vec![0.0; states],
            policy: vec![0.0; rows],
            own: vec![0.0; rows],
        };
        let mut carried = 0.0;
        for (t, &successor) in successors.iter().enumerate() {
            let blend = (1.0 - self.eta) * residuals[t] + self.eta * dual[t];
            let (own, z) = match form {
                Gradient::Saddle => (blend, blend + carried),
                Gradient::Corrected => (residuals[t], blend + carried),
                Gradient::Semi | Gradient::Critic => (residuals[t], 0.0),
            };
            of.own[t] = own;
            of.value[t] -= own;
            if let Some(next) = successor.row(t) {
                of.value[next] += (self.gamma - self.decay(successor)) * z;
            }
            of.policy[t] = -self.smoothing * (own + carried);
            carried = self.decay(successor) * z;
        }
        of
    }
}

/// The share of the mean squared residual that the dual explains: 1 − E[(e − ν)²]/E[e²].
pub fn explained(residuals: &[f32], dual: &[f32]) -> f64 {
    let left = mean(residuals.iter().zip(dual).map(|(e, nu)| (e - nu).powi(2)));
    match mean(residuals.iter().map(|e| e * e)) {
        0.0 => 0.0,
        total => 1.0 - left / total,
    }
}

/// Sums in f64, since a batch can have millions of rows.
pub(crate) fn mean(values: impl ExactSizeIterator<Item = f32>) -> f64 {
    let count = values.len() as f64;
    values.map(f64::from).sum::<f64>() / count
}
