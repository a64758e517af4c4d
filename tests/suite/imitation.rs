//! Imitating an expert.

use sbeed::Task;
use sbeed::envs::{Actions, Step};
use sbeed::episodes::Episodes;

use crate::data::rewritten;
use crate::support::{Desk, TINY, svg_text, toy, trained};

/// Writes steps of one number each, and returns the assignment that names them as the expert.
fn shown(desk: &Desk, task: &Task, steps: &[(f32, f64, bool)]) -> String {
    let observations: Vec<f32> = steps.iter().map(|step| step.0).collect();
    let episodes = Episodes {
        next_observations: observations.clone(),
        observations,
        actions: steps.iter().map(|step| step.1).collect(),
        rewards: vec![0.0; steps.len()],
        terminations: steps.iter().map(|step| step.2).collect(),
        truncations: vec![false; steps.len()],
        ..Episodes::default()
    };
    episodes.write(&desk.path("expert.npz"), task.spec()).unwrap();
    format!("expert={} dual.features=32", desk.path("expert.npz").display())
}

#[test]
fn each_method_takes_on_the_experts_odds_and_not_the_reward() {
    let pays_the_other =
        |_, action: &[f64], _: &mut _| (0.0, Step { reward: action[0], ..Step::default() });
    let (desk, task) = (Desk::new(), toy(Actions::choices(2), 10, pays_the_other));
    let expert = shown(&desk, &task, &[0.0, 0.0, 0.0, 0.0, 1.0].map(|action| (0.0, action, false)));
    // At its default rate a network would lag behind π throughout so short a run.
    for method in ["dual.kind=kernel", "dual.kind=neural dual.rate=5e-3", "dual.kind=none"] {
        let solver = trained(
            &task,
            &format!("{expert} {method} steps=100k solver.anneal_steps=0 solver.rounds=2"),
        );
        let odds = solver.agent().probabilities(&[0.0]).unwrap();
        assert!((odds[0] - 0.8).abs() < 0.05, "{method}: {odds:?}");
    }
}

/// The observation is the age, and a step pays 1. The second action is a fall.
fn tightrope() -> Task {
    toy(Actions::choices(2), 20, |age, action, _| {
        (age as f64, Step { reward: 1.0, terminated: action[0] == 1.0, ..Step::default() })
    })
}

#[test]
fn it_falls_when_the_expert_falls_and_lasts_when_it_lasts() {
    for (length, falls) in [(1, true), (6, true), (20, false)] {
        let (desk, task) = (Desk::new(), tightrope());
        let step = |age: u8| {
            let fall = falls && age + 1 == length;
            (f32::from(age), f64::from(fall), fall)
        };
        let expert = shown(&desk, &task, &Vec::from_iter((0..length).map(step)));
        for dual in ["kernel", "neural"] {
            let solver =
                trained(&task, &format!("{expert} dual.kind={dual} steps=100k solver.rounds=4"));
            let lasted = sbeed::evaluate(solver.agent(), &task, 1, 0).unwrap().mean;
            assert!(
                (lasted - f64::from(length)).abs() <= 0.2 * f64::from(length),
                "{dual}: {lasted} of {length}"
            );
        }
    }
}

#[test]
fn a_cloned_start_acts_like_the_expert_at_once() {
    let (desk, task) = (
        Desk::new(),
        toy(Actions::Continuous(vec![[2.0, 10.0]]), 5, |_, _, _| (0.0, Step::default())),
    );
    let expert = shown(&desk, &task, &[(0.0, 9.0, false), (1.0, 3.0, false)]);
    let solver =
        trained(&task, &format!("{expert} imitation.cloning=100k steps=1 solver.policy_rate=0"));
    assert!((solver.agent().act(&[0.0]).unwrap()[0] - 9.0).abs() < 0.3);
}

#[test]
fn runs_ignore_the_reward_and_resume_to_the_same_bytes() {
    let desk = Desk::new();
    desk.run(&format!("train Hopper-v5 --steps 64 {TINY} --out teacher"));
    desk.run("record teacher --episodes 2 --out expert.npz");
    let replay = "--set replay.rows=64 --set replay.warm_up=64 --set solver.anneal_steps=2k";
    for (index, form) in [
        "--expert expert.npz --set imitation.cloning=200",
        "--expert teacher --dual neural --set dual.spectrum=slow_decay",
        "--expert expert.npz --dual none",
        "--expert expert.npz --preset replay",
    ]
    .iter()
    .enumerate()
    {
        let imitate = format!("imitate Hopper-v5 {form} {TINY} {replay}");
        desk.run(&format!("{imitate} --steps 512 --threads 1 --out whole-{index}"));
        desk.run(&format!("{imitate} --steps 256 --out halves-{index}"));
        desk.run(&format!("resume halves-{index} --steps 512"));
        let scrambled = "--set env.forward_reward_weight=-30 --set env.healthy_reward=-2";
        desk.run(&format!("{imitate} --steps 512 {scrambled} --out scrambled-{index}"));
        for run in ["halves", "scrambled"] {
            assert!(
                desk.outcome(&format!("{run}-{index}")).0
                    == desk.outcome(&format!("whole-{index}")).0,
                "{run} {form}"
            );
        }
    }
    desk.run("export whole-0 --out policy.onnx");
    std::fs::remove_file(desk.path("expert.npz")).unwrap();
    desk.run("record teacher --episodes 3 --out expert.npz");
    desk.fails("resume whole-0 --steps 1k", 2, &["expert.npz has changed"]);
}

