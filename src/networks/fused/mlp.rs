//! A whole perceptron as one operator.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};
use rayon::prelude::*;

use super::activation::Activated;
use super::product::{Matrix, add_product, product};
use super::{slice, vectorised, with_slices};
use crate::networks::mlp::Layer;
use crate::settings::Activation;

/// Rows that pass through all layers together, while their activations are in the cache.
const BLOCK: usize = 256;
/// The most partial sums of a gradient. Their bounds depend on the rows alone, not on the threads.
const PARTS: usize = 16;

/// `begun` is added to the first layer's sums, and takes no gradient.
pub fn mlp(
    layers: &[Layer],
    activation: Activation,
    begun: Option<&Tensor>,
    inputs: &Tensor,
    parameters: &Tensor,
) -> Result<Tensor> {
    let learning = inputs.track_op() || parameters.track_op();
    let begun = begun.map(Tensor::contiguous).transpose()?;
    let operator = Perceptron {
        layers: layers.to_vec(),
        activation,
        begun,
        learning,
        hidden: OnceLock::new(),
    };
    inputs.contiguous()?.apply_op2(&parameters.contiguous()?, operator)
}

struct Perceptron {
    layers: Vec<Layer>,
    activation: Activation,
    begun: Option<Tensor>,
    /// Whether a backward pass may follow, for which the activations must be kept.
    learning: bool,
    /// For each block of rows, the activations of each hidden layer.
    hidden: OnceLock<Vec<Vec<Activated>>>,
}

impl Perceptron {
    fn widths(&self) -> (usize, usize) {
        (self.layers[0].inputs, self.layers[self.layers.len() - 1].outputs)
    }

    /// Writes one block's `outputs`, and returns what the backward pass needs.
    fn forward(
        &self,
        begun: Option<&[f32]>,
        inputs: &[f32],
        parameters: &[f32],
        outputs: &mut [f32],
    ) -> Vec<Activated> {
        let mut hidden: Vec<Activated> = vec![];
        for (index, layer) in self.layers.iter().enumerate() {
            let x = hidden.last().map_or(inputs, |below| &below.outputs);
            let mut y = parameters[layer.biases()].repeat(x.len() / layer.inputs);
            if let Some(begun) = begun.filter(|_| index == 0) {
                add_rows(&mut y, begun);
            }
            let weights = Matrix::new(&parameters[layer.weights()], layer.outputs);
            add_product(&mut y, Matrix::new(x, layer.inputs), weights);
            if index + 1 == self.layers.len() {
                outputs.copy_from_slice(&y);
            } else {
                hidden.push(Activated::new(self.activation, y, layer.outputs, self.learning));
            }
        }
        if self.learning { hidden } else { vec![] }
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
            let mut dx =
                product(dy, Matrix::new(&parameters[layer.weights()], layer.outputs).transposed());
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
        let (parameters, mut y) = (slice(p, p_at)?, vec![0.0; rows * outputs]);
        let blocks =
            slice(x, x_at)?.par_chunks(BLOCK * inputs).zip(y.par_chunks_mut(BLOCK * outputs));
        let run = |begun: Option<&[f32]>| {
            let part = |block| begun?.chunks(BLOCK * self.layers[0].outputs).nth(block);
            blocks
                .enumerate()
                .map(|(block, (x, y))| self.forward(part(block), x, parameters, y))
                .collect()
        };
        let hidden = match &self.begun {
            Some(begun) => with_slices([begun], |[begun]| run(Some(begun)))?,
            None => run(None),
        };
        self.hidden.get_or_init(|| hidden);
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
        let (wanted, count) = (x.track_op(), p.track_op().then(|| p.elem_count()));
        let parts: Vec<_> = with_slices([x, p, &upstream.contiguous()?], |[x, p, upstream]| {
            let blocks: Vec<_> = x
                .chunks(BLOCK * inputs)
                .zip(hidden)
                .zip(upstream.chunks(BLOCK * outputs))
                .collect();
            let size = blocks.len().div_ceil(PARTS).max(1);
            let part = |start: usize| {
                let (mut dx, mut dp) = (vec![], count.map(|count| vec![0.0; count]));
                for &((x, hidden), upstream) in blocks[start..].iter().take(size) {
                    dx.extend(self.backward((x, hidden), p, upstream, dp.as_deref_mut(), wanted));
                }
                (dx, dp)
            };
            (0..blocks.len()).into_par_iter().step_by(size).map(part).collect()
        })?;
        let (dx, dp): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let (dx, dp) = (
            dx.concat(),
            dp.into_iter().flatten().reduce(|mut sum, part| {
                add_rows(&mut sum, &part);
                sum
            }),
        );
        let like = |values, of: &Tensor| Tensor::from_vec(values, of.shape(), of.device());
        Ok((wanted.then(|| like(dx, x)).transpose()?, dp.map(|dp| like(dp, p)).transpose()?))
    }
}
