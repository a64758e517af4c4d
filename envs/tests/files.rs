//! Robots and finite MDPs from TOML files.

use std::fs;

use sbeed_envs::{Actions, Error, Result, Task, stream};

/// A 2 kg block on a rail, pushed by a motor, beside a fixed post.
const MODEL: &str = r#"<mujoco><option timestep="0.01" gravity="0 0 0" integrator="RK4"/><worldbody>
  <body name="post" pos="3 4 1"><site name="top" pos="0 0 1"/></body>
  <body name="block" pos="0 0 1"><joint name="rail" type="slide" axis="1 0 0"/><geom size="0.1" mass="2"/></body>
</worldbody><actuator><motor joint="rail"/></actuator><sensor><jointvel name="speed" joint="rail"/></sensor></mujoco>"#;

const ROBOT: &str = r#"[robot]
model = "model.xml"
frame_skip = 50
reset_noise = 0
healthy_reward = 10
observation = [
  { read = "joint_position", of = "rail" },
  { read = "joint_velocity", target = 1, apply = "sin" },
  { read = "site_position", of = "top", entries = ["z", "x"], clip = [0, 2.5] },
  { read = "body_position", of = "post", entries = [1, 2], minus = { read = "body_up", of = "block", entries = [1, 2] }, apply = "norm" },
]
reward = [
  { read = "joint_position", of = "rail", rate = true, weight = 3 },
  { read = "control", apply = "squares", weight = -0.5 },
]
healthy = [{ read = "sensor", of = "speed", range = [-inf, 1.5] }]
"#;

const MDP: &str = "[mdp]
start = [1, 0, 0]
horizon = 100
terminal = [2]
transitions = [
  [[0.333333, 0.666666, 0], [0, 0, 1]],
  [[1, 0, 0],
   [0.5, 0.5, 0]],
  [[0, 0, 0], [0, 0, 0]],
]
rewards = [[0.0, -0.1], [1.0, 0.5], [0, 0]]
";

fn open(task: &str, model: &str) -> Result<Task> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("task.toml"), task).unwrap();
    fs::write(folder.path().join("model.xml"), model).unwrap();
    Task::open(folder.path().join("task.toml").to_str().unwrap())
}

#[test]
fn a_described_robot_follows_newtons_law() {
    let task = open(ROBOT, MODEL).unwrap();
    assert_eq!(task.spec().actions, Actions::Continuous(vec![[f64::NEG_INFINITY, f64::INFINITY]]));
    let mut batch = task.batch(1).unwrap();
    batch.reset(&[Some(0)]).unwrap();
    // 4 N for half a second: x = t² and v = 2t.
    let first = batch.step(&[4.0]).unwrap()[0];
    let expected = [0.25, 0.0, 2.0, 2.5, 4.0];
    assert!(
        batch.observations().iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-9),
        "{:?}",
        batch.observations()
    );
    assert!((first.reward - (3.0 * 0.5 - 8.0 + 10.0)).abs() < 1e-9 && !first.terminated);
    // The healthy bonus is not paid on the step that ends the episode.
    let second = batch.step(&[4.0]).unwrap()[0];
    assert!((second.reward - (3.0 * 1.5 - 8.0)).abs() < 1e-9 && second.terminated);
}

