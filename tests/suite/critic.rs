//! What keeps a critic's errors from adding up: averaged weights and twin duals.

use sbeed::Task;
use sbeed::candle::{DType, Device, Tensor, Var};
use sbeed::dual::{self, Points};
use sbeed::envs::stream;
use sbeed::networks::Learner;

use crate::support::settings;

/// On a constant slope Adam's iterate is θ = −k·rate, and its mean trails it by a geometric sum.
#[test]
fn weights_are_the_running_mean_of_adams_iterates() {
    let (task, rate) = (Task::open("Pendulum-v1").unwrap(), 0.01);
    for share in [1.0, 0.5, 0.1] {
        let solver = settings(&task, &format!("solver.averaging={share:?}")).solver;
        let weight = Var::zeros(1, DType::F32, &Device::Cpu).unwrap();
        let mut learner =
            Learner::new(vec![weight.clone()], rate, &solver, stream(0, "test")).unwrap();
        for k in 1..=30 {
            learner.pass(1, 1.0, &Device::Cpu, |_, _| weight.sum_all()).unwrap();
            let kept: f64 = 1.0 - share;
            let expected = -rate * (f64::from(k) - kept * (1.0 - kept.powi(k)) / share);
            let found = f64::from(weight.to_vec1::<f32>().unwrap()[0]);
            assert!((found - expected).abs() < 1e-5, "{share}, {k}: {found}, {expected}");
        }
    }
}

#[test]
fn twins_answer_with_the_lower_of_their_values() {
    let (task, device) = (Task::open("Pendulum-v1").unwrap(), Device::Cpu);
    let wave = |count: usize| (0..count).map(|i| (i as f32).powf(1.3).sin()).collect::<Vec<_>>();
    let matrix = |width| Tensor::from_vec(wave(64 * width), (64, width), &device).unwrap();
    let (points, targets) = (Points { states: matrix(3), actions: matrix(1) }, wave(64));
    for kind in ["neural", "kernel"] {
        let [(first, _), (mean, asked)] = [0, 1].map(|pessimism| {
            let changes = format!("preset=replay dual.kind={kind} dual.pessimism={pessimism}");
            let mut dual =
                dual::from_settings(task.spec(), &settings(&task, &changes), &device).unwrap();
            dual.prepare(&points).unwrap();
            (0..5).for_each(|_| dual.ascend(&targets, 1.0).unwrap());
            let rows = Tensor::arange(0u32, 64, &device).unwrap();
            let asked = dual.critic().unwrap()(&rows, &points.actions).unwrap();
            (dual.values(&targets).unwrap(), asked.to_vec1::<f32>().unwrap())
        });
        // The first twin is the dual that would stand alone, which gives the second away.
        let second: Vec<f32> = (0..64).map(|t| 2.0 * mean[t] - first[t]).collect();
        assert!((0..64).any(|t| second[t] < first[t] - 1e-3), "{kind}");
        for t in 0..64 {
            assert!((asked[t] - first[t].min(second[t])).abs() < 1e-4, "{kind}, row {t}");
        }
    }
}
