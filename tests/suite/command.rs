//! One run through the command, and what the command refuses.

use sbeed::{RunFolder, Settings};

use crate::support::{Desk, ROOT, TINY, svg_text};

#[test]
fn a_run_leaves_its_files_and_its_config_repeats_it() {
    let desk = Desk::new();
    assert!(
        desk.run(&format!("train Hopper-v5 --steps 1k --seed 3 {TINY}"))
            .starts_with("runs/Hopper-v5-1: 1024 steps")
    );
    desk.run("train Hopper-v5 --config runs/Hopper-v5-1/config.toml");
    let (policy, metrics) = desk.outcome("runs/Hopper-v5-1");
    assert!((policy, metrics.clone()) == desk.outcome("runs/Hopper-v5-2"));

    assert!(
        desk.read("runs/Hopper-v5-1/metrics.csv").starts_with("step,seconds,return,eval_return,")
    );
    assert_eq!(metrics.len(), 1 + 16);
    for name in "objective residual dual_explained dual_norm entropy kl stationarity_value stationarity_policy stationarity_dual".split(' ') {
        let column = metrics[0].iter().position(|known| known == name).unwrap();
        assert!(metrics[2..].iter().all(|row| row[column].parse::<f64>().unwrap() != 0.0), "{name}");
    }
    assert!(svg_text(&desk.read("runs/Hopper-v5-1/curve.svg")).contains(&"Hopper-v5".to_owned()));

    let json: serde_json::Value =
        serde_json::from_str(&desk.run("eval runs/Hopper-v5-1 --episodes 2 --seed 3 --json"))
            .unwrap();
    let [a, b] = [0, 1].map(|episode| json["returns"][episode].as_f64().unwrap());
    assert!((json["std"].as_f64().unwrap() - (a - b).abs() / 2.0).abs() < 1e-9);
    assert_eq!(
        (json["mean"].as_f64(), metrics[16][2].parse().ok()),
        (Some((a + b) / 2.0), Some((a + b) / 2.0))
    );
    assert!(!desk.path("MUJOCO_LOG.TXT").exists());
}

#[test]
fn settings_stack_in_their_order() {
    let desk = Desk::new();
    desk.write(
        "mine.toml",
        "\u{feff}steps = \"2k\"\r\nseed = 5\r\n[solver]\r\nepochs = 2\r\nkl = 1\r\n",
    );
    desk.run(&format!("train Pendulum-v1 --set solver.kl=.5 --steps 1_00 --config mine.toml --preset ppo {TINY} --out a"));
    let run = RunFolder::open(desk.path("a")).unwrap();
    let Settings { steps, seed, solver, eval, .. } = run.settings();
    assert_eq!(
        (*steps, *seed, solver.epochs, solver.kl, solver.pull_clip, eval.every),
        (100, 5, 2, 0.5, f64::INFINITY, 20_000)
    );
}

