//! Measures each claim of docs/theory.md, prints its table and redraws its figure.
//!
//!     cargo bench --bench theory -- CLAIM

mod cases;
mod features;
mod rate;
mod studies;

use std::path::Path;

use sbeed::exact::Bellman;
use sbeed::plot::{Axis, Curve, Figure, Panel, curve_of};
use sbeed::{Error, Result};

use cases::{GAMMA, baird_errors, coin_gap, coin_values, random_mdp, rare_jackpot, solver};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let claim = std::env::args().nth(1).unwrap_or_default();
    let panels = match claim.as_str() {
        "mdp" => finite_mdps()?,
        "double-sampling" => double_sampling()?,
        "baird" => baird()?,
        "rate" => rate::panels()?,
        "features" => features::panels()?,
        "noise" => studies::noise()?,
        "offline" => studies::offline()?,
        "spectrum" => studies::spectrum()?,
        _ => {
            let claims = "mdp, double-sampling, noise, baird, rate, features, offline or spectrum";
            return Err(Error::Input(format!("name a claim: {claims}")));
        }
    };
    Figure { panels }
        .save(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/figures/{claim}.svg")))
}

fn line(label: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Curve {
    Curve { label: label.to_owned(), points: points.into_iter().collect(), band: vec![] }
}

/// The slope of the least-squares line through the points' logarithms.
fn log_slope(points: &[(f64, f64)]) -> f64 {
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|(x, y)| of(x.ln(), y.ln())).sum::<f64>() / points.len() as f64
    };
    let (x_mean, y_mean) = (mean(&|x, _| x), mean(&|_, y| y));
    mean(&|x, y| (x - x_mean) * (y - y_mean)) / mean(&|x, _| (x - x_mean).powi(2))
}

/// Each job gets a pool of one thread, so that jobs do not wait for one another's halves.
fn side_by_side<J: Sync, T: Send>(
    jobs: &[J],
    work: impl Fn(&J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = std::sync::atomic::AtomicUsize::new(0);
    let take = || {
        Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
            .filter(|&index| index < jobs.len())
    };
    let worker = || {
        sbeed::with_threads(1, || {
            std::iter::from_fn(take)
                .map(|index| Ok((index, work(&jobs[index])?)))
                .collect::<Result<Vec<_>>>()
        })
    };
    let done = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().expect("a job panicked"))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

fn finite_mdps() -> Result<Vec<Panel>> {
    let variants = [
        ("kernel", ""),
        ("neural", "dual.kind=neural"),
        ("kernel, uniform", "batch.behaviour=uniform"),
        ("neural, uniform", "dual.kind=neural batch.behaviour=uniform"),
        ("kernel, saddle", "solver.gradient=saddle objective.trace=0"),
        ("kernel, λ = 0.1", "objective.lambda=0.1"),
    ];
    let problems = [(20, 4, 0.3), (20, 4, 1.0), (10, 3, 0.3), (5, 2, 0.5)];
    let metrics = ["exact_value_error", "exact_policy_error"];
    let mut panels = ["max |V − V*| / max |V*|", "total variation of π"].map(|label| Panel {
        title: "worst state".to_owned(),
        x: Axis::linear("environment steps"),
        y: Axis::log(label),
        curves: vec![],
    });
    for (label, assignments) in variants {
        let runs = side_by_side(
            &Vec::from_iter(problems.into_iter().zip(0..)),
            |&((states, actions, lambda), seed)| {
                let mut solver = solver(
                    &random_mdp(states, actions, seed)?,
                    &format!("seed={seed} objective.lambda={lambda} {assignments}"),
                )?;
                let mut series = [vec![], vec![]];
                while solver.steps() < solver.settings().steps {
                    let log = solver.iterate()?;
                    series.iter_mut().zip(metrics).for_each(|(series, name)| {
                        series.extend(log.get(name).map(|y| (solver.steps() as f64, y)))
                    });
                }
                Ok(series)
            },
        )?;
        for (index, panel) in panels.iter_mut().enumerate() {
            let series: Vec<_> = runs.iter().map(|run| run[index].clone()).collect();
            println!(
                "{label:16} {:19} {:.4?}",
                metrics[index],
                Vec::from_iter(series.iter().map(|run| run[run.len() - 1].1))
            );
            panel.curves.push(Curve { band: vec![], ..curve_of(label, &series, &[]) });
        }
    }

    let task = rare_jackpot()?;
    let bellman = Bellman::new(task.mdp().expect("the task is finite"), GAMMA)?;
    let learned = side_by_side(&[0, 1, 2, 3], |seed| {
        let mut solver = solver(&task, &format!("seed={seed} objective.lambda=0.5"))?;
        while solver.steps() < solver.settings().steps {
            solver.iterate()?;
        }
        Ok(bellman.tables(solver.agent())?.policy[(0, 1)])
    })?;
    println!(
        "the rare arm's probability is {:.3}; learned: {learned:.3?}",
        bellman.solve(0.5).policy[(0, 1)]
    );
    Ok(panels.into())
}

fn double_sampling() -> Result<Vec<Panel>> {
    let mut panels = vec![];
    for gradient in ["saddle", "corrected"] {
        let (etas, mut curves) = ([0.0, 0.5, 1.0], vec![]);
        let runs =
            side_by_side(&etas, |&eta| coin_values(eta, &format!("solver.gradient={gradient}")))?;
        for (eta, values) in etas.iter().zip(&runs) {
            let ([low, high], gap) = (values[values.len() - 1], coin_gap(*eta));
            println!(
                "{gradient:9} η = {eta:3}: V = {low:.3}, {high:.3}; closed form {:.3}, {:.3}",
                5.0 - gap / 2.0,
                5.0 + gap / 2.0
            );
            curves.push(line(
                &format!("η = {eta}"),
                values.iter().zip(1..).map(|([low, high], t)| (f64::from(t), high - low)),
            ));
        }
        curves.extend(etas.map(|eta| {
            line("closed form", [0.0, runs[0].len() as f64].map(|t| (t, coin_gap(eta))))
        }));
        panels.push(Panel {
            title: gradient.to_owned(),
            x: Axis::linear("iterations"),
            y: Axis::linear("V(1) − V(0)"),
            curves,
        });
    }
    Ok(panels)
}

fn baird() -> Result<Vec<Panel>> {
    let curves = side_by_side(&["saddle", "corrected", "semi"], |gradient| {
        let errors = baird_errors(gradient, 100_000)?;
        println!(
            "{gradient:9}: max |V| is {:.1e} after 10000 iterations, {:.1e} after {}",
            errors[9999],
            errors[errors.len() - 1],
            errors.len()
        );
        let moments =
            (0..=150).map(|index| (errors.len() as f64).powf(f64::from(index) / 150.0).round());
        Ok(line(gradient, moments.map(|t| (t, errors[t as usize - 1]))))
    })?;
    Ok(vec![Panel {
        title: "Baird's counterexample".to_owned(),
        x: Axis::log("iterations"),
        y: Axis::log("max |V − V*|"),
        curves,
    }])
}
