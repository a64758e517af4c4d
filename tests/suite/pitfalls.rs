//! Faults that reinforcement learning libraries are known for.

use rand::RngExt;
use sbeed::candle::{Device, Tensor};
use sbeed::envs::{Actions, Step, stream};
use sbeed::episodes::{Episodes, Player};
use sbeed::moments::Moments;
use sbeed::sampling::{Replay, Sampler, Successor, Transitions};
use sbeed::settings::NetworkSettings;
use sbeed::{Agent, Task, evaluate};

use crate::support::{Desk, settings, toy, trained};

const INFINITY: f64 = f64::INFINITY;

fn agent(actions: &Actions) -> Agent {
    Agent::new(1, actions, &NetworkSettings::default(), 0, &Device::Cpu).unwrap()
}

/// Observes its age, and ends at 5 steps or, one time in ten, earlier.
fn clock() -> Task {
    toy(Actions::choices(2), 5, |age, _, rng| (age as f64, Step::new(1.0, rng.random_bool(0.1))))
}

fn assert_successors_are_real(batch: &Transitions) {
    for (row, successor) in batch.successors.iter().enumerate() {
        let age = batch.observations[row];
        assert!(
            age < 5.0
                && successor.row(row).is_none_or(|next| batch.observations[next] == age + 1.0),
            "row {row}"
        );
        assert!(age < 4.0 || *successor != Successor::NextRow);
    }
}

#[test]
fn a_time_limit_is_not_a_terminal_state_and_a_terminal_state_is() {
    let cut = toy(Actions::choices(1), 5, |_, _, _| (0.0, Step::new(1.0, false)));
    let ended = toy(Actions::choices(1), 5, |age, _, _| (age as f64, Step::new(1.0, age == 3)));
    for (task, value) in [(cut, 10.0), (ended, 2.71)] {
        let solver = trained(
            &task,
            "objective.gamma=0.9 steps=40k batch.horizon=16 solver.anneal_steps=0 solver.value_rate=0.02 dual.features=16",
        );
        let found = solver.agent().values(&[0.0]).unwrap()[0];
        assert!((found / value - 1.0).abs() < 0.01, "{found} is not {value}");
    }
}

#[test]
fn successors_are_real_and_segments_stop_at_ends_and_at_the_buffers_head() {
    let (task, mut replay) = (clock(), Replay::new(1000, 1));
    let (mut sampler, mut agent) = (
        Sampler::new(&task, &settings(&task, "batch.envs=3 batch.horizon=2"), "test").unwrap(),
        agent(&task.spec().actions),
    );
    for _ in 0..300 {
        let (running, batch) = (sampler.running(), sampler.sample(&mut agent, true).unwrap());
        assert_successors_are_real(&batch);
        replay.push(batch, &running);
    }
    assert!((930..=1000).contains(&replay.rows()));
    // Segments of 3 must join batches of 2.
    let drawn = replay.draw(1001, 3, &mut stream(0, "test"));
    assert_successors_are_real(&drawn);
    let lengths: Vec<usize> = drawn
        .successors
        .split_inclusive(|next| *next != Successor::NextRow)
        .map(<[_]>::len)
        .collect();
    assert_eq!((lengths.iter().sum(), lengths.iter().max()), (1001, Some(&3)));
    assert!(drawn.successors.contains(&Successor::Terminal));
}

#[test]
fn replay_holds_each_observation_once_and_draws_each_step_alike() {
    let task =
        toy(Actions::choices(2), 1000, |age, _, _| (age as f64, Step::new(age as f64, false)));
    let mut sampler =
        Sampler::new(&task, &settings(&task, "batch.envs=2 batch.horizon=4"), "test").unwrap();
    let (mut agent, mut replay) = (agent(&task.spec().actions), Replay::new(16 * 160, 1));
    for _ in 0..25 {
        let running = sampler.running();
        replay.push(sampler.sample(&mut agent, false).unwrap(), &running);
    }
    // Each copy has a last observation in the closed page, and another in its lane.
    assert_eq!((replay.rows(), replay.observations()), (200, 204));
    let (drawn, mut counts) = (replay.draw(100_000, 1, &mut stream(0, "test")), [0.0f64; 100]);
    drawn.observations[..100_000].iter().for_each(|&age| counts[age as usize] += 1.0);
    assert!(counts.iter().all(|count| (count - 1000.0).abs() < 4.5 * 1000f64.sqrt()), "{counts:?}");
}

