//! From run folders to curves.

use rayon::prelude::*;
use sbeed_envs::Task;
use toml::Value;

use super::{Axis, Curve, Figure, Panel};
use crate::run::Status;
use crate::statistics::aggregate;
use crate::{Error, Result, RunFolder, Settings};

/// The most points on a curve.
const POINTS: usize = 200;
const RESAMPLES: usize = 500;

type Series = Vec<(f64, f64)>;

/// What the horizontal axis counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Across {
    /// Environment steps
    #[default]
    Steps,
    /// Seconds of wall clock
    Seconds,
    /// Iterations of the solver
    Iterations,
}

impl Across {
    fn column(self) -> &'static str {
        match self {
            Self::Steps => "step",
            Self::Seconds => "seconds",
            Self::Iterations => "iteration",
        }
    }

    fn axis(self, settings: &Settings) -> Axis {
        Axis::linear(match self {
            Self::Steps if settings.data.is_empty() => "environment steps",
            Self::Steps => "rows drawn",
            Self::Seconds => "seconds",
            Self::Iterations => "iterations",
        })
    }
}

/// A series' value at x: on the line between its neighbours, or beyond its ends the nearer end.
fn interpolate(series: &Series, x: f64) -> f64 {
    let after = series.partition_point(|point| point.0 < x).min(series.len() - 1);
    let ((x0, y0), (x1, y1)) = (series[after.saturating_sub(1)], series[after]);
    if x >= x1 || x1 <= x0 { y1 } else { y0 + (y1 - y0) * (x - x0) / (x1 - x0) }
}

/// The interquartile mean of some runs' series, with its 95% bootstrap band.
///
/// Runs that logged at different places are put on one grid, which covers what all have reached.
/// A run in `failed` stopped early for good: it keeps its last value, so that it still counts.
pub fn curve_of(label: &str, runs: &[Series], failed: &[Series]) -> Curve {
    let all: Vec<&Series> = runs.iter().chain(failed).filter(|series| !series.is_empty()).collect();
    let ends = |runs: &[Series]| {
        runs.iter().filter_map(|series| Some(series.last()?.0)).collect::<Vec<_>>().into_iter()
    };
    let end = ends(runs).reduce(f64::min).or(ends(failed).reduce(f64::max)).unwrap_or(0.0);
    let start = all.iter().map(|series| series[0].0).fold(f64::NEG_INFINITY, f64::max).min(end);

    let mut grid: Vec<f64> = all
        .iter()
        .flat_map(|series| series.iter().map(|point| point.0))
        .filter(|x| (start..=end).contains(x))
        .collect();
    grid.sort_unstable_by(f64::total_cmp);
    grid.dedup();
    if grid.len() > POINTS {
        grid = (0..POINTS).map(|index| grid[index * (grid.len() - 1) / (POINTS - 1)]).collect();
    }
    let at = |&x: &f64| {
        aggregate(&[all.iter().map(|series| interpolate(series, x)).collect()], RESAMPLES)
    };
    let intervals: Vec<_> = grid.par_iter().map(at).collect();
    Curve {
        label: label.to_owned(),
        points: grid.iter().zip(&intervals).map(|(&x, interval)| (x, interval.estimate)).collect(),
        band: intervals.iter().filter_map(|interval| interval.bounds).collect(),
    }
}

/// One run's training return and evaluations.
pub fn learning_curve(run: &RunFolder) -> Result<Figure> {
    let metrics = run.metrics()?;
    let mut curves = vec![];
    for (label, column) in [("training episodes", "return"), ("evaluation", "eval_return")] {
        curves.push(curve_of(label, &[metrics.series("step", column)?], &[]));
    }
    curves.retain(|curve| !curve.points.is_empty());
    let title = Task::short_name(&run.settings().task).to_owned();
    Ok(Figure {
        panels: vec![Panel {
            title,
            x: Across::Steps.axis(run.settings()),
            y: Axis::linear("return"),
            curves,
        }],
    })
}

