//! What a batch promises, whatever the task.

use rand::RngExt;
use sbeed_envs::{
    Actions, Batch, Env, Noise, Result, Rng, Spec, Step, Task, built_in_tasks, check, stream,
};

/// Observes its age and its last action. `fault` names what it does wrong.
#[derive(Clone, Default)]
struct Counter {
    fault: &'static str,
    age: f64,
    action: f64,
    episodes: f64,
    start: f64,
}

impl Env for Counter {
    fn spec(&self) -> Spec {
        let actions = match self.fault {
            "bounds" => Actions::Continuous(vec![[1.0, -1.0]]),
            "discrete" => Actions::Discrete(vec![[5, 8]]),
            _ => Actions::Continuous(vec![[2.0, 10.0]]),
        };
        Spec { observations: 3, actions, time_limit: 5 }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        (self.age, self.action, self.episodes) = (0.0, 0.0, self.episodes + 1.0);
        self.start = match self.fault {
            "seed" => self.episodes,
            "fixed start" => 0.0,
            _ => rng.random(),
        };
        Ok(())
    }

    fn step(&mut self, action: &[f64], _: &mut Rng) -> Result<Step> {
        (self.age, self.action) = (self.age + 1.0, action[0]);
        assert!(self.fault != "panic", "out of fuel");
        let reward = match self.fault {
            "reward" if action[0] == 10.0 => f64::NAN,
            "memory" => self.episodes,
            _ => 1.0,
        };
        Ok(Step::new(reward, false))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        out.extend([self.age, self.action, self.start]);
        match self.fault {
            "shape" if self.age == 3.0 => out.push(0.0),
            "nan" if self.age == 2.0 => out[1] = f64::NAN,
            _ => {}
        }
    }

    fn observation_bounds(&self) -> Vec<[f64; 2]> {
        vec![[0.0, if self.fault == "range" { 3.0 } else { 100.0 }]; 3]
    }
}

fn counter(fault: &'static str) -> Result<Task> {
    Task::custom("counter", move || Counter { fault, ..Counter::default() })
}

/// Random actions for some steps, with a new episode wherever one has ended. Returns all that was seen.
fn play(task: &Task, batch: &mut Batch, steps: usize, rng: &mut Rng) -> Vec<f64> {
    let mut seen = vec![];
    for _ in 0..steps {
        let seeds: Vec<_> =
            batch.running().iter().map(|running| (!running).then(|| rng.random())).collect();
        batch.reset(&seeds).unwrap();
        let actions: Vec<f64> =
            seeds.iter().flat_map(|_| task.spec().actions.sample(rng)).collect();
        seen.extend(batch.step(&actions).unwrap().iter().map(|step| step.reward));
        seen.extend(batch.observations());
    }
    seen
}

#[test]
fn a_time_limit_truncates_and_the_last_observation_stays() {
    let mut batch = counter("").unwrap().batch(1).unwrap();
    batch.reset(&[Some(0)]).unwrap();
    let steps: Vec<Step> = (0..7).map(|_| batch.step(&[4.0]).unwrap()[0]).collect();
    assert_eq!(steps.iter().position(Step::ended), Some(4));
    assert!(steps[4].truncated && !steps[4].terminated);
    assert_eq!((&batch.observations()[..2], batch.returns()), (&[5.0, 4.0][..], &[5.0][..]));
}

#[test]
fn neighbouring_seeds_and_purposes_share_no_numbers() {
    let streams = (0..50).flat_map(|seed| ["a", "b"].map(|purpose| stream(seed, purpose)));
    let numbers: std::collections::HashSet<u64> =
        streams.flat_map(|rng| rng.random_iter().take(100)).collect();
    assert_eq!(numbers.len(), 50 * 2 * 100);
}

#[test]
fn the_thread_count_changes_nothing() {
    let task = Task::open("Hopper-v5").unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| play(&task, &mut task.batch(7).unwrap(), 60, &mut stream(0, "test")))
    };
    assert!(on(1) == on(2) && on(1) == on(8));
}

#[test]
fn a_restored_batch_goes_on_bit_for_bit_in_every_task() {
    for name in built_in_tasks() {
        let task = Task::open(name)
            .unwrap()
            .with_noise(Noise { action: 0.1, observation: 0.01, reward: 0.1 })
            .unwrap();
        let (mut original, mut restored) = (task.batch(3).unwrap(), task.batch(3).unwrap());
        play(&task, &mut original, 37, &mut stream(0, "before"));
        assert_eq!(restored.restore(&original.snapshot()).unwrap(), [0; 0], "{name}");
        let [first, second] = [original, restored]
            .map(|mut batch| play(&task, &mut batch, 30, &mut stream(0, "after")));
        assert!(first == second, "{name}");
    }
}

