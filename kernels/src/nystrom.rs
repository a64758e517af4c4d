//! The Nyström method (Williams and Seeger, 2001).

use nalgebra::DMatrix;

use crate::{Error, FeatureMap, Kernel, positive};

/// Eigenvalues below this share of the largest are rounding noise, and their features are zero.
const NEGLIGIBLE: f64 = 1e-6;

/// φ(x) = K^(−½)·k(landmarks, x). It is exact on the landmarks and on their span.
pub struct Nystrom {
    kernel: Box<dyn Kernel>,
    landmarks: DMatrix<f32>,
    whiten: DMatrix<f32>,
}

fn between(kernel: &dyn Kernel, left: &DMatrix<f32>, right: &DMatrix<f32>) -> DMatrix<f32> {
    assert_eq!(left.nrows(), right.nrows(), "the points must have the landmarks' dimension");
    let size = left.nrows();
    let entry = |i: usize, j: usize| {
        kernel.at(&left.as_slice()[i * size..][..size], &right.as_slice()[j * size..][..size])
    };
    DMatrix::from_fn(left.ncols(), right.ncols(), entry)
}

impl Nystrom {
    /// One feature for each column of `landmarks`, which should be a sample of the points to come.
    pub fn new(kernel: Box<dyn Kernel>, landmarks: DMatrix<f32>) -> Result<Self, Error> {
        positive("number of landmarks", landmarks.ncols() as f64)?;
        let gram = between(kernel.as_ref(), &landmarks, &landmarks).cast::<f64>();
        if !gram.sum().is_finite() {
            return Err(Error::NotFinite);
        }
        let eigen = gram.symmetric_eigen();
        let floor = NEGLIGIBLE * eigen.eigenvalues.max();
        let mut whiten = eigen.eigenvectors.transpose();
        for (mut row, &value) in whiten.row_iter_mut().zip(&eigen.eigenvalues) {
            row *= if value > floor { value.sqrt().recip() } else { 0.0 };
        }
        Ok(Self { kernel, landmarks, whiten: whiten.cast() })
    }
}

impl FeatureMap for Nystrom {
    fn count(&self) -> usize {
        self.landmarks.ncols()
    }

    fn features(&self, points: &DMatrix<f32>) -> DMatrix<f32> {
        &self.whiten * between(self.kernel.as_ref(), &self.landmarks, points)
    }
}
