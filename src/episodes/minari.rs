//! A local Minari dataset, which Minari itself reads in the user's Python.

use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

use super::npz::Attempt;

/// The dataset as a temporary `.npz`.
pub(super) fn to_npz(id: &str) -> Attempt<NamedTempFile> {
    let (file, python) = (NamedTempFile::new()?, sbeed_envs::interpreter());
    let output = Command::new(&python)
        .args(["-c", include_str!("from_minari.py"), id])
        .arg(file.path())
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| {
            format!("cannot start `{}`: {cause}; set SBEED_PYTHON", python.display())
        })?;
    if !output.status.success() {
        let told = String::from_utf8_lossy(&output.stderr);
        let cause = told.lines().last().map_or(output.status.to_string(), String::from);
        return Err(format!("`{}` cannot read it with Minari: {cause}", python.display()).into());
    }
    Ok(file)
}