#[test]
fn counts_are_read_as_people_write_them() {
    for text in ["1500000", "1_500_000", "1.5e6", "1500k", "1.5M"] {
        assert_eq!(sbeed::settings::parse_count(text), Ok(1_500_000));
    }
    assert!(
        ["", "k", "-5", "1.5", "1,000", "nan", "1e99"]
            .iter()
            .all(|text| sbeed::settings::parse_count(text).is_err())
    );
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let desk = Desk::new();
    desk.run(&format!("train Pendulum-v1 --steps 64 {TINY} --out old"));
    desk.write("broken.toml", "[objective\n");
    desk.write("future.toml", "format = 2\n");
    desk.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    let before = desk.contents();
    for (arguments, words) in [
        ("train Hoper-v5", "did you mean `Hopper-v5`"),
        ("train Pendulum-v1 --set objective.gama=0.9", "did you mean `objective.gamma`"),
        ("train Pendulum-v1 --set gamma=0.9", "did you mean `objective.gamma`"),
        ("train Pendulum-v1 --set objective.gamma=1", "`objective.gamma` must be"),
        ("train Pendulum-v1 --set objective.eta=nan", "`objective.eta` must be"),
        ("train Pendulum-v1 --set objective.lambda=high", "`objective.lambda`: expected a number"),
        ("train Pendulum-v1 --set solver.gradient=sadle", "expected one of `saddle`"),
        ("train Pendulum-v1 --set batch.envs=-1", "`batch.envs`"),
        (
            "train Pendulum-v1 --set batch.horizon=1000000 --set dual.features=4096",
            "the batch's rows",
        ),
        ("train Pendulum-v1 --set dual.kernel=gausian", "did you mean `gaussian`"),
        ("train Pendulum-v1 --set noise.action=-1", "`noise.action` must be"),
        ("train Pendulum-v1 --set env.gravity=3", "no option `env.gravity`"),
        ("train Pendulum-v1 --set seed", "expected KEY=VALUE"),
        ("train Pendulum-v1 --preset replay --dual none", "`dual.kind` must be kernel or neural"),
        ("train Pendulum-v1 --steps 0", "`steps` must be"),
        ("train Pendulum-v1 --steps many", "not a whole number"),
        ("train Pendulum-v1 --threads 0", "--threads"),
        ("train Pendulum-v1 --out old", "already holds a run"),
        ("train Pendulum-v1 --out broken.toml", "broken.toml"),
        ("train Pendulum-v1 --config broken.toml", "line 1"),
        ("train Pendulum-v1 --config future.toml", "its format is 2"),
        ("train Pendulum-v1 --config deep.toml", "deep.toml"),
        ("train Pendulum-v1 --config /dev/zero", "larger than the limit"),
        ("train CartPole-v1 --config old/config.toml", "these settings are for Pendulum-v1"),
        ("compare Pendulum-v1 --out old", "already holds a run"),
        ("compare Pendulum-v1 Hoper-v5", "did you mean `Hopper-v5`"),
        ("compare Pendulum-v1 --seeds 0", "no runs"),
        ("eval nowhere", "not a run folder"),
        ("eval old --episodes 0", "from 1 to"),
        ("plot old --metric retrun --out a.svg", "did you mean `return`"),
        ("plot old --metric kl --out old/metrics.csv", "already exists"),
        ("plot old --metric kl --out old/config.toml", "ends in .svg"),
        ("export old --out old/policy.safetensors", "ends in .onnx"),
    ] {
        desk.fails(arguments, 2, &[words]);
    }
    assert!(desk.contents() == before);
}

#[test]
fn without_a_gpu_the_message_says_what_to_do_and_nothing_is_made() {
    let mut desk = Desk::new();
    desk.variables.push(("CUDA_VISIBLE_DEVICES", String::new()));
    desk.write("s.toml", "tasks = ['Pendulum-v1']");
    desk.run(&format!("train Pendulum-v1 --steps 64 {TINY} --device cpu --out old"));
    let remedy = if cfg!(feature = "cuda") { "nvidia-smi" } else { "--features cuda" };
    let before = desk.contents();
    for command in
        ["train Pendulum-v1", "resume old --steps 1k", "compare Pendulum-v1", "study s.toml"]
    {
        desk.fails(&format!("{command} --device cuda"), 2, &[remedy, "--device cpu"]);
    }
    assert!(desk.contents() == before);
}

#[test]
fn without_pip_or_mujoco_the_message_says_what_to_do() {
    let mut desk = Desk::new();
    let cache = desk.path("cache").display().to_string();
    let cold =
        [("XDG_CACHE_HOME", cache.clone()), ("HOME", cache), ("SBEED_MUJOCO", String::new())];
    for (variable, value, words) in [
        ("SBEED_PYTHON", "no-such-python", "cannot start `no-such-python`"),
        ("PIP_NO_INDEX", "1", "pip download` failed"),
        ("SBEED_MUJOCO", "elsewhere", "elsewhere has no mujoco/libmujoco"),
    ] {
        desk.variables = [&cold[..], &[(variable, value.to_owned())]].concat();
        desk.fails("train Hopper-v5", 2, &[words, "set SBEED_MUJOCO=DIR"]);
        assert!(!desk.path("runs").exists());
        desk.run(&format!("train Pendulum-v1 --steps 64 {TINY} --out {variable}"));
    }
    // A local copy needs neither.
    let local = sbeed::envs::mujoco::gymnasium_models()
        .unwrap()
        .ancestors()
        .nth(4)
        .unwrap()
        .display()
        .to_string();
    desk.variables =
        [&cold[..], &[("SBEED_PYTHON", "no-such-python".to_owned()), ("SBEED_MUJOCO", local)]]
            .concat();
    assert!(desk.run("tasks").contains("Humanoid-v5"));
}

