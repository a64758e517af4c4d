//! Gymnasium's arms, whose goals are the last joints of their models.

use rand::RngExt;

use super::gymnasium::{Draft, effort};
use super::robot::jitter;
use super::signal::Signal;
use crate::mujoco::Array::{Positions, Velocities};
use crate::options::Options;
use crate::task::Maker;
use crate::{Result, Rng};

pub fn reacher(options: &mut Options) -> Result<Maker> {
    let mut task = Draft::new(options, "reacher.xml", 2, 50)?;
    task.require(Velocities, 4)?;
    let miss = task.body("fingertip")?.minus(task.body("target")?);
    task.observation = vec![
        Signal::of(Positions, ..2).map(f64::cos),
        Signal::of(Positions, ..2).map(f64::sin),
        Signal::of(Positions, 2..),
        Signal::of(Velocities, ..2),
        miss.clone().entries([0, 1]),
    ];
    task.charge("reward_dist_weight", 1.0, miss.norm())?;
    task.charge("reward_control_weight", 1.0, effort())?;
    task.start = Box::new(|positions, velocities, rng| {
        jitter(positions, 0.1, rng);
        let target = point([-0.2, 0.2], [-0.2, 0.2], |distance| distance < 0.2, rng);
        place(&target, positions, velocities, rng);
    });
    task.finish()
}

pub fn pusher(options: &mut Options) -> Result<Maker> {
    let mut task = Draft::new(options, "pusher_v5.xml", 5, 100)?;
    task.require(Velocities, 7)?;
    let (tip, object, goal) = (task.body("tips_arm")?, task.body("object")?, task.body("goal")?);
    task.charge("reward_near_weight", 0.5, object.clone().minus(tip.clone()).norm())?;
    task.charge("reward_dist_weight", 1.0, object.clone().minus(goal.clone()).norm())?;
    task.charge("reward_control_weight", 0.1, effort())?;
    task.observation =
        vec![Signal::of(Positions, ..7), Signal::of(Velocities, ..7), tip, object, goal];
    task.start = Box::new(|positions, velocities, rng| {
        let [x, y] = point([-0.3, 0.0], [-0.2, 0.2], |distance| distance > 0.17, rng);
        place(&[x, y, 0.0, 0.0], positions, velocities, rng);
    });
    task.finish()
}

/// A uniform point of a rectangle, among those whose distance from the origin is accepted.
fn point(x: [f64; 2], y: [f64; 2], accept: fn(f64) -> bool, rng: &mut Rng) -> [f64; 2] {
    loop {
        let point = [x, y].map(|[low, high]| rng.random_range(low..high));
        if accept(point[0].hypot(point[1])) {
            return point;
        }
    }
}

/// Puts the last joints at rest at `goal`, and gives the arm a slight speed.
fn place(goal: &[f64], positions: &mut [f64], velocities: &mut [f64], rng: &mut Rng) {
    let (arm_positions, arm_velocities) =
        (positions.len() - goal.len(), velocities.len() - goal.len());
    positions[arm_positions..].copy_from_slice(goal);
    jitter(&mut velocities[..arm_velocities], 0.005, rng);
}
