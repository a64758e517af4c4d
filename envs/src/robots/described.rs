//! The user's own robot: the `[robot]` table of a task file. docs/tasks.md describes it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;

use super::robot::{Rules, inclusive, jitter};
use super::signal::Signal;
use crate::mujoco::{Array, Model, Object, Simulation};
use crate::options::Options;
use crate::task::Maker;
use crate::task_file::Origin;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RobotFile {
    model: Spanned<PathBuf>,
    frame_skip: Option<usize>,
    time_limit: Option<usize>,
    reset_noise: Option<f64>,
    healthy_reward: Option<f64>,
    observation: Spanned<Vec<Spanned<Term>>>,
    reward: Vec<Spanned<Term>>,
    #[serde(default)]
    healthy: Vec<Spanned<Term>>,
}

/// Numbers that are read off the simulation and then changed by each field in turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Term {
    read: Quantity,
    of: Option<OneOrMany<String>>,
    entries: Option<OneOrMany<Entry>>,
    minus: Option<Box<Term>>,
    target: Option<OneOrMany<f64>>,
    apply: Option<Function>,
    clip: Option<Vec<f64>>,
    /// Only in `reward`.
    weight: Option<f64>,
    rate: Option<bool>,
    /// Only in `healthy`.
    range: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Quantity {
    JointPosition,
    JointVelocity,
    BodyPosition,
    BodyUp,
    SitePosition,
    ContactForce,
    Sensor,
    Control,
    CentreOfMass,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Function {
    Sin,
    Cos,
    Abs,
    Squares,
    Norm,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected one value or a list; `of` takes names, `target` numbers, and `entries` indices or \"x\", \"y\", \"z\""
)]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    X,
    Y,
    Z,
    #[serde(untagged)]
    Index(usize),
}

impl<T> OneOrMany<T> {
    fn list(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

fn ensure(holds: bool, cause: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Input(cause.into())) }
}

fn ordered(key: &str, range: &[f64]) -> Result<[f64; 2]> {
    match *range {
        [low, high] if low <= high => Ok([low, high]),
        _ => {
            Err(Error::Input(format!("`{key}` must be [low, high] with low ≤ high, not {range:?}")))
        }
    }
}

impl Quantity {
    /// The quantity for the object of this name, or for the whole model.
    fn signal(self, model: &Model, name: Option<&str>) -> Result<Signal> {
        let find = |kind| {
            model.find(
                kind,
                name.ok_or(Error::Input(format!("`of` must name a {kind:?}").to_lowercase()))?,
            )
        };
        let row = |array, kind, width: usize| {
            find(kind).map(|id| Signal::of(array, width * id..width * (id + 1)))
        };
        let joint = |array, which: usize| {
            find(Object::Joint).map(|id| Signal::of(array, model.joint_ranges(id)[which].clone()))
        };
        match (self, name) {
            (Self::JointPosition, None) => Ok(Signal::of(Array::Positions, ..)),
            (Self::JointVelocity, None) => Ok(Signal::of(Array::Velocities, ..)),
            (Self::Sensor, None) => Ok(Signal::of(Array::Sensors, ..)),
            (Self::Control, None) => Ok(Signal::of(Array::Controls, ..)),
            (Self::CentreOfMass, None) => Ok(Signal::centre_of_mass()),
            (Self::Control | Self::CentreOfMass, Some(_)) => {
                Err(Error::Input("this quantity takes no `of`; use `entries`".to_owned()))
            }
            (Self::JointPosition, _) => joint(Array::Positions, 0),
            (Self::JointVelocity, _) => joint(Array::Velocities, 1),
            (Self::Sensor, _) => {
                Ok(Signal::of(Array::Sensors, model.sensor_range(find(Object::Sensor)?)))
            }
            (Self::BodyPosition, _) => row(Array::BodyPositions, Object::Body, 3),
            (Self::SitePosition, _) => row(Array::SitePositions, Object::Site, 3),
            (Self::BodyUp, _) => Ok(row(Array::BodyRotations, Object::Body, 9)?.entries([2, 5, 8])),
            // MuJoCo puts the torque first.
            (Self::ContactForce, _) => {
                Ok(row(Array::ContactForces, Object::Body, 6)?.entries([3, 4, 5]))
            }
        }
    }
}

