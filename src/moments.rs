//! Running means and variances.

/// Standardised values are clipped here, so that one wild observation cannot wreck a network.
const CLIP: f32 = 10.0;
/// Added to a variance, so that a constant or mere rounding noise is not blown up.
const VARIANCE_FLOOR: f64 = 1e-12;

/// The mean and variance of each column of all rows seen so far.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Moments {
    /// The rows seen.
    pub count: f64,
    /// Zero before the first row.
    pub mean: Vec<f64>,
    /// One before the first row.
    pub variance: Vec<f64>,
}

impl Moments {
    /// Moments of rows of this length.
    pub fn new(size: usize) -> Self {
        Self { count: 0.0, mean: vec![0.0; size], variance: vec![1.0; size] }
    }

    /// Takes in whole rows. Merging centred sums (Chan et al.) keeps the variance from going negative.
    pub fn add(&mut self, rows: &[f32]) {
        let size = self.mean.len();
        let count = (rows.len() / size) as f64;
        if count == 0.0 {
            return;
        }
        let (mut means, mut squares) = (vec![0.0; size], vec![0.0; size]);
        for row in rows.chunks(size) {
            means.iter_mut().zip(row).for_each(|(sum, &x)| *sum += f64::from(x));
        }
        means.iter_mut().for_each(|sum| *sum /= count);
        for row in rows.chunks(size) {
            for ((sum, mean), &x) in squares.iter_mut().zip(&means).zip(row) {
                *sum += (f64::from(x) - mean).powi(2);
            }
        }
        let total = self.count + count;
        for column in 0..size {
            let gap = means[column] - self.mean[column];
            let between = gap * gap * self.count * count / total;
            self.variance[column] =
                (self.variance[column] * self.count + squares[column] + between) / total;
            self.mean[column] += gap * (count / total);
        }
        self.count = total;
    }

    /// Each column's mean, and the factor that gives it a deviation of 1.
    pub fn shift_and_scale(&self) -> (Vec<f32>, Vec<f32>) {
        let scale = |variance: &f64| (variance + VARIANCE_FLOOR).sqrt().recip() as f32;
        (
            self.mean.iter().map(|&mean| mean as f32).collect(),
            self.variance.iter().map(scale).collect(),
        )
    }

    /// The bound on a standardised value. Before the first row there is none, since nothing is scaled.
    pub fn clip(&self) -> f32 {
        if self.count > 0.0 { CLIP } else { f32::MAX }
    }

    /// The rows in deviations from the mean, clipped.
    pub fn standardise(&self, rows: &[f32]) -> Vec<f32> {
        let (shift, scale) = self.shift_and_scale();
        let (mut rows, clip) = (rows.to_vec(), self.clip());
        for row in rows.chunks_mut(shift.len()) {
            for ((x, shift), scale) in row.iter_mut().zip(&shift).zip(&scale) {
                *x = ((*x - shift) * scale).clamp(-clip, clip);
            }
        }
        rows
    }
}
