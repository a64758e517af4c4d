//! Trains a pendulum to swing up, and then drives it with the policy.
//!
//!     cargo run --release --example control

use sbeed::run::fresh_folder;
use sbeed::{Result, Run, Settings, Task};

fn main() -> Result<()> {
    let task = Task::open("Pendulum-v1")?;
    let mut settings = Settings::for_task(&task);
    settings.seed = 1;

    let run = Run::create(fresh_folder("control")?, &task, &settings)?.train()?;
    println!("{}: mean return {:.0}", run.path().display(), run.evaluate(20, 0)?.mean);

    let (agent, mut pendulum) = (run.agent()?, task.batch(1)?);
    pendulum.reset(&[Some(7)])?;
    while pendulum.running()[0] {
        pendulum.step(&agent.act(pendulum.observations())?)?;
    }
    println!("the cosine of the final angle is {:.3}", pendulum.observations()[0]);
    Ok(())
}
