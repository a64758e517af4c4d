//! A dual of your own: ν is linear in the products of [1, s] and [1, a], fitted in closed form.
//!
//!     cargo run --release --example custom_dual

use nalgebra::{DMatrix, DVector};
use sbeed::candle::Device;
use sbeed::dual::{Dual, Points, Report};
use sbeed::run::fresh_folder;
use sbeed::solver::Builder;
use sbeed::{Error, Overrides, Result, Run, Store};

const RIDGE: f32 = 1e-3;

struct Bilinear {
    weights: DVector<f32>,
    /// A row for each point of the batch.
    features: DMatrix<f32>,
}

impl Dual for Bilinear {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        let (states, actions) = (points.states.to_vec2::<f32>()?, points.actions.to_vec2::<f32>()?);
        let products = states.iter().zip(&actions).flat_map(|(s, a)| {
            s.iter().chain([&1.0]).flat_map(|s| a.iter().chain([&1.0]).map(move |a| s * a))
        });
        self.features = DMatrix::from_row_iterator(states.len(), self.weights.len(), products);
        Ok(())
    }

    fn values(&self, _: &[f32]) -> Result<Vec<f32>> {
        Ok((&self.features * &self.weights).data.into())
    }

    /// L − R is a concave quadratic in the weights, so this goes straight to its maximum.
    fn ascend(&mut self, residuals: &[f32], _pace: f64) -> Result<()> {
        let (rows, size) = self.features.shape();
        let gram = self.features.tr_mul(&self.features)
            + DMatrix::identity(size, size) * RIDGE * rows as f32;
        let factor =
            gram.cholesky().ok_or(Error::Failed("the features are not finite".to_owned()))?;
        self.weights = factor.solve(&self.features.tr_mul(&DVector::from_column_slice(residuals)));
        Ok(())
    }

    fn persist(&mut self, store: &mut Store) -> Result<()> {
        store.numbers("bilinear weights", self.weights.as_mut_slice())
    }

    fn report(&self) -> Result<Report> {
        let norm = f64::from(self.weights.norm());
        Ok(Report { norm, penalty: f64::from(RIDGE) * norm * norm })
    }
}

fn main() -> Result<()> {
    // Under `saddle` the dual carries the whole gradient, so that is the test of a dual.
    let (task, settings) =
        Overrides::new().set("solver.gradient", "saddle").open("InvertedPendulum-v5")?;
    let size = (task.spec().observations + 1) * (task.spec().actions.size() + 1);
    let dual = Bilinear { weights: DVector::zeros(size), features: DMatrix::zeros(0, size) };

    let solver = Builder::new(&task, &settings, &Device::Cpu)?.dual(dual).build()?;
    let run = Run::create_with(fresh_folder("custom_dual")?, solver)?.train()?;
    println!("mean return {:.0} of at most 1000", run.evaluate(20, 0)?.mean);
    Ok(())
}
