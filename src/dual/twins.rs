//! Two duals as one critic, which doubts an action as far as they disagree about it.

use candle_core::Device;

use super::{Critic, Dual, Points, Report};
use crate::hardware::both;
use crate::{Result, Store};

/// Both are fitted to the same targets, from different random starts.
///
/// ```text
/// at the batch's actions    (c₁ + c₂)/2
/// at the ones π asks about  (c₁ + c₂)/2 − pessimism·|c₁ − c₂|/2
/// ```
///
/// π seeks out the actions that one dual overrates, and V would add up those errors. A pessimism of
/// 1 takes the lower of the two (Fujimoto et al., 2018).
pub(super) struct Twins {
    pub duals: [Box<dyn Dual>; 2],
    pub pessimism: f64,
    pub device: Device,
}

impl Twins {
    fn each(&mut self, work: impl Fn(&mut dyn Dual) -> Result<()> + Sync) -> Result<()> {
        let [first, second] = &mut self.duals;
        let (first, second) = both(&self.device, || work(first.as_mut()), || work(second.as_mut()));
        first.and(second)
    }
}

impl Dual for Twins {
    fn prepare(&mut self, points: &Points) -> Result<()> {
        self.each(|dual| dual.prepare(points))
    }

    fn values(&self, targets: &[f32]) -> Result<Vec<f32>> {
        let (first, second) = (self.duals[0].values(targets)?, self.duals[1].values(targets)?);
        Ok(first.iter().zip(second).map(|(first, second)| (first + second) / 2.0).collect())
    }

    fn ascend(&mut self, targets: &[f32], pace: f64) -> Result<()> {
        self.each(|dual| dual.ascend(targets, pace))
    }

    fn project(&mut self) -> Result<()> {
        self.each(|dual| dual.project())
    }

    fn persist(&mut self, store: &mut Store) -> Result<()> {
        self.duals.iter_mut().try_for_each(|dual| dual.persist(store))
    }

    // The log follows the first.

    fn report(&self) -> Result<Report> {
        self.duals[0].report()
    }

    fn stationarity(&self, targets: &[f32]) -> Result<Option<f64>> {
        self.duals[0].stationarity(targets)
    }

    fn measurements(&self) -> Result<Vec<(String, f64)>> {
        self.duals[0].measurements()
    }

    fn critic(&self) -> Result<Critic<'_>> {
        let (first, second) = (self.duals[0].critic()?, self.duals[1].critic()?);
        Ok(Box::new(move |rows, actions| {
            let (first, second) = (first(rows, actions)?, second(rows, actions)?);
            let doubt = ((&first - &second)?.abs()? * self.pessimism)?;
            ((first + second)? - doubt)? / 2.0
        }))
    }
}
