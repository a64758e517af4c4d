//! The solver's gradients against finite differences of L, which is written out again here in f64.

use nalgebra::DMatrix;
use proptest::prelude::*;
use rand::RngExt;
use sbeed::candle::{Device, Tensor, Var};
use sbeed::dual::{Dual, KernelDual};
use sbeed::envs::{Actions, Rng, Step, stream};
use sbeed::kernels::{Design, Function, Ridge};
use sbeed::sampling::{Successor, Transitions};
use sbeed::settings::Gradient;
use sbeed::solver::Problem;
use sbeed::{Agent, Settings, Task};

use crate::support::{seeded, settings, toy};

const HIDDEN: usize = 4;
const LAMBDA: f64 = 0.3;

/// A batch with a time limit, a terminal state and its own end, in which every (s, a) occurs often.
struct Case {
    task: Task,
    settings: Settings,
    agent: Agent,
    batch: Transitions,
}

fn case(discrete: bool, eta: f64, trace: f64, rng: &mut Rng) -> Case {
    let actions =
        if discrete { Actions::choices(3) } else { Actions::Continuous(vec![[2.0, 10.0]]) };
    let task = toy(actions.clone(), 9, |_, _, _| (0.0, Step::default()));
    let settings = settings(
        &task,
        &format!(
            "objective.gamma=0.9 objective.eta={eta} objective.trace={trace} network.hidden=[{HIDDEN}] dual.ridge=0.05"
        ),
    );
    let agent = Agent::new(1, &actions, &settings.network, 0, &Device::Cpu).unwrap();
    for variable in [agent.policy.variables(), agent.value.variables()].concat() {
        let values: Vec<f32> =
            (0..variable.elem_count()).map(|_| rng.random_range(-0.7..0.7)).collect();
        variable.set(&Tensor::new(values, &Device::Cpu).unwrap()).unwrap();
    }
    let mut successors = vec![Successor::NextRow; 40];
    (successors[8], successors[9], successors[20], successors[39]) =
        (Successor::Extra(40), Successor::Terminal, Successor::Terminal, Successor::Extra(41));
    let mut whole =
        |count, below: u8| (0..count).map(|_| f32::from(rng.random_range(0..below))).collect();
    let batch = Transitions {
        observations: whole(42, 2),
        actions: whole(40, 3),
        rewards: whole(40, 5),
        successors,
    };
    Case { task, settings, agent, batch }
}

fn flat<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Vec<f64> {
    tensors.into_iter().flat_map(|tensor| tensor.to_vec1::<f32>().unwrap()).map(f64::from).collect()
}

fn network(parameters: &[f64], outputs: usize, x: f64) -> Vec<f64> {
    let hidden = |h: usize| (parameters[h] * x + parameters[HIDDEN + h]).tanh();
    let last = &parameters[2 * HIDDEN..];
    (0..outputs)
        .map(|k| {
            (0..HIDDEN).map(|h| hidden(h) * last[h * outputs + k]).sum::<f64>()
                + last[HIDDEN * outputs + k]
        })
        .collect()
}

impl Case {
    /// V's parameters, then π's.
    fn variables(&self) -> Vec<Var> {
        [self.agent.value.variables(), self.agent.policy.variables()].concat()
    }

    fn residuals(&self, parameters: &[f64]) -> Vec<f64> {
        let (value, policy) = parameters.split_at(3 * HIDDEN + 1);
        let (Transitions { observations, actions, rewards, successors }, objective) =
            (&self.batch, &self.settings.objective);
        let value = |row: usize| network(value, 1, observations[row].into())[0];
        let log_policy = |row: usize| {
            let (state, action) = (f64::from(observations[row]), f64::from(actions[row]));
            if self.task.spec().actions.is_discrete() {
                let logits = network(policy, 3, state);
                return logits[action as usize]
                    - logits.iter().map(|logit| logit.exp()).sum::<f64>().ln();
            }
            let (mean, deviation) = (network(policy, 1, state)[0], policy[policy.len() - 1].exp());
            let density = (-0.5 * ((action - mean) / deviation).powi(2)).exp()
                / (deviation * std::f64::consts::TAU.sqrt());
            (density / (1.0 - action.tanh().powi(2))).ln()
        };
        let delta = |t: usize| {
            let next = match successors[t] {
                Successor::NextRow => value(t + 1),
                Successor::Extra(row) => value(row as usize),
                Successor::Terminal => 0.0,
            };
            f64::from(rewards[t]) + objective.gamma * next - LAMBDA * log_policy(t) - value(t)
        };
        let residual = |t: usize| {
            let last = (t..).find(|&row| successors[row] != Successor::NextRow).unwrap();
            (t..=last)
                .map(|row| (objective.gamma * objective.trace).powi((row - t) as i32) * delta(row))
                .sum()
        };
        (0..rewards.len()).map(residual).collect()
    }

    fn loss(&self, parameters: &[f64], nu: &[f64]) -> f64 {
        let eta = self.settings.objective.eta;
        self.residuals(parameters)
            .iter()
            .zip(nu)
            .map(|(e, nu)| (1.0 - eta) * e * e + eta * (2.0 * nu * e - nu * nu))
            .sum::<f64>()
            / nu.len() as f64
    }

    fn parameters(&self) -> Vec<f64> {
        flat(self.variables().iter().map(Var::as_tensor))
    }

    fn problem(&self) -> Problem {
        Problem::new(&self.agent, self.batch.clone(), &self.settings, LAMBDA).unwrap()
    }

