//! Makes a gradient nearly Newton's step.

use nalgebra::{Cholesky, DMatrix};

use crate::Error;

/// Added to ΨΨᵀ/n as a share of its mean eigenvalue, for features of ψ that hardly occur.
const DAMPING: f32 = 1e-2;
/// nalgebra factors column by column, which is slow on larger matrices than this.
const SMALL: usize = 32;

/// (ΦΦᵀ/n + μI)⁻¹ on the left of a gradient, and (ΨΨᵀ/n)⁻¹ on its right.
#[derive(Clone, Debug)]
pub(crate) struct Preconditioner {
    /// The first inverse is Wᵀ·W. These are W and Wᵀ, since nalgebra is slow on a transposed factor.
    whiten: [DMatrix<f32>; 2],
    second: DMatrix<f32>,
}

impl Preconditioner {
    pub fn new([first, second]: [DMatrix<f32>; 2], ridge: f32) -> Result<Self, Error> {
        let shifted = |gram: &DMatrix<f32>, shift: f32| {
            let mut gram = gram.map(f64::from);
            gram.set_diagonal(&gram.diagonal().add_scalar(shift.max(1e-20).into()));
            whitening(gram).map(DMatrix::cast::<f32>).ok_or(Error::NotFinite)
        };
        // Rounding leaves eigenvalues slightly below zero, which a tiny ridge would not lift.
        let whiten = shifted(&first, ridge.max(first.trace() * 1e-6))?;
        let second = shifted(&second, DAMPING * second.diagonal().mean())?;
        let transposed = whiten.transpose();
        Ok(Self { whiten: [whiten, transposed], second: second.transpose() * second })
    }

    pub fn apply(&self, gradient: &DMatrix<f32>) -> DMatrix<f32> {
        &self.whiten[1] * (&self.whiten[0] * (gradient * &self.second))
    }
}

/// W = L⁻¹ for A = L·Lᵀ, from A's lower triangle. By halves,
///
/// ```text
/// L₂₁ = A₂₁·W₁₁ᵀ        W₂₂ is that of A₂₂ − L₂₁·L₂₁ᵀ        W₂₁ = −W₂₂·L₂₁·W₁₁
/// ```
fn whitening(mut a: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let (size, half) = (a.nrows(), a.nrows() / 2);
    if size <= SMALL {
        return Cholesky::new(a)?.l_dirty().solve_lower_triangular(&DMatrix::identity(size, size));
    }
    let upper = whitening(a.view_range(..half, ..half).into())?;
    let across = a.view_range(half.., ..half) * upper.transpose();
    let (lower, mixed) = rayon::join(
        || whitening(a.view_range(half.., half..) - &across * across.transpose()),
        || &across * &upper,
    );
    let lower = lower?;
    a.view_range_mut(..half, ..half).copy_from(&upper);
    a.view_range_mut(..half, half..).fill(0.0);
    a.view_range_mut(half.., ..half).gemm(-1.0, &lower, &mixed, 0.0);
    a.view_range_mut(half.., half..).copy_from(&lower);
    Some(a)
}
