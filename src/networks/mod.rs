//! Networks as candle modules, and how they learn.

mod adam;
mod average;
mod fused;
mod learner;
mod mlp;

use candle_core::{DType, Module, Result, Tensor, Var};

pub use adam::Adam;
pub use fused::gaussian_log_density;
pub(crate) use fused::{SquashedDraw, applies_to as is_fused};
pub use learner::{Learner, plain_step, squared_gradient_norm};
pub(crate) use mlp::MEAN_SQUARE_FLOOR;
pub use mlp::Mlp;

/// A candle module that can be trained. It maps `[rows, inputs]` to `[rows, outputs]`.
pub trait Network: Module + Send + Sync {
    /// The parameters, always in the same order.
    fn variables(&self) -> Vec<Var>;

    /// The outputs, where no gradient will be asked for.
    fn infer(&self, inputs: &Tensor) -> Result<Tensor> {
        Ok(self.forward(inputs)?.detach())
    }

    /// The outputs, where a gradient will be asked for in the inputs alone.
    fn probe(&self, inputs: &Tensor) -> Result<Tensor> {
        self.forward(inputs)
    }

    /// The network as a perceptron, if it is one. Only those can be exported.
    fn as_mlp(&self) -> Option<&Mlp> {
        None
    }
}

/// The sum of the squares of all entries.
pub(crate) fn squared_norm<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<f64> {
    let number = |tensor| squares(tensor)?.to_dtype(DType::F64)?.to_scalar::<f64>();
    tensors.into_iter().map(number).sum()
}

/// The same of one tensor, left on its device.
fn squares(tensor: &Tensor) -> Result<Tensor> {
    if fused::applies_to(tensor) {
        return fused::squares(tensor);
    }
    let row = tensor.detach().reshape((1, ()))?;
    row.matmul(&row.t()?)?.reshape(())
}
