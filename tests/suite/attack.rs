//! Attacks on a policy's observations, and training against them.

use rand::RngExt;
use sbeed::attack::AttackedAgent;
use sbeed::candle::{Device, Tensor};
use sbeed::envs::{Actions, Step, stream};
use sbeed::settings::{Attack, RobustSettings};
use sbeed::{Agent, Task};

use crate::support::{Desk, ROOT, TINY, settings, toy, trained};

const ATTACKS: [Attack; 4] = [Attack::Random, Attack::Fgsm, Attack::Pgd, Attack::Learned];

#[test]
fn each_attack_keeps_to_its_radius_and_finds_a_linear_policys_worst_corner() {
    let (task, radius) = (Task::open("Pendulum-v1").unwrap(), 0.01);
    let network = settings(&task, "network.hidden=[]").network;
    let mut agent = Agent::new(3, &task.spec().actions, &network, 0, &Device::Cpu).unwrap();
    let (weights, deviations) = ([0.5, -1.0, 0.25], [2.0, 0.1, 7.0]);
    let parameters = Tensor::new(&[0.5f32, -1.0, 0.25, 0.0], &Device::Cpu).unwrap();
    agent.policy.variables()[0].set(&parameters).unwrap();
    agent.observations.add(&[deviations.map(|x| x as f32), deviations.map(|x| -x as f32)].concat());
    let rng = &mut stream(0, "observations");
    let seen: Vec<f64> =
        (0..600).map(|i| deviations[i % 3] * rng.random_range(-1.0..1.0)).collect();
    for attack in ATTACKS {
        let threat = RobustSettings { attack, radius, ..Default::default() };
        let shown = AttackedAgent::new(&agent, &task, &threat, 0).unwrap().perturb(&seen).unwrap();
        let u: Vec<f64> =
            (0..600).map(|i| (shown[i] - seen[i]) / deviations[i % 3] / radius).collect();
        assert!(u.iter().all(|u| u.abs() <= 1.0 + 1e-6), "{attack:?}");
        // The mean moves by w·u, which is at most ‖w‖₁, and for uniform u has the mean square ‖w‖²/3.
        let moved = |u: &[f64]| u.iter().zip(weights).map(|(u, w)| u * w).sum::<f64>().powi(2);
        let found = u.chunks(3).map(moved).sum::<f64>() / 200.0;
        let (expected, slack) =
            if attack == Attack::Random { (1.3125 / 3.0, 0.25) } else { (1.75 * 1.75, 0.03) };
        assert!((found / expected - 1.0).abs() < slack, "{attack:?}: {found} is not {expected}");
    }
}

/// With several actions the damage has many peaks, and one signed step finds a low one.
#[test]
fn the_learned_attacker_comes_nearer_than_fgsm_to_the_worst_of_all_corners() {
    let (task, radius, rng) = (Task::open("Hopper-v5").unwrap(), 0.01, &mut stream(0, "weights"));
    let network = settings(&task, "network.hidden=[]").network;
    let mut agent = Agent::new(11, &task.spec().actions, &network, 0, &Device::Cpu).unwrap();
    let weights: Vec<f32> = (0..36).map(|_| rng.random_range(-1.0..1.0)).collect();
    agent.policy.variables()[0].set(&Tensor::new(&weights[..], &Device::Cpu).unwrap()).unwrap();
    agent.observations.add(&[[1.0; 11], [-1.0; 11]].concat());
    let damage = |u: &[f64]| {
        let moved = |action| (0..11).map(|i| u[i] * f64::from(weights[3 * i + action])).sum();
        (0..3).map(moved).map(|moved: f64| moved * moved).sum::<f64>()
    };
    let corner = |bits: u32| Vec::from_iter((0..11).map(|i| f64::from(bits >> i & 1) * 2.0 - 1.0));
    let worst = (0..1 << 11).map(|bits| damage(&corner(bits))).fold(0.0, f64::max);
    let [fgsm, learned] = [Attack::Fgsm, Attack::Learned].map(|attack| {
        let threat = RobustSettings { attack, radius, ..Default::default() };
        let mut attacked = AttackedAgent::new(&agent, &task, &threat, 0).unwrap();
        let shown = attacked.perturb(&[0.0; 11 * 400]).unwrap();
        shown.chunks(11).map(damage).sum::<f64>() / 400.0 / (radius * radius * worst)
    });
    assert!(fgsm + 0.05 < learned && learned < 1.001, "{fgsm} and {learned} of the worst");
}

#[test]
fn no_radius_is_an_evaluation_and_nonsense_is_refused() {
    let desk = Desk::with_python();
    for (task, out) in [("Hopper-v5", "hop"), ("CartPole-v1", "pole")] {
        desk.run(&format!("train {task} --steps 256 {TINY} --out {out}"));
        let clean = desk.run(&format!("eval {out} --seed 4 --json"));
        for attack in ["random", "fgsm", "pgd", "learned"] {
            let attack = format!("attack {out} --attack {attack} --seed 4 --json --radius");
            assert_eq!(desk.run(&format!("{attack} 0")), clean);
            assert_ne!(desk.run(&format!("{attack} 2")), clean);
        }
    }
    for radius in ["-0.1", "nan", "inf"] {
        desk.fails(&format!("attack hop --radius {radius}"), 2, &["`radius` must be from 0"]);
    }
    desk.fails("train Hopper-v5 --set robust.radius=-1", 2, &["`robust.radius` must be from 0"]);
    let chain = format!("{ROOT}/examples/chain.toml");
    for (index, task) in [&chain, "gym:FrozenLake-v1"].iter().enumerate() {
        desk.run(&format!("train {task} --steps 64 {TINY} --out {index}"));
        desk.fails(&format!("attack {index} --radius 0.1"), 2, &["discrete observations"]);
        desk.fails(&format!("train {task} --set robust.radius=0.1"), 2, &["discrete observations"]);
    }
}

