//! Problems with exact answers, solved through the public API. The tests run small versions.

use rand::RngExt;
use rand_distr::Gamma;
use sbeed::candle::{self, Device, Module, Tensor, Var};
use sbeed::dual::{Dual, Points};
use sbeed::envs::{Mdp, stream};
use sbeed::networks::Network;
use sbeed::solver::Builder;
use sbeed::{Overrides, Result, Solver, Store, Task};

pub const GAMMA: f64 = 0.9;

/// γ = 0.9, and on top of it the assignments, which are separated by spaces.
pub fn changes(assignments: &str) -> Result<Overrides> {
    assignments
        .split_whitespace()
        .try_fold(Overrides::new().set("objective.gamma", GAMMA), Overrides::assign)
}

pub fn solver(task: &Task, assignments: &str) -> Result<Solver> {
    Solver::new(task, &changes(assignments)?.for_task(task)?, &Device::Cpu)
}

/// Rows from a Dirichlet distribution with parameter 0.3, and rewards uniform in ±1.
pub fn random_mdp(states: usize, actions: usize, seed: u64) -> Result<Task> {
    let (rng, weight) =
        (&mut stream(seed, "mdp"), Gamma::new(0.3, 1.0).expect("the shape is positive"));
    let mut row = || {
        let weights: Vec<f64> = (0..states).map(|_| rng.sample(weight)).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
    };
    let transitions = (0..states).map(|_| (0..actions).map(|_| row()).collect()).collect();
    let rewards =
        (0..states).map(|_| (0..actions).map(|_| rng.random_range(-1.0..1.0)).collect()).collect();
    let mdp = Mdp::new(vec![1.0 / states as f64; states], 100, &[], transitions, rewards)?;
    Ok(Task::finite(&format!("{states} states, {actions} actions"), mdp)?)
}

/// In state 0, one arm pays 0.6 for sure. The other leads, once in 50 pulls, to a state that pays 50.
pub fn rare_jackpot() -> Result<Task> {
    let (back, blank) = (vec![1.0, 0.0, 0.0], vec![0.0, 0.0, 1.0]);
    let transitions =
        vec![vec![blank, vec![0.0, 0.02, 0.98]], vec![back.clone(); 2], vec![back.clone(); 2]];
    let mdp =
        Mdp::new(back, 100, &[], transitions, vec![vec![0.6, 0.0], vec![50.0; 2], vec![0.0; 2]])?;
    Ok(Task::finite("rare jackpot", mdp)?)
}

/// Two states that pay 0 and 1, and a fair coin between them. Returns V after each iteration.
pub fn coin_values(eta: f64, assignments: &str) -> Result<Vec<[f64; 2]>> {
    let mdp =
        Mdp::new(vec![0.5; 2], 100, &[], vec![vec![vec![0.5; 2]]; 2], vec![vec![0.0], vec![1.0]])?;
    let mut solver = solver(
        &Task::finite("coin", mdp)?,
        &format!("objective.trace=0 objective.eta={eta} {assignments}"),
    )?;
    let mut values = vec![];
    while solver.steps() < solver.settings().steps {
        solver.iterate()?;
        let both = solver.agent().values(&[1.0, 0.0, 0.0, 1.0])?;
        values.push([both[0], both[1]]);
    }
    Ok(values)
}

/// The objective's minimiser on the coin is V = 5 ∓ gap/2.
pub fn coin_gap(eta: f64) -> f64 {
    1.0 / (1.0 + (1.0 - eta) * GAMMA * GAMMA)
}

/// V, linear in Baird's eight features of the seven states.
struct BairdValue {
    features: Tensor,
    weights: Var,
}

impl Module for BairdValue {
    fn forward(&self, states: &Tensor) -> candle::Result<Tensor> {
        states.matmul(&self.features.matmul(&self.weights)?)
    }
}

impl Network for BairdValue {
    fn variables(&self) -> Vec<Var> {
        vec![self.weights.clone()]
    }
}

/// One number for each state, which ascends by plain steps.
#[derive(Default)]
struct OneHotDual {
    table: [f32; 7],
    states: Vec<u32>,
}

impl Dual for OneHotDual {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        self.states = points.states.argmax(1)?.to_vec1()?;
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        Ok(self.states.iter().map(|&state| self.table[state as usize]).collect())
    }

    fn ascend(&mut self, residuals: &[f32], _: f64) -> Result<()> {
        let (before, rate) = (self.table, 0.5 / residuals.len() as f32);
        for (&state, residual) in self.states.iter().zip(residuals) {
            self.table[state as usize] += rate * (residual - before[state as usize]);
        }
        Ok(())
    }

    fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.numbers("table", &mut self.table)
    }
}

/// Baird's counterexample, whose true V is 0. Returns max |V| after each iteration, up to 1e12.
pub fn baird_errors(gradient: &str, iterations: usize) -> Result<Vec<f64>> {
    let to_last = (0..7).map(|state| f64::from(state == 6)).collect();
    let task = Task::finite(
        "Baird",
        Mdp::new(vec![1.0 / 7.0; 7], 1, &[], vec![vec![to_last]; 7], vec![vec![0.0]; 7])?,
    )?;
    // A rate of 0.025 on the gradient is 0.05 on half of it, the textbook's step.
    let assignments = format!(
        "preset=theorem solver.gradient={gradient} solver.value_rate=0.025 network.normalise=never network.hidden=[] \
         batch.independent=false batch.horizon=2 solver.measure_every=1000000"
    );
    let feature = |state: usize, index: usize| match (state, index) {
        (6, 7) => 2f32,
        (6, 6) | (_, 7) => 1.0,
        _ => 2.0 * f32::from(state == index),
    };
    let features =
        Tensor::from_iter((0..56).map(|entry| feature(entry / 8, entry % 8)), &Device::Cpu)?
            .reshape((7, 8))?;
    let weights =
        Var::from_vec(vec![1f32, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0], (8, 1), &Device::Cpu)?;
    let builder = Builder::new(&task, &changes(&assignments)?.for_task(&task)?, &Device::Cpu)?;
    let mut solver =
        builder.value(BairdValue { features, weights })?.dual(OneHotDual::default()).build()?;

    let states: Vec<f64> = (0..49).map(|entry| f64::from(entry / 7 == entry % 7)).collect();
    let mut errors = vec![];
    while errors.len() < iterations && errors.last().is_none_or(|&error| error < 1e12) {
        solver.iterate()?;
        errors.push(solver.agent().values(&states)?.into_iter().map(f64::abs).fold(0.0, f64::max));
    }
    Ok(errors)
}
