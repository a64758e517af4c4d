//! The range of each setting.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use sbeed_envs::Task;

use super::{Bandwidth, DualKind, Gradient, Lambda, Normalise, RobustSettings, Settings, StepRule};
use crate::{Error, Result};

/// The most numbers in one of a batch's matrices: 8 GiB of them.
const MOST_ENTRIES: u64 = 1 << 31;

fn require(key: &str, value: impl Debug, holds: bool, expected: &str) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::Input(format!("`{key}` must be {expected}, not {value:?}")))
}

fn within<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    let expected = format!("from {:?} to {:?}", range.start(), range.end());
    require(key, &value, range.contains(&value), &expected)
}

fn positive(key: &str, value: f64) -> Result<()> {
    require(key, value, value > 0.0 && value <= 1e30, "above 0 and at most 1e30")
}

fn layers(key: &str, widths: &[usize]) -> Result<()> {
    let holds = widths.len() <= 16 && widths.iter().all(|width| (1..=4096).contains(width));
    require(key, widths, holds, "at most 16 widths from 1 to 4096")
}

impl RobustSettings {
    /// `section` goes before a key's name in a message.
    pub(crate) fn validate(&self, section: &str) -> Result<()> {
        within(&format!("{section}radius"), self.radius, 0.0..=100.0)?;
        within(&format!("{section}steps"), self.steps, 0..=10_000)?;
        within(&format!("{section}weight"), self.weight, 0.0..=1e6)
    }

    /// A small change to a one-hot observation is no observation at all.
    pub(crate) fn check_task(task: &Task) -> Result<()> {
        if task.has_discrete_observations() {
            let name = task.name();
            return Err(Error::Input(format!(
                "{name} has discrete observations, which cannot be perturbed"
            )));
        }
        Ok(())
    }
}

