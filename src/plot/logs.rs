//! One metric of many runs, sorted by task and variant.

use rayon::prelude::*;
use sbeed_envs::{Task, suggestion};

use super::labels::{grouped, labels};
use super::{Across, Axis, Figure, Panel, curve_of};
use crate::run::Status;
use crate::{Error, Result, RunFolder, Settings};

/// What a comparison is drawn from. It comes from run folders, and from tables of curves.
#[derive(Clone, Debug)]
pub struct Logs {
    pub(super) metric: String,
    pub(super) variants: Vec<Variant>,
}

/// Runs on one task that differ only in their seeds.
#[derive(Clone, Debug)]
pub(super) struct Variant {
    pub task: String,
    pub label: String,
    /// Whether its steps are rows of stored episodes.
    pub offline: bool,
    pub runs: Vec<Log>,
}

/// One run.
#[derive(Clone, Debug)]
pub(super) struct Log {
    pub seed: String,
    pub failed: bool,
    pub points: Vec<Point>,
}

/// A value of the metric, after its place in [`Across::COLUMNS`].
pub(super) type Point = ([Option<f64>; 4], f64);

impl Log {
    pub fn new(run: &RunFolder, points: Vec<Point>) -> Self {
        let failed = matches!(run.status(), Status::Failed(_));
        Self { seed: run.settings().seed.to_string(), failed, points }
    }

    /// None if the run has no such column, as a kernel dual has no singular values.
    fn of(run: &RunFolder, metric: &str) -> Result<Option<Self>> {
        let (metrics, [step, seconds, iteration, _]) = (run.metrics()?, Across::COLUMNS);
        if !metrics.names()?.iter().any(|name| name == metric) {
            return Ok(None);
        }
        let rows = metrics.rows([step, seconds, iteration, metric])?.into_iter();
        let point = |[step, seconds, iteration, value]: [Option<f64>; 4]| {
            Some(([step, seconds, iteration, None], value?))
        };
        Ok(Some(Self::new(run, rows.filter_map(point).collect())))
    }
}

impl Variant {
    /// Sorts the runs' logs by task and settings, and names each set.
    pub fn sorted(runs: &[RunFolder], logs: Vec<Option<Log>>) -> Result<Vec<Self>> {
        let tasks = grouped(runs.iter().zip(logs), |(run, _)| run.settings().task.clone());
        let names: Vec<&str> =
            tasks.iter().map(|runs| runs[0].0.settings().task.as_str()).collect();
        let mut variants = vec![];
        for (on_task, &name) in tasks.into_iter().zip(&names) {
            let short = Task::short_name(name);
            let shared =
                names.iter().any(|&other| other != name && Task::short_name(other) == short);
            let alike = grouped(on_task, |(run, _)| Settings { seed: 0, ..run.settings().clone() });
            let labels =
                labels(&alike.iter().map(|runs| runs[0].0.settings()).collect::<Vec<_>>())?;
            variants.extend(labels.into_iter().zip(alike).map(|(label, runs)| Self {
                task: if shared { name } else { short }.to_owned(),
                label,
                offline: runs[0].0.settings().is_offline(),
                runs: runs.into_iter().filter_map(|(_, log)| log).collect(),
            }));
        }
        Ok(variants)
    }
}

impl Logs {
    /// Reads a column of the runs' `metrics.csv`. Without a metric it is `return`, or
    /// `eval_return` if a run learned from stored episodes.
    pub fn of(runs: &[RunFolder], metric: Option<&str>) -> Result<Self> {
        let offline = runs.iter().any(|run| run.settings().is_offline());
        let metric = metric.unwrap_or(if offline { "eval_return" } else { "return" });
        let logs: Vec<_> =
            runs.par_iter().map(|run| Log::of(run, metric)).collect::<Result<_>>()?;
        if logs.iter().all(Option::is_none) {
            runs.iter().try_for_each(|run| run.metrics()?.rows([metric]).map(drop))?;
        }
        Ok(Self { metric: metric.to_owned(), variants: Variant::sorted(runs, logs)? })
    }

    /// The variants with these labels, in this order.
    pub fn only(mut self, labels: &[impl AsRef<str>]) -> Result<Self> {
        let known = || self.variants.iter().map(|variant| &variant.label);
        let labels = || labels.iter().map(AsRef::as_ref);
        if let Some(label) = labels().find(|label| !known().any(|known| known == label)) {
            let known = grouped(known(), |&label| label).into_iter().map(|same| same[0]);
            let hint = suggestion(label, known.collect::<Vec<_>>());
            return Err(Error::Input(format!("no curve is named `{label}`; {hint}")));
        }
        let place = |variant: &Variant| labels().position(|label| label == variant.label);
        self.variants.retain(|variant| place(variant).is_some());
        let mut tasks = grouped(self.variants, |variant| variant.task.clone());
        tasks.iter_mut().for_each(|variants| variants.sort_by_key(place));
        Ok(Self { variants: tasks.into_iter().flatten().collect(), ..self })
    }

    /// A panel for each horizontal axis and each task, with a curve for each variant.
    pub fn figure(&self, across: &[Across]) -> Result<Figure> {
        let tasks = grouped(&self.variants, |variant| &variant.task);
        let panels = across
            .iter()
            .flat_map(|&across| tasks.iter().map(move |variants| self.panel(variants, across)));
        Ok(Figure { panels: panels.collect::<Result<_>>()? })
    }

    fn panel(&self, variants: &[&Variant], across: Across) -> Result<Panel> {
        let mut curves = vec![];
        for Variant { task, label, runs, .. } in variants {
            let series = |failed: bool| {
                let of = |log: &Log| {
                    log.points.iter().map(|&(at, y)| Some((at[across as usize]?, y))).collect()
                };
                let all = runs.iter().filter(|log| log.failed == failed).map(of);
                all.collect::<Option<Vec<_>>>().ok_or_else(|| {
                    let column = Across::COLUMNS[across as usize];
                    Error::Input(format!(
                        "`{label}` on {task} has a value without its `{column}`; \
                         `--x` chooses among steps, seconds, iterations and radius"
                    ))
                })
            };
            curves.push(curve_of(label, &series(false)?, &series(true)?));
        }
        curves.retain(|curve| !curve.points.is_empty());
        Ok(Panel {
            title: variants[0].task.clone(),
            x: across.axis(variants[0].offline),
            y: Axis::linear(&self.metric.replace('_', " ")),
            curves,
        })
    }
}

/// A panel for each task, with a curve for each set of runs that differ only in their seeds.
///
/// The metric is that of [`Logs::of`].
pub fn compare_runs(runs: &[RunFolder], metric: Option<&str>, across: Across) -> Result<Figure> {
    Logs::of(runs, metric)?.figure(&[across])
}
