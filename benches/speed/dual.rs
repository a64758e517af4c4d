//! The kernel dual's work on one batch of HalfCheetah's shape, by the number of features.

use nalgebra::DMatrix;
use sbeed::Result;
use sbeed::envs::stream;
use sbeed::kernels::{Design, Draw, Function, Gaussian, Kernel, Ridge};

use crate::{timed, uniform};

const POINTS: usize = 2048;
const STATE: usize = 17;
const ACTION_FEATURES: usize = 13;

pub fn all() -> Result<()> {
    let rng = &mut stream(0, "bench");
    let mut matrix = |height| DMatrix::from_vec(height, POINTS, uniform(height * POINTS, rng));
    let (states, actions, targets) = (matrix(STATE), matrix(ACTION_FEATURES), matrix(1));
    println!(
        "ms for {POINTS} points\n{:>6} {:>10} {:>12} {:>12}",
        "D", "features", "first step", "later steps"
    );
    for count in [64, 256, 1024, 4096] {
        let map = Gaussian::new(8.0)?.random_features(Draw::plain(STATE, count)?, rng);
        let features = timed(|| Ok(Design::of(map.as_ref(), &states, &actions)))?;
        let mut function = Function::zero(count, ACTION_FEATURES);
        let fresh = Ridge::new(Design::of(map.as_ref(), &states, &actions), 1e-3, &function)?;
        let mut ridge = fresh.clone();
        // The first step on a batch makes the preconditioner.
        let first = timed(|| {
            (ridge, function) = (fresh.clone(), Function::zero(count, ACTION_FEATURES));
            Ok(ridge.step(&mut function, targets.as_slice(), 1.0)?)
        })?;
        let later = timed(|| Ok(ridge.step(&mut function, targets.as_slice(), 0.01)?))?;
        println!("{count:6} {:10.2} {:12.2} {:12.2}", features * 1e3, first * 1e3, later * 1e3);
    }
    Ok(())
}
