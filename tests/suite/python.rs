//! `gym:ID`, and sbeed's files in the hands of other programs.

use crate::support::{Desk, TINY, wait_until};

fn assert_no_child_is_left(desk: &Desk) {
    let alive = |pid: &&str| {
        let state = desk.program("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
    };
    wait_until(|| desk.read("pids").split_whitespace().find(alive).is_none());
}

#[test]
fn a_gymnasium_task_learns_and_resumes_exactly_on_any_threads() {
    let desk = Desk::with_python();
    let train = "train gym:CartPole-v1 --set eval.every=10k";
    desk.run(&format!("{train} --steps 20k --threads 1 --out whole"));
    desk.run(&format!("{train} --steps 10k --threads 3 --out halves"));
    desk.run("resume halves --steps 20k");
    assert!(desk.outcome("whole") == desk.outcome("halves"));
    assert!(desk.mean_return("whole") > 150.0);
}

#[test]
fn nested_observations_and_discrete_actions_with_any_start_work() {
    let desk = Desk::with_python();
    for (both, best) in [(true, 2.0), (false, 1.0)] {
        desk.run(&format!("train gym:zoo:Quiz-v0 --set env.both={both} --steps 8k --set batch.horizon=32 --set solver.kl=0.1 --out {both}"));
        assert_eq!(desk.mean_return(&both.to_string()), best);
    }
}

#[test]
fn printing_does_no_harm_and_keywords_arrive() {
    let desk = Desk::with_python();
    let options = "--set env.fault=print --set env.limit=-inf --set env.max_episode_steps=7 --set env.extra={}";
    desk.run(&format!("train gym:zoo:Faulty-v0 {options} --steps 128 {TINY} --out a"));
    assert_eq!(desk.mean_return("a"), 14.0);
    assert_no_child_is_left(&desk);
}

#[test]
fn a_faulty_environment_ends_the_run_with_its_cause() {
    for (fault, words) in [
        ("raise", &["Traceback", "zoo.py", "ValueError: the wheels came off"][..]),
        ("hang", &["no answer for 5s"]),
        ("die", &["died", "7"]),
        ("undefined", &["entry 1 of the observation is NaN"]),
        ("shape", &["has the shape (1,), but its space has (2,)"]),
    ] {
        let desk = Desk::with_python();
        let message = desk.fails(&format!("train gym:zoo:Faulty-v0 --set env.fault={fault} --set env.python_timeout=5 {TINY} --out a"), 1, words);
        assert!(message.contains("at step 160"), "{message}");
        assert!(desk.lines("a/metrics.csv") == 3 && desk.path("a/policy.safetensors").exists());
        assert_no_child_is_left(&desk);
    }
}

#[test]
fn a_hanging_child_does_not_outlive_a_killed_command() {
    let desk = Desk::with_python();
    let mut child =
        desk.start(&format!("train gym:zoo:Faulty-v0 --set env.fault=hang {TINY} --out a"));
    wait_until(|| desk.lines("a/metrics.csv") == 3);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_no_child_is_left(&desk);
}

#[test]
fn what_cannot_be_opened_is_refused_by_name() {
    let mut desk = Desk::with_python();
    desk.fails(
        "train gym:zoo:Faulty-v0 --set env.fault=text",
        2,
        &["the observation['name'] is a Text space"],
    );
    desk.fails(
        "train gym:zoo:Faulty-v0 --set env.fault=tuple",
        2,
        &["the actions are a Tuple space"],
    );
    desk.fails("train gym:zoo:Faulty-v0 --set env.colour=red", 2, &["colour"]);
    desk.fails("train gym:CartPol-v1", 2, &["CartPole"]);
    desk.fails("train gym:nowhere:Thing-v0", 2, &["nowhere"]);
    desk.variables.push(("SBEED_PYTHON", "no-such-python".to_owned()));
    desk.fails("train gym:CartPole-v1", 2, &["SBEED_PYTHON"]);
    assert!(!desk.path("runs").exists());
}

#[test]
fn an_ignored_seed_fails_the_check_and_is_told_of_on_resume() {
    let desk = Desk::with_python();
    desk.fails("check gym:zoo:Faulty-v0 --set env.fault=seed", 2, &["reset ignores its seed"]);
    desk.run(&format!("train gym:zoo:Faulty-v0 --set env.fault=seed --steps 64 {TINY} --out a"));
    desk.fails("resume a --steps 128", 0, &["4 running episodes could not be restored"]);
}

#[test]
fn onnxruntime_gives_the_policys_actions_and_values() {
    let desk = Desk::with_python();
    let model = r#"<mujoco><worldbody><body><joint name="x" type="slide"/><geom size="0.1"/></body></worldbody>
        <actuator><motor joint="x"/><motor joint="x" ctrlrange="2 10"/></actuator></mujoco>"#;
    desk.write("mixed.xml", model);
    desk.write("mixed.toml", "[robot]\nmodel = 'mixed.xml'\ntime_limit = 30\nobservation = [{ read = 'joint_velocity' }]\nreward = [{ read = 'joint_velocity' }]");
    let replay = "Pendulum-v1 --preset replay --set replay.warm_up=64";
    for (index, task) in
        ["Hopper-v5", replay, "mixed.toml", "CartPole-v1", "gym:zoo:Quiz-v0"].iter().enumerate()
    {
        desk.run(&format!(
            "train {task} --steps 512 {TINY} --set solver.policy_rate=0.01 --out {index}"
        ));
        desk.run(&format!("export {index} --out model.onnx"));
        desk.run(&format!("record {index} --episodes 3 --out {index}.npz"));
        let script = format!(
            "import json, numpy as np, onnxruntime
data, model = np.load('{index}.npz'), onnxruntime.InferenceSession('model.onnx')
action, value, *rest = model.run(None, {{'observation': data['observations']}})
assert [output.name for output in model.get_outputs()] == ['action', 'value', 'probabilities'][:2 + len(rest)]
assert (action.dtype, action.shape, value.shape) == (data['actions'].dtype, data['actions'].shape, data['rewards'].shape)
np.testing.assert_allclose(action, data['actions'], atol=1e-4)
print(json.dumps([x.ravel().tolist() for x in (data['observations'], value, *rest)]))"
        );
        let printed: Vec<Vec<f64>> = serde_json::from_str(&desk.python(&script)).unwrap();
        let agent = sbeed::RunFolder::open(desk.path(&index.to_string())).unwrap().agent().unwrap();
        let expected: Vec<_> = [agent.values(&printed[0]), agent.probabilities(&printed[0])]
            .into_iter()
            .flatten()
            .collect();
        assert_eq!(printed.len(), 1 + expected.len());
        for (found, expected) in printed[1..].concat().iter().zip(expected.concat()) {
            assert!(
                (found - expected).abs() < 1e-4 * (1.0 + expected.abs()),
                "{task}: {found} is not {expected}"
            );
        }
    }
}

#[test]
fn tensorboard_reads_every_metric_once_after_a_resume() {
    let desk = Desk::with_python();
    desk.run(&format!("train CartPole-v1 --steps 512 {TINY} --set checkpoint.every=128 --out a"));
    std::fs::remove_file(desk.path("a/checkpoint.bin")).unwrap();
    desk.run("resume a --steps 1k");
    desk.python(
        "import csv, numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events, rows = EventAccumulator('a').Reload(), list(csv.DictReader(open('a/metrics.csv')))
assert len(rows) == 16 and set(events.Tags()['scalars']) == set(rows[0]) - {'step'}
for tag in events.Tags()['scalars']:
    logged = [(int(row['step']), np.float32(row[tag])) for row in rows if row[tag]]
    assert [(event.step, event.value) for event in events.Scalars(tag)] == logged, tag",
    );
}
