//! `metrics.csv`: a row for each iteration.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

use csv::StringRecord;
use sbeed_envs::suggestion;

use super::events::Events;
use super::{Progress, RunFolder};
use crate::{Error, Result, files};

impl Progress {
    /// The row's columns, by name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        let step = self.step as f64;
        [
            ("step", Some(step)),
            ("seconds", Some(self.seconds)),
            ("return", self.recent_return),
            ("eval_return", self.eval_return),
        ]
        .into_iter()
        .chain(self.diagnostics.iter())
        .chain([("steps_per_second", Some(step / self.seconds))])
    }
}

/// Writes the CSV file and the TensorBoard events.
pub(super) struct MetricsWriter {
    path: PathBuf,
    writer: csv::Writer<File>,
    events: Events,
    /// Empty until the header is written.
    names: Vec<String>,
}

impl MetricsWriter {
    /// Keeps the first `rows` rows, which the checkpoint covers, and goes on after them.
    pub fn open(folder: &RunFolder, rows: usize) -> Result<Self> {
        let (path, old) = (folder.metrics_path(), folder.metrics()?);
        let (mut names, mut length, mut seconds) = (vec![], 0, 0.0);
        if rows > 0 {
            let mut found = 0;
            old.visit(rows, |header, record, end| {
                (found, length, seconds) = (found + 1, end, old.number(record, 1)?.unwrap_or(0.0));
                if names.is_empty() {
                    names = header.iter().map(String::from).collect();
                }
                Ok(())
            })?;
            if found < rows {
                return Err(Error::reading(&path)(format!(
                    "it has {found} rows, but the checkpoint comes after {rows}"
                )));
            }
        }
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .map_err(Error::writing(&path))?;
        file.set_len(length).map_err(Error::writing(&path))?;
        let mut events =
            Events::create(folder.path(), seconds).map_err(Error::writing(folder.path()))?;
        old.visit(rows, |_, record, _| {
            let row = (0..record.len())
                .map(|column| old.number(record, column))
                .collect::<Result<Vec<_>>>()?;
            events.add(&names, &row).map_err(Error::writing(folder.path()))
        })?;
        Ok(Self { path, writer: csv::Writer::from_writer(file), events, names })
    }

    /// Flushes each row, so that a killed run loses none.
    pub fn write(&mut self, progress: &Progress) -> Result<()> {
        if self.names.is_empty() {
            self.names = progress.columns().map(|(name, _)| name.to_owned()).collect();
            self.writer.write_record(&self.names).map_err(Error::writing(&self.path))?;
        }
        let value = |name: &String| progress.columns().find(|(known, _)| known == name)?.1;
        let row: Vec<Option<f64>> = self.names.iter().map(value).collect();
        self.writer.serialize((progress.step, &row[1..])).map_err(Error::writing(&self.path))?;
        self.writer.flush().map_err(Error::writing(&self.path))?;
        let written = self.events.add(&self.names, &row).and_then(|()| self.events.flush());
        written.map_err(Error::writing(&self.path.with_file_name("events")))
    }

    pub fn sync(&self) -> Result<()> {
        self.writer.get_ref().sync_data().map_err(Error::writing(&self.path))
    }
}

/// A run's log. Numbers are parsed only for the columns that are asked for.
pub struct Metrics {
    path: PathBuf,
    text: Vec<u8>,
}

impl Metrics {
    /// A file that is not there yet has no rows.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut text =
            if path.exists() { std::fs::read(path).map_err(Error::reading(path))? } else { vec![] };
        // A run that is writing, or was killed, may have left half a row.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        Ok(Self { path: path.to_owned(), text })
    }

    /// The names of the columns.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut reader = csv::Reader::from_reader(self.text.as_slice());
        Ok(reader.headers().map_err(Error::reading(&self.path))?.iter().map(String::from).collect())
    }

    /// Shows the header, each of the first `most` rows, and the byte at which that row ends.
    fn visit(
        &self,
        most: usize,
        mut see: impl FnMut(&StringRecord, &StringRecord, u64) -> Result<()>,
    ) -> Result<()> {
        let (mut reader, mut record) =
            (csv::Reader::from_reader(self.text.as_slice()), StringRecord::new());
        let header = reader.headers().map_err(Error::reading(&self.path))?.clone();
        for _ in 0..most {
            if !reader.read_record(&mut record).map_err(Error::reading(&self.path))? {
                break;
            }
            see(&header, &record, reader.position().byte())?;
        }
        Ok(())
    }

    fn number(&self, record: &StringRecord, column: usize) -> Result<Option<f64>> {
        files::csv_number(record, column).map_err(Error::reading(&self.path))
    }

    /// Some columns of every row. `iteration` counts the rows.
    pub(crate) fn rows<const N: usize>(&self, wanted: [&str; N]) -> Result<Vec<[Option<f64>; N]>> {
        let names = self.names()?;
        let columns = wanted.map(|name| names.iter().position(|known| known == name));
        let unknown =
            |name: &&&str| **name != "iteration" && !names.iter().any(|known| known == *name);
        if let Some(name) = wanted.iter().find(unknown).filter(|_| !names.is_empty()) {
            let hint = suggestion(name, &names);
            return Err(Error::reading(&self.path)(format!("no column `{name}`; {hint}")));
        }
        let mut rows = vec![];
        self.visit(usize::MAX, |_, record, _| {
            let mut row = [Some(rows.len() as f64 + 1.0); N];
            for (value, column) in row.iter_mut().zip(columns) {
                *value = column.map_or(Ok(*value), |column| self.number(record, column))?;
            }
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// The pairs (x, y) of two columns, from the rows that have both. `iteration` counts the rows.
    pub fn series(&self, x: &str, y: &str) -> Result<Vec<(f64, f64)>> {
        Ok(self.rows([x, y])?.into_iter().filter_map(|[x, y]| x.zip(y)).collect())
    }

    /// A column's last value.
    pub fn last(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.series("iteration", name)?.last().map(|&(_, value)| value))
    }
}
