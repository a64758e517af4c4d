//! `CartPole-v1`: keep a pole upright by pushing its cart left or right.

use rand::RngExt;

use super::{BLUE, ORANGE, bar, chosen_state, observe_single};
use crate::options::Options;
use crate::task::{Maker, maker};
use crate::{Actions, Env, Result, Rng, Scene, Shape, Spec, Step};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.1;
const HALF_LENGTH: f64 = 0.5;
const PUSH: f64 = 10.0;
const TIMESTEP: f64 = 0.02;
const TRACK: f64 = 2.4;
const MAX_LEAN: f64 = 12f64.to_radians();

struct CartPole {
    /// Pay −1 for falling and nothing otherwise, in place of 1 for every step.
    pay_only_the_fall: bool,
    time_limit: usize,
    /// The cart's place and speed, then the pole's lean and spin.
    state: [f64; 4],
}

pub fn open(options: &mut Options) -> Result<Maker> {
    let pay_only_the_fall = options.flag("sutton_barto_reward", false)?;
    let time_limit = options.time_limit(500)?;
    Ok(maker(move || Ok(CartPole { pay_only_the_fall, time_limit, state: [0.0; 4] })))
}

impl Env for CartPole {
    fn spec(&self) -> Spec {
        Spec { observations: 4, actions: Actions::choices(2), time_limit: self.time_limit }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.reset_to(&[(); 4].map(|()| rng.random_range(-0.05..0.05)))
    }

    fn reset_to(&mut self, state: &[f64]) -> Result<()> {
        self.state = chosen_state(state)?;
        Ok(())
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let [_, speed, lean, spin] = self.state;
        let (sin, cos) = lean.sin_cos();
        let moment = POLE_MASS * HALF_LENGTH;
        let force = if action[0] == 1.0 { PUSH } else { -PUSH };
        let thrust = (force + moment * spin.powi(2) * sin) / TOTAL_MASS;
        let inertia = HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * cos.powi(2) / TOTAL_MASS);
        let swing = (GRAVITY * sin - cos * thrust) / inertia;
        let rates = [speed, thrust - moment * swing * cos / TOTAL_MASS, spin, swing];
        self.state.iter_mut().zip(rates).for_each(|(x, rate)| *x += TIMESTEP * rate);

        let fallen = self.state[0].abs() > TRACK || self.state[2].abs() > MAX_LEAN;
        Ok(Step::new(if self.pay_only_the_fall { 0.0 - f64::from(fallen) } else { 1.0 }, fallen))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        observe_single(&self.state, out);
    }

    fn scene(&self) -> Option<Scene> {
        let (x, (sin, cos)) = (self.state[0], self.state[2].sin_cos());
        let cart = bar([x - 0.15, 0.0], [x + 0.15, 0.0], 0.1, BLUE);
        let shapes = vec![Shape::Floor(-0.1), cart, bar([x, 0.0], [x + sin, cos], 0.03, ORANGE)];
        Some(Scene { shapes, step_seconds: TIMESTEP })
    }
}
