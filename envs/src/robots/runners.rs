//! Gymnasium's robots that are paid for moving along x.

use toml::Value;

use super::gymnasium::{Draft, effort};
use super::robot::{inclusive, jitter};
use super::signal::Signal;
use crate::Result;
use crate::mujoco::Array::{BodyPositions, ContactForces, Positions, Velocities};
use crate::noise::shake;
use crate::options::Options;
use crate::task::Maker;

pub fn half_cheetah(options: &mut Options) -> Result<Maker> {
    let mut task = tireless(options, "half_cheetah.xml", 5, 1, 0.1)?;
    task.start_noisy(0.1, shake)?;
    task.finish()
}

pub fn swimmer(options: &mut Options) -> Result<Maker> {
    let mut task = tireless(options, "swimmer.xml", 4, 2, 1e-4)?;
    task.start_noisy(0.1, jitter)?;
    task.finish()
}

/// A robot that cannot fall.
fn tireless<'a>(
    options: &'a mut Options,
    file: &str,
    frame_skip: usize,
    horizontal: usize,
    control_cost: f64,
) -> Result<Draft<'a>> {
    let mut task = Draft::new(options, file, frame_skip, 1000)?;
    task.observe_positions(horizontal)?;
    task.observation.push(Signal::of(Velocities, ..));
    task.reward_forward(1.0, Signal::at(Positions, 0))?;
    task.charge("ctrl_cost_weight", control_cost, effort())?;
    Ok(task)
}

pub fn hopper(options: &mut Options) -> Result<Maker> {
    let mut task = upright(options, "hopper.xml", [0.7, f64::INFINITY], [-0.2, 0.2])?;
    let state = task.options.range("healthy_state_range", [-100.0, 100.0])?;
    task.healthy.push((Signal::of(Positions, 2..), state));
    task.healthy.push((Signal::of(Velocities, ..), state));
    task.finish()
}

pub fn walker(options: &mut Options) -> Result<Maker> {
    upright(options, "walker2d_v5.xml", [0.8, 2.0], [-1.0, 1.0])?.finish()
}

/// A planar robot whose `qpos` begins with x, its height and its lean.
fn upright<'a>(
    options: &'a mut Options,
    file: &str,
    height: [f64; 2],
    lean: [f64; 2],
) -> Result<Draft<'a>> {
    let mut task = Draft::new(options, file, 4, 1000)?;
    task.require(Positions, 3)?;
    task.observe_positions(1)?;
    task.observation.push(Signal::of(Velocities, ..).clip([-10.0, 10.0]));
    task.reward_forward(1.0, Signal::at(Positions, 0))?;
    task.charge("ctrl_cost_weight", 1e-3, effort())?;
    task.reward_health(1.0)?;
    task.healthy = vec![
        (Signal::at(Positions, 1), task.options.range("healthy_z_range", height)?),
        (Signal::at(Positions, 2), task.options.range("healthy_angle_range", lean)?),
    ];
    task.start_noisy(5e-3, jitter)?;
    Ok(task)
}

pub fn ant(options: &mut Options) -> Result<Maker> {
    let mut task = Draft::new(options, "ant.xml", 5, 1000)?;
    task.require(Positions, 3)?;
    let force_range = task.options.range("contact_force_range", [-1.0, 1.0])?;
    task.observe_positions(2)?;
    task.observation.push(Signal::of(Velocities, ..));
    // The first body is the world, which is left out of the observation but not of the cost.
    task.observe_optional("cfrc_ext", Signal::of(ContactForces, 6..).clip(force_range))?;
    let main_body = main_body_x(&mut task)?;
    task.reward_forward(1.0, main_body)?;
    task.charge("ctrl_cost_weight", 0.5, effort())?;
    let impact = Signal::of(ContactForces, ..).clip(force_range).squares();
    task.charge("contact_cost_weight", 5e-4, impact)?;
    task.reward_health(1.0)?;
    let height = inclusive(task.options.range("healthy_z_range", [0.2, 1.0])?);
    task.healthy.push((Signal::at(Positions, 2), height));
    task.start_noisy(0.1, shake)?;
    task.finish()
}

fn main_body_x(task: &mut Draft) -> Result<Signal> {
    let bodies = task.model.masses().len() as i64;
    let names_a_body = |body: &Value| {
        body.is_str() || body.as_integer().is_some_and(|id| (0..bodies).contains(&id))
    };
    let expected = format!("a body's name, or its index below {bodies}");
    match task.options.checked("main_body", Value::Integer(1), &expected, names_a_body)? {
        Value::String(name) => Ok(task.body(&name)?.entries([0])),
        index => Ok(Signal::at(BodyPositions, 3 * index.as_integer().unwrap_or(1) as usize)),
    }
}