#[test]
fn faults_are_refused_with_the_file_and_the_place() {
    let robot = |from, to| (ROBOT.replacen(from, to, 1), MODEL.to_owned());
    let model = |from, to| (ROBOT.to_owned(), MODEL.replacen(from, to, 1));
    let mdp = |from, to| (MDP.replacen(from, to, 1), String::new());
    for ((task, model), words) in [
        (
            robot("\"rail\", rate", "\"rial\", rate"),
            &["task.toml, line 13", "no joint `rial`; did you mean `rail`"][..],
        ),
        (robot("\"site_position\"", "\"site\""), &["line 9", "unknown variant `site`"]),
        (robot("[\"z\", \"x\"]", "3"), &["line 9", "`entries` must be below 3"]),
        (robot("target = 1", "target = [1, 2]"), &["line 8", "`target`"]),
        (robot("target = 1", "weight = 1"), &["line 8", "belong to a term of `reward`"]),
        (robot(", range = [-inf, 1.5]", ""), &["line 16", "`range`"]),
        (robot("frame_skip = 50", "frame_skip = 0"), &["task.toml", "`frame_skip` must be"]),
        (robot("model.xml", "gone.xml"), &["line 2", "gone.xml"]),
        (model("type=\"slide\"", "type=\"glide\""), &["model.xml", "glide", "line 3"]),
        (model("<motor joint=\"rail\"/>", ""), &["no actuators"]),
        (
            mdp("[0.5, 0.5, 0]", "[0.5, 0.4, 0]"),
            &["task.toml, line 8", "`transitions[1][1]` sums to 0.9, not 1"],
        ),
        (mdp("[0.5, 0.5, 0]", "[1.5, -0.5, 0]"), &["line 8", "not a probability"]),
        (mdp("[0.5, 0.5, 0]", "[0.5, 0.5]"), &["line 8", "has 2 entries"]),
        (mdp("[1.0, 0.5]", "[1.0, nan]"), &["line 11", "`rewards[1][1]` is NaN"]),
        (mdp("terminal = [2]", "terminal = [3]"), &["line 4", "state 3"]),
        (mdp("start = [1, 0, 0]", "start = []"), &["line 2", "`start` sums to 0"]),
        ((String::new(), String::new()), &["either a [robot] table or an [mdp] table"]),
    ] {
        let Err(Error::Input(message)) = open(&task, &model) else { panic!("accepted: {words:?}") };
        assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not in: {message}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved_on_windows = format!("\u{feff}{}", MDP.replace('\n', "\r\n"));
    assert_eq!(open(&saved_on_windows, "").unwrap().mdp(), open(MDP, "").unwrap().mdp());
}

#[test]
fn an_mdp_moves_by_its_table() {
    let (mut env, rng) = (open(MDP, "").unwrap().env().unwrap(), &mut stream(0, "test"));
    let mut seen = vec![];
    for _ in 0..9000 {
        env.reset(rng).unwrap();
        assert!(!env.step(&[0.0], rng).unwrap().terminated);
        env.observe(&mut seen);
    }
    let visits: f64 = seen.iter().step_by(3).sum();
    assert!((2800.0..3200.0).contains(&visits), "{visits}");
    env.reset(rng).unwrap();
    assert_eq!(env.step(&[1.0], rng).unwrap(), sbeed_envs::Step::new(-0.1, true));
}

#[test]
fn an_unstable_simulation_is_an_error_and_not_a_silent_reset() {
    let stiff = MODEL.replace("axis=", "stiffness=\"1e9\" axis=");
    let mut batch = open(ROBOT, &stiff).unwrap().batch(1).unwrap();
    batch.reset(&[Some(0)]).unwrap();
    assert!(batch.step(&[1.0]).unwrap_err().to_string().contains("unstable"));
}

#[test]
fn a_fatal_error_in_mujoco_does_not_end_the_process() {
    // The block slides into a wall of boxes, whose contacts overflow the small memory.
    let wall = r#"<geom type="box" size="0.1 0.1 0.1" pos="0.4 0 1"/>"#.repeat(40);
    let model = |memory| {
        MODEL.replace("<worldbody>", &format!("<size memory=\"{memory}K\"/><worldbody>{wall}"))
    };
    let crash = |memory| {
        let mut batch = open(ROBOT, &model(memory)).ok()?.batch(1).ok()?;
        batch.reset(&[Some(0)]).ok()?;
        batch.step(&[4.0]).err().map(|error| error.to_string())
    };
    let messages: Vec<String> = (8..120).filter_map(crash).collect();
    assert!(messages.iter().any(|message| message.starts_with("MuJoCo stopped")), "{messages:?}");
    assert!(!std::path::Path::new("MUJOCO_LOG.TXT").exists());
}
