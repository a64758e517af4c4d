//! What can go wrong.

use std::fmt::Display;
use std::path::Path;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A name, a value or a file is wrong, or something is missing. No work has started.
    #[error("{0}")]
    Input(String),
    /// Another process is training the run.
    #[error("{0}")]
    Busy(String),
    /// Work started and failed.
    #[error("{0}")]
    Failed(String),
    /// The observer asked to stop. What was learned is saved.
    #[error("{0}")]
    Interrupted(String),
}

impl Error {
    /// For `map_err`: a file that the user named cannot be used.
    pub(crate) fn reading<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Input(format!("{}: {cause}", path.display()))
    }

    /// For `map_err`: a result cannot be stored.
    pub(crate) fn writing<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Failed(format!("cannot write {}: {cause}", path.display()))
    }
}

impl From<sbeed_envs::Error> for Error {
    fn from(error: sbeed_envs::Error) -> Self {
        match error {
            sbeed_envs::Error::Input(message) => Self::Input(message),
            sbeed_envs::Error::Failed(message) => Self::Failed(message),
        }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<sbeed_kernels::Error> for Error {
    fn from(error: sbeed_kernels::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
