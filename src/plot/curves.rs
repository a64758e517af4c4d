//! From logged values to curves.

use rayon::prelude::*;
use sbeed_envs::Task;

use super::{Axis, Curve, Figure, Panel};
use crate::statistics::aggregate;
use crate::{Error, Result, RunFolder};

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
    /// The radius of an attack
    Radius,
}

impl Across {
    /// The column of each choice, in their order.
    pub(super) const COLUMNS: [&str; 4] = ["step", "seconds", "iteration", "attack_radius"];

    pub(super) fn axis(self, offline: bool) -> Axis {
        Axis::linear(match self {
            Self::Steps if offline => "rows drawn",
            Self::Steps => "environment steps",
            Self::Seconds => "seconds",
            Self::Iterations => "iterations",
            Self::Radius => "radius, in standard deviations",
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
            x: Across::Steps.axis(run.settings().is_offline()),
            y: Axis::linear("return"),
            curves,
        }],
    })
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
