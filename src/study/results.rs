//! A study's numbers.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;
use sbeed_envs::Task;

use crate::run::Status;
use crate::statistics::{Interval, aggregate, normalise, probability_of_improvement};
use crate::{Result, RunFolder};

const RESAMPLES: usize = 2000;
/// With more variants than this, each is compared with the first alone.
const MOST_FOR_ALL_PAIRS: usize = 8;

/// One variant on one task.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The task's short name.
    pub task: String,
    /// The variant's label.
    pub variant: String,
    /// All of its runs.
    pub runs: usize,
    /// Those that stopped with an error.
    pub failed: usize,
    /// Those that have steps left.
    pub unfinished: usize,
    /// The last evaluation of each run that has ended, or without one its last training return.
    /// A failed run counts with what it had reached.
    pub scores: Vec<f64>,
    /// Their interquartile mean.
    pub iqm: Option<Interval>,
    /// The mean wall clock of the finished runs.
    pub seconds: Option<f64>,
}

/// The scores of a study, by task and pooled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// In the study's order.
    pub rows: Vec<Row>,
    /// For each variant with a score on every task, the interquartile mean of its normalised scores.
    pub pooled: Vec<(String, Interval)>,
    /// For pairs of such variants, the probability that the first improves on the second.
    pub improvements: Vec<(String, String, Interval)>,
    /// For each task, the scores that were normalised to 0 and 1.
    pub references: Vec<(String, [f64; 2])>,
}

fn row(runs: &[RunFolder]) -> Result<Row> {
    let (mut scores, mut seconds, mut failed, mut unfinished) = (vec![], vec![], 0, 0);
    for run in runs {
        let (status, metrics) = (run.status(), run.metrics()?);
        match status {
            Status::Unfinished(_) => {
                unfinished += 1;
                continue;
            }
            Status::Failed(_) => failed += 1,
            Status::Finished => seconds.extend(metrics.last("seconds")?),
        }
        scores.extend(
            metrics
                .last("eval_return")?
                .map_or_else(|| metrics.last("return"), |score| Ok(Some(score)))?,
        );
    }
    let settings = runs[0].settings();
    Ok(Row {
        task: Task::short_name(&settings.task).to_owned(),
        variant: settings.label.clone(),
        runs: runs.len(),
        failed,
        unfinished,
        iqm: (!scores.is_empty()).then(|| aggregate(std::slice::from_ref(&scores), RESAMPLES)),
        seconds: (!seconds.is_empty()).then(|| seconds.iter().sum::<f64>() / seconds.len() as f64),
        scores,
    })
}

impl Results {
    /// `runs` are in the study's order. A task without a `reference` spans its worst and best run.
    pub(super) fn of(runs: &[RunFolder], reference: &BTreeMap<String, [f64; 2]>) -> Result<Self> {
        let alike = |a: &RunFolder, b: &RunFolder| {
            (&a.settings().task, &a.settings().label) == (&b.settings().task, &b.settings().label)
        };
        let rows: Vec<Row> = runs.par_chunk_by(alike).map(row).collect::<Result<_>>()?;
        let tasks: Vec<&[Row]> = rows.chunk_by(|a, b| a.task == b.task).collect();
        let span = |rows: &&[Row]| {
            let scores = || rows.iter().flat_map(|row| row.scores.iter().copied());
            let seen = [scores().reduce(f64::min), scores().reduce(f64::max)]
                .map(Option::unwrap_or_default);
            (rows[0].task.clone(), reference.get(&rows[0].task).copied().unwrap_or(seen))
        };
        let references: Vec<_> = tasks.iter().map(span).collect();

        let normalised = |index: usize| {
            let on_task = |(rows, (_, span)): (&&[Row], &(String, [f64; 2]))| {
                let row = rows.get(index).filter(|row| !row.scores.is_empty())?;
                Some(row.scores.iter().map(|&score| normalise(score, *span)).collect())
            };
            Some((
                &tasks[0][index].variant,
                tasks.iter().zip(&references).map(on_task).collect::<Option<Vec<Vec<f64>>>>()?,
            ))
        };
        let variants: Vec<_> =
            (0..tasks.first().map_or(0, |rows| rows.len())).filter_map(normalised).collect();
        let firsts = if variants.len() > MOST_FOR_ALL_PAIRS { 1 } else { variants.len() };
        let pairs: Vec<_> =
            (0..firsts).flat_map(|i| (i + 1..variants.len()).map(move |j| (i, j))).collect();
        let compare = |&(i, j): &(usize, usize)| {
            (
                variants[i].0.clone(),
                variants[j].0.clone(),
                probability_of_improvement(&variants[i].1, &variants[j].1, RESAMPLES),
            )
        };
        let pooled = variants
            .par_iter()
            .map(|(name, scores)| ((*name).clone(), aggregate(scores, RESAMPLES)))
            .collect();
        let improvements = pairs.par_iter().map(compare).collect();
        Ok(Self { rows, pooled, improvements, references })
    }

    /// The runs that failed.
    pub fn failed(&self) -> usize {
        self.rows.iter().map(|row| row.failed).sum()
    }

    /// The table of rows for a reader, with its header first.
    pub(super) fn table(&self) -> Vec<Vec<String>> {
        let cells = |row: &Row| {
            let counts = [(row.failed, "failed"), (row.unfinished, "unfinished")]
                .into_iter()
                .filter(|(count, _)| *count > 0);
            let runs = counts.fold(row.runs.to_string(), |text, (count, word)| {
                format!("{text}, {count} {word}")
            });
            let [estimate, bounds] = row.iqm.as_ref().map(interval).unwrap_or_default();
            vec![
                row.task.clone(),
                row.variant.clone(),
                estimate,
                bounds,
                runs,
                row.seconds.map_or(String::new(), number),
            ]
        };
        let header = ["task", "variant", "return (IQM)", "95% interval", "runs", "seconds"]
            .map(String::from)
            .to_vec();
        [header].into_iter().chain(self.rows.iter().map(cells)).collect()
    }
}

/// At least three significant digits.
pub(super) fn number(x: f64) -> String {
    match x.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e9 => format!("{x:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{x:.2e}"),
    }
}

pub(super) fn interval(interval: &Interval) -> [String; 2] {
    [
        number(interval.estimate),
        interval
            .bounds
            .map_or(String::new(), |[low, high]| format!("[{}, {}]", number(low), number(high))),
    ]
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = self.table();
        let widths: Vec<usize> = (0..table[0].len())
            .map(|column| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
            .collect();
        for row in &table {
            let cells: Vec<String> = row
                .iter()
                .zip(&widths)
                .map(|(cell, &width)| {
                    format!("{:width$}", crate::plot::printable(cell), width = width.min(200))
                })
                .collect();
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}