/// The keys in which some settings differ, each with its value in every one of them.
pub(crate) fn differing_settings(all: &[&Settings]) -> Result<Vec<(String, Vec<String>)>> {
    let tables = all
        .iter()
        .map(|settings| Ok(settings.keys()?.into_iter().collect()))
        .collect::<Result<Vec<toml::Table>>>()?;
    let mut keys: Vec<&String> = vec![];
    for key in tables.iter().flat_map(toml::Table::keys) {
        if !keys.contains(&key) && !["seed", "label", "task"].contains(&key.as_str()) {
            keys.push(key);
        }
    }
    let text =
        |value: Option<&Value>| value.map_or("unset".to_owned(), crate::settings::plain_text);
    let differs = |key: &&String| tables.iter().any(|table| table.get(*key) != tables[0].get(*key));
    Ok(keys
        .into_iter()
        .filter(differs)
        .map(|key| (key.clone(), tables.iter().map(|table| text(table.get(key))).collect()))
        .collect())
}

/// Groups items by a key, in the order in which the keys first appear.
fn grouped<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = vec![];
    for item in items {
        let own = key(&item);
        match groups.iter_mut().find(|(known, _)| *known == own) {
            Some((_, group)) => group.push(item),
            None => groups.push((own, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// A run's own label, and where that does not set it apart, the settings that do.
fn labels(variants: &[&Settings]) -> Result<Vec<String>> {
    let mut labels = vec![String::new(); variants.len()];
    for alike in grouped(0..variants.len(), |&index| &variants[index].label) {
        let differing =
            differing_settings(&alike.iter().map(|&index| variants[index]).collect::<Vec<_>>())?;
        for (place, &index) in alike.iter().enumerate() {
            let own = Some(variants[index].label.clone()).filter(|label| !label.is_empty());
            let values = differing.iter().map(|(key, values)| format!("{key}={}", values[place]));
            labels[index] = own.into_iter().chain(values).collect::<Vec<_>>().join(", ");
            if labels[index].is_empty() {
                labels[index] = format!("{:?}", variants[index].dual.kind).to_lowercase();
            }
        }
    }
    Ok(labels)
}

/// A panel for each task, with a curve for each set of runs that differ only in their seeds.
///
/// The metric is a column of `metrics.csv`. Without one it is `return`, or `eval_return` if a run
/// learned from stored episodes.
pub fn compare_runs(runs: &[RunFolder], metric: Option<&str>, across: Across) -> Result<Figure> {
    let offline = runs.iter().any(|run| !run.settings().data.is_empty());
    let metric = metric.unwrap_or(if offline { "eval_return" } else { "return" });
    let read = |run: &RunFolder| -> Result<_> {
        let metrics = run.metrics()?;
        // Some runs may lack a column that others have, as a kernel dual has no singular values.
        let logged = metrics.names()?.iter().any(|name| name == metric);
        Ok(if logged { Some(metrics.series(across.column(), metric)?) } else { None })
    };
    let series: Vec<Option<Series>> = runs.par_iter().map(read).collect::<Result<_>>()?;
    if series.iter().all(Option::is_none) {
        runs.iter().try_for_each(|run| run.metrics()?.series(across.column(), metric).map(drop))?;
    }

    let mut figure = Figure::default();
    for on_task in grouped(runs.iter().zip(series), |(run, _)| run.settings().task.clone()) {
        let settings = on_task[0].0.settings();
        let variants = grouped(on_task, |(run, _)| Settings { seed: 0, ..run.settings().clone() });
        let labels = labels(&variants.iter().map(|runs| runs[0].0.settings()).collect::<Vec<_>>())?;
        let mut curves = vec![];
        for (label, runs) in labels.iter().zip(variants) {
            let (failed, sound): (Vec<_>, Vec<_>) =
                runs.into_iter().partition(|(run, _)| matches!(run.status(), Status::Failed(_)));
            let [failed, sound] = [failed, sound]
                .map(|runs| runs.into_iter().filter_map(|(_, series)| series).collect::<Vec<_>>());
            curves.push(curve_of(label, &sound, &failed));
        }
        curves.retain(|curve| !curve.points.is_empty());
        let title = Task::short_name(&settings.task).to_owned();
        figure.panels.push(Panel {
            title,
            x: across.axis(settings),
            y: Axis::linear(&metric.replace('_', " ")),
            curves,
        });
    }
    Ok(figure)
}

impl Figure {
    /// Refuses a figure without a single point.
    pub fn require_data(self) -> Result<Self> {
        if self.panels.iter().all(|panel| panel.curves.is_empty()) {
            return Err(Error::Input(
                "the runs have logged no value of this metric yet".to_owned(),
            ));
        }
        Ok(self)
    }
}
