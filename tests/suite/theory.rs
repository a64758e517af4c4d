//! Small versions of the claims in docs/theory.md.

#[path = "../../benches/theory/cases.rs"]
mod cases;

use cases::{GAMMA, baird_errors, coin_gap, coin_values, random_mdp, rare_jackpot, solver};
use sbeed::Task;
use sbeed::envs::Mdp;
use sbeed::exact::Bellman;

/// The last logged errors of V and of π.
fn errors(task: &Task, assignments: &str) -> [f64; 2] {
    let mut solver = solver(task, assignments).unwrap();
    loop {
        let log = solver.iterate().unwrap();
        if solver.steps() >= solver.settings().steps {
            return ["exact_value_error", "exact_policy_error"].map(|name| log.get(name).unwrap());
        }
    }
}

#[test]
fn value_iteration_matches_a_closed_form() {
    // Stay for a reward of 0 or 1; the terminal second state is never reached.
    let stay = vec![vec![1.0, 0.0]; 2];
    let mdp = Mdp::new(
        vec![1.0, 0.0],
        9,
        &[1],
        vec![stay.clone(), stay],
        vec![vec![0.0, 1.0], vec![7.0; 2]],
    )
    .unwrap();
    let bellman = Bellman::new(&mdp, GAMMA).unwrap();
    let mut solution = bellman.solve(0.5);
    assert!(
        (solution.value[0] - 0.5 * (1.0 + 2f64.exp()).ln() / (1.0 - GAMMA)).abs() < 1e-8
            && solution.value[1] == 0.0
    );
    assert!((solution.policy[(0, 1)] - 1.0 / (1.0 + (-2f64).exp())).abs() < 1e-12);
    assert!(bellman.error(&solution, 0.5) < 1e-15);
    assert!((bellman.solve(0.0).value[0] - 10.0).abs() < 1e-8);

    // Raising V by 3 lowers each residual by 3·(1 − γ).
    solution.value[0] += 3.0;
    assert!((bellman.error(&solution, 0.5) - 0.09).abs() < 1e-8);
}

#[test]
fn training_finds_the_soft_optimum_of_a_random_mdp() {
    let task = random_mdp(5, 3, 10).unwrap();
    for variant in [
        "",
        "dual.kind=neural",
        "batch.behaviour=uniform",
        "solver.gradient=saddle objective.trace=0",
        "batch.behaviour=uniform replay.capacity=1M replay.segment=8",
    ] {
        let [value, policy] = errors(
            &task,
            &format!(
                "steps=250k objective.lambda=0.5 dual.features=32 network.hidden=[32] {variant}"
            ),
        );
        assert!(value < 0.02 && policy < 0.05, "{variant}: {value}, {policy}");
    }
}

#[test]
fn the_default_discount_needs_no_tuning_either() {
    let [value, policy] = errors(
        &random_mdp(5, 3, 10).unwrap(),
        "objective.gamma=0.99 objective.lambda=0.5 dual.features=32",
    );
    assert!(value < 0.03 && policy < 0.06, "{value}, {policy}");
}

#[test]
fn the_critic_and_the_theorems_algorithm_find_it_too() {
    let task = random_mdp(5, 3, 10).unwrap();
    for variant in [
        "preset=replay steps=30k batch.horizon=16 dual.hidden=[32] replay.rows=1024",
        "preset=theorem steps=600k batch.horizon=8 solver.measure_every=1000",
    ] {
        let [value, policy] = errors(
            &task,
            &format!("objective.lambda=1 dual.features=32 network.hidden=[32] {variant}"),
        );
        assert!(value < 0.05 && policy < 0.1, "{variant}: {value}, {policy}");
    }
}

#[test]
fn a_rare_large_reward_gets_its_probability() {
    let [_, policy] = errors(
        &rare_jackpot().unwrap(),
        "objective.lambda=0.5 dual.features=16 network.hidden=[16]",
    );
    assert!(policy < 0.06, "{policy}");
}

#[test]
fn the_double_sampling_bias_has_its_closed_form() {
    for (gradient, eta) in ["saddle", "corrected"]
        .into_iter()
        .flat_map(|gradient| [0.0, 0.5, 1.0].map(|eta| (gradient, eta)))
    {
        let assignments = format!(
            "solver.gradient={gradient} steps=200k batch.horizon=32 dual.features=8 network.hidden=[] solver.value_rate=0.05"
        );
        let [low, high] = *coin_values(eta, &assignments).unwrap().last().unwrap();
        assert!(
            (high - low - coin_gap(eta)).abs() < 0.02 && (low + high - 10.0).abs() < 0.2,
            "{gradient}, η = {eta}: {low}, {high}"
        );
    }
}

#[test]
fn on_bairds_counterexample_only_the_semi_gradient_diverges() {
    let last = |gradient, iterations| *baird_errors(gradient, iterations).unwrap().last().unwrap();
    assert!(last("semi", 5000) > 1e3);
    for gradient in ["saddle", "corrected"] {
        assert!(last(gradient, 40_000) < 0.05, "{gradient}");
    }
}
