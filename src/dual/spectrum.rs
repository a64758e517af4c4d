//! Control of the singular values of a network's hidden layers.
//!
//! The output layer is left free, so that ν can take the residual's size, however small.

use candle_core::{Result, Tensor, Var};
use nalgebra::DMatrix;

use crate::Store;
use crate::networks::{Mlp, Network};
use crate::settings::Spectrum;

/// Power iterations after each ascent. The weights move little, so a few are enough.
const POWER_ITERATIONS: usize = 4;
/// Keeps log σ finite.
const SMALLEST: f32 = 1e-4;
/// The weight of −Σ log σ, as a share of the weight of the penalty on U and V.
const DECAY_SHARE: f64 = 0.01;

/// A perceptron whose hidden weights W are made from other variables.
pub(super) struct Controlled {
    pub mlp: Mlp,
    spectrum: Spectrum,
    weight: f64,
    /// For each hidden layer, U, σ and Vᵀ. `SlowDecay` learns them in place of W, and `Normalised`
    /// tracks the first singular vectors in them.
    factors: Vec<[Var; 3]>,
}

/// ‖MᵀM − I‖², on the shorter side of M.
fn unorthogonality(matrix: &Tensor) -> Result<Tensor> {
    let (rows, columns) = matrix.dims2()?;
    let gram =
        if rows >= columns { matrix.t()?.matmul(matrix)? } else { matrix.matmul(&matrix.t()?)? };
    // Expanded, because candle is slow to build an identity.
    (gram.sqr()?.sum_all()? - (matrix.sqr()?.sum_all()? * 2.0)?)? + rows.min(columns) as f64
}

fn to_matrix(tensor: &Tensor) -> Result<DMatrix<f32>> {
    let (rows, columns) = tensor.dims2()?;
    Ok(DMatrix::from_row_slice(rows, columns, &tensor.flatten_all()?.to_vec1()?))
}

impl Controlled {
    pub fn new(mlp: Mlp, spectrum: Spectrum, weight: f64) -> Result<Self> {
        let mut network = Self { mlp, spectrum: Spectrum::None, weight, factors: vec![] };
        for weights in network.hidden_weights()? {
            let (rows, columns) = weights.dims2()?;
            let rank = match spectrum {
                Spectrum::None | Spectrum::Orthogonal => break,
                Spectrum::Normalised => 1,
                Spectrum::SlowDecay => rows.min(columns),
            };
            let svd = to_matrix(&weights)?.svd(true, true);
            let (Some(left), Some(right)) = (svd.u, svd.v_t) else {
                candle_core::bail!("the SVD gave no vectors")
            };
            let variable = |matrix: DMatrix<f32>| {
                Var::from_slice(matrix.transpose().as_slice(), matrix.shape(), weights.device())
            };
            let values = DMatrix::repeat(1, rank, 1.0);
            network.factors.push([
                variable(left.columns(0, rank).into())?,
                variable(values)?,
                variable(right.rows(0, rank).into())?,
            ]);
        }
        Ok(Self { spectrum, ..network })
    }

    pub fn variables(&self) -> Vec<Var> {
        let learned =
            self.factors.iter().flatten().filter(|_| self.spectrum == Spectrum::SlowDecay);
        self.mlp.variables().into_iter().chain(learned.cloned()).collect()
    }

    /// Each layer's weights and biases, as the network uses them.
    fn layers(&self) -> Result<Vec<(Tensor, Tensor)>> {
        let mut layers = self.mlp.layers()?;
        for ((weights, _), [left, values, right]) in layers.iter_mut().zip(&self.factors) {
            *weights = match self.spectrum {
                // W / σ₁, with σ₁ = uᵀWv (Miyato et al., 2018).
                Spectrum::Normalised => {
                    let direction = left.detach().matmul(&right.detach())?;
                    weights.broadcast_div(&(&*weights * direction)?.sum_all()?)?
                }
                // U·diag(σ)·Vᵀ (Jiang et al., 2019).
                Spectrum::SlowDecay => left.broadcast_mul(values)?.matmul(right)?,
                Spectrum::None | Spectrum::Orthogonal => continue,
            };
        }
        Ok(layers)
    }

    fn hidden_weights(&self) -> Result<Vec<Tensor>> {
        let mut layers = self.layers()?;
        layers.pop();
        Ok(layers.into_iter().map(|(weights, _)| weights).collect())
    }

    /// The vector to give to [`Mlp::forward_with`].
    pub fn parameters(&self) -> Result<Tensor> {
        if self.factors.is_empty() {
            return Ok(self.mlp.parameters().clone());
        }
        let flat = |(weights, biases): (Tensor, Tensor)| [weights.flatten_all(), Ok(biases)];
        Tensor::cat(&self.layers()?.into_iter().flat_map(flat).collect::<Result<Vec<_>>>()?, 0)
    }

    /// R
    pub fn penalty(&self) -> Result<Option<Tensor>> {
        let slow_decay = |[left, values, right]: &[Var; 3]| {
            (unorthogonality(left)? + unorthogonality(right)?)?
                - (values.maximum(SMALLEST)?.log()?.sum_all()? * DECAY_SHARE)?
        };
        let terms: Vec<Tensor> = match self.spectrum {
            Spectrum::None | Spectrum::Normalised => vec![],
            Spectrum::Orthogonal => {
                self.hidden_weights()?.iter().map(unorthogonality).collect::<Result<_>>()?
            }
            Spectrum::SlowDecay => self.factors.iter().map(slow_decay).collect::<Result<_>>()?,
        };
        (!terms.is_empty()).then(|| Tensor::stack(&terms, 0)?.sum_all()? * self.weight).transpose()
    }

    /// Brings the largest singular value back to 1.
    pub fn project(&self) -> Result<()> {
        let unit = |vector: Tensor| vector.broadcast_div(&vector.sqr()?.sum_all()?.sqrt()?);
        for ((weights, _), [left, values, right]) in self.mlp.layers()?.iter().zip(&self.factors) {
            if self.spectrum == Spectrum::SlowDecay {
                values.set(&values.detach().clamp(SMALLEST, 1f32)?)?;
                continue;
            }
            for _ in 0..POWER_ITERATIONS {
                left.set(&unit(weights.detach().matmul(&right.detach().t()?)?)?)?;
                right.set(&unit(left.detach().t()?.matmul(&weights.detach())?)?)?;
            }
        }
        Ok(())
    }

    /// For each hidden layer, from the largest down.
    pub fn singular_values(&self) -> Result<Vec<Vec<f32>>> {
        let of = |weights: &Tensor| {
            let svd = to_matrix(weights)?.try_svd(false, false, f32::EPSILON, 10_000);
            Ok(svd.map_or(vec![f32::NAN], |svd| svd.singular_values.data.into()))
        };
        self.hidden_weights()?.iter().map(of).collect()
    }

    pub fn persist(&self, store: &mut Store) -> crate::Result<()> {
        store.variables("dual network", &self.mlp.variables())?;
        store.variables("dual factors", self.factors.as_flattened())
    }
}
