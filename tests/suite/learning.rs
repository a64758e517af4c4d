//! The solver learns, in each of its forms and in any units.

use sbeed::candle::Device;
use sbeed::envs::{self, Actions, Env, Rng, Spec, Step};
use sbeed::sampling::{Successor, Transitions};
use sbeed::{Solver, Task, evaluate};

use crate::support::{settings, trained};

fn score(task: &Task, assignments: &str) -> f64 {
    evaluate(trained(task, assignments).agent(), task, 20, 0).unwrap().mean
}

#[test]
fn every_dual_and_baseline_balances_the_pole() {
    let task = Task::open("CartPole-v1").unwrap();
    for variant in [
        "",
        "dual.kind=neural",
        "solver.gradient=saddle",
        "preset=pcl",
        "preset=semi",
        "preset=ppo steps=60k",
    ] {
        // A random policy earns 22.
        assert!(score(&task, &format!("steps=30k {variant}")) > 300.0, "{variant}");
    }
}

#[test]
fn every_kernel_and_approximation_can_carry_the_gradient() {
    let task = Task::open("CartPole-v1").unwrap();
    for choice in [
        "dual.kernel=laplacian dual.approximation=orthogonal",
        "dual.kernel=matern32 dual.approximation=nystrom dual.bandwidth=median",
        "dual.kernel=gaussian*linear",
    ] {
        assert!(
            score(&task, &format!("steps=20k dual.features=64 solver.gradient=saddle {choice}"))
                > 150.0,
            "{choice}"
        );
    }
}

#[test]
fn short_episodes_do_not_let_the_value_beyond_them_explain_the_residual() {
    let solver = trained(&Task::open("Pusher-v5").unwrap(), "steps=120k");
    // The untrained policy earns about −120, and with γ = 0.99 it stays there.
    assert!(solver.recent_return().unwrap() > -80.0, "{:?}", solver.recent_return());
}

#[test]
fn the_projection_keeps_the_dual_in_its_ball() {
    let mut solver = trained(&Task::open("Pendulum-v1").unwrap(), "steps=2k dual.radius=0.05");
    assert!((solver.iterate().unwrap().get("dual_norm").unwrap() - 0.05).abs() < 1e-6);
}

#[test]
fn each_spectrum_setting_shapes_the_singular_values() {
    let spectrum = |name: &str| {
        let assignments = format!(
            "steps=30k dual.kind=neural dual.hidden=[16,16] dual.rate=3e-3 batch.horizon=32 dual.spectrum={name}"
        );
        let log = trained(&Task::open("Pendulum-v1").unwrap(), &assignments).iterate().unwrap();
        ["max", "min"].map(|end| log.get(&format!("singular_2_{end}")).unwrap())
    };
    let [none, orthogonal, normalised, slow] =
        ["none", "orthogonal", "normalised", "slow_decay"].map(spectrum);
    assert!(none[0] > 1.5, "{none:?}");
    assert!(orthogonal[0] < 1.15 && orthogonal[1] > 0.85, "{orthogonal:?}");
    assert!((normalised[0] - 1.0).abs() < 0.03 && normalised[1] < 0.8, "{normalised:?}");
    assert!(slow[0] < 1.1 && slow[1] > normalised[1], "{slow:?}");
}

/// The pendulum with its rewards scaled, its observations shifted, and its actions in [2, 10].
struct OtherUnits(Box<dyn Env>, f64);

impl Env for OtherUnits {
    fn spec(&self) -> Spec {
        Spec { actions: Actions::Continuous(vec![[2.0, 10.0]]), ..self.0.spec() }
    }

    fn reset(&mut self, rng: &mut Rng) -> envs::Result<()> {
        self.0.reset(rng)
    }

    fn step(&mut self, action: &[f64], rng: &mut Rng) -> envs::Result<Step> {
        let step = self.0.step(&[(action[0] - 6.0) / 2.0], rng)?;
        Ok(Step { reward: step.reward * self.1, ..step })
    }

    fn observe(&self, out: &mut Vec<f64>) {
        self.0.observe(out);
        out.iter_mut().for_each(|x| *x += 1000.0);
    }
}

#[test]
fn units_do_not_matter() {
    let pendulum = Task::open("Pendulum-v1").unwrap();
    // About one seed in twenty has not yet learned the swing from every start.
    let mostly_learns = |task: &Task, factor: f64| {
        let learns = |seed: &u64| score(task, &format!("steps=150k seed={seed}")) / factor > -260.0;
        (0..3).filter(learns).nth(1).is_some()
    };
    assert!(mostly_learns(&pendulum, 1.0));
    for factor in [1000.0, 0.001] {
        let original = pendulum.clone();
        let task = Task::custom("other units", move || OtherUnits(original.env().unwrap(), factor))
            .unwrap();
        assert!(mostly_learns(&task, factor), "{factor}");
    }
}

#[test]
fn nor_do_they_to_replay() {
    for factor in [1000.0, 0.001] {
        let pendulum = Task::open("Pendulum-v1").unwrap();
        let make = move || OtherUnits(pendulum.env().unwrap(), factor);
        let small = "preset=replay steps=24k network.hidden=[64,64] dual.hidden=[64,64]";
        let earned = score(&Task::custom("other units", make).unwrap(), small) / factor;
        assert!(earned > -260.0, "{factor}: {earned}");
    }
}

/// Each step pays 1 and ends its episode, so without smoothing V is 1.
#[test]
fn a_solver_learns_from_a_batch_of_ones_own() {
    let task = Task::open("Pendulum-v1").unwrap();
    let settings = settings(&task, "objective.lambda=0");
    let mut solver = Solver::new(&task, &settings, &Device::Cpu).unwrap();
    let batch = Transitions {
        observations: [1.0, 0.0, 0.5].repeat(8),
        actions: vec![0.0; 8],
        rewards: vec![1.0; 8],
        successors: vec![Successor::Terminal; 8],
    };
    for _ in 0..40 {
        solver.learn(batch.clone()).unwrap();
    }
    let value = solver.agent().values(&[1.0, 0.0, 0.5]).unwrap()[0];
    assert!((value - 1.0).abs() < 0.02 && solver.steps() == 0, "{value}");
    let refusal = solver.learn(Transitions::default()).unwrap_err();
    assert!(refusal.to_string().contains("at least one step"), "{refusal}");
}
