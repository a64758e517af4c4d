//! Ridge regression by steps, for targets that move between the steps.

use nalgebra::{Cholesky, DMatrix, Dyn};

use crate::{Design, Error, Function, positive};

/// Ascends J(Ω) = 2·E[f·t] − E[f²] − μ‖Ω‖² on fixed points, which fits f to the targets t.
///
/// It keeps the function's values in step with Ω, so pass the same [`Function`] to every call.
#[derive(Clone, Debug)]
pub struct Ridge {
    design: Design,
    ridge: f32,
    /// Made by the first step that needs it.
    preconditioner: Option<Preconditioner>,
    fitted: Vec<f32>,
}

/// (ΦΦᵀ/n + μI)⁻¹ on the left of a gradient, and (ΨΨᵀ/n)⁻¹ on its right.
#[derive(Clone, Debug)]
struct Preconditioner {
    /// The first inverse is Wᵀ·W. These are W and Wᵀ, since nalgebra is slow on a transposed factor.
    whiten: [DMatrix<f32>; 2],
    second: DMatrix<f32>,
}

/// Added to ΨΨᵀ/n as a share of its mean eigenvalue, for features of ψ that hardly occur.
const DAMPING: f32 = 1e-2;

fn factor(mut gram: DMatrix<f32>, shift: f32) -> Result<Cholesky<f32, Dyn>, Error> {
    gram.set_diagonal(&gram.diagonal().add_scalar(shift.max(1e-20)));
    Cholesky::new(gram).ok_or(Error::NotFinite)
}

impl Preconditioner {
    fn new(design: &Design, ridge: f32) -> Result<Self, Error> {
        let (first, second) = (design.lower_gram(), design.second_gram());
        let size = first.nrows();
        // Rounding leaves eigenvalues slightly below zero, which a tiny ridge would not lift.
        let shifts = [ridge.max(first.trace() * 1e-6), DAMPING * second.diagonal().mean()];
        let lower = factor(first, shifts[0])?.unpack_dirty();
        let mut whiten = DMatrix::identity(size, size);
        for column in 0..size {
            let corner = lower.view_range(column.., column..);
            corner.solve_lower_triangular_mut(&mut whiten.view_range_mut(column.., column));
        }
        let transposed = whiten.transpose();
        Ok(Self { whiten: [whiten, transposed], second: factor(second, shifts[1])?.inverse() })
    }

    fn apply(&self, gradient: &DMatrix<f32>) -> DMatrix<f32> {
        &self.whiten[1] * (&self.whiten[0] * (gradient * &self.second))
    }
}

impl Ridge {
    /// Starts from `function`, with the ridge μ.
    pub fn new(design: Design, ridge: f64, function: &Function) -> Result<Self, Error> {
        let (ridge, fitted) = (positive("ridge", ridge)? as f32, function.at(&design));
        Ok(Self { design, ridge, preconditioner: None, fitted })
    }

    /// The points.
    pub fn design(&self) -> &Design {
        &self.design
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

    /// Ω ← Ω + rate·∇J
    pub fn plain_step(&mut self, function: &mut Function, targets: &[f32], rate: f32) {
        function.weights += self.gradient(function, targets) * rate;
        self.fitted = function.at(&self.design);
    }

    /// Goes `share` of the way to the maximum of J along (ΦΦᵀ/n + μI)⁻¹·∇J·(ΨΨᵀ/n)⁻¹.
    ///
    /// That is nearly Newton's step if ψ is independent of φ, and the line search makes it safe
    /// if not. The first call factors the Gram matrices, which costs n·D² + D³.
    pub fn step(
        &mut self,
        function: &mut Function,
        targets: &[f32],
        share: f32,
    ) -> Result<(), Error> {
        let gradient = self.gradient(function, targets);
        let made = self
            .preconditioner
            .take()
            .map_or_else(|| Preconditioner::new(&self.design, self.ridge), Ok)?;
        let direction = self.preconditioner.insert(made).apply(&gradient);
        let along = self.design.apply(&direction);
        let spread = along.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / along.len() as f64;
        let curvature = 2.0 * (spread as f32 + self.ridge * direction.norm_squared());
        if curvature == 0.0 {
            return Ok(());
        }
        let length = share * gradient.dot(&direction) / curvature;
        function.weights += direction * length;
        self.fitted.iter_mut().zip(along).for_each(|(f, change)| *f += length * change);
        Ok(())
    }

    /// Projects the function onto the ball of this radius.
    pub fn project(&mut self, function: &mut Function, radius: f32) {
        let factor = function.project(radius);
        self.fitted.iter_mut().for_each(|f| *f *= factor);
    }
}