impl Settings {
    /// Checks that every value is in its range.
    pub fn validate(&self) -> Result<()> {
        let Self { objective, batch, replay, network, dual, solver, eval, .. } = self;
        within("steps", self.steps, 1..=10u64.pow(15))?;
        within("seed", self.seed, 0..=i64::MAX as u64)?;

        let gamma = objective.gamma;
        require("objective.gamma", gamma, (0.0..1.0).contains(&gamma), "at least 0 and below 1")?;
        if let Lambda::Fixed(lambda) = objective.lambda {
            within("objective.lambda", lambda, 0.0..=1e30)?;
        }
        within("objective.lambda_scale", objective.lambda_scale, 0.0..=1e6)?;
        within("objective.entropy", objective.entropy, -100.0..=100.0)?;
        within("objective.eta", objective.eta, 0.0..=1.0)?;
        within("objective.trace", objective.trace, 0.0..=1.0)?;

        within("batch.envs", batch.envs, 1..=1 << 14)?;
        within("batch.horizon", batch.horizon, 1..=1 << 24)?;
        within("batch.envs × batch.horizon", batch.steps(), 1..=1 << 24)?;
        within("replay.capacity", replay.capacity, 0..=1 << 31)?;
        within("replay.rows", replay.rows, 1..=1 << 24)?;
        within("replay.segment", replay.segment, 1..=1 << 24)?;
        within("replay.warm_up", replay.warm_up, 0..=1 << 31)?;
        within("network.reward_scale", network.reward_scale, 1e-6..=1e6)?;
        within("network.value_scale", network.value_scale, 1e-6..=1e6)?;
        layers("network.hidden", &network.hidden)?;
        within("network.input_gain", network.input_gain, 1e-6..=1e6)?;
        within("network.log_std", network.log_std, -10.0..=5.0)?;

        within("dual.features", dual.features, 1..=1 << 14)?;
        if let Bandwidth::Fixed(bandwidth) = dual.bandwidth {
            within("dual.bandwidth", bandwidth, 1e-6..=1e6)?;
        }
        crate::dual::kernel_named(&dual.kernel, 1.0, 1)?;
        within("dual.spectrum_weight", dual.spectrum_weight, 0.0..=1e6)?;
        positive("dual.ridge", dual.ridge)?;
        positive("dual.radius", dual.radius)?;
        positive("dual.step", dual.step)?;
        layers("dual.hidden", &dual.hidden)?;
        positive("dual.rate", dual.rate)?;
        within("dual.pessimism", dual.pessimism, 0.0..=100.0)?;

        within("solver.rounds", solver.rounds, 1..=10_000)?;
        within("solver.epochs", solver.epochs, 1..=10_000)?;
        within("solver.ratio_clip", solver.ratio_clip, 0.0..=1.0)?;
        within("solver.measure_every", solver.measure_every, 1..=1 << 40)?;
        within("solver.minibatch", solver.minibatch, 1..=1 << 25)?;
        within("solver.policy_rate", solver.policy_rate, 0.0..=1e30)?;
        within("solver.value_rate", solver.value_rate, 0.0..=1e30)?;
        within("solver.anneal_steps", solver.anneal_steps, 0..=10u64.pow(15))?;
        within("solver.anneal_to", solver.anneal_to, 0.0..=1.0)?;
        within("solver.averaging", solver.averaging, 1e-6..=1.0)?;
        positive("solver.kl", solver.kl)?;
        for (key, clip) in
            [("solver.gradient_clip", solver.gradient_clip), ("solver.pull_clip", solver.pull_clip)]
        {
            require(key, clip, clip > 0.0, "above 0, or inf")?;
        }

        if solver.gradient == Gradient::Critic {
            let under = |expected| format!("{expected} under `solver.gradient = \"critic\"`");
            require("objective.eta", objective.eta, objective.eta == 1.0, &under("1"))?;
            require(
                "dual.kind",
                dual.kind,
                dual.kind != DualKind::None,
                &under("kernel or neural"),
            )?;
            require(
                "solver.step",
                solver.step,
                solver.step == StepRule::Preconditioned,
                &under("preconditioned"),
            )?;
        }

        let (data, imitation) = (&self.data, &self.imitation);
        require("data", data, data.is_empty() || !self.imitates(), "empty beside an `expert`")?;
        within("imitation.episodes", imitation.episodes, 0..=100_000)?;
        within("imitation.thin", imitation.thin, 1..=1 << 24)?;
        within("imitation.noise", imitation.noise, 0.0..=100.0)?;
        positive("imitation.rate", imitation.rate)?;
        within("imitation.cloning", imitation.cloning, 0..=1 << 30)?;

        self.robust.validate("robust.")?;
        let radius = self.robust.radius;
        require("robust.radius", radius, radius == 0.0 || !self.clones(), "0 for cloning alone")?;
        let measurable = radius == 0.0 || network.normalise != Normalise::Never;
        require("robust.radius", radius, measurable, "0 with `network.normalise = \"never\"`")?;

        within("checkpoint.every", self.checkpoint.every, 1..=10u64.pow(15))?;
        within("eval.every", eval.every, 1..=10u64.pow(15))?;
        within("eval.episodes", eval.episodes, 0..=1_000_000)
    }

    /// Checks the ranges, and that a batch of this task fits in memory.
    pub(crate) fn validate_for(&self, task: &Task) -> Result<()> {
        self.validate()?;
        if self.robust.radius > 0.0 {
            RobustSettings::check_task(task)?;
        }
        let task = task.spec();
        self.noise.validate(&task.actions)?;
        let hidden = |widths: &[usize]| widths.iter().sum::<usize>();
        let widest = [
            task.observations,
            crate::policy::encoded_width(&task.actions),
            self.dual.features,
            hidden(&self.network.hidden),
            hidden(&self.dual.hidden),
        ];
        let rows = self.batch.steps().max(if self.replays() { self.replay.rows as u64 } else { 0 });
        let entries = rows * widest.into_iter().max().unwrap_or(1) as u64;
        within(
            "the batch's rows × its widest observation, network or feature list",
            entries,
            1..=MOST_ENTRIES,
        )
    }
}
