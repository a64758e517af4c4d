//! The `sbeed` command.

mod cli;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use sbeed::Error;

/// candle allocates a buffer for every operation, and the system's allocator returns large ones
/// to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let started = Instant::now();
    // candle would add a pool of its own for large tensors, whatever `--threads` says, and the runs
    // of a study would queue for it.
    // SAFETY: there is no other thread yet.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("CANDLE_NUM_THREADS", "1")
    };
    let Err(error) = cli::run(cli::Command::parse(), started) else {
        return ExitCode::SUCCESS;
    };
    let (word, status) = match error {
        Error::Failed(_) => ("error", 1),
        Error::Input(_) | Error::Busy(_) => ("error", 2),
        Error::Interrupted(_) => ("interrupted", 130),
    };
    cli::note(&format!("{word}: {error}"));
    ExitCode::from(status)
}
