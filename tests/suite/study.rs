//! Studies through the command.

use std::os::unix::fs::PermissionsExt;

use sbeed::Study;

use crate::support::{Desk, TINY, expect, svg_text};

const SMALL: &str = "[settings]\nsteps = 1024\nbatch = { envs = 4, horizon = 64 }\ndual.features = 8\nnetwork.hidden = [8]\neval.episodes = 2\n";
const HOSTILE: [&str; 5] =
    ["<b>&amp;</b>", "a, \"b\" c", "=1+1", "$(touch pwned) `touch pwned` '", "../../out_%j\\"];

fn summary(desk: &Desk, study: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(desk.path(&format!("{study}/summary.csv")))
        .unwrap()
        .records()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn compare_gives_the_runs_of_train_with_a_figure_and_a_table() {
    let desk = Desk::new();
    desk.run(&format!(
        "compare Pendulum-v1 CartPole-v1 --seeds 2 --seed 4 --steps 1k {TINY} --out both"
    ));
    desk.run(&format!("train CartPole-v1 --dual neural --seed 5 --steps 1k {TINY} --out one"));
    assert!(desk.outcome("both/CartPole-v1/neural/seed-5") == desk.outcome("one"));

    let svg = desk.read("both/curves.svg");
    assert!(
        ["Pendulum-v1", "CartPole-v1", "kernel", "neural"]
            .iter()
            .all(|word| svg_text(&svg).contains(&(*word).to_owned()))
    );
    assert_eq!(svg.matches("<polygon").count(), 4, "a band for each dual on each task");
    let finals = [4, 5].map(|seed| {
        desk.outcome(&format!("both/Pendulum-v1/kernel/seed-{seed}")).1[16][2]
            .parse::<f64>()
            .unwrap()
    });
    assert_eq!(summary(&desk, "both")[0][5].parse(), Ok((finals[0] + finals[1]) / 2.0));

    desk.run("plot both/CartPole-v1 both/CartPole-v1/neural --metric singular_1_max --x seconds --log --out figures/a.svg");
    assert_eq!(desk.read("figures/a.svg").matches("<polygon").count(), 1);
}

#[test]
fn running_a_study_again_finishes_only_what_is_missing() {
    let desk = Desk::new();
    let study = |seeds: usize, gamma: f64| {
        desk.write(
            "s.toml",
            format!("tasks = ['Pendulum-v1']\nseeds = {seeds}\n{SMALL}objective.gamma = {gamma}"),
        )
    };
    study(2, 0.9);
    desk.fails("study s.toml", 0, &["Training 2 runs"]);
    let first = desk.bytes("runs/s/Pendulum-v1/default/seed-0/metrics.csv");
    study(3, 0.9);
    desk.fails("study s.toml", 0, &["Training 1 runs"]);
    assert!(desk.bytes("runs/s/Pendulum-v1/default/seed-0/metrics.csv") == first);

    study(3, 0.8);
    let before = desk.contents();
    desk.fails("study s.toml", 2, &["began with `objective.gamma` = 0.9"]);
    assert!(desk.contents() == before);
    desk.fails("resume runs/s --steps 2k", 0, &["Training 3 runs"]);
    assert_eq!(desk.lines("runs/s/Pendulum-v1/default/seed-2/metrics.csv"), 9);
}

#[test]
fn a_failed_run_stops_no_other_and_is_counted() {
    let desk = Desk::new();
    desk.write("s.toml", format!("tasks = ['Pendulum-v1']\nseeds = 2\n{SMALL}[variants]\nwild.solver = {{ step = 'plain', value_rate = 1e6 }}\ncalm.preset = 'ppo'"));
    desk.fails("study s.toml --out s", 1, &["2 of the runs failed"]);
    let rows = summary(&desk, "s");
    assert_eq!(
        [1, 2, 3].map(|column| [&rows[0][column], &rows[1][column]]),
        [["wild", "calm"], ["2", "2"], ["2", "0"]]
    );
    assert!(
        desk.read("s/report.html").contains("diverged")
            && desk.read("s/summary.tex").contains("2 failed")
    );
}

#[test]
fn grids_and_random_searches_expand_the_same_from_any_spelling() {
    let desk = Desk::new();
    let text = "tasks = ['Pendulum-v1']\nseeds = [7, 9]\n[variants]\na = {}\nb = { 'dual.kind' = 'neural' }\n\
        [grid]\nobjective.eta = [0.5, 1]\n'network.hidden' = [[8], [8, 8], []]\n\
        [random]\nsamples = 5\nkeys.solver.kl = { log_uniform = [0.001, 0.1] }\nkeys.'solver.rounds' = { integer = [2, 4] }\n";
    desk.write("plain.toml", text);
    desk.write("windows.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let [runs, same] = ["plain.toml", "windows.toml"]
        .map(|name| Study::read(desk.path(name)).unwrap().runs().unwrap());
    assert!(runs == same && runs.len() == 2 * 2 * 6 * 5);
    assert!(runs.iter().all(|run| (0.001..=0.1).contains(&run.solver.kl)
        && (2..=4).contains(&run.solver.rounds)
        && [7, 9].contains(&run.seed)));
    let (a, b) = runs.split_at(60);
    assert!(
        a.iter().zip(b).all(|(a, b)| a.solver == b.solver && a.dual.kind != b.dual.kind),
        "variants get the same draws"
    );
}

#[test]
fn a_variant_may_have_its_own_seeds() {
    let desk = Desk::new();
    desk.write("s.toml", "tasks = ['Pendulum-v1']\nseeds = 3\nsettings.seed = 10\n[variants]\na = {}\nb.seeds = 2\nc.seeds = [7]");
    let runs = Study::read(desk.path("s.toml")).unwrap().runs().unwrap();
    let names: Vec<_> = runs.iter().map(|run| format!("{}{}", run.label, run.seed)).collect();
    assert_eq!(names, ["a10", "a11", "a12", "b10", "b11", "c7"]);
}

#[test]
fn a_wrong_study_is_refused_before_anything_is_written() {
    let desk = Desk::new();
    let huge: String = (0..40).map(|key| format!("k{key} = [1, 2, 3]\n")).collect();
    for (rest, words) in [
        (format!("[grid]\n{huge}").as_str(), "the limit is 10000"),
        ("seeds = [1, 1]", "listed twice"),
        ("[variants]\na.seeds = 0", "`variants.a.seeds` is empty"),
        ("[variants]\na.seeds = 'many'", "`variants.a.seeds`: expected a number of seeds"),
        ("[variants]\na.seeds = 9999\nb = {}", "10002 runs"),
        ("sedes = 3", "unknown field `sedes`"),
        ("[grid]\nobjective.eta = [0, 2]", "variant `objective.eta=2`: `objective.eta` must be"),
        ("[grid]\nobjective.eta = 1", "must be a list"),
        ("[variants.a]\ndual.knid = 'none'", "did you mean `dual.kind`"),
        ("[random]\nsamples = 2\nkeys.solver.kl.log_uniform = [0, 1]", "no value to draw"),
        ("[scores]\nHopper-v5 = [0, 1]", "one of the study's tasks"),
    ] {
        desk.write("s.toml", format!("tasks = ['Pendulum-v1']\n{rest}"));
        desk.fails("study s.toml", 2, &[words]);
        assert_eq!(desk.contents().len(), 1);
    }
}

fn hostile_study(desk: &Desk) {
    let variants: String =
        HOSTILE.iter().map(|name| format!("{} = {{}}\n", serde_json::Value::from(*name))).collect();
    desk.write("s.toml", format!("tasks = ['Pendulum-v1']\nseeds = 1\n{SMALL}[variants]\n{variants}[slurm]\ncomment = '$(touch pwned)'"));
}

#[test]
fn names_stay_text_and_inside_the_folder() {
    let desk = Desk::new();
    hostile_study(&desk);
    desk.run("study s.toml --out a/b/study");
    let outside =
        desk.contents().into_iter().filter(|(path, _)| !path.starts_with(desk.path("a/b/study")));
    assert_eq!(outside.count(), 3, "s.toml, a and a/b");

    let legend = svg_text(&desk.read("a/b/study/curves.svg"));
    desk.run("plot a/b/study --out curves.csv");
    desk.run("plot curves.csv --out again.svg");
    assert!(
        svg_text(&desk.read("again.svg")) == legend && desk.read("curves.csv").contains(",'=1+1,")
    );
    for (name, row) in HOSTILE.iter().zip(summary(&desk, "a/b/study")) {
        assert!(legend.contains(&(*name).to_owned()), "{name}");
        assert_eq!(row[1], name.replace("=1", "'=1"));
    }
    let (html, latex) = (desk.read("a/b/study/report.html"), desk.read("a/b/study/summary.tex"));
    assert!(!html.contains("<b>") && html.contains("<td>&lt;b&gt;&amp;amp;&lt;/b&gt;</td>"));
    assert!(
        latex.contains(r"\textless{}b\textgreater{}\&amp;")
            && latex.contains(r"\$(touch")
            && latex.contains(r"out\_\%j\textbackslash{}")
    );
}

/// .ci/slurm tries a real Slurm. Here a stand-in runs the scripts at once, to test their quoting.
#[test]
fn the_slurm_scripts_run_every_run_and_no_name() {
    let mut desk = Desk::new();
    hostile_study(&desk);
    let sbatch = "#!/bin/sh\nlast=0\nfor word; do case $word in --array=*) last=${word#--array=0-};; esac; done\n\
        for id in $(seq 0 $last); do SLURM_ARRAY_TASK_ID=$id sh \"$word\" >&2 || exit; done\necho 17";
    desk.write("bin/sbatch", sbatch);
    std::fs::set_permissions(desk.path("bin/sbatch"), PermissionsExt::from_mode(0o755)).unwrap();
    desk.variables.push((
        "PATH",
        format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap()),
    ));

    let out = "my \"study\" $(touch pwned) '";
    expect(
        desk.program(env!("CARGO_BIN_EXE_sbeed"))
            .args(["study", "s.toml", "--slurm", "--out", out])
            .output()
            .unwrap(),
        0,
        "study",
    );
    assert!(summary(&desk, out).iter().all(|row| &row[4] == "0" && !row[5].is_empty()));
    assert!(desk.contents().iter().all(|(path, _)| !path.ends_with("pwned")));
}
