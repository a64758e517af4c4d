//! `Pendulum-v1`: swing a rod of unit mass and length upright with a weak motor.

use std::f64::consts::{PI, TAU};

use rand::RngExt;

use super::{ORANGE, bar, chosen_state, observe_single};
use crate::options::Options;
use crate::task::{Maker, maker};
use crate::{Actions, Env, Result, Rng, Scene, Spec, Step};

const MAX_TORQUE: f64 = 2.0;
const MAX_SPEED: f64 = 8.0;
const TIMESTEP: f64 = 0.05;

struct Pendulum {
    gravity: f64,
    time_limit: usize,
    /// Zero is upright.
    angle: f64,
    speed: f64,
}

pub fn open(options: &mut Options) -> Result<Maker> {
    let gravity = options.number("g", 10.0)?;
    let time_limit = options.time_limit(200)?;
    Ok(maker(move || Ok(Pendulum { gravity, time_limit, angle: 0.0, speed: 0.0 })))
}

impl Env for Pendulum {
    fn spec(&self) -> Spec {
        let actions = Actions::Continuous(vec![[-MAX_TORQUE, MAX_TORQUE]]);
        Spec { observations: 3, actions, time_limit: self.time_limit }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.reset_to(&[rng.random_range(-PI..PI), rng.random_range(-1.0..1.0)])
    }

    fn reset_to(&mut self, state: &[f64]) -> Result<()> {
        [self.angle, self.speed] = chosen_state(state)?;
        Ok(())
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let torque = action[0].clamp(-MAX_TORQUE, MAX_TORQUE);
        let tilt = (self.angle + PI).rem_euclid(TAU) - PI;
        let cost = tilt.powi(2) + 0.1 * self.speed.powi(2) + 0.001 * torque.powi(2);
        let acceleration = 1.5 * self.gravity * self.angle.sin() + 3.0 * torque;
        self.speed = (self.speed + acceleration * TIMESTEP).clamp(-MAX_SPEED, MAX_SPEED);
        self.angle += self.speed * TIMESTEP;
        Ok(Step::new(-cost, false))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        observe_single(&[self.angle.cos(), self.angle.sin(), self.speed], out);
    }

    fn scene(&self) -> Option<Scene> {
        let shapes = vec![bar([0.0; 2], [-self.angle.sin(), self.angle.cos()], 0.08, ORANGE)];
        Some(Scene { shapes, step_seconds: TIMESTEP })
    }
}
