//! The multilayer perceptron.

use candle_core::{Device, Module, Result, Tensor, Var};
use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;
use sbeed_envs::Rng;

use super::{Network, fused};
use crate::settings::Activation;

/// Added to a layer's mean square before the normalised ReLU divides by its root.
pub(crate) const MEAN_SQUARE_FLOOR: f64 = 1e-6;

/// Columns that are made orthonormal together.
const PANEL: usize = 64;

/// Where one layer's parameters lie: `inputs × outputs` weights by rows, then `outputs` biases.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layer {
    pub start: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Layer {
    pub fn weights(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    pub fn biases(&self) -> std::ops::Range<usize> {
        self.weights().end..self.weights().end + self.outputs
    }
}

/// Linear layers with an activation between them, tanh unless another is chosen.
///
/// All parameters are one vector, so that on the CPU the whole network is one fused operator.
pub struct Mlp {
    layers: Vec<Layer>,
    parameters: Var,
    activation: Activation,
}

impl Mlp {
    /// Starts with orthogonal weights, those of the last layer scaled by `output_gain`.
    pub fn new(
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
        output_gain: f64,
        rng: &mut Rng,
        device: &Device,
    ) -> Result<Self> {
        Self::with_gains(inputs, hidden, outputs, [1.0, output_gain], rng, device)
    }

    /// The same, with a factor on the first hidden layer too.
    pub fn with_gains(
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
        [input_gain, output_gain]: [f64; 2],
        rng: &mut Rng,
        device: &Device,
    ) -> Result<Self> {
        // nalgebra stores by columns, so this is the transpose that is needed.
        let weights = |index, layer: &Layer| {
            let gain = match index {
                last if last == hidden.len() => output_gain,
                0 => input_gain * 2f64.sqrt(),
                _ => 2f64.sqrt(),
            };
            orthogonal(layer.outputs, layer.inputs, rng)
                .iter()
                .map(|weight| (gain * weight) as f32)
                .collect()
        };
        Self::with_weights(&[&[inputs], hidden, &[outputs]].concat(), weights, device)
    }

    /// A network of zeros, for weights that are about to be loaded.
    pub(crate) fn blank(
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
        device: &Device,
    ) -> Result<Self> {
        Self::with_weights(&[&[inputs], hidden, &[outputs]].concat(), |_, _| vec![], device)
    }

    /// What `weights` leaves out of a layer's parameters is zero.
    fn with_weights(
        sizes: &[usize],
        mut weights: impl FnMut(usize, &Layer) -> Vec<f32>,
        device: &Device,
    ) -> Result<Self> {
        if sizes.contains(&0) {
            candle_core::bail!("every layer needs a width of at least 1, got {sizes:?}");
        }
        let (mut layers, mut parameters) = (vec![], vec![]);
        for (index, pair) in sizes.windows(2).enumerate() {
            let layer = Layer { start: parameters.len(), inputs: pair[0], outputs: pair[1] };
            parameters.extend(weights(index, &layer));
            parameters.resize(layer.biases().end, 0.0);
            layers.push(layer);
        }
        let count = parameters.len();
        Ok(Self {
            layers,
            parameters: Var::from_vec(parameters, count, device)?,
            activation: Activation::Tanh,
        })
    }

    /// The same network with another activation.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// What follows each hidden layer.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// All parameters: each layer's weights by rows, then its biases.
    pub fn parameters(&self) -> &Tensor {
        &self.parameters
    }

    /// Each layer's weights, `[inputs, outputs]`, and biases. Gradients flow through them.
    pub fn layers(&self) -> Result<Vec<(Tensor, Tensor)>> {
        split(&self.layers, &self.parameters)
    }

    /// The network with other parameters, laid out as its own are.
    pub fn forward_with(&self, inputs: &Tensor, parameters: &Tensor) -> Result<Tensor> {
        if parameters.dims() != self.parameters.dims() {
            candle_core::bail!(
                "expected parameters of shape {:?}, got {:?}",
                self.parameters.dims(),
                parameters.dims()
            );
        }
        self.run(&self.layers, None, inputs, parameters)
    }

    /// The network as a function of its trailing inputs, for some rows of these leading ones.
    ///
    /// The leading inputs are multiplied once, and neither they nor the parameters take a gradient.
    pub fn given(
        &self,
        leading: &Tensor,
        parameters: &Tensor,
    ) -> Result<impl Fn(&Tensor, &Tensor) -> Result<Tensor> + use<'_>> {
        let (fixed, parameters, mut layers) =
            (leading.dim(1)?, parameters.detach(), self.layers.clone());
        let begun =
            leading.detach().matmul(&split(&layers, &parameters)?[0].0.narrow(0, 0, fixed)?)?;
        let Layer { inputs, outputs, .. } = layers[0];
        layers[0] = Layer { start: fixed * outputs, inputs: inputs - fixed, outputs };
        Ok(move |rows: &Tensor, trailing: &Tensor| {
            self.run(&layers, Some(&begun.index_select(rows, 0)?), trailing, &parameters)
        })
    }

    /// `begun` is added to the first layer's sums.
    fn run(
        &self,
        layers: &[Layer],
        begun: Option<&Tensor>,
        inputs: &Tensor,
        parameters: &Tensor,
    ) -> Result<Tensor> {
        if let Some(begun) = begun
            && begun.dim(0)? != inputs.dim(0)?
        {
            candle_core::bail!(
                "expected {} rows of inputs, got {:?}",
                begun.dim(0)?,
                inputs.dims()
            );
        }
        if fused::applies_to(inputs) {
            fused::mlp(layers, self.activation, begun, inputs, parameters)
        } else {
            self.run_stock(layers, begun, inputs, parameters)
        }
    }

    /// [`forward_with`](Self::forward_with) from candle's stock operators, which is what runs on a GPU.
    pub fn forward_stock(&self, inputs: &Tensor, parameters: &Tensor) -> Result<Tensor> {
        self.run_stock(&self.layers, None, inputs, parameters)
    }

    fn run_stock(
        &self,
        layers: &[Layer],
        mut begun: Option<&Tensor>,
        inputs: &Tensor,
        parameters: &Tensor,
    ) -> Result<Tensor> {
        let mut x = inputs.clone();
        for (index, (weights, biases)) in split(layers, parameters)?.iter().enumerate() {
            x = match self.activation {
                _ if index == 0 => x,
                Activation::Tanh => x.tanh()?,
                Activation::NormalisedRelu => x
                    .broadcast_div(&(x.sqr()?.mean_keepdim(1)? + MEAN_SQUARE_FLOOR)?.sqrt()?)?
                    .relu()?,
            };
            x = x.matmul(weights)?.broadcast_add(biases)?;
            if let Some(begun) = begun.take() {
                x = (x + begun)?;
            }
        }
        Ok(x)
    }
}

