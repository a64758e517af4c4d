//! A run that was stopped ends as one that never was.

use std::time::Duration;

use rand::RngExt;
use sbeed::envs::stream;

use crate::support::{Desk, ROOT, TINY, expect, wait_until};

#[test]
fn twenty_kills_and_any_thread_count_give_the_same_bytes() {
    survives_kills("");
}

#[test]
fn so_they_do_while_replay_closes_and_forgets_pages() {
    let desk = survives_kills(
        "--preset replay --set replay.capacity=3k --set replay.rows=128 --set replay.warm_up=64",
    );
    // Pages have 192 steps. The buffer holds 15, and the checkpoint before it may need one more.
    let pages: Vec<_> = std::fs::read_dir(desk.path("on-1/replay"))
        .unwrap()
        .map(|page| page.unwrap().path())
        .collect();
    assert!((15..=16).contains(&pages.len()), "{pages:?}");
    pages.iter().for_each(|page| std::fs::write(page, "other").unwrap());
    desk.fails("resume on-1 --steps 17k", 2, &["on-1/replay/", "damaged"]);
}

fn survives_kills(form: &str) -> Desk {
    let (desk, rng) = (Desk::new(), &mut stream(0, "kills"));
    let train = format!(
        "train Hopper-v5 --steps 16k {form} {TINY} --set checkpoint.every=128 --set eval.every=1k"
    );
    for threads in [1, 2, 8] {
        desk.run(&format!("{train} --threads {threads} --out on-{threads}"));
        assert!(desk.outcome(&format!("on-{threads}")) == desk.outcome("on-1"));
    }
    let mut child = desk.start(&format!("{train} --out killed"));
    for kill in 0..20 {
        wait_until(|| {
            desk.path("killed/config.toml").exists() && desk.lines("killed/metrics.csv") >= 6 * kill
        });
        std::thread::sleep(Duration::from_micros(rng.random_range(0..12_000)));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "it ended before kill {kill}");
        child = desk.start("resume killed");
    }
    expect(child.wait_with_output().unwrap(), 0, "resume");
    assert!(desk.outcome("killed") == desk.outcome("on-1"));
    desk
}

/// These sizes give uneven groups of copies, and several blocks of rows, features and partial sums.
#[test]
fn work_that_threads_share_gives_the_same_bytes() {
    let desk = Desk::new();
    let train = "train Pendulum-v1 --preset large --steps 8k --set batch.envs=35 --set batch.horizon=125 \
        --set solver.minibatch=4200 --set solver.rounds=2 --set network.hidden=[70] --set dual.features=150";
    for threads in [1, 2, 7] {
        desk.run(&format!("{train} --threads {threads} --out on-{threads}"));
        assert!(desk.outcome(&format!("on-{threads}")) == desk.outcome("on-1"));
    }
}

#[test]
fn every_form_of_the_solver_extends_exactly() {
    let desk = Desk::new();
    desk.run("record Pendulum-v1 --random --episodes 3 --out random.npz");
    let replay = "--set replay.rows=64 --set replay.warm_up=100 --set solver.anneal_steps=2k";
    for (index, form) in [
        "Ant-v5 --set noise.action=0.2 --set noise.observation=0.1 --set dual.approximation=nystrom --set dual.bandwidth=median",
        "CartPole-v1 --dual neural --set dual.spectrum=normalised",
        "Pendulum-v1 --dual neural --set dual.spectrum=slow_decay",
        "Pendulum-v1 --preset theorem",
        "Pendulum-v1 --preset ppo",
        &format!("Pendulum-v1 --preset replay --set replay.capacity=300 {replay}"),
        &format!("Pendulum-v1 --data random.npz --dual kernel {replay}"),
        &format!("Pendulum-v1 --preset replay --dual kernel {replay}"),
    ]
    .iter()
    .enumerate()
    {
        desk.run(&format!("train {form} {TINY} --steps 1024 --out whole-{index}"));
        desk.run(&format!("train {form} {TINY} --steps 512 --out halves-{index}"));
        desk.run(&format!("resume halves-{index} --steps 1024"));
        for file in ["policy.safetensors", "config.toml"] {
            assert!(desk.bytes(&format!("whole-{index}/{file}")) == desk.bytes(&format!("halves-{index}/{file}")), "{form}: {file}");
        }
    }
    std::fs::remove_file(desk.path("random.npz")).unwrap();
    desk.run("record Pendulum-v1 --random --episodes 4 --out random.npz");
    desk.fails("resume halves-6 --steps 2k", 2, &["random.npz has changed"]);
}

#[test]
fn a_changed_task_file_is_noticed() {
    let (desk, chain) = (Desk::new(), include_str!("../../examples/chain.toml"));
    desk.write("chain.toml", chain);
    desk.run(&format!("train chain.toml --steps 64 {TINY} --out a"));
    desk.write("chain.toml", format!("# A new comment.\n{chain}").replace('\n', "\r\n"));
    desk.run("eval a");
    desk.write("chain.toml", chain.replace("[0.4, 0.0]", "[4.0, 0.0]"));
    for command in ["eval a", "resume a --steps 128"] {
        desk.fails(command, 2, &["chain.toml: the file has changed"]);
    }
}

