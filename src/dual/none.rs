//! No dual.

use super::{Dual, Points};
use crate::{Result, Store};

/// ν = e on every row, which turns L into the plain squared residual, with its bias.
pub struct NoDual;

impl Dual for NoDual {
    fn prepare(&mut self, _: &Points) -> Result<()> {
        Ok(())
    }

    fn values(&self, targets: &[f32]) -> Result<Vec<f32>> {
        Ok(targets.to_vec())
    }

    fn persist(&mut self, _: &mut Store) -> Result<()> {
        Ok(())
    }

    fn ascend(&mut self, _: &[f32], _: f64) -> Result<()> {
        Ok(())
    }
}
