//! A function of the Hilbert space.

use nalgebra::DMatrix;

use crate::Design;

/// f(x, y) = φ(x)ᵀ·Ω·ψ(y). Its norm in the Hilbert space is the Frobenius norm of Ω.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Ω, with a row for each feature in φ and a column for each in ψ.
    pub weights: DMatrix<f32>,
}

impl Function {
    /// The zero function, on `first` features φ and `second` features ψ.
    pub fn zero(first: usize, second: usize) -> Self {
        Self { weights: DMatrix::zeros(first, second) }
    }

    /// The function's value at each point.
    pub fn at(&self, design: &Design) -> Vec<f32> {
        design.values(&self.weights)
    }

    /// Ωᵀ·φ(x) at each point, K × n: the function of y alone that is left when x is fixed.
    pub fn partly_at(&self, design: &Design) -> DMatrix<f32> {
        design.mix(&self.weights)
    }

    /// ‖Ω‖
    pub fn norm(&self) -> f32 {
        self.weights.norm()
    }

    /// Moves to the nearest function of norm at most `radius`. Returns the factor that it shrank by.
    pub fn project(&mut self, radius: f32) -> f32 {
        let factor = (radius / self.norm()).min(1.0);
        self.weights *= factor;
        factor
    }
}
