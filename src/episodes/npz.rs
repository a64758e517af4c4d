//! Episodes as NumPy's `.npz`. docs/data.md gives the format.

use std::error::Error as StdError;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Cursor, Read, Write};
use std::path::Path;

use npyz::{AutoSerialize, DType, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use sbeed_envs::Spec;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::Episodes;
use crate::agent::single;
use crate::{Error, Result, files};

/// The most numbers in one array.
const MOST_NUMBERS: u64 = 1 << 30;
/// By this share of its size an action may pass a bound, as rounding to f32 makes it do.
const SLACK: f64 = 1e-5;

/// In the archive's comment, before the task's name. An array would get in NumPy users' way.
const TASK: &str = "task: ";

pub(super) type Attempt<T> = Result<T, Box<dyn StdError>>;

impl Episodes {
    /// Refuses a name that [`write`](Self::write) would refuse, before the work of recording.
    pub fn check_destination(path: &Path) -> Result<()> {
        files::prepare_new(path, "npz")
    }

    /// Writes a new `.npz` file.
    pub fn write(&self, path: &Path, task: &Spec) -> Result<()> {
        Self::check_destination(path)?;
        files::write_atomically(path, &self.to_npz(task).map_err(Error::writing(path))?)
    }

    /// Reads a file, and refuses it unless its episodes can be this task's.
    pub fn read(path: &Path, task: &Spec) -> Result<Self> {
        Self::from_npz(path, task, &[]).map_err(Error::reading(path))
    }

    fn to_npz(&self, task: &Spec) -> Attempt<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(vec![]));
        let [rows, size, width] =
            [self.rewards.len(), task.observations, task.actions.size()].map(|n| n as u64);
        write_array(&mut zip, "observations", &[rows, size], &self.observations)?;
        if task.actions.is_discrete() {
            let actions: Vec<i64> = self.actions.iter().map(|&action| action as i64).collect();
            write_array(
                &mut zip,
                "actions",
                &[rows, width][..if width == 1 { 1 } else { 2 }],
                &actions,
            )?;
        } else {
            write_array(&mut zip, "actions", &[rows, width], &single(&self.actions))?;
        }
        write_array(&mut zip, "next_observations", &[rows, size], &self.next_observations)?;
        write_array(&mut zip, "rewards", &[rows], &self.rewards)?;
        write_array(&mut zip, "terminations", &[rows], &self.terminations)?;
        write_array(&mut zip, "truncations", &[rows], &self.truncations)?;
        zip.set_comment(format!("{TASK}{}", self.task))?;
        Ok(zip.finish()?.into_inner())
    }

    /// An `optional` array that is missing stays empty.
    pub(super) fn from_npz(path: &Path, task: &Spec, optional: &[&str]) -> Attempt<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?))
            .map_err(|cause| format!("not an .npz file: {cause}"))?;
        let comment = String::from_utf8_lossy(archive.comment()).into_owned();
        let mut arrays = Arrays { archive, optional, rows: None };
        let episodes = Self {
            observations: single(&arrays.read("observations", task.observations)?),
            actions: arrays.read("actions", task.actions.size())?,
            next_observations: single(&arrays.read("next_observations", task.observations)?),
            rewards: single(&arrays.read("rewards", 1)?),
            terminations: arrays.flags("terminations")?,
            truncations: arrays.flags("truncations")?,
            task: comment.strip_prefix(TASK).unwrap_or_default().to_owned(),
        };
        let bounds = task.actions.bounds();
        for (index, (action, [low, high])) in
            episodes.actions.iter().zip(bounds.iter().cycle()).enumerate()
        {
            let fits = match task.actions.is_discrete() {
                true => action.fract() == 0.0 && (low..=high).contains(&action),
                false => (low - SLACK * low.abs()..=high + SLACK * high.abs()).contains(action),
            };
            if !fits {
                let row = index / bounds.len();
                return Err(format!(
                    "`actions` has {action} in row {row}, but the task's are {}",
                    task.actions
                )
                .into());
            }
        }
        Ok(episodes)
    }
}

fn write_array<T: AutoSerialize>(
    zip: &mut ZipWriter<Cursor<Vec<u8>>>,
    name: &str,
    shape: &[u64],
    values: &[T],
) -> Attempt<()> {
    zip.start_file(
        format!("{name}.npy"),
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true),
    )?;
    let mut buffered = BufWriter::new(zip);
    let mut writer =
        WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut buffered).begin_nd()?;
    values.iter().try_for_each(|value| writer.push(value))?;
    writer.finish()?;
    Ok(buffered.flush()?)
}

