//! Reading and writing whole files.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::{Error, Result};

const MOST_TOML_BYTES: u64 = 1 << 20;

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MOST_TOML_BYTES + 1).read_to_string(&mut text))
        .map_err(Error::reading(path))?;
    if text.len() as u64 > MOST_TOML_BYTES {
        return Err(Error::reading(path)("the file is larger than the limit of 1 MiB"));
    }
    toml::from_str(&text).map_err(Error::reading(path))
}

/// Replaces a file, so that a crash or a full disk leaves either the old one or the new one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(".partial");
    let partial = path.with_file_name(name);
    let written = File::create(&partial).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        std::fs::rename(&partial, path)
    });
    if written.is_err() {
        let _ = std::fs::remove_file(&partial);
    }
    written.map_err(Error::writing(path))
}
