//! `Acrobot-v1`: swing a hanging chain of two links above a bar, with a motor only at its elbow.

use std::f64::consts::{PI, TAU};

use nalgebra::Vector4;
use rand::RngExt;

use super::{BLUE, GREY, ORANGE, bar, chosen_state, observe_single};
use crate::options::Options;
use crate::task::{Maker, maker};
use crate::{Actions, Env, Result, Rng, Scene, Spec, Step};

const GRAVITY: f64 = 9.8;
const TIMESTEP: f64 = 0.2;

struct Acrobot {
    time_limit: usize,
    /// The shoulder's and the elbow's angle, then their speeds. Zero hangs straight down.
    state: Vector4<f64>,
}

pub fn open(options: &mut Options) -> Result<Maker> {
    let time_limit = options.time_limit(500)?;
    Ok(maker(move || Ok(Acrobot { time_limit, state: Vector4::zeros() })))
}

/// The equations of motion for links of unit mass, length and inertia, balanced at their middles.
fn rates(state: Vector4<f64>, torque: f64) -> Vector4<f64> {
    let [shoulder, elbow, shoulder_speed, elbow_speed] = state.into();
    let (sin, cos) = elbow.sin_cos();
    let (inertia, coupling, elbow_inertia) = (3.5 + cos, 1.25 + 0.5 * cos, 1.25);
    let outer_weight = 0.5 * GRAVITY * (shoulder + elbow).sin();
    let coriolis = sin * elbow_speed * (0.5 * elbow_speed + shoulder_speed);
    let shoulder_load = 1.5 * GRAVITY * shoulder.sin() + outer_weight - coriolis;
    let elbow_load = 0.5 * sin * shoulder_speed.powi(2) + outer_weight;
    let elbow_push = (torque - elbow_load + coupling / inertia * shoulder_load)
        / (elbow_inertia - coupling.powi(2) / inertia);
    Vector4::new(
        shoulder_speed,
        elbow_speed,
        -(coupling * elbow_push + shoulder_load) / inertia,
        elbow_push,
    )
}

impl Acrobot {
    /// Where the elbow and the tip are.
    fn joints(&self) -> [[f64; 2]; 2] {
        let (inner, outer) = (self.state[0], self.state[0] + self.state[1]);
        [[inner.sin(), -inner.cos()], [inner.sin() + outer.sin(), -inner.cos() - outer.cos()]]
    }
}

impl Env for Acrobot {
    fn spec(&self) -> Spec {
        Spec { observations: 6, actions: Actions::choices(3), time_limit: self.time_limit }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.reset_to(&[(); 4].map(|()| f64::from(rng.random_range(-0.1..0.1f32))))
    }

    fn reset_to(&mut self, state: &[f64]) -> Result<()> {
        self.state = chosen_state::<4>(state)?.into();
        Ok(())
    }

    /// One step of the classical Runge-Kutta method.
    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        let (now, torque) = (self.state, action[0] - 1.0);
        let k1 = rates(now, torque);
        let k2 = rates(now + k1 * (TIMESTEP / 2.0), torque);
        let k3 = rates(now + k2 * (TIMESTEP / 2.0), torque);
        let k4 = rates(now + k3 * TIMESTEP, torque);
        let next = now + (k1 + k2 * 2.0 + k3 * 2.0 + k4) * (TIMESTEP / 6.0);
        let wrap = |angle: f64| angle - TAU * (angle / TAU).round();
        let limit = |speed: f64, most: f64| speed.clamp(-most * PI, most * PI);
        self.state =
            Vector4::new(wrap(next[0]), wrap(next[1]), limit(next[2], 4.0), limit(next[3], 9.0));

        let above = self.joints()[1][1] > 1.0;
        Ok(Step::new(if above { 0.0 } else { -1.0 }, above))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        let [shoulder, elbow, shoulder_speed, elbow_speed] = self.state.into();
        observe_single(
            &[
                shoulder.cos(),
                shoulder.sin(),
                elbow.cos(),
                elbow.sin(),
                shoulder_speed,
                elbow_speed,
            ],
            out,
        );
    }

    fn scene(&self) -> Option<Scene> {
        let [elbow, tip] = self.joints();
        let shapes = vec![
            bar([-2.0, 1.0], [2.0, 1.0], 0.01, GREY),
            bar([0.0; 2], elbow, 0.08, BLUE),
            bar(elbow, tip, 0.08, ORANGE),
        ];
        Some(Scene { shapes, step_seconds: TIMESTEP })
    }
}
