//! Ridge regression by steps, for targets that move between the steps.

use nalgebra::{Cholesky, DMatrix};

use crate::{Design, Error, Function, positive};

/// Ascends J(Ω) = 2·E[f·t] − E[f²] − μ‖Ω‖² on fixed points, which fits f to the targets t.
///
/// It keeps the function's values in step with Ω, so pass the same [`Function`] to every call.
#[derive(Clone, Debug)]
pub struct Ridge {
    design: Design,
    ridge: f32,
    /// (ΦΦᵀ/n + μI)⁻¹ = WᵀW. This is W.
    whiten: DMatrix<f32>,
    whiten_transposed: DMatrix<f32>,
    fitted: Vec<f32>,
}

impl Ridge {
    /// Factors the Gram matrix of φ, which costs n·D² + D³.
    pub fn new(design: Design, ridge: f64, function: &Function) -> Result<Self, Error> {
        positive("ridge", ridge)?;
        let mut gram = design.lower_gram();
        // Rounding leaves eigenvalues slightly below zero, which a tiny ridge would not lift.
        let shift = (ridge as f32).max(gram.trace() * 1e-6);
        gram.set_diagonal(&gram.diagonal().add_scalar(shift));
        let size = gram.nrows();
        let factor = Cholesky::new(gram).ok_or(Error::NotFinite)?.unpack_dirty();
        let mut whiten = DMatrix::identity(size, size);
        for column in 0..size {
            let corner = factor.view_range(column.., column..);
            corner.solve_lower_triangular_mut(&mut whiten.view_range_mut(column.., column));
        }
        let (whiten_transposed, fitted) = (whiten.transpose(), function.at(&design));
        Ok(Self { design, ridge: ridge as f32, whiten, whiten_transposed, fitted })
    }

    /// The function's value at each point.
    pub fn fitted(&self) -> &[f32] {
        &self.fitted
    }

    /// ∇J = 2·E[(t − f)·φ·ψᵀ] − 2μΩ
    pub fn gradient(&self, function: &Function, targets: &[f32]) -> DMatrix<f32> {
        assert_eq!(targets.len(), self.fitted.len(), "each point needs one target");
        let errors: Vec<f32> = targets.iter().zip(&self.fitted).map(|(t, f)| t - f).collect();
        (self.design.correlate(&errors) - &function.weights * self.ridge) * 2.0
    }

    /// Goes `share` of the way to the maximum of J along (ΦΦᵀ/n + μI)⁻¹·∇J.
    ///
    /// That is Newton's step if ψ is white and independent of φ. The line search makes it safe
    /// when it is not.
    pub fn step(&mut self, function: &mut Function, targets: &[f32], share: f32) {
        let gradient = self.gradient(function, targets);
        let direction = &self.whiten_transposed * (&self.whiten * &gradient);
        let along = self.design.apply(&direction);
        let spread = along.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / along.len() as f64;
        let curvature = 2.0 * (spread as f32 + self.ridge * direction.norm_squared());
        if curvature == 0.0 {
            return;
        }
        let length = share * gradient.dot(&direction) / curvature;
        function.weights += direction * length;
        self.fitted.iter_mut().zip(along).for_each(|(f, change)| *f += length * change);
    }

    /// Projects the function onto the ball of this radius.
    pub fn project(&mut self, function: &mut Function, radius: f32) {
        let factor = function.project(radius);
        self.fitted.iter_mut().for_each(|f| *f *= factor);
    }
}