    fn gradient(&self, form: Gradient, nu: &[f64]) -> Vec<f64> {
        let (problem, nu) = (self.problem(), Vec::from_iter(nu.iter().map(|&x| x as f32)));
        let estimate = problem.estimate(&self.agent).unwrap();
        let [value, policy] = estimate.linearise(&problem.gradient(form, &estimate, &nu)).unwrap();
        let gradients = (value + policy).unwrap().backward().unwrap();
        flat(self.variables().iter().map(|variable| gradients.get(variable).unwrap()))
    }
}

fn differences(point: &[f64], function: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let at = |index: usize, by: f64| {
        function(&Vec::from_iter(
            point.iter().enumerate().map(|(i, x)| x + by * f64::from(i == index)),
        ))
    };
    (0..point.len()).map(|index| (at(index, 1e-6) - at(index, -1e-6)) / 2e-6).collect()
}

fn gap(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(x, y)| (x - y).abs() / (1.0 + y.abs())).fold(0.0, f64::max)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn saddle_is_the_gradient_of_l(discrete: bool, eta in prop::sample::select(vec![0.0, 0.4, 1.0]), trace in prop::sample::select(vec![0.0, 0.7, 1.0]), seed: u64) {
        let rng = &mut stream(seed, "test");
        let (case, nu) = (case(discrete, eta, trace, rng), [(); 40].map(|()| rng.random_range(-2.0..2.0)));
        let expected = differences(&case.parameters(), |parameters| case.loss(parameters, &nu));
        prop_assert!(gap(&case.gradient(Gradient::Saddle, &nu), &expected) < 1e-4);

        let problem = case.problem();
        let loss = problem.objective.loss(&problem.estimate(&case.agent).unwrap().residuals, &nu.map(|x| x as f32));
        prop_assert!(gap(&[loss], &[case.loss(&case.parameters(), &nu)]) < 1e-5);
    }

    #[test]
    fn corrected_equals_saddle_when_the_dual_is_exact(discrete: bool, eta in 0.3..=1.0, trace in 0.0..=1.0, seed: u64) {
        let case = case(discrete, eta, trace, &mut stream(seed, "test"));
        let (residuals, pair) = (case.residuals(&case.parameters()), |t: usize| (case.batch.observations[t], case.batch.actions[t]));
        let mean_at = |t| {
            let alike: Vec<f64> = (0..40).filter(|&row| pair(row) == pair(t)).map(|row| residuals[row]).collect();
            alike.iter().sum::<f64>() / alike.len() as f64
        };
        let apart = |nu: &[f64]| gap(&case.gradient(Gradient::Corrected, nu), &case.gradient(Gradient::Saddle, nu));
        prop_assert!(apart(&Vec::from_iter((0..40).map(mean_at))) < 1e-4);
        prop_assert!(apart(&[0.0; 40]) > 1e-2);
    }

    #[test]
    fn semi_holds_all_that_follows_a_step_fixed(discrete: bool, trace in 0.0..=1.0, seed: u64) {
        let mut case = case(discrete, 1.0, trace, &mut stream(seed, "test"));
        let (found, residuals) = (case.gradient(Gradient::Semi, &[5.0; 40]), case.residuals(&case.parameters()));
        // With every step terminal, only −V(s) − λ·log π is left to differentiate.
        case.batch.successors.fill(Successor::Terminal);
        prop_assert!(gap(&found, &differences(&case.parameters(), |parameters| case.loss(parameters, &residuals))) < 1e-4);
    }

    #[test]
    fn the_gradient_for_omega_is_that_of_l_minus_r(eta in 0.2..=1.0, seed: u64) {
        let rng = &mut stream(seed, "test");
        let case = case(false, eta, 0.7, rng);
        let [first, second, weights] = [(7, 40), (3, 40), (7, 3)].map(|(rows, columns)| DMatrix::from_fn(rows, columns, |_, _| rng.random_range(-1f32..1.0)));
        let objective = |omega: &[f64]| {
            let omega = DMatrix::from_column_slice(7, 3, omega);
            let nu = (first.clone().cast::<f64>().transpose() * &omega * second.clone().cast::<f64>()).diagonal();
            case.loss(&case.parameters(), nu.as_slice()) - 0.05 * omega.norm_squared()
        };
        let expected = differences(weights.clone().cast::<f64>().as_slice(), objective);
        let (function, residuals) = (Function { weights }, case.problem().estimate(&case.agent).unwrap().residuals);
        let ridge = Ridge::new(Design::product(first.clone(), second.clone()), 0.05 / eta, &function).unwrap();
        prop_assert!(gap((ridge.gradient(&function, &residuals).unwrap().cast::<f64>() * eta).as_slice(), &expected) < 1e-4);
    }

    /// A plain step of length t along the gradient g raises a smooth function by t·‖g‖², to first order.
    #[test]
    fn the_kernel_dual_ascends_l_minus_r_by_its_stationarity_term(discrete: bool, eta in 0.2..=1.0, seed: u64) {
        let mut case = case(discrete, eta, 0.7, &mut stream(seed, "test"));
        (case.settings.solver.step, case.settings.dual.step) = (sbeed::settings::StepRule::Plain, 0.05);
        let (problem, mut dual) = (case.problem(), KernelDual::new(case.task.spec(), &case.settings, &Device::Cpu));
        let residuals = problem.estimate(&case.agent).unwrap().residuals;
        let objective = |dual: &KernelDual| {
            case.loss(&case.parameters(), &Vec::from_iter(dual.values(&[]).unwrap().into_iter().map(f64::from))) - dual.report().unwrap().penalty
        };
        dual.prepare(&problem.points).unwrap();
        dual.ascend(&residuals, 1.0).unwrap();
        let (before, term) = (objective(&dual), dual.stationarity(&residuals).unwrap().unwrap());
        dual.ascend(&residuals, 0.01).unwrap();
        prop_assert!(((objective(&dual) - before) / (5e-4 * term) - 1.0).abs() < 0.02);
    }
}
