//! Compares the kernel dual with the neural one over three seeds, on all cores.
//!
//!     cargo run --release --example compare_duals

use sbeed::{Overrides, Result, Study};

fn main() -> Result<()> {
    let settings = Overrides::new().set("steps", "200k");
    let study = Study::compare(&["HalfCheetah-v5"], &["kernel", "neural"], 3, settings);

    let folder = study.prepare_fresh("compare_duals")?;
    let results = folder.train()?;
    println!("{results}\nThe figure is {}", folder.path().join("curves.svg").display());
    Ok(())
}
