//! Trains a plain policy and a robust one, for some minutes, and attacks both.
//!
//!     cargo run --release --example attack

use sbeed::attack::AttackedAgent;
use sbeed::run::fresh_folder;
use sbeed::settings::{Attack, RobustSettings};
use sbeed::{Overrides, Result, Run};

fn main() -> Result<()> {
    let out = fresh_folder("attack")?;
    for (name, radius) in [("plain", 0.0), ("robust", 0.1)] {
        let changes = Overrides::new().set("robust.radius", radius);
        let (task, settings) = changes.open("Hopper-v5")?;
        let agent = Run::create(out.join(name), &task, &settings)?.train()?.agent()?;
        for attack in [Attack::Random, Attack::Pgd, Attack::Learned] {
            let threat = RobustSettings { attack, radius: 0.1, ..Default::default() };
            let earned = AttackedAgent::new(&agent, &task, &threat, 0)?.evaluate(20)?.mean;
            println!("{name} under {attack:?}: {earned:.0}");
        }
    }
    Ok(())
}
