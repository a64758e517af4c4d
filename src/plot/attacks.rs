//! The returns of many runs against the radius of an attack.

use rayon::prelude::*;

use super::labels::grouped;
use super::logs::{Log, Variant};
use super::{Logs, table};
use crate::attack::AttackedAgent;
use crate::settings::{Attack, RobustSettings};
use crate::{Error, Result, RunFolder};

/// The attacks that each run's policy meets. All are played on the same episodes.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// Each gives a panel.
    pub attacks: Vec<Attack>,
    /// Up to 50.
    pub radii: Vec<f64>,
    /// As [`RobustSettings::steps`].
    pub steps: usize,
    /// For each run, attack and radius.
    pub episodes: usize,
    /// Chooses the episodes.
    pub seed: u64,
}

impl Sweep {
    /// One attack's settings at each radius, from the smallest up.
    fn threats(&self, attack: Attack) -> Result<Vec<RobustSettings>> {
        let mut radii = self.radii.clone();
        radii.sort_by(f64::total_cmp);
        radii.dedup();
        if !(1..=table::POINTS).contains(&radii.len()) {
            let (most, found) = (table::POINTS, radii.len());
            return Err(Error::Input(format!("a curve takes 1 to {most} radii, not {found}")));
        }
        let threat = |radius| {
            let threat = RobustSettings { radius, attack, steps: self.steps, ..Default::default() };
            threat.validate("").map(|()| threat)
        };
        radii.into_iter().map(threat).collect()
    }

    fn log(&self, run: &RunFolder, threats: &[RobustSettings]) -> Result<Option<Log>> {
        let (agent, task) = (run.agent()?, run.task()?);
        let point = |threat: &RobustSettings| {
            let mut attacked = AttackedAgent::new(&agent, &task, threat, self.seed)?;
            Ok(([None, None, None, Some(threat.radius)], attacked.evaluate(self.episodes)?.mean))
        };
        Ok(Some(Log::new(run, threats.iter().map(point).collect::<Result<_>>()?)))
    }
}

impl Logs {
    /// Attacks each run's policy. There is a panel for each task and attack, across
    /// [`Across::Radius`](super::Across::Radius).
    pub fn under_attack(runs: &[RunFolder], sweep: &Sweep) -> Result<Self> {
        let mut variants = vec![];
        for same in grouped(&sweep.attacks, |&&attack| attack) {
            let (attack, threats) = (*same[0], sweep.threats(*same[0])?);
            let logs =
                runs.par_iter().map(|run| sweep.log(run, &threats)).collect::<Result<_>>()?;
            variants.extend(Variant::sorted(runs, logs)?.into_iter().map(|one| (attack, one)));
        }
        let by_task = grouped(variants, |(_, variant)| variant.task.clone()).into_iter().flatten();
        let titled = |(attack, variant): (Attack, Variant)| Variant {
            task: format!("{} under {}", variant.task, format!("{attack:?}").to_lowercase()),
            ..variant
        };
        Ok(Self { metric: "return".to_owned(), variants: by_task.map(titled).collect() })
    }
}
