//! The log density of a Gaussian with independent coordinates.

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor};

use super::{applies_to, slice, with_slices};

/// log √(2π)
const LOG_NORMALISER: f32 = 0.918_938_5;

/// Σ −u²/2 − log σ − log √(2π) for each row, with u = (x − mean)/σ. `x` takes no gradient.
///
/// `log_std` is either shaped like `mean`, or one row for all.
pub fn gaussian_log_density(mean: &Tensor, log_std: &Tensor, x: &Tensor) -> Result<Tensor> {
    if applies_to(mean) && log_std.rank() == 1 {
        return mean.contiguous()?.apply_op3(log_std, &x.detach().contiguous()?, LogDensity);
    }
    let noise = (x.detach() - mean)?.broadcast_div(&log_std.exp()?)?;
    noise.sqr()?.affine(-0.5, -f64::from(LOG_NORMALISER))?.broadcast_sub(log_std)?.sum(1)
}

struct LogDensity;

impl CustomOp3 for LogDensity {
    fn name(&self) -> &'static str {
        "gaussian-log-density"
    }

    fn cpu_fwd(
        &self,
        mean: &CpuStorage,
        mean_at: &Layout,
        log_std: &CpuStorage,
        log_std_at: &Layout,
        x: &CpuStorage,
        x_at: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (rows, size) = mean_at.shape().dims2()?;
        if x_at.dims() != [rows, size] || log_std_at.dims() != [size] {
            candle_core::bail!(
                "expected {rows} × {size} points and {size} deviations, got {x_at:?} and {log_std_at:?}"
            );
        }
        let log_std = slice(log_std, log_std_at)?;
        let precision: Vec<f32> = log_std.iter().map(|log| (-2.0 * log).exp()).collect();
        let constant: f32 = log_std.iter().map(|log| -log - LOG_NORMALISER).sum();
        let pairs = slice(mean, mean_at)?.chunks(size).zip(slice(x, x_at)?.chunks(size));
        let densities = pairs.map(|(mean, x)| {
            let squares =
                mean.iter().zip(x).zip(&precision).map(|((m, x), p)| (x - m) * (x - m) * p);
            constant - 0.5 * squares.sum::<f32>()
        });
        Ok((CpuStorage::F32(densities.collect()), rows.into()))
    }

    fn bwd(
        &self,
        mean: &Tensor,
        log_std: &Tensor,
        x: &Tensor,
        _: &Tensor,
        upstream: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let size = log_std.elem_count();
        let (mut d_mean, mut d_log_std) = (vec![0f32; mean.elem_count()], vec![0f32; size]);
        with_slices(
            [mean, log_std, x, &upstream.contiguous()?],
            |[mean, log_std, x, upstream]| {
                let precision: Vec<f32> = log_std.iter().map(|log| (-2.0 * log).exp()).collect();
                let rows = d_mean.chunks_mut(size).zip(mean.chunks(size).zip(x.chunks(size)));
                for ((d_mean, (mean, x)), weight) in rows.zip(upstream) {
                    for j in 0..size {
                        let gap = x[j] - mean[j];
                        d_mean[j] = weight * gap * precision[j];
                        d_log_std[j] += d_mean[j] * gap - weight;
                    }
                }
            },
        )?;
        let like = |values, of: &Tensor| Tensor::from_vec(values, of.shape(), of.device());
        Ok((Some(like(d_mean, mean)?), Some(like(d_log_std, log_std)?), None))
    }
}
