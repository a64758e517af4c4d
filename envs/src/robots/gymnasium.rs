//! The options and rules that Gymnasium's v5 tasks share.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use super::robot::{Rules, jitter};
use super::signal::Signal;
use crate::mujoco::{Array, Model, Object, gymnasium_models};
use crate::options::Options;
use crate::task::Maker;
use crate::{Error, Result, Rng};

/// A task's rules while they are put together from its options.
pub struct Draft<'a> {
    rules: Rules,
    pub options: &'a mut Options,
}

impl<'a> Draft<'a> {
    /// Loads the model. The arguments are the defaults of the options that every task has.
    pub fn new(
        options: &'a mut Options,
        file: &str,
        frame_skip: usize,
        time_limit: usize,
    ) -> Result<Self> {
        let file = options.checked("xml_file", PathBuf::from(file), "a path", |_| true)?;
        let frame_skip = options.count("frame_skip", frame_skip, 10_000)?;
        let time_limit = options.time_limit(time_limit)?;
        // As in Gymnasium, the bare name of one of its models means that model.
        let own = file.components().count() > 1 || !gymnasium_models()?.join(&file).is_file();
        let path = if own {
            std::path::absolute(&file).unwrap_or(file)
        } else {
            gymnasium_models()?.join(file)
        };
        if own {
            // So that the run can be evaluated from any folder.
            options.resolve("xml_file", path.display().to_string());
        }
        Ok(Self { rules: Rules::new(Model::load(&path)?, frame_skip, time_limit), options })
    }

    /// Refuses a model that lacks entries which the task reads by index.
    pub fn require(&self, array: Array, length: usize) -> Result<()> {
        match array.length(&self.model) {
            found if found >= length => Ok(()),
            found => Err(Error::Input(format!(
                "`env.xml_file` does not fit the task, which reads {length} {array:?}: it has {found}"
            ))),
        }
    }

    /// The x, y and z of a named body.
    pub fn body(&self, name: &str) -> Result<Signal> {
        let body = self.model.find(Object::Body, name)?;
        Ok(Signal::of(Array::BodyPositions, 3 * body..3 * body + 3))
    }

    /// Observes `qpos`, by default without the first `horizontal` coordinates.
    pub fn observe_positions(&mut self, horizontal: usize) -> Result<()> {
        self.require(Array::Positions, horizontal)?;
        let exclude = self.options.flag("exclude_current_positions_from_observation", true)?;
        self.observation.push(Signal::of(Array::Positions, if exclude { horizontal } else { 0 }..));
        Ok(())
    }

    /// Observes a signal unless the option `include_NAME_in_observation` is off.
    pub fn observe_optional(&mut self, name: &str, signal: Signal) -> Result<()> {
        if self.options.flag(&format!("include_{name}_in_observation"), true)? {
            self.observation.push(signal);
        }
        Ok(())
    }

    /// Pays for the speed at which `position` grows.
    pub fn reward_forward(&mut self, weight: f64, position: Signal) -> Result<()> {
        let weight = self.options.number("forward_reward_weight", weight)?;
        self.rates.push((weight, position));
        Ok(())
    }

    /// Charges for a signal, with the weight in the option `key`.
    pub fn charge(&mut self, key: &str, weight: f64, signal: Signal) -> Result<()> {
        let weight = self.options.number(key, weight)?;
        self.rewards.push((-weight, signal));
        Ok(())
    }

    /// Pays for each healthy step, and by default ends the episode on the first other one.
    pub fn reward_health(&mut self, reward: f64) -> Result<()> {
        self.healthy_reward = self.options.number("healthy_reward", reward)?;
        self.terminate_when_unhealthy = self.options.flag("terminate_when_unhealthy", true)?;
        Ok(())
    }

    /// Starts with uniform noise on `qpos`, and noise of the task's kind on `qvel`.
    pub fn start_noisy(
        &mut self,
        scale: f64,
        velocity_noise: fn(&mut [f64], f64, &mut Rng),
    ) -> Result<()> {
        let scale = self.options.scale("reset_noise_scale", scale)?;
        self.start = Box::new(move |positions, velocities, rng| {
            jitter(positions, scale, rng);
            velocity_noise(velocities, scale, rng);
        });
        Ok(())
    }

    pub fn finish(self) -> Result<Maker> {
        Ok(self.rules.into_maker())
    }
}

/// The sum of the squared controls.
pub fn effort() -> Signal {
    Signal::of(Array::Controls, ..).squares()
}

impl Deref for Draft<'_> {
    type Target = Rules;

    fn deref(&self) -> &Rules {
        &self.rules
    }
}

impl DerefMut for Draft<'_> {
    fn deref_mut(&mut self) -> &mut Rules {
        &mut self.rules
    }
}
