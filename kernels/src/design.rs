//! The features of a set of points, and the large products with them.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};
use rayon::prelude::*;

use crate::{Error, FeatureMap};

/// nalgebra vectorises a product only if every side is longer than 5, so narrow factors are padded.
const FAST_WIDTH: usize = 6;
/// Columns of the Gram matrix that are computed together.
const STRIP: usize = 64;
/// Points whose features stay in the cache together. Threads share the work by these blocks, so
/// no sum depends on the number of threads.
const BLOCK: usize = 256;

/// All that a [`Ridge`](crate::Ridge) needs of the features φ(x) ⊗ ψ(y) of n points.
///
/// Only these products grow with n. [`Design`] does them in memory; another type may use a GPU.
pub trait Products {
    /// Why a product failed.
    type Error: From<Error>;

    /// φᵀ·W·ψ at each point, for weights W of size D × K.
    fn apply(&self, weights: &DMatrix<f32>) -> Result<Vec<f32>, Self::Error>;

    /// The mean of value·φ·ψᵀ over the points, of size D × K.
    fn correlate(&self, values: &[f32]) -> Result<DMatrix<f32>, Self::Error>;

    /// The means of φ·φᵀ and of ψ·ψᵀ. Only their lower triangles need be filled.
    fn grams(&self) -> Result<[DMatrix<f32>; 2], Self::Error>;
}

/// The features φ(x) ⊗ ψ(y) of a product kernel at n points, kept as the two factors.
#[derive(Clone, Debug)]
pub struct Design {
    blocks: Vec<Block>,
    /// D and K.
    shape: (usize, usize),
    points: usize,
}

#[derive(Clone, Debug)]
struct Block {
    /// Φ, with a column for each point.
    first: DMatrix<f32>,
    /// Ψ likewise, padded with rows of zeros.
    second: DMatrix<f32>,
}

impl Design {
    /// From Φ (D × n) and Ψ (K × n), with a column for each point.
    ///
    /// # Panics
    /// If the two differ in their number of points.
    pub fn product(first: DMatrix<f32>, second: DMatrix<f32>) -> Self {
        Self::in_blocks(&first, &second, first.nrows(), |some| some)
    }

    /// The same with Φ the features of `points`, made on the current rayon pool.
    pub fn of(map: &dyn FeatureMap, points: &DMatrix<f32>, second: &DMatrix<f32>) -> Self {
        Self::in_blocks(points, second, map.count(), |some| map.features(&some))
    }

    /// The features of a single kernel: ψ = 1.
    pub fn plain(features: DMatrix<f32>) -> Self {
        let ones = DMatrix::repeat(1, features.ncols(), 1.0);
        Self::product(features, ones)
    }

    fn in_blocks(
        source: &DMatrix<f32>,
        second: &DMatrix<f32>,
        count: usize,
        features: impl Fn(DMatrix<f32>) -> DMatrix<f32> + Sync,
    ) -> Self {
        let (width, points) = second.shape();
        assert_eq!(source.ncols(), points, "the factors must describe the same points");
        let block = |start: usize| {
            let some = |all: &DMatrix<f32>| {
                let (height, length) = (all.nrows(), BLOCK.min(points - start));
                let values = &all.as_slice()[start * height..][..length * height];
                DMatrix::from_vec(height, length, values.to_vec())
            };
            Block { first: features(some(source)), second: padded(some(second)) }
        };
        let blocks = (0..points).into_par_iter().step_by(BLOCK).map(block).collect();
        Self { blocks, shape: (count, width), points }
    }

    /// The number of points, n.
    pub fn points(&self) -> usize {
        self.points
    }

    /// Joins what `read` makes of each block's Wᵀ·Φ and Ψ.
    fn mixed(
        &self,
        weights: &DMatrix<f32>,
        read: impl Fn(DMatrix<f32>, &DMatrix<f32>) -> Vec<f32> + Sync,
    ) -> Vec<f32> {
        let weights = padded(weights.transpose());
        let of = |block: &Block| read(&weights * &block.first, &block.second);
        self.blocks.par_iter().map(of).collect::<Vec<_>>().concat()
    }

    /// Wᵀ·φ at each point, K × n.
    pub(crate) fn mix(&self, weights: &DMatrix<f32>) -> DMatrix<f32> {
        let width = self.shape.1;
        let values =
            self.mixed(weights, |mixed, _| mixed.resize_vertically(width, 0.0).data.into());
        DMatrix::from_vec(width, self.points, values)
    }

    pub(crate) fn values(&self, weights: &DMatrix<f32>) -> Vec<f32> {
        self.mixed(weights, |mixed, second| {
            let height = second.nrows();
            let columns = mixed.as_slice().chunks(height).zip(second.as_slice().chunks(height));
            columns.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect()
        })
    }

    /// The lower triangle of the mean of x·xᵀ, where x is a column of one factor.
    fn gram(&self, size: usize, factor: fn(&Block) -> &DMatrix<f32>) -> DMatrix<f32> {
        let mut gram = DMatrix::zeros(size, size);
        gram.as_mut_slice().par_chunks_mut(size * STRIP).enumerate().for_each(|(index, strip)| {
            let (corner, width) = (index * STRIP, strip.len() / size);
            let mut strip = DMatrixViewMut::from_slice(strip, size, width);
            for some in self.blocks.iter().map(factor) {
                // The strip's rows, transposed by strides: nalgebra's `transpose` would copy them.
                let (values, (height, points)) = (&some.as_slice()[corner..], some.shape());
                let right = DMatrixView::from_slice_with_strides(values, points, width, height, 1);
                let (left, share) = (some.rows_range(corner..size), 1.0 / self.points as f32);
                strip.rows_range_mut(corner..).gemm(share, &left, &right, 1.0);
            }
        });
        gram
    }
}

fn padded(matrix: DMatrix<f32>) -> DMatrix<f32> {
    let height = matrix.nrows().max(FAST_WIDTH);
    matrix.resize_vertically(height, 0.0)
}

impl Products for Design {
    type Error = Error;

    fn apply(&self, weights: &DMatrix<f32>) -> Result<Vec<f32>, Error> {
        Ok(self.values(weights))
    }

    fn correlate(&self, values: &[f32]) -> Result<DMatrix<f32>, Error> {
        let ((count, width), share) = (self.shape, 1.0 / self.points as f32);
        let part = |(Block { first, second }, values): (&Block, &[f32])| {
            let weigh = |point, k| second[(k, point)] * values[point] * share;
            first * DMatrix::from_fn(values.len(), second.nrows(), weigh)
        };
        let parts: Vec<_> =
            self.blocks.par_iter().zip(values.par_chunks(BLOCK)).map(part).collect();
        Ok(parts
            .iter()
            .fold(DMatrix::zeros(count, width), |sum, part| sum + part.columns(0, width)))
    }

    fn grams(&self) -> Result<[DMatrix<f32>; 2], Error> {
        let (first, second) = rayon::join(
            || self.gram(self.shape.0, |block| &block.first),
            || self.gram(self.shape.1, |block| &block.second),
        );
        Ok([first, second])
    }
}
