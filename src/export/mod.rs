//! A policy for use outside: as an ONNX model, or as an animation.

mod animation;
mod onnx;
mod proto;

pub use animation::animate;
pub use onnx::to_onnx;

use std::path::Path;

use crate::{Evaluation, Result, RunFolder, files};

impl RunFolder {
    /// Writes the latest π and V to an `.onnx` file.
    pub fn export(&self, path: &Path) -> Result<()> {
        files::write_output(path, "onnx", &to_onnx(&self.agent()?)?)
    }

    /// Writes the first episode of `evaluate` with this seed to an animated `.svg` file.
    pub fn watch(&self, path: &Path, seed: u64) -> Result<Evaluation> {
        let (svg, evaluation) = animate(&self.agent()?, &self.task()?, seed)?;
        files::write_output(path, "svg", svg.as_bytes()).map(|()| evaluation)
    }
}
