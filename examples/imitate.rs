//! Trains an expert, records it, and learns from that recording without the task's reward.
//!
//!     cargo run --release --example imitate

use sbeed::episodes::{Episodes, Player};
use sbeed::run::fresh_folder;
use sbeed::{Overrides, Result, Run};

fn main() -> Result<()> {
    let (out, short) = (fresh_folder("imitate")?, Overrides::new().set("steps", "200k"));
    let (task, settings) = short.open("HalfCheetah-v5")?;
    let expert = Run::create(out.join("expert"), &task, &settings)?.train()?.agent()?;

    let (episodes, shown) = Episodes::record(&task, Player::Mode(&expert), 10, 0)?;
    let file = out.join("expert.npz");
    episodes.write(&file, task.spec())?;

    let settings = short.set("expert", file.display().to_string()).for_task(&task)?;
    let pupil = Run::create(out.join("pupil"), &task, &settings)?.train()?;
    println!(
        "the expert earns {:.0}, and its pupil {:.0}",
        shown.mean,
        pupil.evaluate(10, 1)?.mean
    );
    Ok(())
}