#[test]
fn a_study_scales_its_returns_by_each_tasks_expert() {
    let desk = Desk::new();
    desk.run("record Pendulum-v1 --random --episodes 2 --seed 5 --out study/Pendulum-v1.npz");
    desk.write("study/both.toml", "tasks = ['Pendulum-v1']\nseeds = 1\nsteps = 64\n[settings]\nexpert = '{task}.npz'\nbatch.horizon = 4\n");
    desk.run("study study/both.toml --out out");
    assert!(svg_text(&desk.read("out/scaled.svg")).contains(&"scaled performance".to_owned()));
    let printed = |command: &str| -> f64 {
        desk.run(command).split_whitespace().last().unwrap().parse().unwrap()
    };
    let expert = printed("record Pendulum-v1 --random --episodes 2 --seed 5 --out again.npz");
    let random = printed("record Pendulum-v1 --random --episodes 10 --out random.npz");
    let metrics = sbeed::RunFolder::open(desk.path("out/Pendulum-v1/default/seed-0"))
        .unwrap()
        .metrics()
        .unwrap();
    let (earned, scaled) = metrics.series("eval_return", "scaled_performance").unwrap()[0];
    assert!((random + scaled * (expert - random) - earned).abs() < 0.2 * (1.0 + scaled.abs()));
}

#[test]
fn demonstrations_need_no_rewards_and_wrong_ones_are_refused() {
    let desk = rewritten(&[
        ("bare", "d = {k: d[k] for k in ['observations', 'actions', 'terminations']}"),
        ("thinned", "d = {k: v[:200:20] for k, v in d.items()}"),
        ("bounds", "d['actions'][5] = 2.5"),
        ("empty", "d = {k: v[:0] for k, v in d.items()}"),
    ]);
    let imitate =
        |expert: &str| format!("imitate Pendulum-v1 --steps 128 {TINY} --expert {expert}");
    let policy = |expert: &str, out: &str| {
        desk.run(&format!("{} --out {out}", imitate(expert)));
        (
            desk.outcome(out).0,
            desk.read(&format!("{out}/metrics.csv")).contains("scaled_performance"),
        )
    };
    assert!(policy("bare.npz", "a") == (policy("sound.npz", "b").0, false));
    assert!(
        (policy("thinned.npz", "c").0, true)
            == policy("sound.npz --set imitation.episodes=1 --set imitation.thin=20", "d")
    );
    assert!(!desk.read("c/metrics.csv").contains("scaled_performance"));

    desk.fails(&imitate("bounds.npz"), 2, &["bounds.npz", "`actions` has 2.5 in row 5"]);
    desk.fails(&imitate("empty.npz"), 2, &["empty.npz", "no episodes"]);
    desk.fails(&imitate("sound.npz --set imitation.episodes=3"), 2, &["it has 2 episodes"]);
    desk.fails(&imitate("sound.npz --data sound.npz"), 2, &["`data` must be empty"]);
    desk.fails("imitate Pendulum-v1", 2, &["--expert"]);
    // These two robots have the same shapes.
    desk.run("record Walker2d-v5 --random --episodes 1 --out walker.npz");
    desk.fails(
        "imitate HalfCheetah-v5 --expert walker.npz",
        2,
        &["of Walker2d-v5, not HalfCheetah-v5"],
    );
    desk.run(&format!("train Walker2d-v5 --steps 64 {TINY} --out walker"));
    desk.fails(
        "imitate HalfCheetah-v5 --expert walker",
        2,
        &["of Walker2d-v5, not HalfCheetah-v5"],
    );
    assert!(!desk.path("runs").exists());
}

#[test]
fn a_minari_dataset_is_the_same_as_its_arrays() {
    let mut desk = Desk::with_python();
    desk.variables.push(("MINARI_DATASETS_PATH", desk.path("datasets").display().to_string()));
    for (task, name, one_hot) in
        [("Pendulum-v1", "swing", "False"), ("gym:FrozenLake-v1", "lake", "True")]
    {
        desk.run(&format!("record {task} --random --episodes 3 --out {name}.npz"));
        desk.python(&format!(
            "import minari, numpy as np
from minari.data_collector import EpisodeBuffer
d = np.load('{name}.npz')
def episode(rows):
    seen = np.vstack([d['observations'][rows], d['next_observations'][rows[-1:]]])
    rest = {{k: list(d[k][rows]) for k in ['actions', 'rewards', 'terminations', 'truncations']}}
    return EpisodeBuffer(observations=list(seen.argmax(1) if {one_hot} else seen), **rest)
ends = 1 + np.flatnonzero(d['terminations'] | d['truncations'])
buffers = [episode(rows) for rows in np.split(np.arange(ends[-1]), ends[:-1])]
minari.create_dataset_from_buffers('{name}-v0', buffers, env='{task}'.removeprefix('gym:'))"
        ));
        let command = if name == "swing" { "imitate --expert" } else { "train --data" };
        for (source, out) in
            [(format!("{name}.npz"), "file"), (format!("minari:{name}-v0"), "minari")]
        {
            desk.run(&format!("{command} {source} {task} --steps 64 {TINY} --out {name}-{out}"));
        }
        assert!(desk.outcome(&format!("{name}-file")) == desk.outcome(&format!("{name}-minari")));
    }
    desk.fails(
        "imitate Pendulum-v1 --expert minari:absent-v0",
        2,
        &["minari:absent-v0", "not found"],
    );
}
