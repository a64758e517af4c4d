//! `MountainCar-v0` and `MountainCarContinuous-v0`: rock a weak car out of a valley.

use rand::RngExt;

use super::{BLUE, GREY, bar, chosen_state, observe_single};
use crate::options::Options;
use crate::task::{Maker, maker};
use crate::{Actions, Env, Result, Rng, Scene, Spec, Step};

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const MAX_SPEED: f64 = 0.07;
const GRAVITY: f64 = 0.0025;

#[derive(Clone)]
struct MountainCar {
    continuous: bool,
    goal_speed: f64,
    time_limit: usize,
    position: f64,
    speed: f64,
    /// Gymnasium's continuous car keeps its state in f32 after the first step.
    single: bool,
}

pub fn discrete(options: &mut Options) -> Result<Maker> {
    open(options, false, 200)
}

pub fn continuous(options: &mut Options) -> Result<Maker> {
    open(options, true, 999)
}

fn open(options: &mut Options, continuous: bool, time_limit: usize) -> Result<Maker> {
    let goal_speed = options.number("goal_velocity", 0.0)?;
    let time_limit = options.time_limit(time_limit)?;
    let car = MountainCar {
        continuous,
        goal_speed,
        time_limit,
        position: 0.0,
        speed: 0.0,
        single: false,
    };
    Ok(maker(move || Ok(car.clone())))
}

impl MountainCar {
    fn round(&self, x: f64) -> f64 {
        if self.single { f64::from(x as f32) } else { x }
    }
}

impl Env for MountainCar {
    fn spec(&self) -> Spec {
        let actions = if self.continuous {
            Actions::Continuous(vec![[-1.0, 1.0]])
        } else {
            Actions::choices(3)
        };
        Spec { observations: 2, actions, time_limit: self.time_limit }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.reset_to(&[rng.random_range(-0.6..-0.4), 0.0])
    }

    fn reset_to(&mut self, state: &[f64]) -> Result<()> {
        ([self.position, self.speed], self.single) = (chosen_state(state)?, false);
        Ok(())
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let (push, goal) = match self.continuous {
            true => (0.0015 * action[0].clamp(-1.0, 1.0), 0.45),
            false => (0.001 * (action[0] - 1.0), 0.5),
        };
        let slope = self.round(3.0 * self.position).cos();
        let mut speed = self.speed + (push - GRAVITY * slope);
        if speed.abs() > MAX_SPEED {
            speed = self.round(MAX_SPEED.copysign(speed));
        }
        let position = (self.position + speed).clamp(LEFT_WALL, RIGHT_WALL);
        if position == LEFT_WALL {
            speed = speed.max(0.0);
        }
        let arrived = position >= goal && speed >= self.goal_speed;
        self.single = self.continuous;
        (self.position, self.speed) = (self.round(position), self.round(speed));
        let reward = if self.continuous {
            100.0 * f64::from(arrived) - 0.1 * action[0].powi(2)
        } else {
            -1.0
        };
        Ok(Step::new(reward, arrived))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        observe_single(&[self.position, self.speed], out);
    }

    fn scene(&self) -> Option<Scene> {
        let road = |x: f64| [x, 0.45 * (3.0 * x).sin()];
        let post =
            |index: i32| road(LEFT_WALL + (RIGHT_WALL - LEFT_WALL) * f64::from(index) / 36.0);
        let hill = (0..36).map(|index| bar(post(index), post(index + 1), 0.005, GREY));
        let shapes = hill
            .chain([bar(road(self.position - 0.02), road(self.position + 0.02), 0.04, BLUE)])
            .collect();
        Some(Scene { shapes, step_seconds: 1.0 / 30.0 })
    }
}