#[test]
fn restoring_reports_episodes_that_went_elsewhere() {
    let task = counter("seed").unwrap();
    let (mut original, mut restored) = (task.batch(2).unwrap(), task.batch(2).unwrap());
    play(&task, &mut original, 7, &mut stream(0, "test"));
    assert_eq!(restored.restore(&original.snapshot()).unwrap(), [0, 1]);
    assert_eq!(restored.running(), [false; 2]);
}

#[test]
fn noise_has_the_stated_size_and_stays_out_of_the_return() {
    let step_once = |fault, noise, action| {
        let mut batch = counter(fault).unwrap().with_noise(noise).unwrap().batch(4000).unwrap();
        batch.reset(&Vec::from_iter((0..4000).map(Some))).unwrap();
        let rewards: Vec<f64> =
            batch.step(&[action; 4000]).unwrap().iter().map(|step| step.reward).collect();
        assert_eq!(batch.returns(), [1.0; 4000]);
        let column = |index| {
            batch.observations().iter().skip(index).step_by(3).copied().collect::<Vec<f64>>()
        };
        [column(0), column(1), rewards]
    };
    let deviation = |values: &[f64], centre: f64| {
        (values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / 4000.0).sqrt()
    };
    let [ages, _, rewards] =
        step_once("", Noise { action: 0.0, observation: 0.3, reward: 2.0 }, 6.0);
    assert!(
        (deviation(&ages, 1.0) - 0.3).abs() < 0.015 && (deviation(&rewards, 1.0) - 2.0).abs() < 0.1
    );

    let action = |level| Noise { action: level, ..Noise::default() };
    assert!((deviation(&step_once("", action(0.1), 6.0)[1], 6.0) - 0.4).abs() < 0.02);
    assert!(step_once("", action(3.0), 6.0)[1].iter().all(|x| (2.0..=10.0).contains(x)));
    // Of four choices, a replacement picks another three times in four.
    let changed = step_once("discrete", action(0.4), 6.0)[1].iter().filter(|&&x| x != 6.0).count();
    assert!((1080..1320).contains(&changed), "{changed}");
    assert!(counter("discrete").unwrap().with_noise(action(1.5)).is_err());
}

#[test]
fn an_action_outside_a_discrete_space_is_an_error() {
    let mut batch = counter("discrete").unwrap().batch(1).unwrap();
    batch.reset(&[Some(0)]).unwrap();
    assert!([4.0, 9.0, 5.5, f64::NAN].iter().all(|&action| batch.step(&[action]).is_err()));
}

#[test]
fn check_names_each_fault() {
    assert_eq!(check(&counter("").unwrap()), Default::default());
    for (fault, words) in [
        ("shape", "expected 3 values in an observation, got 4"),
        ("nan", "entry 1 of the observation is NaN"),
        ("reward", "with the action [10.0]: the reward is NaN"),
        ("seed", "reset ignores its seed"),
        ("memory", "something outlives a reset"),
        ("range", "outside its bounds"),
        ("panic", "out of fuel"),
    ] {
        let problems = check(&counter(fault).unwrap()).problems;
        assert!(problems.iter().any(|problem| problem.contains(words)), "{fault}: {problems:?}");
    }
    assert!(check(&counter("fixed start").unwrap()).notes[0].contains("same observation"));
    assert!(counter("bounds").err().unwrap().to_string().contains("bounds of action 0"));
}

#[test]
fn every_built_in_task_passes_the_check() {
    for name in built_in_tasks() {
        assert_eq!(check(&Task::open(name).unwrap()).problems, [""; 0], "{name}");
    }
}

#[test]
fn wrong_names_and_options_are_refused_with_a_hint() {
    for (name, options, words) in [
        ("hopper", "", "did you mean `Hopper-v5`"),
        ("Hopper-v4", "", "did you mean `Hopper-v5`"),
        ("Hopper-v5", "ctrl_cost = 1", "did you mean `env.ctrl_cost_weight`"),
        ("Hopper-v5", "healthy_z_range = [2, 1]", "`env.healthy_z_range` must be [low, high]"),
        ("Hopper-v5", "frame_skip = 0", "`env.frame_skip` must be"),
        ("Hopper-v5", "xml_file = 'inverted_pendulum.xml'", "does not fit the task"),
        ("Reacher-v5", "xml_file = 'hopper.xml'", "no body `fingertip`"),
        ("Ant-v5", "main_body = 99", "`env.main_body` must be"),
    ] {
        let message =
            Task::with_options(name, &options.parse().unwrap()).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
}
