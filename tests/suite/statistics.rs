//! Statistics against rliable's, and the bands that are drawn from them.

use sbeed::plot::curve_of;
use sbeed::statistics::{
    Interval, aggregate, interquartile_mean, normalise, probability_of_improvement,
};

#[derive(serde::Deserialize)]
struct Recorded {
    first: Vec<Vec<f64>>,
    second: Vec<Vec<f64>>,
    iqm: [f64; 3],
    improvement: [f64; 3],
}

#[test]
fn estimates_and_intervals_match_rliable() {
    let recorded: Recorded =
        serde_json::from_str(include_str!("../fixtures/rliable.json")).unwrap();
    let matches = |found: Interval, [estimate, low, high]: [f64; 3]| {
        let bounds = found.bounds.unwrap();
        // The two draw different resamples.
        assert!(
            (found.estimate - estimate).abs() < 1e-12
                && (bounds[0] - low).abs() < 0.012
                && (bounds[1] - high).abs() < 0.012,
            "{found:?}"
        );
    };
    matches(aggregate(&recorded.first, 50_000), recorded.iqm);
    matches(
        probability_of_improvement(&recorded.first, &recorded.second, 50_000),
        recorded.improvement,
    );
}

#[test]
fn small_cases_by_hand() {
    assert_eq!(interquartile_mean(vec![100.0, 2.0, 1.0, 3.0, -50.0]), 2.0);
    assert_eq!(interquartile_mean(vec![1.0, 2.0, 6.0]), 3.0);
    assert_eq!(normalise(-300.0, [-1200.0, -200.0]), 0.9);
}

#[test]
fn a_band_is_right_when_runs_log_at_different_steps() {
    let run = |first: u32, stride, height: f64| {
        (first..1000).step_by(stride).map(|x| (f64::from(x), f64::from(x) + height)).collect()
    };
    let curve = curve_of("", &[run(0, 7, -1.0), run(13, 10, 1.0)], &[]);
    assert_eq!((curve.points[0].0, curve.points.last().unwrap().0), (13.0, 993.0));
    for ((x, y), [low, high]) in curve.points.iter().zip(&curve.band) {
        assert!([y - x, low + 1.0 - x, high - 1.0 - x].iter().all(|gap| gap.abs() < 1e-9));
    }
    assert_eq!(curve.band.len(), curve.points.len());
    assert!(curve_of("", &[run(0, 7, 0.0)], &[]).band.is_empty(), "one seed has no band");
}

#[test]
fn a_failed_run_keeps_counting() {
    let curve = curve_of("", &[vec![(1.0, 0.0), (9.0, 10.0)]], &[vec![(1.0, 0.0), (2.0, -4.0)]]);
    assert_eq!(curve.points.last(), Some(&(9.0, 3.0)));
}
