//! Large values that never change, each written once, to a file that is named by its hash.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Result, files};

/// A value that can only be read, with the name of its file once it has one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frozen<T> {
    pub(super) value: T,
    pub(super) name: Option<String>,
}

impl<T> Frozen<T> {
    pub fn new(value: T) -> Self {
        Self { value, name: None }
    }
}

impl<T> Deref for Frozen<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A folder of such files.
pub(crate) struct Shelf {
    folder: PathBuf,
    /// The files that the state being saved or loaded names, and those that the one before named.
    named: [BTreeSet<String>; 2],
}

fn name_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Shelf {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, named: Default::default() }
    }

    /// Returns the name of the value's file.
    pub(super) fn put<T: Serialize>(&mut self, frozen: &mut Frozen<T>) -> Result<String> {
        let name = match frozen.name.take().filter(|name| self.folder.join(name).exists()) {
            Some(name) => name,
            None => {
                let bytes =
                    postcard::to_vec(&frozen.value).map_err(Error::writing(&self.folder))?;
                let name = name_of(&bytes);
                fs::create_dir_all(&self.folder).map_err(Error::writing(&self.folder))?;
                files::write_atomically(&self.folder.join(&name), &bytes)?;
                name
            }
        };
        self.named[0].insert(name.clone());
        Ok(frozen.name.insert(name).clone())
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, name: String) -> Result<Frozen<T>> {
        let path = self.folder.join(&name);
        let bytes = fs::read(&path).map_err(Error::reading(&path))?;
        if name_of(&bytes) != name {
            return Err(Error::reading(&path)("the file is damaged: its checksum is wrong"));
        }
        self.named[0].insert(name.clone());
        let value = postcard::from_bytes(&bytes).map_err(Error::reading(&path))?;
        Ok(Frozen { value, name: Some(name) })
    }

    /// Starts on the next state.
    pub fn turn(&mut self) {
        self.named[1] = std::mem::take(&mut self.named[0]);
    }

    /// Deletes the files of its own that neither of the last two states names.
    pub fn sweep(&self) -> Result<()> {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_own = hex::decode(&name).is_ok_and(|hash| hash.len() == Sha256::output_size());
            if is_own && !self.named.iter().any(|named| named.contains(&name)) {
                fs::remove_file(entry.path()).map_err(Error::writing(&entry.path()))?;
            }
        }
        Ok(())
    }
}
