//! A whole perceptron as one operator.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};

use super::activation::Activated;
use super::product::{Matrix, add_product};
use super::{slice, vectorised, with_slices};
use crate::networks::mlp::Layer;
use crate::settings::Activation;

/// Rows that pass through all layers together, while their activations are in the cache.
const BLOCK: usize = 256;

pub fn mlp(
    layers: &[Layer],
    activation: Activation,
    inputs: &Tensor,
    parameters: &Tensor,
) -> Result<Tensor> {
    let operator = Perceptron { layers: layers.to_vec(), activation, hidden: OnceLock::new() };
    inputs.contiguous()?.apply_op2(&parameters.contiguous()?, operator)
}

struct Perceptron {
    layers: Vec<Layer>,
    activation: Activation,
    /// For each block of rows, the activations of each hidden layer.
    hidden: OnceLock<Vec<Vec<Activated>>>,
}

impl Perceptron {
    fn widths(&self) -> (usize, usize) {
        (self.layers[0].inputs, self.layers[self.layers.len() - 1].outputs)
    }

    /// Returns the hidden activations, and appends the result to `outputs`.
    fn forward(
        &self,
        inputs: &[f32],
        parameters: &[f32],
        outputs: &mut Vec<f32>,
    ) -> Vec<Activated> {
        let mut hidden: Vec<Activated> = vec![];
        for (index, layer) in self.layers.iter().enumerate() {
            let x = hidden.last().map_or(inputs, |below| &below.outputs);
            let mut y = parameters[layer.biases()].repeat(x.len() / layer.inputs);
            let weights = Matrix::new(&parameters[layer.weights()], layer.outputs);
            add_product(&mut y, Matrix::new(x, layer.inputs), weights);
            if index + 1 == self.layers.len() {
                outputs.extend_from_slice(&y);
            } else {
                hidden.push(Activated::new(self.activation, y, layer.outputs));
            }
        }
        hidden
    }

    /// Adds one block's share to `gradient`. Returns the gradient of the inputs if it is `wanted`.
    fn backward(
        &self,
        (inputs, hidden): (&[f32], &[Activated]),
        parameters: &[f32],
        upstream: &[f32],
        gradient: Option<&mut [f32]>,
        wanted: bool,
    ) -> Vec<f32> {
        let (mut slope, mut gradient) = (upstream.to_vec(), gradient);
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let x = if index == 0 { inputs } else { &hidden[index - 1].outputs };
            let dy = Matrix::new(&slope, layer.outputs);
            if let Some(gradient) = gradient.as_deref_mut() {
                add_product(
                    &mut gradient[layer.weights()],
                    Matrix::new(x, layer.inputs).transposed(),
                    dy,
                );
                add_rows(&mut gradient[layer.biases()], &slope);
            }
            if index == 0 && !wanted {
                return vec![];
            }
            let mut dx = vec![0.0; x.len()];
            add_product(
                &mut dx,
                dy,
                Matrix::new(&parameters[layer.weights()], layer.outputs).transposed(),
            );
            if index > 0 {
                hidden[index - 1].backward(&mut dx, layer.inputs);
            }
            slope = dx;
        }
        slope
    }
}

fn add_rows(sums: &mut [f32], rows: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for row in rows.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
            }
        },
    );
}

impl CustomOp2 for Perceptron {
    fn name(&self) -> &'static str {
        "perceptron"
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        x_at: &Layout,
        p: &CpuStorage,
        p_at: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ((rows, width), (inputs, outputs)) = (x_at.shape().dims2()?, self.widths());
        if width != inputs {
            candle_core::bail!("the network takes {inputs} inputs, got {width}");
        }
        let (parameters, mut y) = (slice(p, p_at)?, Vec::with_capacity(rows * outputs));
        let blocks = slice(x, x_at)?.chunks(BLOCK * inputs);
        self.hidden
            .get_or_init(|| blocks.map(|block| self.forward(block, parameters, &mut y)).collect());
        Ok((CpuStorage::F32(y), (rows, outputs).into()))
    }

    fn bwd(
        &self,
        x: &Tensor,
        p: &Tensor,
        _: &Tensor,
        upstream: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let Some(hidden) = self.hidden.get() else { candle_core::bail!("backward before forward") };
        let (inputs, outputs) = self.widths();
        let mut dp = p.track_op().then(|| vec![0.0; p.elem_count()]);
        let (wanted, mut dx) = (x.track_op(), vec![]);
        with_slices([x, p, &upstream.contiguous()?], |[x, p, upstream]| {
            let blocks = x.chunks(BLOCK * inputs).zip(hidden).zip(upstream.chunks(BLOCK * outputs));
            for ((x, hidden), upstream) in blocks {
                dx.extend(self.backward((x, hidden), p, upstream, dp.as_deref_mut(), wanted));
            }
        })?;
        let like = |values, of: &Tensor| Tensor::from_vec(values, of.shape(), of.device());
        Ok((wanted.then(|| like(dx, x)).transpose()?, dp.map(|dp| like(dp, p)).transpose()?))
    }
}
