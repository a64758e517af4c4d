//! A task in a TOML file: a robot or a finite MDP.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::mdp::MdpFile;
use crate::options::Options;
use crate::robots::described::RobotFile;
use crate::task::Maker;
use crate::{Error, Mdp, Result};

const MOST_MEBIBYTES: u64 = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskFile {
    robot: Option<RobotFile>,
    mdp: Option<MdpFile>,
}

pub(crate) enum Described {
    Robot(Maker),
    Mdp(Mdp),
}

/// A file's text, to say where in it something is wrong.
pub(crate) struct Origin<'a> {
    pub path: &'a Path,
    text: &'a str,
}

impl Origin<'_> {
    pub fn refuse(&self, span: Range<usize>, cause: impl Display) -> Error {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Error::Input(format!("{}, line {line}: {cause}", self.path.display()))
    }
}

/// Reads a UTF-8 file, and gives up as soon as it is longer than the limit.
pub fn read_text(path: &Path, most_mebibytes: u64) -> io::Result<String> {
    let mut bytes = vec![];
    File::open(path)?.take((most_mebibytes << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most_mebibytes << 20 {
        return Err(io::Error::other(format!(
            "the file is larger than the limit of {most_mebibytes} MiB"
        )));
    }
    String::from_utf8(bytes)
        .map_err(|cause| io::Error::other(format!("the file must be saved as UTF-8: {cause}")))
}

pub(crate) fn open(path: &Path, options: &mut Options) -> Result<Described> {
    let refuse = |cause: &dyn Display| Error::Input(format!("{}: {cause}", path.display()));
    let text = read_text(path, MOST_MEBIBYTES).map_err(|cause| refuse(&cause))?;
    let origin = Origin { path, text: &text };
    // toml's own message quotes the line, which in an MDP can be the whole table.
    let file = toml::from_str(&text).map_err(|cause: toml::de::Error| {
        origin.refuse(cause.span().unwrap_or(0..0), cause.message())
    })?;
    // Of the content, so that comments and line ends do not count.
    let content = text.parse::<toml::Table>().map_err(|cause| refuse(&cause))?.to_string();
    let hash = format!("sha256:{}", hex::encode(&Sha256::digest(content)[..8]));
    if options.checked("file_hash", hash.clone(), "text", |_| true)? != hash {
        let advice =
            "restore it, or delete `file_hash` from the run's config.toml to use it as it is";
        return Err(refuse(&format!("the file has changed since the run began; {advice}")));
    }
    match file {
        TaskFile { robot: Some(robot), mdp: None } => {
            Ok(Described::Robot(robot.open(&origin, options)?))
        }
        TaskFile { robot: None, mdp: Some(mdp) } => Ok(Described::Mdp(mdp.open(&origin, options)?)),
        _ => Err(refuse(&"a task file has either a [robot] table or an [mdp] table")),
    }
}
