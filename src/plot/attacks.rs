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

    /// A run's curve under each attack.
    fn logs(&self, run: &RunFolder, attacks: &[Vec<RobustSettings>]) -> Result<Vec<Log>> {
        let (agent, task) = (run.agent()?, run.task()?);
        let point = |threat: &RobustSettings| {
            let mut attacked = AttackedAgent::new(&agent, &task, threat, self.seed)?;
            Ok(([None, None, None, Some(threat.radius)], attacked.evaluate(self.episodes)?.mean))
        };
        let curve = |threats: &Vec<_>| threats.iter().map(point).collect::<Result<_>>();
        attacks.iter().map(|threats| Ok(Log::new(run, curve(threats)?))).collect()
    }
}

impl Logs {
    /// Attacks each run's policy, and then calls `done` with the run. There is a panel for each task
    /// and attack, across [`Across::Radius`](super::Across::Radius).
    pub fn under_attack(
        runs: &[RunFolder],
        sweep: &Sweep,
        done: impl Fn(&RunFolder) + Sync,
    ) -> Result<Self> {
        let distinct = grouped(&sweep.attacks, |&&attack| attack);
        let attacks: Vec<_> =
            distinct.iter().map(|same| sweep.threats(*same[0])).collect::<Result<_>>()?;
        let of_run = |run| sweep.logs(run, &attacks).inspect(|_| done(run));
        let logs: Vec<_> = runs.par_iter().map(of_run).collect::<Result<_>>()?;

        let mut variants = vec![];
        for (index, threats) in attacks.iter().enumerate() {
            let logs = logs.iter().map(|curves| Some(curves[index].clone())).collect();
            let attack = format!("{:?}", threats[0].attack).to_lowercase();
            variants
                .extend(Variant::sorted(runs, logs)?.into_iter().map(|one| (attack.clone(), one)));
        }
        let by_task = grouped(variants, |(_, variant)| variant.task.clone()).into_iter().flatten();
        let titled = |(attack, variant): (String, Variant)| Variant {
            task: format!("{} under {attack}", variant.task),
            ..variant
        };
        Ok(Self { metric: "return".to_owned(), variants: by_task.map(titled).collect() })
    }
}
