//! Gymnasium's poles on a cart.

use super::gymnasium::Draft;
use super::robot::{inclusive, jitter};
use super::signal::Signal;
use crate::Result;
use crate::mujoco::Array::{ConstraintForces, Positions, SitePositions, Velocities};
use crate::noise::shake;
use crate::options::Options;
use crate::task::Maker;

pub fn single(options: &mut Options) -> Result<Maker> {
    let mut task = Draft::new(options, "inverted_pendulum.xml", 2, 1000)?;
    task.require(Positions, 2)?;
    task.observation = vec![Signal::of(Positions, ..), Signal::of(Velocities, ..)];
    task.healthy.push((Signal::at(Positions, 1), inclusive([-0.2, 0.2])));
    task.healthy_reward = 1.0;
    task.start_noisy(0.01, jitter)?;
    task.finish()
}

pub fn double(options: &mut Options) -> Result<Maker> {
    let mut task = Draft::new(options, "inverted_double_pendulum.xml", 5, 1000)?;
    task.require(Velocities, 3)?;
    task.require(SitePositions, 3)?;
    task.observation = vec![
        Signal::at(Positions, 0),
        Signal::of(Positions, 1..).map(f64::sin),
        Signal::of(Positions, 1..).map(f64::cos),
        Signal::of(Velocities, ..).clip([-10.0, 10.0]),
        Signal::at(ConstraintForces, 0).clip([-10.0, 10.0]),
    ];
    let (tip_x, tip_height) = (Signal::at(SitePositions, 0), Signal::at(SitePositions, 2));
    task.rewards = vec![
        (-0.01, tip_x.squares()),
        (-1.0, tip_height.clone().map(|height| height - 2.0).squares()),
        (-1e-3, Signal::at(Velocities, 1).squares()),
        (-5e-3, Signal::at(Velocities, 2).squares()),
    ];
    task.healthy.push((tip_height, [1.0, f64::INFINITY]));
    task.healthy_reward = task.options.number("healthy_reward", 10.0)?;
    task.start_noisy(0.1, shake)?;
    task.finish()
}
