//! Independent streams of random numbers from one seed.

use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

/// The generator behind every random number. Its output is the same on all platforms.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The generator for one `purpose` of a run.
///
/// The pair is hashed, so neighbouring seeds share no stream, as they would with `seed + i`.
pub fn stream(seed: u64, purpose: &str) -> Rng {
    let digest = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize();
    Rng::from_seed(digest.into())
}

/// The seed of the episode that follows the one with this seed in the same copy.
///
/// Any seed will do for a reset, but this one saves a Python task a message to its child.
pub fn next_seed(seed: u64) -> u64 {
    Rng::seed_from_u64(seed).random()
}
