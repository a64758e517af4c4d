//! Ridge regression by steps, for targets that move between the steps.

use nalgebra::DMatrix;

use crate::preconditioner::Preconditioner;
use crate::{Design, Function, Products, positive};

/// Ascends J(Ω) = 2·E[f·t] − E[f²] − μ‖Ω‖² on fixed points, which fits f to the targets t.
///
/// It keeps the function's values in step with Ω, so pass the same [`Function`] to every call.
#[derive(Clone, Debug)]
pub struct Ridge<P = Design> {
    design: P,
    ridge: f32,
    /// Made by the first step that needs it.
    preconditioner: Option<Preconditioner>,
    fitted: Vec<f32>,
}

impl<P: Products> Ridge<P> {
    /// Starts from `function`, with the ridge μ.
    pub fn new(design: P, ridge: f64, function: &Function) -> Result<Self, P::Error> {
        let (ridge, fitted) = (positive("ridge", ridge)? as f32, design.apply(&function.weights)?);
        Ok(Self { design, ridge, preconditioner: None, fitted })
    }

    /// The points.
    pub fn design(&self) -> &P {
        &self.design
    }

    /// The function's value at each point.
    pub fn fitted(&self) -> &[f32] {
        &self.fitted
    }

    /// ∇J = 2·E[(t − f)·φ·ψᵀ] − 2μΩ
    pub fn gradient(&self, function: &Function, targets: &[f32]) -> Result<DMatrix<f32>, P::Error> {
        assert_eq!(targets.len(), self.fitted.len(), "each point needs one target");
        let errors: Vec<f32> = targets.iter().zip(&self.fitted).map(|(t, f)| t - f).collect();
        Ok((self.design.correlate(&errors)? - &function.weights * self.ridge) * 2.0)
    }

    /// Ω ← Ω + rate·∇J
    pub fn plain_step(
        &mut self,
        function: &mut Function,
        targets: &[f32],
        rate: f32,
    ) -> Result<(), P::Error> {
        function.weights += self.gradient(function, targets)? * rate;
        self.fitted = self.design.apply(&function.weights)?;
        Ok(())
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
    ) -> Result<(), P::Error> {
        let gradient = self.gradient(function, targets)?;
        let made = match self.preconditioner.take() {
            Some(made) => made,
            None => Preconditioner::new(self.design.grams()?, self.ridge)?,
        };
        let direction = self.preconditioner.insert(made).apply(&gradient);
        let along = self.design.apply(&direction)?;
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
