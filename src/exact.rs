//! Exact answers for a finite MDP, and an agent's distance from them.

use nalgebra::{DMatrix, DVector};
use sbeed_envs::Mdp;

use crate::{Agent, Error, Result};

/// Value iteration stops when V is this close to its limit, as a share of its size.
const TOLERANCE: f64 = 1e-10;

/// V and π as tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Tables {
    /// V(s), in the task's reward units. It is 0 in a terminal state.
    pub value: DVector<f64>,
    /// π(a|s), with a row for each state.
    pub policy: DMatrix<f64>,
}

/// How far some tables are from the solution, at the worst state in which an episode can act.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distance {
    /// max |V − V*| over max |V*|.
    pub value: f64,
    /// The total variation between π and π*.
    pub policy: f64,
}

/// The soft Bellman equation of a finite MDP. The horizon is a time limit, so it has no part in it.
pub struct Bellman {
    gamma: f64,
    rewards: DMatrix<f64>,
    /// For each action, the probabilities of the next states, without the terminal ones.
    transitions: Vec<DMatrix<f64>>,
    /// The states that some policy reaches, and that are not terminal.
    live: Vec<usize>,
    observations: Vec<f64>,
    terminal: Vec<bool>,
}

impl Bellman {
    /// The equation for the discount γ.
    pub fn new(mdp: &Mdp, gamma: f64) -> Result<Self> {
        if !(0.0..1.0).contains(&gamma) {
            return Err(Error::Input(format!("γ must be at least 0 and below 1, not {gamma}")));
        }
        let (states, actions) = (mdp.states(), mdp.actions());
        let onward = |a| {
            DMatrix::from_fn(states, states, |s, next| {
                if mdp.is_terminal(next) { 0.0 } else { mdp.successors(s, a)[next] }
            })
        };
        let transitions: Vec<_> = (0..actions).map(onward).collect();

        // Breadth first, as far as the time limit lets an episode go.
        let mut live: Vec<usize> = (0..states).filter(|&s| mdp.start()[s] > 0.0).collect();
        let mut seen: Vec<bool> = mdp.start().iter().map(|&p| p > 0.0).collect();
        let mut frontier = 0..live.len();
        for _ in 1..mdp.horizon().min(states) {
            for index in frontier.clone() {
                let from = live[index];
                let reached =
                    (0..states).filter(|&next| transitions.iter().any(|p| p[(from, next)] > 0.0));
                live.extend(reached.filter(|&next| !std::mem::replace(&mut seen[next], true)));
            }
            frontier = frontier.end..live.len();
        }
        Ok(Self {
            gamma,
            rewards: DMatrix::from_fn(states, actions, |s, a| mdp.reward(s, a)),
            transitions,
            live,
            observations: (0..states).flat_map(|s| mdp.observation(s)).collect(),
            terminal: (0..states).map(|s| mdp.is_terminal(s)).collect(),
        })
    }

    /// Q(s, a) = r + γ·E[V(s′)]
    fn action_values(&self, value: &DVector<f64>) -> DMatrix<f64> {
        let mut q = self.rewards.clone();
        q.column_iter_mut()
            .zip(&self.transitions)
            .for_each(|(mut column, onward)| column.gemv(self.gamma, onward, value, 1.0));
        q
    }

    /// Soft value iteration, for the smoothing λ ≥ 0. With λ = 0, π is uniform on the best actions.
    ///
    /// ```text
    /// V(s) ← λ·log Σₐ exp(Q(s, a)/λ)          π(a|s) = exp((Q(s, a) − V(s))/λ)
    /// ```
    pub fn solve(&self, smoothing: f64) -> Tables {
        let smoothing = smoothing.max(TOLERANCE * self.rewards.amax()).max(f64::MIN_POSITIVE);
        let mut value = DVector::zeros(self.terminal.len());
        loop {
            let mut policy = self.action_values(&value);
            let mut change: f64 = 0.0;
            for (s, mut row) in policy.row_iter_mut().enumerate() {
                let best = row.max();
                row.apply(|q| *q = ((*q - best) / smoothing).exp());
                let sum = row.sum();
                row /= sum;
                let new = if self.terminal[s] { 0.0 } else { best + smoothing * sum.ln() };
                change = change.max((new - std::mem::replace(&mut value[s], new)).abs());
            }
            // The last term keeps the loop from chasing rounding errors when γ is nearly 1.
            if change <= value.amax() * (TOLERANCE * (1.0 - self.gamma) + 1e-14) {
                return Tables { value, policy };
            }
        }
    }

    /// E[δ | s, a] = Q(s, a) − λ·log π(a|s) − V(s), which is zero only for the solution.
    pub fn residuals(&self, tables: &Tables, smoothing: f64) -> DMatrix<f64> {
        let q = self.action_values(&tables.value);
        q.map_with_location(|s, a, q| {
            q - smoothing * tables.policy[(s, a)].max(f64::MIN_POSITIVE).ln() - tables.value[s]
        })
    }

    /// The true Bellman error: the mean of E[δ | s, a]² over all actions in the states that can be reached.
    pub fn error(&self, tables: &Tables, smoothing: f64) -> f64 {
        self.residuals(tables, smoothing).select_rows(&self.live).map(|x| x * x).mean()
    }

    /// The distance of `tables` from `solution`.
    pub fn distance(&self, tables: &Tables, solution: &Tables) -> Distance {
        let largest = solution.value.select_rows(&self.live).amax();
        Distance {
            value: (&tables.value - &solution.value).select_rows(&self.live).amax()
                / if largest > 0.0 { largest } else { 1.0 },
            policy: (&tables.policy - &solution.policy)
                .select_rows(&self.live)
                .abs()
                .column_sum()
                .max()
                / 2.0,
        }
    }

    /// An agent's V and π in every state.
    pub fn tables(&self, agent: &Agent) -> Result<Tables> {
        let (states, actions) = self.rewards.shape();
        let (values, probabilities) =
            (agent.values(&self.observations)?, agent.probabilities(&self.observations)?);
        if values.len() != states || probabilities.len() != states * actions {
            return Err(Error::Input(format!(
                "the agent is not for an MDP of {states} states and {actions} actions"
            )));
        }
        let value = DVector::from_fn(states, |s, _| if self.terminal[s] { 0.0 } else { values[s] });
        Ok(Tables { value, policy: DMatrix::from_row_slice(states, actions, &probabilities) })
    }
}