#[test]
fn the_density_integrates_to_one_for_every_kind_of_bounds_and_stays_finite() {
    for (bounds, from, to, unit) in [
        ([2.0, 10.0], 2.0, 10.0, 4.0),
        ([1.0, INFINITY], 1.0, 9.0, 1.0),
        ([-INFINITY, 1.0], -7.0, 1.0, 1.0),
        ([-INFINITY, INFINITY], -8.0, 8.0, 1.0),
    ] {
        let distribution = agent(&Actions::Continuous(vec![bounds])).policy.distribution;
        let log_policy = |raw: Vec<f32>| {
            let raw = Tensor::new(raw, &Device::Cpu).unwrap().unsqueeze(1).unwrap();
            let outputs = (raw.ones_like().unwrap() * 0.4).unwrap();
            (distribution.log_density(&outputs, &raw).unwrap()
                - distribution.log_jacobian(&raw).unwrap())
            .unwrap()
            .to_vec1::<f32>()
            .unwrap()
        };
        let width = (to - from) / 4000.0;
        let actions: Vec<f64> =
            (0..4000).map(|index| from + width * (f64::from(index) + 0.5)).collect();
        let raw = distribution.to_raw(&actions);
        assert!(distribution.to_task(&raw).iter().zip(&actions).all(|(x, y)| (x - y).abs() < 1e-5));
        let integral: f64 =
            log_policy(raw).iter().map(|&log| f64::from(log).exp() * width / unit).sum();
        assert!((integral - 1.0).abs() < 1e-3, "{bounds:?}: {integral}");

        assert!(log_policy(vec![-200.0, 200.0]).iter().all(|log| log.is_finite()));
        assert!(
            distribution
                .to_task(&[-200.0, 200.0])
                .iter()
                .all(|x| (bounds[0]..=bounds[1]).contains(x))
        );
        assert!(distribution.to_raw(&[from, to]).iter().all(|raw| raw.is_finite()));
    }
}

#[test]
fn actions_with_any_bounds_reach_their_best_values() {
    const BEST: [f64; 5] = [8.5, -0.02, 3.0, -4.0, 2.5];
    const SCALE: [f64; 5] = [4.0, 0.1, 1.0, 1.0, 1.0];
    let bounds =
        vec![[2.0, 10.0], [-0.1, 0.1], [1.0, INFINITY], [-INFINITY, -3.0], [-INFINITY, INFINITY]];
    let task = toy(Actions::Continuous(bounds), 1, |_, action, _| {
        (
            0.0,
            Step::new(
                -(0..5).map(|i| ((action[i] - BEST[i]) / SCALE[i]).powi(2)).sum::<f64>(),
                true,
            ),
        )
    });
    let action = trained(
        &task,
        "steps=30k batch.horizon=16 solver.policy_rate=5e-3 dual.features=8 solver.anneal_steps=0",
    )
    .agent()
    .act(&[0.0])
    .unwrap();
    assert!((0..5).all(|i| (action[i] - BEST[i]).abs() < 0.1 * SCALE[i]), "{action:?}");
}

#[test]
fn moments_survive_a_large_offset_and_a_constant() {
    let mut moments = Moments::new(2);
    for batch in 0..1000 {
        moments.add(&[1e7 + (batch % 2) as f32 * 2.0, 0.1]);
    }
    assert!(
        (moments.mean[0] - 1e7 - 1.0).abs() < 1e-6
            && (moments.variance[0] - 1.0).abs() < 1e-6
            && moments.variance[1] == 0.0
    );
    assert_eq!(moments.standardise(&[1e7 + 3.0, 0.1, 0.0, 7.0]), [2.0, 0.0, -10.0, 10.0]);
}

#[test]
fn evaluation_does_not_favour_short_episodes() {
    // Half of the episodes end at once with nothing, and the others earn 1 after 50 steps.
    let task = toy(Actions::choices(1), 50, |age, _, rng| {
        (0.0, Step::new(f64::from(age == 50), age == 1 && rng.random()))
    });
    let agent = agent(&task.spec().actions);
    let [few, many] = [5, 400].map(|episodes| evaluate(&agent, &task, episodes, 3).unwrap());
    assert_eq!((&few.returns[..], many.returns.len()), (&many.returns[..5], 400));
    let mean_of_few =
        (0..100).map(|seed| evaluate(&agent, &task, 20, seed).unwrap().mean).sum::<f64>() / 100.0;
    assert!((mean_of_few - 0.5).abs() < 0.04, "{mean_of_few}");
}

#[test]
fn normalisers_are_saved_and_do_not_move_in_evaluation() {
    let (task, desk) = (Task::open("Pendulum-v1").unwrap(), Desk::new());
    let solver = trained(&task, "steps=4k");
    solver.agent().save(&desk.path("policy")).unwrap();
    let loaded = Agent::load(&desk.path("policy"), &Device::Cpu).unwrap();
    assert_eq!(
        evaluate(&loaded, &task, 3, 0).unwrap(),
        evaluate(solver.agent(), &task, 3, 0).unwrap()
    );
    assert_eq!(
        (&loaded.observations, loaded.observations.count),
        (&solver.agent().observations, 4096.0)
    );
    assert_eq!(
        loaded.values(&[1.0, 0.0, 2.0]).unwrap(),
        solver.agent().values(&[1.0, 0.0, 2.0]).unwrap()
    );
}

#[test]
fn a_recording_has_real_successors_and_whole_episodes() {
    let (episodes, evaluation) = Episodes::record(&clock(), Player::Random, 40, 0).unwrap();
    assert!(
        episodes
            .observations
            .iter()
            .zip(&episodes.next_observations)
            .all(|(before, after)| before + 1.0 == *after)
    );
    let ends = episodes
        .next_observations
        .iter()
        .zip(episodes.terminations.iter().zip(&episodes.truncations));
    let lengths: Vec<f64> = ends
        .filter(|(_, (terminated, truncated))| **terminated || **truncated)
        .map(|(&age, _)| age.into())
        .collect();
    assert_eq!(lengths, evaluation.returns);
}
