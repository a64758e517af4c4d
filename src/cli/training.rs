//! The commands that train.

use std::path::{Path, PathBuf};
use std::time::Instant;

use sbeed::run::fresh_folder;
use sbeed::study::Event;
use sbeed::{Error, Hardware, Overrides, Result, Run, RunFolder, Solver, Study, StudyFolder};

use super::progress::{Meter, catch_signals};
use super::{note, print, rounded};

pub fn train(
    name: &str,
    overrides: &Overrides,
    out: Option<PathBuf>,
    hardware: Hardware,
    started: Instant,
) -> Result<()> {
    out.as_deref().map(RunFolder::check_free).transpose()?;
    let (task, settings) = overrides.open(name)?;
    let solver = Solver::new(&task, &settings, &hardware.open()?)?;
    catch_signals();
    let out = out.map_or_else(|| fresh_folder(name), Ok)?;
    let run = Run::create_with(&out, solver)?;
    note(&format!("Training {name} into {}", out.display()));
    finish(run.since(started), &out)
}

pub fn resume(dir: &Path, steps: Option<u64>, hardware: Hardware, started: Instant) -> Result<()> {
    if StudyFolder::holds_study(dir) {
        let mut study = StudyFolder::open(dir)?.on(hardware);
        steps.map(|steps| study.extend(steps)).transpose()?;
        return run_study(&study);
    }
    let run = Run::resume_on(dir, steps, &hardware.open()?)?;
    if run.is_finished() {
        return print(&format!(
            "{}: finished at step {}, so there is nothing to do",
            dir.display(),
            run.solver().steps()
        ));
    }
    catch_signals();
    note(&format!("Resuming {} from step {}", dir.display(), run.solver().steps()));
    run.warning().inspect(|warning| note(&format!("warning: {warning}")));
    finish(run.since(started), dir)
}

fn finish(run: Run, dir: &Path) -> Result<()> {
    let meter = Meter::start(run.solver().steps(), run.solver().settings().total_steps());
    let (mut seconds, mut step, mut evaluation) = (0.0, 0, None);
    run.train_with(|progress| {
        (seconds, step, evaluation) =
            (progress.seconds, progress.step, progress.eval_return.or(evaluation));
        meter.show(
            step,
            progress
                .recent_return
                .or(evaluation)
                .map_or(String::new(), |x| format!("return {}", rounded(x))),
        )
    })?;
    drop(meter);
    let evaluation =
        evaluation.map_or(String::new(), |x| format!(", evaluation return {}", rounded(x)));
    print(&format!("{}: {step} steps in {seconds:.1} s{evaluation}", dir.display()))
}

pub fn study(file: &Path, out: Option<PathBuf>, hardware: Hardware, slurm: bool) -> Result<()> {
    let study = Study::read(file)?;
    // The same folder every time, so that running a study again finishes it.
    let folder = study
        .prepare(
            out.unwrap_or_else(|| Path::new("runs").join(file.file_stem().unwrap_or_default())),
        )?
        .on(hardware);
    if !slurm {
        return run_study(&folder);
    }
    let program = std::env::current_exe()
        .map_err(|cause| Error::Failed(format!("cannot find this program: {cause}")))?;
    let (missing, jobs) = (folder.missing()?.len(), folder.submit(&program, &study.slurm)?);
    print(&format!(
        "{}: submitted {missing} runs as the jobs {}; the last writes report.html",
        folder.path().display(),
        jobs.join(", ")
    ))
}

pub fn run_study(study: &StudyFolder) -> Result<()> {
    let (missing, path) = (study.missing()?.len(), study.path().display());
    catch_signals();
    note(&format!("Training {missing} runs into {path}"));
    let meter = Meter::start(0, study.steps_left()?);
    let results = study.train_with(|event| match event {
        Event::Progress { steps, ended } => {
            meter.show(steps, format!("{ended} of {missing} runs done"))
        }
        Event::Warning(warning) => meter.warn(warning),
    })?;
    drop(meter);
    print(&format!("{results}\n{path}: curves.svg, summary.csv, summary.tex, report.html"))?;
    match results.failed() {
        0 => Ok(()),
        failed => Err(Error::Failed(format!(
            "{failed} of the runs failed; the results count them, and report.html gives the causes"
        ))),
    }
}
