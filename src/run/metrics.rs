//! `metrics.csv`: a row for each iteration.

use std::fs::File;
use std::path::{Path, PathBuf};

use sbeed_envs::suggestion;

use super::Progress;
use crate::{Error, Result};

impl Progress {
    /// The row's columns after `step`, by name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        [
            ("seconds", Some(self.seconds)),
            ("return", self.recent_return),
            ("eval_return", self.eval_return),
        ]
        .into_iter()
        .chain(self.diagnostics.iter())
        .chain([("steps_per_second", Some(self.step as f64 / self.seconds))])
    }
}

pub(super) struct MetricsWriter {
    path: PathBuf,
    writer: csv::Writer<File>,
    has_header: bool,
}

impl MetricsWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let writer = csv::Writer::from_path(path).map_err(Error::writing(path))?;
        Ok(Self { path: path.to_owned(), writer, has_header: false })
    }

    /// Flushes each row, so that a killed run loses none.
    pub fn write(&mut self, progress: &Progress) -> Result<()> {
        let (names, values): (Vec<&str>, Vec<Option<f64>>) = progress.columns().unzip();
        if !std::mem::replace(&mut self.has_header, true) {
            self.writer.serialize(("step", names)).map_err(Error::writing(&self.path))?;
        }
        self.writer.serialize((progress.step, values)).map_err(Error::writing(&self.path))?;
        self.writer.flush().map_err(Error::writing(&self.path))
    }
}

/// A run's log. Numbers are parsed only for the columns that are asked for.
pub struct Metrics {
    path: PathBuf,
    text: Vec<u8>,
}

impl Metrics {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut text = std::fs::read(path).map_err(Error::reading(path))?;
        // A run that is writing, or was killed, may have left half a row.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        Ok(Self { path: path.to_owned(), text })
    }

    /// The pairs (x, y) of two columns, from the rows that have both. `iteration` counts the rows.
    pub fn series(&self, x: &str, y: &str) -> Result<Vec<(f64, f64)>> {
        if self.text.is_empty() {
            return Ok(vec![]);
        }
        let mut reader = csv::Reader::from_reader(self.text.as_slice());
        let names = reader.headers().map_err(Error::reading(&self.path))?.clone();
        let column = |name: &str| match names.iter().position(|known| known == name) {
            None if name != "iteration" => Err(Error::reading(&self.path)(format!(
                "no column `{name}`; {}",
                suggestion(name, &names)
            ))),
            index => Ok(index),
        };
        let columns = [column(x)?, column(y)?];
        let (mut pairs, mut record, mut row) = (vec![], csv::StringRecord::new(), 0);
        while reader.read_record(&mut record).map_err(Error::reading(&self.path))? {
            row += 1;
            let [x, y] = columns.map(|column| match column.map(|index| record[index].trim()) {
                None => Ok(Some(f64::from(row))),
                Some("") => Ok(None),
                Some(text) => {
                    text.parse().ok().filter(|x: &f64| x.is_finite()).map(Some).ok_or_else(|| {
                        Error::reading(&self.path)(format!(
                            "line {}: `{text}` is not a finite number",
                            row + 1
                        ))
                    })
                }
            });
            pairs.extend(x?.zip(y?));
        }
        Ok(pairs)
    }
}
