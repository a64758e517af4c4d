//! Each command: it reads its arguments, calls the library, and prints.

mod arguments;
mod inspect;
mod progress;
mod training;

use std::io::{ErrorKind, Write};
use std::time::Instant;

use sbeed::{Error, Overrides, Result, RunFolder, Study, StudyFolder};

pub use arguments::Command;
use arguments::Machine;

pub fn run(command: Command, started: Instant) -> Result<()> {
    let machine = match &command {
        Command::Train { run, .. }
        | Command::Imitate { run, .. }
        | Command::Compare { run, .. } => run.machine,
        Command::Resume { machine, .. } | Command::Study { machine, .. } => *machine,
        _ => Machine::default(),
    };
    let hardware = machine.device;
    // Before any folder is made, and kept, since a GPU is slow to start. A job's is on another machine.
    hardware.check_built()?;
    let submits = matches!(command, Command::Study { slurm: true, .. });
    let _device = (!submits).then(|| hardware.open()).transpose()?;
    sbeed::with_threads(machine.threads.map_or(0, usize::from), || match command {
        Command::Tasks => inspect::tasks(),
        Command::Check { task, changes } => {
            inspect::check(&changes.around(&Overrides::new())?.open(&task)?.0)
        }
        Command::Train { task, dual, run } | Command::Imitate { task, dual, run } => {
            training::train(&task, &run.overrides(dual.as_deref())?, run.out, hardware, started)
        }
        Command::Resume { dir, steps, .. } => training::resume(&dir, steps, hardware, started),
        Command::Eval { dir, episodes, json } => {
            inspect::returns(&RunFolder::open(dir)?.evaluate(episodes.count, episodes.seed)?, json)
        }
        Command::Attack(attacking) => inspect::attack(attacking),
        Command::Compare { tasks, duals, seeds, run } => {
            let study = Study::compare(&tasks, &duals, seeds, run.overrides(None)?);
            training::run_study(
                &run.out
                    .map_or_else(|| study.prepare_fresh("compare"), |out| study.prepare(out))?
                    .on(hardware),
            )
        }
        Command::Study { file, slurm, out, .. } => training::study(&file, out, hardware, slurm),
        Command::Report { dir } => print(StudyFolder::open(dir)?.gather()?.to_string().trim_end()),
        Command::Plot(plotting) => inspect::plot(plotting),
        Command::Export { dir, out } => {
            RunFolder::open(dir)?.export(&out).and_then(|()| print(&out.display().to_string()))
        }
        Command::Watch { dir, seed, out } => {
            let episode = RunFolder::open(dir)?.watch(&out, seed)?;
            print(&format!("{}: return {:.1}", out.display(), episode.mean))
        }
        Command::Record(recording) => inspect::record(recording),
    })
}

/// A line on standard error. Nobody listening there is no reason to stop.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// A line of results. A reader such as `head` may leave early.
fn print(line: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Failed(format!("cannot write the result: {cause}")))
        }
        _ => Ok(()),
    }
}

/// A return with one decimal, or with three digits if it is small.
fn rounded(x: f64) -> String {
    let decimals = if x == 0.0 { 1.0 } else { (2.0 - x.abs().log10().floor()).clamp(1.0, 12.0) };
    format!("{x:.*}", decimals as usize)
}