struct Arrays<'a> {
    archive: ZipArchive<BufReader<File>>,
    optional: &'a [&'a str],
    /// Those of `observations`, once it is read.
    rows: Option<u64>,
}

impl Arrays<'_> {
    /// An array of finite numbers, `width` for each step.
    fn read(&mut self, name: &str, width: usize) -> Attempt<Vec<f64>> {
        let entry = match self.archive.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) if self.optional.contains(&name) => return Ok(vec![]),
            Err(ZipError::FileNotFound) => Err(format!("the array `{name}` is missing")),
            entry => entry.map_err(|cause| format!("`{name}`: {cause}")),
        }?;
        let mut reader = BufReader::new(entry);
        let array = NpyFile::new(&mut reader).map_err(|cause| format!("`{name}`: {cause}"))?;
        let (shape, order) = (array.shape().to_vec(), array.order());
        let rows = shape.first().copied().unwrap_or(0);
        let expected = *self.rows.get_or_insert(rows);
        let fault = if rows != expected {
            format!("has {rows} rows, but `observations` has {expected}")
        } else if rows == 0 {
            "has no rows, so there are no episodes".to_owned()
        } else if shape[1..].iter().fold(1, |product: u64, &side| product.saturating_mul(side))
            != width as u64
        {
            format!("has the shape {shape:?}, but this task needs [{rows}, {width}]")
        } else if rows.saturating_mul(width as u64) > MOST_NUMBERS {
            format!("has more than the limit of {MOST_NUMBERS} numbers")
        } else {
            let mut values = numbers(array).map_err(|cause| format!("`{name}`: {cause}"))?;
            // The checksum is verified only at the entry's end.
            reader.read(&mut [0]).map_err(|cause| format!("`{name}`: {cause}"))?;
            if order == Order::Fortran {
                values = by_rows(&values, &shape);
            }
            match values.iter().position(|&x| !(x as f32).is_finite()) {
                None => return Ok(values),
                Some(at) => format!("has {:?} in row {}", values[at], at / width),
            }
        };
        Err(format!("`{name}` {fault}").into())
    }

    fn flags(&mut self, name: &str) -> Attempt<Vec<bool>> {
        let values = self.read(name, 1)?;
        match values.iter().position(|x| ![0.0, 1.0].contains(x)) {
            None => Ok(values.iter().map(|&x| x == 1.0).collect()),
            Some(row) => Err(format!(
                "`{name}` has {} in row {row}, but takes only true and false",
                values[row]
            )
            .into()),
        }
    }
}

fn numbers(array: NpyFile<impl Read>) -> io::Result<Vec<f64>> {
    fn convert<T: npyz::Deserialize>(
        array: NpyFile<impl Read>,
        widen: fn(T) -> f64,
    ) -> io::Result<Vec<f64>> {
        array.data::<T>().map_err(io::Error::other)?.map(|value| value.map(widen)).collect()
    }
    let kind = match array.dtype() {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    match kind {
        Some((TypeChar::Float, 8)) => convert::<f64>(array, |x| x),
        Some((TypeChar::Float, 4)) => convert::<f32>(array, f64::from),
        Some((TypeChar::Int, 8)) => convert::<i64>(array, |x| x as f64),
        Some((TypeChar::Int, 4)) => convert::<i32>(array, f64::from),
        Some((TypeChar::Int, 2)) => convert::<i16>(array, f64::from),
        Some((TypeChar::Int, 1)) => convert::<i8>(array, f64::from),
        Some((TypeChar::Uint, 1)) => convert::<u8>(array, f64::from),
        Some((TypeChar::Bool, 1)) => convert::<bool>(array, f64::from),
        _ => Err(io::Error::other(format!(
            "its type {} is not float32, float64, a signed integer, uint8 or bool",
            array.dtype().descr()
        ))),
    }
}

/// Reorders an array whose first index runs fastest, as a transposed one's does.
fn by_rows(values: &[f64], shape: &[u64]) -> Vec<f64> {
    let source = |mut index: usize| {
        shape.iter().rev().fold(0, |place, &side| {
            let coordinate = index % side as usize;
            index /= side as usize;
            place * side as usize + coordinate
        })
    };
    (0..values.len()).map(|index| values[source(index)]).collect()
}
