//! Gymnasium's humanoid.

use super::gymnasium::{Draft, effort};
use super::robot::jitter;
use super::signal::Signal;
use crate::Result;
use crate::mujoco::Array::{
    ActuatorForces, BodyInertias, BodyVelocities, ContactForces, Positions, Velocities,
};
use crate::options::Options;
use crate::task::Maker;

pub fn humanoid(options: &mut Options) -> Result<Maker> {
    let mut task = body(options, "humanoid.xml", "contact")?;
    task.reward_forward(1.25, Signal::centre_of_mass().entries([0]))?;
    task.reward_health(5.0)?;
    let height = task.options.range("healthy_z_range", [1.0, 2.0])?;
    task.healthy.push((Signal::at(Positions, 2), height));
    task.finish()
}

pub fn standup(options: &mut Options) -> Result<Maker> {
    let mut task = body(options, "humanoidstandup.xml", "impact")?;
    // Gymnasium 1.4 accepts this option and never uses it, so any other value would mislead.
    task.options
        .checked("uph_cost_weight", 1.0, "1, because Gymnasium ignores it", |x| *x == 1.0)?;
    let per_second = task.model.timestep().recip();
    task.rewards.push((per_second, Signal::at(Positions, 2)));
    task.healthy_reward = 1.0;
    task.finish()
}

/// The observation and the costs. `impact` is the word for contact forces in the task's options.
fn body<'a>(options: &'a mut Options, file: &str, impact: &str) -> Result<Draft<'a>> {
    let mut task = Draft::new(options, file, 5, 1000)?;
    task.require(Velocities, 6)?;
    task.observe_positions(2)?;
    task.observation.push(Signal::of(Velocities, ..));
    // Each leaves out the world body, or the free joint that no actuator drives.
    task.observe_optional("cinert", Signal::of(BodyInertias, 10..))?;
    task.observe_optional("cvel", Signal::of(BodyVelocities, 6..))?;
    task.observe_optional("qfrc_actuator", Signal::of(ActuatorForces, 6..))?;
    task.observe_optional("cfrc_ext", Signal::of(ContactForces, 6..))?;

    task.charge("ctrl_cost_weight", 0.1, effort())?;
    let weight = task.options.number(&format!("{impact}_cost_weight"), 5e-7)?;
    let range = task.options.range(&format!("{impact}_cost_range"), [f64::NEG_INFINITY, 10.0])?;
    let cost = Signal::of(ContactForces, ..).squares().map(move |x| weight * x).clip(range);
    task.rewards.push((-1.0, cost));
    task.start_noisy(1e-2, jitter)?;
    Ok(task)
}
