//! The commands that do not train.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sbeed::attack::AttackedAgent;
use sbeed::envs::built_in_tasks;
use sbeed::episodes::{Episodes, Player};
use sbeed::plot::{Across, Logs, Sweep};
use sbeed::settings::RobustSettings;
use sbeed::{Error, Evaluation, Overrides, Result, RunFolder, Settings, StudyFolder, Task};

use super::arguments::{Attacking, Changes, Plotting, Recording};
use super::{note, print, rounded};

pub fn tasks() -> Result<()> {
    let row = |[name, observations, actions, limit, steps]: [&dyn std::fmt::Display; 5]| {
        print(&format!("{name:<26} {observations:>12}  {actions:<18} {limit:>10} {steps:>14}"))
    };
    row([&"task", &"observations", &"actions", &"time limit", &"default steps"])?;
    for name in built_in_tasks() {
        let task = Task::open(name)?;
        let (spec, steps) = (task.spec(), Settings::for_task(&task).steps);
        row([&name, &spec.observations, &spec.actions.to_string(), &spec.time_limit, &steps])?;
    }
    Ok(())
}

pub fn check(task: &Task) -> Result<()> {
    let (spec, findings) = (task.spec(), sbeed::envs::check(task));
    print(&format!(
        "{}: {} observations, actions {}, time limit {}",
        task.name(),
        spec.observations,
        spec.actions,
        spec.time_limit
    ))?;
    findings.problems.iter().try_for_each(|problem| print(&format!("problem: {problem}")))?;
    findings.notes.iter().try_for_each(|note| print(&format!("note: {note}")))?;
    match findings.problems.first() {
        None => print("no problem found"),
        Some(first) => Err(Error::Input(format!(
            "the task failed the check: {}",
            first.lines().next().unwrap_or_default()
        ))),
    }
}

pub fn returns(evaluation: &Evaluation, json: bool) -> Result<()> {
    if json {
        return print(
            &serde_json::to_string(evaluation).map_err(|cause| Error::Failed(cause.to_string()))?,
        );
    }
    let (mean, std, count) =
        (rounded(evaluation.mean), rounded(evaluation.std), evaluation.returns.len());
    print(&format!("return {mean} ± {std} (mean ± standard deviation of {count} episodes)"))
}

pub fn attack(attacking: Attacking) -> Result<()> {
    let Attacking { dirs, radius: radii, attack: attacks, steps, episodes, json, out } = attacking;
    let (seed, episodes) = (episodes.seed, episodes.count);
    if let Some(out) = out {
        let (runs, sweep) = (runs_in(&dirs)?, Sweep { attacks, radii, steps, episodes, seed });
        Logs::check_destination(&out)?;
        note(&format!("Attacking {} runs", runs.len()));
        let done = |run: &RunFolder| note(&format!("{}: done", run.path().display()));
        return save(&Logs::under_attack(&runs, &sweep, done)?, &[Across::Radius], false, &out);
    }
    let ([dir], &[radius], &[attack]) = (&dirs[..], &radii[..], &attacks[..]) else {
        let message = "several runs, radii or attacks need --out FILE.svg or --out FILE.csv";
        return Err(Error::Input(message.to_owned()));
    };
    let run = RunFolder::open(dir)?;
    let (agent, task) = (run.agent()?, run.task()?);
    let threat = RobustSettings { radius, attack, steps, ..RobustSettings::default() };
    returns(&AttackedAgent::new(&agent, &task, &threat, seed)?.evaluate(episodes)?, json)
}

pub fn plot(Plotting { sources, metric, x, variants, log, out }: Plotting) -> Result<()> {
    let (tables, dirs): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|path| Logs::is_table(path));
    let mut logs = Logs::of(&runs_in(&dirs)?, metric.as_deref())?;
    tables.iter().try_for_each(|table| logs.add_table(table))?;
    if !variants.is_empty() {
        logs = logs.only(&variants)?;
    }
    save(&logs, &x, log, &out)
}

fn runs_in(dirs: &[PathBuf]) -> Result<Vec<RunFolder>> {
    let mut runs = vec![];
    for dir in dirs {
        runs.extend(if StudyFolder::holds_study(dir) {
            StudyFolder::open(dir)?.runs()?
        } else {
            RunFolder::find(dir)?
        });
    }
    // A run that is named twice would count as two seeds.
    let mut seen = HashSet::new();
    runs.retain(|run| {
        seen.insert(run.path().canonicalize().unwrap_or_else(|_| run.path().to_owned()))
    });
    Ok(runs)
}

/// As a table or as a figure, by the name of `out`.
fn save(logs: &Logs, across: &[Across], log: bool, out: &Path) -> Result<()> {
    if Logs::is_table(out) {
        logs.save_table(out)?;
    } else {
        let mut figure = logs.figure(across)?.require_data()?;
        figure.panels.iter_mut().for_each(|panel| panel.y.log = log);
        figure.save(out)?;
    }
    print(&out.display().to_string())
}

pub fn record(Recording { source, random, sample, episodes, set, out }: Recording) -> Result<()> {
    let (task, agent) = if random {
        (Changes { config: None, set }.around(&Overrides::new())?.open(&source)?.0, None)
    } else {
        let run = RunFolder::open(&source).map_err(|cause| {
            Error::Input(format!("{cause}\nTo record a task without a run, add --random."))
        })?;
        (run.task()?, Some(run.agent()?))
    };
    Episodes::check_destination(&out)?;
    let player =
        agent.as_ref().map_or(Player::Random, if sample { Player::Sample } else { Player::Mode });
    let (recorded, evaluation) = Episodes::record(&task, player, episodes.count, episodes.seed)?;
    recorded.write(&out, task.spec())?;
    print(&format!(
        "{}: {} episodes, {} steps, mean return {}",
        out.display(),
        episodes.count,
        recorded.rewards.len(),
        rounded(evaluation.mean)
    ))
}