#[test]
fn divergence_names_the_step_and_keeps_the_last_good_policy() {
    let desk = Desk::new();
    let wild = format!("Pendulum-v1 {TINY} --set solver.step=plain --set solver.value_rate=30");
    let message =
        desk.fails(&format!("train {wild} --out wild"), 1, &["failed at step ", "diverged"]);
    let rows = desk.lines("wild/metrics.csv") - 1;
    assert!(rows > 0 && message.contains(&format!("at step {}:", 64 * (rows + 1))), "{message}");
    desk.run(&format!("train {wild} --steps {} --out cut", 64 * rows));
    assert!(desk.outcome("wild").0 == desk.outcome("cut").0);
    assert!(desk.path("wild/curve.svg").exists() && desk.mean_return("wild").is_finite());
}

#[test]
fn an_unstable_simulation_stops_the_run() {
    let desk = Desk::new();
    // A spring that pushes outwards, so the block's position grows without bound.
    desk.write("block.xml", r#"<mujoco><worldbody><body><joint name="x" type="slide" axis="1 0 0" stiffness="-400"/><geom size="0.1" mass="1"/></body></worldbody><actuator><motor joint="x"/></actuator></mujoco>"#);
    desk.write("block.toml", "[robot]\nmodel = 'block.xml'\nframe_skip = 5\nobservation = [{ read = 'joint_position' }]\nreward = []");
    desk.fails(
        &format!("train block.toml {TINY} --out a"),
        1,
        &["failed at step ", "the simulation is unstable"],
    );
    assert!(
        desk.lines("a/metrics.csv") > 2 && RunFolder::open(desk.path("a")).unwrap().agent().is_ok()
    );
}

#[test]
fn a_damaged_policy_is_refused() {
    let desk = Desk::new();
    desk.run(&format!("train Pendulum-v1 --steps 64 {TINY} --out a"));
    let bytes = desk.bytes("a/policy.safetensors");
    for length in [0, 7, 100, bytes.len() - 1] {
        desk.write("a/policy.safetensors", &bytes[..length]);
        desk.fails("eval a", 2, &["not a usable policy"]);
    }
}

#[test]
fn the_examples_task_files_train_and_animate() {
    let desk = Desk::new();
    desk.run(&format!("train '{ROOT}/examples/chain.toml' --steps 128 {TINY} --out chain"));
    assert!(desk.read("chain/metrics.csv").contains("exact_policy_error"));
    desk.fails("watch chain --out a.svg", 2, &["no shapes"]);

    let drone = format!("'{ROOT}/examples/drone/drone.toml'");
    assert!(desk.run(&format!("check {drone}")).ends_with("no problem found\n"));
    // Seven geoms of the drone, and the marker; the cart and its pole.
    for (task, shapes) in [(drone.as_str(), 8), ("CartPole-v1", 2)] {
        desk.run(&format!("train {task} --steps 128 {TINY} --out {shapes}"));
        desk.run(&format!("watch {shapes} --out a.svg"));
        let svg = desk.read("a.svg");
        let json: serde_json::Value =
            serde_json::from_str(&desk.run(&format!("eval {shapes} --episodes 1 --json"))).unwrap();
        assert!(
            svg_text(&svg)[0].contains(&format!("return {:.1}", json["mean"].as_f64().unwrap()))
        );
        assert!(svg.matches("<polygon").count() == shapes && svg.contains("<animate "));
    }
}

#[test]
fn the_manual_lists_every_key() {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/settings.md")).unwrap();
    for (key, _) in Settings::default().keys().unwrap() {
        assert!(manual.contains(&format!("| `{key}` |")), "{key}");
    }
}