#[test]
fn a_sweep_holds_what_each_attack_gives_alone() {
    let desk = Desk::new();
    for seed in [1, 2] {
        desk.run(&format!("train Pendulum-v1 --steps 256 {TINY} --seed {seed} --out runs/{seed}"));
    }
    let sweep = "attack runs runs/1 --episodes 2 --attack fgsm,random,fgsm --radius 2,0,2 --out";
    desk.run(&format!("{sweep} sweep.csv"));
    let table = desk.read("sweep.csv");
    let mut rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
    assert_eq!(rows.next().unwrap()[5..], ["attack_radius", "return"]);
    for attack in ["fgsm", "random"] {
        for (seed, radius) in [("1", "0"), ("1", "2"), ("2", "0"), ("2", "2")] {
            let row = rows.next().unwrap();
            let panel = format!("Pendulum-v1 under {attack}");
            assert_eq!([row[0], row[2], row[5]], [&panel, seed, radius]);
            let alone = format!("attack runs/{seed} --episodes 2 --attack {attack} --json");
            let alone: serde_json::Value =
                serde_json::from_str(&desk.run(&format!("{alone} --radius {radius}"))).unwrap();
            let ratio = row[6].parse::<f64>().unwrap() / alone["mean"].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 1e-6, "{row:?}");
        }
    }
    assert_eq!(rows.next(), None);
    desk.run(&format!("{sweep} direct.svg"));
    desk.run("plot sweep.csv --x radius --out redrawn.svg");
    for figure in ["direct.svg", "redrawn.svg"].map(|name| desk.read(name)) {
        assert!(figure.contains("Pendulum-v1 under random") && figure.contains("radius, in"));
    }

    desk.fails(&format!("{sweep} sweep.csv"), 2, &["already exists"]);
    desk.fails(&format!("{sweep} sweep.png"), 2, &[".svg"]);
    desk.fails("attack runs/1 --radius 0,1", 2, &["need --out"]);
    desk.fails("attack runs --radius 0,-1 --out bad.svg", 2, &["`radius` must be from 0"]);
    desk.fails("plot runs --metric kl --x radius --out bad.svg", 2, &["attack_radius"]);
}

/// With the reward −(a − s)² and a = k·s, π descends (k − 1)² + c·k², which lowers k.
#[test]
fn robust_training_flattens_a_policy_that_would_follow_its_observation() {
    let task = toy(Actions::Continuous(vec![[-2.0, 2.0]]), 20, |age, action, _| {
        let seen = |age: usize| [0.0, 1.0, 0.0, -1.0][age % 4];
        (seen(age), Step::new(-(action[0] - seen(age - 1)).powi(2), false))
    });
    let slope = |robust: &str| {
        let common =
            "steps=40k network.hidden=[] solver.policy_rate=0.003 solver.rounds=2 dual.features=16";
        let solver = trained(&task, &format!("{common} objective.gamma=0 {robust}"));
        let actions = solver.agent().act(&[1.0, -1.0]).unwrap();
        (actions[0] - actions[1]) / 2.0
    };
    let plain = slope("");
    assert!((plain - 1.0).abs() < 0.3, "{plain}");
    for attack in ["fgsm", "pgd", "learned"] {
        let robust = slope(&format!("robust.attack={attack} robust.radius=1 robust.weight=3"));
        assert!(robust > 0.0 && robust < 0.6 * plain, "{attack}: {robust} against {plain}");
    }
}

#[test]
fn robust_runs_resume_to_the_same_bytes() {
    let desk = Desk::new();
    let replay = "--preset replay --set replay.rows=64 --set replay.warm_up=64";
    for (index, form) in [
        "Hopper-v5",
        "CartPole-v1 --set robust.attack=pgd",
        "Pendulum-v1 --preset theorem",
        &format!("Pendulum-v1 {replay}"),
    ]
    .iter()
    .enumerate()
    {
        let train = format!("train {form} {TINY} --set solver.anneal_steps=2k");
        desk.run(&format!("{train} --steps 768 --out plain-{index}"));
        let train = format!("{train} --set robust.radius=0.3");
        desk.run(&format!("{train} --steps 768 --threads 1 --out whole-{index}"));
        desk.run(&format!("{train} --steps 384 --out halves-{index}"));
        desk.run(&format!("resume halves-{index} --steps 768"));
        let policy = |run: &str| desk.outcome(&format!("{run}-{index}")).0;
        assert!(
            policy("halves") == policy("whole") && policy("plain") != policy("whole"),
            "{form}"
        );
    }
    desk.run("export whole-0 --out policy.onnx");
}
