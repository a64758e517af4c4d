//! Every built-in task against episodes that scripts/record_fixtures.py took from Gymnasium.

use std::fs;

use sbeed_envs::{Actions, Task, built_in_tasks, stream};
use serde::Deserialize;

#[derive(Deserialize)]
struct Fixture {
    task: String,
    options: toml::Table,
    time_limit: usize,
    actions: Actions,
    resets: usize,
    start_mean: Vec<f64>,
    start_deviation: Vec<f64>,
    state: Vec<f64>,
    observation: Vec<f64>,
    steps: Vec<Recorded>,
}

#[derive(Deserialize)]
struct Recorded {
    action: Vec<f64>,
    observation: Vec<f64>,
    reward: f64,
    terminated: bool,
    contacts: usize,
}

fn fixtures() -> Vec<(Fixture, Task)> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap();
    files
        .map(|file| {
            let fixture: Fixture =
                serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
            let task = Task::with_options(&fixture.task, &fixture.options).unwrap();
            (fixture, task)
        })
        .collect()
}

fn assert_close(found: &[f64], expected: &[f64], place: &str) {
    assert_eq!(found.len(), expected.len(), "{place}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= 1e-9, "{place}[{index}]: {found}, not {expected}");
    }
}

#[test]
fn episodes_match_gymnasium() {
    for (fixture, task) in fixtures() {
        let name = format!("{} {:?}", fixture.task, fixture.options);
        assert_eq!(task.spec().time_limit, fixture.time_limit, "{name}");
        assert_eq!(task.spec().actions, fixture.actions, "{name}");
        assert_eq!(task.spec().observations, fixture.observation.len(), "{name}");

        let (mut env, mut rng) = (task.env().unwrap(), stream(0, "parity"));
        // An earlier episode must leave no trace, not even in the solver's warm start.
        env.reset(&mut rng).unwrap();
        for recorded in &fixture.steps {
            env.step(&recorded.action, &mut rng).unwrap();
        }
        env.reset_to(&fixture.state).unwrap();
        let mut observation = vec![];
        env.observe(&mut observation);
        assert_close(&observation, &fixture.observation, &format!("{name}: first observation"));
        for (t, recorded) in fixture.steps.iter().enumerate() {
            let step = env.step(&recorded.action, &mut rng).unwrap();
            observation.clear();
            env.observe(&mut observation);
            assert_close(&observation, &recorded.observation, &format!("{name}: observation {t}"));
            assert_close(&[step.reward], &[recorded.reward], &format!("{name}: reward {t}"));
            assert_eq!(step.terminated, recorded.terminated, "{name}: step {t}");
        }
    }
}

#[test]
fn starts_are_distributed_as_in_gymnasium() {
    for (fixture, task) in fixtures() {
        let (mut env, mut rng, mut starts) = (task.env().unwrap(), stream(1, "starts"), vec![]);
        for _ in 0..fixture.resets {
            env.reset(&mut rng).unwrap();
            env.observe(&mut starts);
        }
        let count = fixture.resets as f64;
        for (index, (mean, deviation)) in
            fixture.start_mean.iter().zip(&fixture.start_deviation).enumerate()
        {
            let column = || starts.iter().skip(index).step_by(task.spec().observations);
            let found_mean = column().sum::<f64>() / count;
            let found_deviation =
                (column().map(|x| (x - found_mean).powi(2)).sum::<f64>() / count).sqrt();
            let place = format!("{}[{index}]: {found_mean} ± {found_deviation}", fixture.task);
            let standard_error = deviation * (2.0 / count).sqrt();
            assert!(
                (found_mean - mean).abs() <= 5.0 * standard_error + 1e-7,
                "{place}, not {mean}"
            );
            assert!(
                (found_deviation - deviation).abs() <= 0.12 * deviation + 1e-9,
                "{place}, not ± {deviation}"
            );
        }
    }
}

#[test]
fn fixtures_cover_every_task_with_contacts_and_falls() {
    let fixtures = fixtures();
    let steps = |name: &str| {
        let plain = fixtures.iter().find(|(f, _)| f.task == name && f.options.is_empty());
        &plain.unwrap_or_else(|| panic!("{name} has no fixture")).0.steps
    };
    for name in built_in_tasks() {
        assert!(steps(name).len() >= 5, "{name}");
    }
    for name in ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "Humanoid-v5"] {
        assert!(steps(name).iter().any(|step| step.contacts > 0), "{name} touches nothing");
        assert_eq!(steps(name).last().unwrap().terminated, name != "HalfCheetah-v5", "{name}");
    }
    for name in
        built_in_tasks().filter(|name| ["Cart", "Acro", "Moun", "Inve"].contains(&&name[..4]))
    {
        assert!(steps(name).last().unwrap().terminated, "{name}");
    }
}
