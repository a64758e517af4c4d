//! Curves as a CSV file, small enough to keep beside a paper. docs/studies.md gives the columns.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use csv::StringRecord;
use sbeed_envs::suggestion;

use super::logs::{Log, Point, Variant};
use super::{Across, Logs, printable};
use crate::{Error, Result, files};

/// The most points that are kept of a run.
pub(super) const POINTS: usize = 50;
const MOST_MEBIBYTES: u64 = 64;
const MOST_VARIANTS: usize = 1000;
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

type Fault = Box<dyn std::error::Error>;

/// A leading apostrophe keeps a spreadsheet from taking text for a formula.
pub(crate) fn inert(text: &str) -> String {
    format!("{}{}", if text.trim_start().starts_with(FORMULA) { "'" } else { "" }, printable(text))
}

/// The reverse.
fn plain(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.trim_start().starts_with(FORMULA)).unwrap_or(cell)
}

/// Seven digits, which is finer than any figure.
fn short(x: f64) -> String {
    format!("{x:.6e}").parse().unwrap_or(x).to_string()
}

impl Logs {
    /// Writes up to 50 evenly spaced points of each run, its first and last included, to a new file.
    pub fn save_table(&self, path: &Path) -> Result<()> {
        files::prepare_new(path, "csv")?;
        files::write_atomically(path, &self.to_csv().map_err(Error::reading(path))?)
    }

    /// Checks that a new table or a figure can be written there, before a long measurement.
    pub fn check_destination(path: &Path) -> Result<()> {
        if Self::is_table(path) {
            files::prepare_new(path, "csv")
        } else {
            files::prepare_output(path, "svg")
        }
    }

    /// Whether `path` names such a file, and not a folder of runs or a figure.
    pub fn is_table(path: &Path) -> bool {
        files::names_file(path, "csv")
    }

    /// Adds the curves of such a file.
    pub fn add_table(&mut self, path: &Path) -> Result<()> {
        let text = sbeed_envs::read_text(path, MOST_MEBIBYTES).map_err(Error::reading(path))?;
        self.variants.extend(parse(&text, &self.metric).map_err(Error::reading(path))?);
        Ok(())
    }

    fn to_csv(&self) -> Result<Vec<u8>, Fault> {
        let (mut writer, mut named) = (csv::Writer::from_writer(vec![]), HashSet::new());
        let header = ["task", "variant", "seed", "failed", "offline"];
        let logs = || self.variants.iter().flat_map(|variant| &variant.runs);
        let used = |&at: &usize| logs().flat_map(|log| &log.points).any(|(x, _)| x[at].is_some());
        let places: Vec<usize> = (0..Across::COLUMNS.len()).filter(used).collect();
        let names: Vec<_> = places.iter().map(|&at| Across::COLUMNS[at]).collect();
        writer.serialize((header, names, inert(&self.metric)))?;
        for Variant { task, label, offline, runs } in &self.variants {
            let seeds: HashSet<_> = runs.iter().map(|log| &log.seed).collect();
            if seeds.len() < runs.len() || !named.insert((task, label)) {
                return Err(format!(
                    "`{label}` on {task} is there twice, and would be read as one"
                )
                .into());
            }
            for Log { seed, failed, points } in runs {
                let count = points.len().min(POINTS);
                for index in (0..count).map(|index| index * (points.len() - 1) / (count - 1).max(1))
                {
                    let (at, value) = points[index];
                    let at: Vec<_> = places.iter().map(|&place| at[place].map(short)).collect();
                    let flags = [failed, offline].map(|&flag| u8::from(flag));
                    writer.serialize((
                        [task, label, seed].map(|name| inert(name)),
                        flags,
                        at,
                        short(value),
                    ))?;
                }
            }
        }
        Ok(writer.into_inner()?)
    }
}