impl Term {
    /// `probe` is any simulation of the model, on which the lengths of signals are measured.
    fn signal(&self, probe: &Simulation) -> Result<Signal> {
        let length = |signal: &Signal| signal.read(probe, &mut vec![]).len();
        let part = |name: Option<&str>| {
            let signal = self.read.signal(probe.model(), name)?;
            let Some(entries) = &self.entries else { return Ok(signal) };
            let index = |entry: &Entry| match *entry {
                Entry::X => 0,
                Entry::Y => 1,
                Entry::Z => 2,
                Entry::Index(index) => index,
            };
            let (indices, count): (Vec<usize>, _) =
                (entries.list().iter().map(index).collect(), length(&signal));
            ensure(
                indices.iter().all(|&index| index < count),
                format!("`entries` must be below {count}, the quantity's length"),
            )?;
            Ok(signal.entries(indices))
        };
        let mut signal = match &self.of {
            None => part(None)?,
            Some(names) => Signal::join(
                names.list().iter().map(|name| part(Some(name))).collect::<Result<_>>()?,
            ),
        };
        let count = length(&signal);
        ensure(count > 0, "this reads no numbers")?;
        if let Some(other) = &self.minus {
            let other = other.plain(probe)?;
            ensure(
                length(&other) == count,
                format!("`minus` must read {count} numbers, not {}", length(&other)),
            )?;
            signal = signal.minus(other);
        }
        if let Some(target) = self.target.as_ref().map(OneOrMany::list) {
            let fits = [1, count].contains(&target.len()) && target.iter().all(|x| x.is_finite());
            ensure(fits, format!("`target` must be one finite number, or {count}"))?;
            signal = signal.minus(Signal::constant(target.repeat(count / target.len())));
        }
        signal = match self.apply {
            None => signal,
            Some(Function::Sin) => signal.map(f64::sin),
            Some(Function::Cos) => signal.map(f64::cos),
            Some(Function::Abs) => signal.map(f64::abs),
            Some(Function::Squares) => signal.squares(),
            Some(Function::Norm) => signal.norm(),
        };
        match &self.clip {
            None => Ok(signal),
            Some(range) => Ok(signal.clip(ordered("clip", range)?)),
        }
    }

    fn refuse_misplaced(&self, in_reward: bool, in_healthy: bool) -> Result<()> {
        ensure(
            in_reward || (self.weight.is_none() && self.rate.is_none()),
            "`weight` and `rate` belong to a term of `reward`",
        )?;
        ensure(in_healthy || self.range.is_none(), "`range` belongs to a term of `healthy`")
    }

    fn plain(&self, probe: &Simulation) -> Result<Signal> {
        self.refuse_misplaced(false, false)?;
        self.signal(probe)
    }

    fn reward(&self, probe: &Simulation) -> Result<(f64, Signal)> {
        self.refuse_misplaced(true, false)?;
        let weight = self.weight.unwrap_or(1.0);
        ensure(weight.is_finite(), "`weight` must be finite")?;
        Ok((weight, self.signal(probe)?))
    }

    fn health(&self, probe: &Simulation) -> Result<(Signal, [f64; 2])> {
        self.refuse_misplaced(false, true)?;
        Ok((
            self.signal(probe)?,
            inclusive(ordered("range", self.range.as_deref().unwrap_or_default())?),
        ))
    }
}

impl RobotFile {
    pub fn open(&self, origin: &Origin, options: &mut Options) -> Result<Maker> {
        let at = |span| move |cause: Error| origin.refuse(span, cause);
        let model = Model::load(&origin.path.with_file_name("").join(self.model.get_ref()))
            .map_err(at(self.model.span()))?;
        ensure(Array::Controls.length(&model) > 0, "the model has no actuators")
            .map_err(at(self.model.span()))?;
        ensure(!self.observation.get_ref().is_empty(), "`observation` is empty")
            .map_err(at(self.observation.span()))?;

        // The file's values are the defaults of the task's options, and pass the same checks.
        let in_file = |cause| Error::Input(format!("{}: {cause}", origin.path.display()));
        let frame_skip =
            options.count("frame_skip", self.frame_skip.unwrap_or(1), 10_000).map_err(in_file)?;
        let time_limit = options.time_limit(self.time_limit.unwrap_or(1000)).map_err(in_file)?;
        let noise =
            options.scale("reset_noise", self.reset_noise.unwrap_or(0.01)).map_err(in_file)?;
        let mut rules = Rules::new(model, frame_skip, time_limit);
        rules.healthy_reward = options
            .number("healthy_reward", self.healthy_reward.unwrap_or(0.0))
            .map_err(in_file)?;
        rules.start = Box::new(move |positions, velocities, rng| {
            jitter(positions, noise, rng);
            jitter(velocities, noise, rng);
        });

        let probe = Simulation::new(Arc::clone(&rules.model))?;
        for term in self.observation.get_ref() {
            rules.observation.push(term.get_ref().plain(&probe).map_err(at(term.span()))?);
        }
        for term in &self.reward {
            let terms = if term.get_ref().rate == Some(true) {
                &mut rules.rates
            } else {
                &mut rules.rewards
            };
            terms.push(term.get_ref().reward(&probe).map_err(at(term.span()))?);
        }
        for term in &self.healthy {
            rules.healthy.push(term.get_ref().health(&probe).map_err(at(term.span()))?);
        }
        Ok(rules.into_maker())
    }
}
