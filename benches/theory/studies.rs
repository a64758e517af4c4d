//! The claims that take whole studies. Their runs go to runs/theory, and resume from there.

use std::path::{Path, PathBuf};

use sbeed::episodes::{Episodes, Player};
use sbeed::plot::{Across, Axis, Curve, Panel, compare_runs};
use sbeed::study::Results;
use sbeed::{Overrides, Result, RunFolder, Study, Task};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("runs/theory").join(name)
}

fn steps(count: &str) -> Overrides {
    Overrides::new().set("steps", count).set("eval.episodes", 10).set("eval.every", "200k")
}

fn run(name: &str, study: &Study) -> Result<(Vec<RunFolder>, Results)> {
    let folder = study.prepare(folder(name))?;
    let results = folder.train()?;
    println!("{results}");
    Ok((folder.runs()?, results))
}

pub fn noise() -> Result<Vec<Panel>> {
    let (duals, levels) = (["kernel", "neural", "none"], [0.0, 0.3, 0.6, 1.0]);
    let grid = vec![("noise.action".to_owned(), levels.map(Into::into).to_vec())];
    let (_, results) = run(
        "noise",
        &Study { grid, ..Study::compare(&["HalfCheetah-v5"], &duals, 3, steps("200k")) },
    )?;
    let curves = duals.iter().zip(results.rows.chunks(levels.len())).map(|(dual, rows)| Curve {
        label: (*dual).to_owned(),
        points: levels
            .iter()
            .zip(rows)
            .filter_map(|(&level, row)| Some((level, row.iqm?.estimate)))
            .collect(),
        band: rows.iter().filter_map(|row| row.iqm?.bounds).collect(),
    });
    let (x, y) = (Axis::linear("noise.action"), Axis::linear("return after 200k steps"));
    Ok(vec![Panel { title: "HalfCheetah-v5".to_owned(), x, y, curves: curves.collect() }])
}

pub fn offline() -> Result<Vec<Panel>> {
    let (task, data) = (Task::open("Pendulum-v1")?, folder("random.npz"));
    if !data.exists() {
        Episodes::record(&task, Player::Random, 500, 0)?.0.write(&data, task.spec())?;
    }
    let settings =
        Overrides::new().set("data", data.display().to_string()).set("eval.episodes", 20);
    let (runs, _) =
        run("offline", &Study::compare(&[task.name()], &["kernel", "neural"], 3, settings))?;
    Ok(compare_runs(&runs, None, Across::Steps)?.panels)
}

pub fn spectrum() -> Result<Vec<Panel>> {
    let variant = |name: &str| {
        (name.to_owned(), Overrides::new().set("dual.kind", "neural").set("dual.spectrum", name))
    };
    let variants = ["none", "orthogonal", "normalised", "slow_decay"].map(variant).to_vec();
    let tasks = ["HalfCheetah-v5", "Hopper-v5"].map(String::from).to_vec();
    let (runs, _) =
        run("spectrum", &Study { tasks, variants, settings: steps("200k"), ..Study::default() })?;

    let mut panels = vec![];
    for on_task in runs.chunks(runs.len() / 2) {
        let returns = compare_runs(on_task, None, Across::Steps)?.panels.remove(0);
        let mut curves: Vec<Curve> = returns
            .curves
            .iter()
            .map(|curve| Curve { label: curve.label.clone(), ..Curve::default() })
            .collect();
        for (quarter, name) in (0..).zip(["max", "q3", "median", "q1", "min"]) {
            let figure = compare_runs(on_task, Some(&format!("singular_2_{name}")), Across::Steps)?;
            for (spectrum, over_time) in curves.iter_mut().zip(&figure.panels[0].curves) {
                spectrum.points.extend(
                    over_time.points.last().map(|point| (f64::from(quarter) / 4.0, point.1)),
                );
            }
        }
        curves.iter().for_each(|curve| {
            println!(
                "{} {}: {:.2?}",
                returns.title,
                curve.label,
                Vec::from_iter(curve.points.iter().map(|point| point.1))
            )
        });
        let (x, y) =
            (Axis::linear("rank, as a share of 64"), Axis::linear("singular value of layer 2"));
        panels.extend([Panel { title: returns.title.clone(), x, y, curves }, returns]);
    }
    Ok(panels)
}
