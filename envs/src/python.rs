//! The user's Python.

use std::ffi::OsString;

/// The interpreter that `SBEED_PYTHON` names, or `python3`.
pub(crate) fn interpreter() -> OsString {
    let chosen = std::env::var_os("SBEED_PYTHON").filter(|name| !name.is_empty());
    chosen.unwrap_or_else(|| "python3".into())
}