/// Rows may come in any order.
fn parse(text: &str, metric: &str) -> Result<Vec<Variant>, Fault> {
    let mut reader =
        csv::ReaderBuilder::new().flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes());
    let header: Vec<String> = reader.headers()?.iter().map(|name| plain(name).to_owned()).collect();
    let find = |name: &str| {
        let mut found = (0..header.len()).filter(|&at| header[at].eq_ignore_ascii_case(name));
        match (found.next(), found.next()) {
            (first, None) => Ok(first),
            _ => Err(format!("two columns are named `{name}`")),
        }
    };
    let require = |name: &str| {
        let missing = || {
            format!(
                "its first line, split at commas, has no `{name}`; {}",
                suggestion(name, &header)
            )
        };
        find(name)?.ok_or_else(missing)
    };
    let names = [require("task")?, require("variant")?, require("seed")?];
    let (value, failed, offline) = (require(metric)?, find("failed")?, find("offline")?);
    let [step, seconds, iteration, radius] = Across::COLUMNS.map(find);
    let places = [step?, seconds?, iteration?, radius?];

    let (mut variants, mut variant_at, mut run_at) = (vec![], HashMap::new(), HashMap::new());
    for record in reader.records() {
        let record = record?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let [task, label, seed] = names_in(&record, header.len(), names)?;
        let number =
            |column: Option<usize>| column.map_or(Ok(None), |at| files::csv_number(&record, at));
        let Some(value) = number(Some(value))? else { continue };
        let (failed, offline) =
            (number(failed)?.is_some_and(|x| x != 0.0), number(offline)?.is_some_and(|x| x != 0.0));
        let variant = *variant_at.entry((task.clone(), label.clone())).or_insert(variants.len());
        if variant == MOST_VARIANTS {
            return Err(format!("it has more than {MOST_VARIANTS} curves").into());
        } else if variant == variants.len() {
            variants.push(Variant { task, label, offline, runs: vec![] });
        }
        let runs = &mut variants[variant].runs;
        let run = *run_at.entry((variant, seed.clone())).or_insert(runs.len());
        if run == runs.len() {
            runs.push(Log { seed, failed, points: vec![] });
        }
        runs[run].failed |= failed;
        let [step, seconds, iteration, radius] = places.map(number);
        runs[run].points.push(([step?, seconds?, iteration?, radius?], value));
    }
    if variants.is_empty() {
        return Err(format!("no row has a value of `{metric}`").into());
    }
    variants.iter_mut().try_for_each(put_in_order)?;
    Ok(variants)
}

/// A row's task, variant and seed.
fn names_in(record: &StringRecord, cells: usize, at: [usize; 3]) -> Result<[String; 3], String> {
    let line = record.position().map_or(0, csv::Position::line);
    if record.len() != cells {
        return Err(format!("line {line} has {} cells, and the first has {cells}", record.len()));
    }
    // pandas writes a column of whole numbers so once it has had a gap.
    let seed = record[at[2]].strip_suffix(".0").unwrap_or(&record[at[2]]);
    let names = [&record[at[0]], &record[at[1]], seed].map(|cell| plain(cell).to_owned());
    if names.iter().any(String::is_empty) {
        return Err(format!("line {line} needs a task, a variant and a seed"));
    }
    Ok(names)
}

/// Sorts each run's points, and refuses two runs that share a seed, which would make a zigzag.
fn put_in_order(Variant { task, label, runs, .. }: &mut Variant) -> Result<(), String> {
    for Log { seed, points, .. } in runs {
        // Numbers from a cell are finite.
        points.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
        let advances =
            |[a, b]: &[Point; 2]| a.0 != b.0 && a.0.iter().zip(&b.0).all(|(a, b)| a <= b);
        if !points.array_windows().all(advances) {
            return Err(format!(
                "seed {seed} of `{label}` on {task} needs a `step`, `seconds`, `iteration` or `attack_radius` that rises from row to row"
            ));
        }
    }
    Ok(())
}
