//! Statistics over runs, as rliable defines them (Agarwal et al., 2021).
//!
//! Scores come as one list for each task, with a score for each run.

use rand::RngExt;
use sbeed_envs::stream;

/// A statistic with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The statistic of the scores themselves.
    pub estimate: f64,
    /// None if no task has a second run, since one run says nothing of the spread.
    pub bounds: Option<[f64; 2]>,
}

/// The mean of the middle half. ⌊n/4⌋ values are dropped at each end, so up to three runs give their mean.
pub fn interquartile_mean(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let middle = &values[values.len() / 4..values.len() - values.len() / 4];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// The quantile of sorted values, with straight lines between them, as NumPy has it.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

/// The percentile interval of a stratified bootstrap: each list is resampled within itself.
///
/// The draws depend only on the lists' lengths, so calls along a curve resample whole runs.
pub fn bootstrap(
    strata: &[Vec<f64>],
    resamples: usize,
    statistic: impl Fn(&[Vec<f64>]) -> f64,
) -> Interval {
    let estimate = statistic(strata);
    if strata.iter().all(|runs| runs.len() < 2) || resamples == 0 {
        return Interval { estimate, bounds: None };
    }
    let (mut rng, mut drawn) = (stream(0, "bootstrap"), strata.to_vec());
    let resample = |_| {
        for (drawn, runs) in drawn.iter_mut().zip(strata) {
            drawn.fill_with(|| runs[rng.random_range(0..runs.len())]);
        }
        statistic(&drawn)
    };
    let mut values: Vec<f64> = (0..resamples).map(resample).collect();
    values.sort_unstable_by(f64::total_cmp);
    Interval { estimate, bounds: Some([0.025, 0.975].map(|share| quantile(&values, share))) }
}

/// The interquartile mean of all runs on all tasks.
pub fn aggregate(scores: &[Vec<f64>], resamples: usize) -> Interval {
    bootstrap(scores, resamples, |scores| interquartile_mean(scores.concat()))
}

/// The chance that a run of `first` beats a run of `second` on a random task. A tie counts half.
pub fn probability_of_improvement(
    first: &[Vec<f64>],
    second: &[Vec<f64>],
    resamples: usize,
) -> Interval {
    let on_task = |(ours, theirs): (&Vec<f64>, &Vec<f64>)| {
        let wins = ours
            .iter()
            .flat_map(|x| theirs.iter().map(move |y| f64::from(x > y) + 0.5 * f64::from(x == y)));
        wins.sum::<f64>() / (ours.len() * theirs.len()) as f64
    };
    bootstrap(&[first, second].concat(), resamples, |both| {
        let (ours, theirs) = both.split_at(first.len());
        ours.iter().zip(theirs).map(on_task).sum::<f64>() / first.len() as f64
    })
}

/// A score on the scale that has `low` at 0 and `high` at 1.
pub fn normalise(score: f64, [low, high]: [f64; 2]) -> f64 {
    if high == low { 1.0 } else { (score - low) / (high - low) }
}
