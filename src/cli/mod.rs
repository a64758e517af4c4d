//! Each command: it reads its arguments, calls the library, and prints.

mod arguments;
mod progress;

use std::io::{ErrorKind, Write};
use std::time::Instant;

use sbeed::envs::built_in_tasks;
use sbeed::run::fresh_folder;
use sbeed::{Error, Evaluation, Result, Run, RunFolder, Settings, Task};

pub use arguments::Command;
use arguments::{Machine, RunArguments};
use progress::Meter;

pub fn run(command: Command, started: Instant) -> Result<()> {
    match command {
        Command::Tasks => tasks(),
        Command::Train { task, run } => run.machine.install(|| train(&task, &run, started)),
        Command::Eval { dir, episodes, json } => {
            let evaluate = || RunFolder::open(dir)?.evaluate(episodes.count, episodes.seed);
            report(&Machine { threads: None }.install(evaluate)?, json)
        }
    }
}

impl Machine {
    /// Runs the work inside a pool, so that handing part of it to another thread is cheap.
    fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .build();
        pool.map_err(|cause| Error::Failed(format!("cannot start threads: {cause}")))?.install(work)
    }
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

fn tasks() -> Result<()> {
    let row = |[name, observations, actions, limit, steps]: [&dyn std::fmt::Display; 5]| {
        print(&format!("{name:<26} {observations:>12}  {actions:<20} {limit:>10} {steps:>13}"))
    };
    row([&"task", &"observations", &"actions", &"time limit", &"default steps"])?;
    for name in built_in_tasks() {
        let task = Task::open(name)?;
        let (spec, steps) = (task.spec(), Settings::for_task(&task).steps);
        row([&name, &spec.observations, &spec.actions.to_string(), &spec.time_limit, &steps])?;
    }
    Ok(())
}

fn train(name: &str, arguments: &RunArguments, started: Instant) -> Result<()> {
    let (task, settings) = arguments.overrides()?.open(name)?;
    let out = arguments.out.clone().map_or_else(|| fresh_folder(name), Ok)?;
    let meter = Meter::start(settings.total_steps());
    let run = Run::create(&out, &task, &settings)?.since(started);
    note(&format!("Training {name} into {}", out.display()));
    let mut last = None;
    run.train_with(|progress| {
        last = Some(progress.clone());
        meter.show(
            progress.step,
            progress.recent_return.map_or(String::new(), |x| format!("return {x:.1}")),
        )
    })?;
    drop(meter);
    let last = last.unwrap_or_default();
    let evaluation =
        last.eval_return.map_or(String::new(), |x| format!(", evaluation return {x:.1}"));
    print(&format!("{}: {} steps in {:.1} s{evaluation}", out.display(), last.step, last.seconds))
}

fn report(evaluation: &Evaluation, json: bool) -> Result<()> {
    if json {
        return print(
            &serde_json::to_string(evaluation).map_err(|cause| Error::Failed(cause.to_string()))?,
        );
    }
    let Evaluation { mean, std, returns } = evaluation;
    print(&format!(
        "return {mean:.1} ± {std:.1} (mean ± standard deviation of {} episodes)",
        returns.len()
    ))
}