fn split(layers: &[Layer], parameters: &Tensor) -> Result<Vec<(Tensor, Tensor)>> {
    let part = |range: std::ops::Range<usize>| parameters.narrow(0, range.start, range.len());
    let split = |layer: &Layer| {
        Ok((part(layer.weights())?.reshape((layer.inputs, layer.outputs))?, part(layer.biases())?))
    };
    layers.iter().map(split).collect()
}

impl Module for Mlp {
    fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        self.forward_with(inputs, &self.parameters)
    }
}

impl Network for Mlp {
    fn variables(&self) -> Vec<Var> {
        vec![self.parameters.clone()]
    }

    fn infer(&self, inputs: &Tensor) -> Result<Tensor> {
        self.forward_with(&inputs.detach(), &self.parameters.detach())
    }

    fn probe(&self, inputs: &Tensor) -> Result<Tensor> {
        self.forward_with(inputs, &self.parameters.detach())
    }

    fn as_mlp(&self) -> Option<&Mlp> {
        Some(self)
    }
}

/// A uniformly random matrix with orthonormal columns, or rows if those are fewer.
fn orthogonal(rows: usize, columns: usize, rng: &mut Rng) -> DMatrix<f64> {
    let draw = |_, _| rng.sample::<f64, _>(StandardNormal);
    let mut tall = DMatrix::from_fn(rows.max(columns), rows.min(columns), draw);
    // Gram–Schmidt by panels, since nalgebra's QR is slow on wide layers.
    for start in (0..tall.ncols()).step_by(PANEL) {
        let (done, width) = (tall.columns(0, start), PANEL.min(tall.ncols() - start));
        let panel = tall.columns(start, width);
        let panel = panel - done * (panel.transpose() * done).transpose();
        // nalgebra's R has no negative diagonal, which makes Q uniform.
        tall.columns_mut(start, width).copy_from(&panel.qr().q());
    }
    if rows >= columns { tall } else { tall.transpose() }
}
