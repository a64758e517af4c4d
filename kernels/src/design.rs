//! The features of a set of points, and the large products with them.

use nalgebra::DMatrix;

/// nalgebra vectorises a product only if every side is longer than 5, so narrow factors are padded.
const FAST_WIDTH: usize = 6;
/// Rows and columns of the Gram matrix that are computed together.
const BLOCK: usize = 64;
/// Points whose features stay in the cache meanwhile.
const POINTS_AT_ONCE: usize = 256;

/// The features φ(x) ⊗ ψ(y) of a product kernel at n points, kept as the two factors.
#[derive(Clone, Debug)]
pub struct Design {
    /// Φ, D × n.
    first: DMatrix<f32>,
    /// Ψ, K × n, padded with rows of zeros.
    second: DMatrix<f32>,
    width: usize,
}

impl Design {
    /// From Φ (D × n) and Ψ (K × n), with a column for each point.
    ///
    /// # Panics
    /// If the two differ in their number of points.
    pub fn product(first: DMatrix<f32>, second: DMatrix<f32>) -> Self {
        assert_eq!(first.ncols(), second.ncols(), "the factors must describe the same points");
        let width = second.nrows();
        Self { first, second: second.resize_vertically(width.max(FAST_WIDTH), 0.0), width }
    }

    /// The features of a single kernel: ψ = 1.
    pub fn plain(features: DMatrix<f32>) -> Self {
        let ones = DMatrix::repeat(1, features.ncols(), 1.0);
        Self::product(features, ones)
    }

    /// The number of points, n.
    pub fn points(&self) -> usize {
        self.first.ncols()
    }

    /// Wᵀ·φ at each point, for weights W of size D × K. It is padded like Ψ.
    pub(crate) fn mix(&self, weights: &DMatrix<f32>) -> DMatrix<f32> {
        weights.transpose().resize_vertically(self.second.nrows(), 0.0) * &self.first
    }

    /// φᵀ·W·ψ at each point.
    pub(crate) fn apply(&self, weights: &DMatrix<f32>) -> Vec<f32> {
        let (height, mixed) = (self.second.nrows(), self.mix(weights));
        let columns = mixed.as_slice().chunks(height).zip(self.second.as_slice().chunks(height));
        columns.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect()
    }

    /// The mean of value·φ·ψᵀ over the points, of size D × K.
    pub(crate) fn correlate(&self, values: &[f32]) -> DMatrix<f32> {
        let share = 1.0 / self.points() as f32;
        let weigh = |point, k| self.second[(k, point)] * values[point] * share;
        let weighted = DMatrix::from_fn(self.points(), self.second.nrows(), weigh);
        (&self.first * weighted).resize_horizontally(self.width, 0.0)
    }

    /// The mean of ψ·ψᵀ over the points.
    pub(crate) fn second_gram(&self) -> DMatrix<f32> {
        (&self.second * self.second.transpose()).resize(self.width, self.width, 0.0)
            / self.points() as f32
    }

    /// The mean of φ·φᵀ over the points. Only its lower triangle is sure to be filled.
    pub(crate) fn lower_gram(&self) -> DMatrix<f32> {
        let (size, points) = self.first.shape();
        let mut gram = DMatrix::zeros(size, size);
        for first_point in (0..points).step_by(POINTS_AT_ONCE) {
            let some = self.first.columns(first_point, POINTS_AT_ONCE.min(points - first_point));
            for corner in (0..size).step_by(BLOCK) {
                let (height, width) = (size - corner, BLOCK.min(size - corner));
                let (left, right) =
                    (some.rows(corner, height), some.rows(corner, width).transpose());
                let mut block = gram.view_mut((corner, corner), (height, width));
                block.gemm(1.0 / points as f32, &left, &right, 1.0);
            }
        }
        gram
    }
}
