//! `checkpoint.bin`: all that resuming needs. docs/runs.md gives the format.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::store::Shelf;
use crate::{Error, Result, Settings, Solver, Store, files};

pub(super) const LATEST: &str = "checkpoint.bin";
/// The one before, in case the latest is damaged.
const PREVIOUS: &str = "checkpoint.previous.bin";
const MAGIC: &[u8; 8] = b"SBEEDCKP";
const FORMAT: u32 = 2;
/// The magic, the format and the step.
const HEADER: usize = 20;
const CHECKSUM: usize = 32;

/// What a loaded checkpoint says beyond the solver's state.
#[derive(Clone, Copy, Default)]
pub(super) struct Bookmark {
    pub seconds: f64,
    pub lost_episodes: usize,
}

/// Where a run's checkpoints keep the pages of its replay buffer.
pub(super) fn shelf(folder: &Path) -> Shelf {
    Shelf::new(folder.join("replay"))
}

/// A crash between the two renames of `save` leaves only the previous one.
fn newest(folder: &Path) -> Option<PathBuf> {
    [LATEST, PREVIOUS].map(|name| folder.join(name)).into_iter().find(|path| path.exists())
}

fn persist(store: &mut Store, solver: &mut Solver, mut seconds: f64) -> Result<Bookmark> {
    let mut settings = solver.settings().to_toml()?;
    store.value("settings", &mut settings)?;
    if store.is_loading() {
        Settings::from_toml(&settings)?.require_same_run(solver.settings())?;
    }
    store.value("seconds", &mut seconds)?;
    Ok(Bookmark { seconds, lost_episodes: solver.persist(store)? })
}

pub(super) fn save(
    folder: &Path,
    shelf: &mut Shelf,
    solver: &mut Solver,
    seconds: f64,
) -> Result<()> {
    let mut bytes = [&MAGIC[..], &FORMAT.to_le_bytes(), &solver.steps().to_le_bytes()].concat();
    persist(&mut Store::saving(&mut bytes).with_shelf(shelf), solver, seconds)?;
    bytes.extend(Sha256::digest(&bytes));
    let latest = folder.join(LATEST);
    files::write_then(&latest, &bytes, |partial| {
        match fs::rename(&latest, folder.join(PREVIOUS)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => fs::rename(partial, &latest),
        }
    })?;
    shelf.sweep()
}

pub(super) fn load(
    folder: &Path,
    shelf: &mut Shelf,
    solver: &mut Solver,
) -> Result<Option<Bookmark>> {
    let Some(path) = newest(folder) else { return Ok(None) };
    let bytes = fs::read(&path).map_err(Error::reading(&path))?;
    let sound = |(body, checksum): &(&[u8], &[u8; CHECKSUM])| {
        body.len() >= HEADER && body.starts_with(MAGIC) && Sha256::digest(body)[..] == checksum[..]
    };
    let Some((body, _)) = bytes.split_last_chunk().filter(sound) else {
        let has_previous = path.ends_with(LATEST) && folder.join(PREVIOUS).exists();
        let then = if has_previous {
            "go on from the checkpoint before it"
        } else {
            "train again from step 0"
        };
        return Err(Error::reading(&path)(format!(
            "the checkpoint is damaged: its checksum is wrong. Nothing was changed. Delete it to {then}."
        )));
    };
    let format = u32::from_le_bytes([body[8], body[9], body[10], body[11]]);
    if !(1..=FORMAT).contains(&format) {
        return Err(Error::reading(&path)(format!(
            "its format is {format}, and this release reads formats 1 to {FORMAT}"
        )));
    }
    persist(&mut Store::loading(&body[HEADER..]).with_shelf(shelf), solver, 0.0)
        .map(Some)
        .map_err(Error::reading(&path))
}

/// The step of the newest checkpoint, from its header alone. 0 if there is none.
pub(super) fn step(folder: &Path) -> u64 {
    let mut header = [0; HEADER];
    let read = newest(folder).and_then(|path| File::open(path).ok()?.read_exact(&mut header).ok());
    let step = read.filter(|()| header.starts_with(MAGIC)).and(header.last_chunk());
    step.map_or(0, |&bytes| u64::from_le_bytes(bytes))
}
