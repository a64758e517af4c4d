//! A task of your own: park a cart at the origin, in a wind that comes in gusts.
//!
//!     cargo run --release --example custom_env

use rand::RngExt;
use sbeed::envs::{self, Actions, Env, Rng, Spec, Step};
use sbeed::run::fresh_folder;
use sbeed::{Overrides, Run, Task, evaluate};

#[derive(Default)]
struct Cart {
    position: f64,
    speed: f64,
}

impl Env for Cart {
    fn spec(&self) -> Spec {
        Spec { observations: 2, actions: Actions::Continuous(vec![[-3.0, 3.0]]), time_limit: 100 }
    }

    // All randomness comes from `rng`. That is what lets a run be repeated and resumed.
    fn reset(&mut self, rng: &mut Rng) -> envs::Result<()> {
        *self = Self { position: rng.random_range(-5.0..5.0), speed: 0.0 };
        Ok(())
    }

    fn step(&mut self, action: &[f64], rng: &mut Rng) -> envs::Result<Step> {
        self.speed += 0.1 * (action[0] + rng.random_range(-1.0..1.0));
        self.position += 0.1 * self.speed;
        let off_the_track = self.position.abs() > 10.0;
        Ok(Step::new(1.0 - 0.1 * self.position.abs(), off_the_track))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        out.extend([self.position, self.speed]);
    }
}

fn main() -> sbeed::Result<()> {
    let task = Task::custom("cart", Cart::default)?;
    if let Some(problem) = envs::check(&task).problems.pop() {
        return Err(sbeed::Error::Input(problem));
    }
    let settings = Overrides::new().set("steps", "60k").for_task(&task)?;
    let run = Run::create(fresh_folder("cart")?, &task, &settings)?.train()?;
    println!("mean return {:.1} of at most 100", evaluate(&run.agent()?, &task, 20, 0)?.mean);
    Ok(())
}
