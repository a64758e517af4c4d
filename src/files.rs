//! Reading and writing whole files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = sbeed_envs::read_text(path, 1).map_err(Error::reading(path))?;
    toml::from_str(&text).map_err(Error::reading(path))
}

/// The number in a cell, or none if it is empty.
pub fn csv_number(record: &csv::StringRecord, column: usize) -> Result<Option<f64>, String> {
    match record.get(column).unwrap_or_default().trim() {
        "" => Ok(None),
        text => text.parse().ok().filter(|x: &f64| x.is_finite()).map(Some).ok_or_else(|| {
            let line = record.position().map_or(0, csv::Position::line);
            format!("line {line}: `{text}` is not a finite number")
        }),
    }
}

/// Replaces a file, so that a crash or a full disk leaves either the old one or the new one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_then(path, bytes, |partial| fs::rename(partial, path))
}

/// Writes the bytes beside `path`, and once they are safely on disk lets `install` move them.
pub fn write_then(
    path: &Path,
    bytes: &[u8],
    install: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<()> {
    let partial = with_suffix(path, ".partial");
    let written = File::create(&partial).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        install(&partial)
    });
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written.map_err(Error::writing(path))
}

/// Whether `path` can be the name of a file of this type.
pub fn names_file(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)) && !path.is_dir()
}

/// Checks that `path` can take a result of this type, and makes its folder.
///
/// The extension keeps a slip of the hand from replacing a run's file.
pub fn prepare_output(path: &Path, extension: &str) -> Result<()> {
    if !names_file(path, extension) {
        return Err(Error::reading(path)(format!(
            "expected the name of a file that ends in .{extension}"
        )));
    }
    fs::create_dir_all(path.with_file_name("")).map_err(Error::reading(path))
}

/// The same for a result that must replace nothing, since an older one may be the only record.
pub fn prepare_new(path: &Path, extension: &str) -> Result<()> {
    if path.exists() {
        return Err(Error::reading(path)("already exists; delete it, or choose another name"));
    }
    prepare_output(path, extension)
}

/// Writes a result that can be made again, in place of any older one.
pub fn write_output(path: &Path, extension: &str, bytes: &[u8]) -> Result<()> {
    prepare_output(path, extension)?;
    write_atomically(path, bytes)
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