#[test]
fn a_signal_saves_the_run_and_a_lock_keeps_others_out() {
    let desk = Desk::new();
    for signal in ["INT", "TERM"] {
        let child = desk.start(&format!(
            "train Pendulum-v1 --steps 1e9 {TINY} --set checkpoint.every=1e9 --out {signal}"
        ));
        wait_until(|| desk.lines(&format!("{signal}/metrics.csv")) > 2);
        desk.fails(&format!("resume {signal}"), 2, &["another process"]);
        desk.program("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        expect(child.wait_with_output().unwrap(), 130, signal);

        let steps = 64 * (desk.lines(&format!("{signal}/metrics.csv")) - 1);
        desk.fails(
            &format!("resume {signal} --steps {}", steps + 64),
            0,
            &[&format!("from step {steps}")],
        );
        let seconds = sbeed::RunFolder::open(desk.path(signal))
            .unwrap()
            .metrics()
            .unwrap()
            .series("step", "seconds")
            .unwrap();
        assert!(seconds.is_sorted_by(|a, b| a.0 + 64.0 == b.0 && a.1 < b.1));
    }
}

#[test]
fn a_finished_run_is_left_alone_and_damage_costs_nothing() {
    let desk = Desk::new();
    let train = format!("train Pendulum-v1 {TINY} --set checkpoint.every=128 --set eval.every=128");
    desk.run(&format!("{train} --steps 512 --out a"));
    let unchanged = |arguments: &str, status, words: &[&str]| {
        let before = desk.contents();
        desk.fails(arguments, status, words);
        assert!(desk.contents() == before, "{arguments}");
    };
    unchanged("resume a", 0, &[]);
    unchanged("resume a --steps 100", 0, &[]);

    let config = desk.read("a/config.toml");
    desk.write("a/config.toml", config.replace("gamma = 0.99", "gamma = 0.9"));
    unchanged("resume a --steps 1k", 2, &["began with `objective.gamma` = 0.99"]);
    desk.write("a/config.toml", config);

    let sound = desk.bytes("a/checkpoint.bin");
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped, &sound[..sound.len() - 1], &[]] {
        desk.write("a/checkpoint.bin", damaged);
        unchanged("resume a --steps 1k", 2, &["checkpoint is damaged", "the checkpoint before it"]);
    }
    std::fs::remove_file(desk.path("a/checkpoint.bin")).unwrap();
    desk.fails("resume a --steps 1k", 0, &["from step 384"]);
    desk.run(&format!("{train} --steps 1k --out b"));
    assert!(desk.outcome("a") == desk.outcome("b"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_costs_no_earlier_result() {
    let desk = Desk::new();
    let train = format!("train Pendulum-v1 {TINY} --set checkpoint.every=128 --set eval.every=128");
    desk.run(&format!("{train} --steps 1k --out whole"));
    for file in ["checkpoint.bin", "policy.safetensors"] {
        desk.run(&format!("{train} --steps 512 --out {file}"));
        let before = desk.bytes(&format!("{file}/checkpoint.bin"));
        std::os::unix::fs::symlink("/dev/full", desk.path(&format!("{file}/{file}.partial")))
            .unwrap();
        desk.fails(
            &format!("resume {file} --steps 1k"),
            1,
            &[&format!("cannot write {file}/{file}: No space left")],
        );
        assert!(
            desk.bytes(&format!("{file}/checkpoint.bin")) == before
                && desk.mean_return(file).is_finite()
        );
        desk.run(&format!("resume {file}"));
        assert!(desk.outcome(file) == desk.outcome("whole"));
    }
}

/// A desk with a copy of a stored run, named `old`.
fn desk_with(fixture: &str) -> Desk {
    let desk = Desk::new();
    for file in
        std::fs::read_dir(format!("{ROOT}/tests/fixtures/{fixture}")).unwrap().map(Result::unwrap)
    {
        desk.write(
            &format!("old/{}", file.file_name().display()),
            std::fs::read(file.path()).unwrap(),
        );
    }
    desk
}

#[test]
fn a_replay_buffer_of_format_1_keeps_its_steps() {
    let desk = desk_with("replay-format-1");
    let old = desk.bytes("old/checkpoint.bin");
    desk.fails("resume old --steps 288", 0, &["from step 256"]);
    let page = std::fs::read_dir(desk.path("old/replay")).unwrap().next().unwrap().unwrap();
    // A page starts with its length and its observations: 256 of Pendulum's, as they were stored.
    let page = std::fs::read(page.path()).unwrap();
    assert_eq!(page[..2], [0x80, 0x06], "768 as a varint");
    assert!(page[2..2 + 4 * 768].chunks(12).all(|row| old.windows(12).any(|stored| stored == row)));
    desk.fails("resume old --steps 320", 0, &["from step 288"]);
}

#[test]
fn a_run_folder_of_format_1_opens_evaluates_and_resumes() {
    let desk = desk_with("run-format-1");
    let (run, old_metrics) =
        (sbeed::RunFolder::open(desk.path("old")).unwrap(), desk.read("old/metrics.csv"));
    let logged = run.metrics().unwrap().last("eval_return").unwrap().unwrap();
    // Other processors round differently, so the return is near the logged one and not equal to it.
    assert!((run.evaluate(20, 0).unwrap().mean / logged - 1.0).abs() < 0.02 && logged > -300.0);

    desk.fails("resume old --steps 210k", 0, &["from step 200704"]);
    assert!(
        desk.read("old/metrics.csv").starts_with(&old_metrics)
            && desk.lines("old/metrics.csv") == 104
    );
    assert!(desk.mean_return("old") > -300.0);
}

#[test]
fn a_stored_config_that_lacks_a_later_key_does_not_take_it_from_the_preset() {
    let desk = Desk::new();
    let old = include_str!("../fixtures/run-format-1/config.toml");
    assert!(!old.contains("input_gain"));
    desk.write("ant.toml", format!("format = 1\n{}", &old[old.find("[objective]").unwrap()..]));
    let gain = |overrides: sbeed::Overrides| overrides.open("Ant-v5").unwrap().1.network.input_gain;
    assert_eq!(gain(sbeed::Overrides::new().file(&desk.path("ant.toml")).unwrap()), 1.0);
    assert_eq!(gain(sbeed::Overrides::new()), 0.3);
}
