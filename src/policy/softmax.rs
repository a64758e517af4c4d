//! Softmax distributions over discrete actions.

use std::ops::Range;

use candle_core::{DType, Result, Tensor, Var};
use candle_nn::ops::log_softmax;
use rand::RngExt;
use rand_distr::Exp1;
use sbeed_envs::Rng;

use super::{Distribution, Score};

/// An independent softmax for each number in an action. A raw action counts its choices from 0.
pub struct Softmax {
    /// For each number, its first value and its logits among the network's outputs.
    parts: Vec<(i64, Range<usize>)>,
}

impl Softmax {
    pub fn new(ranges: &[[i64; 2]]) -> Self {
        let mut end = 0;
        let part = |&[first, last]: &[i64; 2]| {
            let start = end;
            end += (last - first + 1) as usize;
            (first, start..end)
        };
        Self { parts: ranges.iter().map(part).collect() }
    }

    /// The log probability of every choice, laid out like the logits.
    pub fn log_probabilities(&self, outputs: &Tensor) -> Result<Tensor> {
        let part = |(_, logits): &(i64, Range<usize>)| {
            log_softmax(&outputs.narrow(1, logits.start, logits.len())?, 1)
        };
        Tensor::cat(&self.parts.iter().map(part).collect::<Result<Vec<_>>>()?, 1)
    }

    fn one_hot(&self, raw: &[f32], like: &Tensor) -> Result<Tensor> {
        let (rows, width) = (raw.len() / self.parts.len(), self.inputs());
        let mut hot = vec![0f32; rows * width];
        for (row, choices) in hot.chunks_mut(width).zip(raw.chunks(self.parts.len())) {
            choices
                .iter()
                .zip(&self.parts)
                .for_each(|(&choice, (_, logits))| row[logits.start + choice as usize] = 1.0);
        }
        Tensor::from_vec(hot, (rows, width), like.device())
    }
}

impl Distribution for Softmax {
    fn inputs(&self) -> usize {
        self.parts.last().map_or(0, |(_, logits)| logits.end)
    }

    fn variables(&self) -> Vec<Var> {
        vec![]
    }

    /// The largest logit after Gumbel noise is a draw from the softmax.
    fn draw(&self, outputs: &Tensor, rng: Option<&mut Rng>) -> Result<Vec<f32>> {
        let mut logits: Vec<f32> = outputs.flatten_all()?.to_vec1()?;
        if logits.iter().any(|logit| logit.is_nan()) {
            candle_core::bail!("the policy's output is NaN");
        }
        if let Some(rng) = rng {
            logits.iter_mut().for_each(|logit| *logit -= rng.sample::<f64, _>(Exp1).ln() as f32);
        }
        let best = |logits: &[f32]| {
            (0..logits.len()).rev().max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap_or(0)
                as f32
        };
        Ok(logits
            .chunks(self.inputs())
            .flat_map(|row| self.parts.iter().map(move |(_, logits)| best(&row[logits.clone()])))
            .collect())
    }

    fn to_task(&self, raw: &[f32]) -> Vec<f64> {
        raw.iter()
            .zip(self.parts.iter().cycle())
            .map(|(&raw, (first, _))| f64::from(raw) + *first as f64)
            .collect()
    }

    fn to_raw(&self, actions: &[f64]) -> Vec<f32> {
        actions
            .iter()
            .zip(self.parts.iter().cycle())
            .map(|(action, (first, _))| (action - *first as f64) as f32)
            .collect()
    }

    fn log_density(&self, outputs: &Tensor, raw: &Tensor) -> Result<Tensor> {
        (self.log_probabilities(outputs)? * self.encode(raw)?)?.sum(1)
    }

    fn log_jacobian(&self, raw: &Tensor) -> Result<Tensor> {
        Tensor::zeros(raw.dim(0)?, DType::F32, raw.device())
    }

    fn divergence(&self, from: &Tensor, to: &Tensor) -> Result<Tensor> {
        let log = self.log_probabilities(from)?;
        (log.exp()? * (log - self.log_probabilities(to)?)?)?.sum(1)
    }

    /// One-hot.
    fn encode(&self, raw: &Tensor) -> Result<Tensor> {
        self.one_hot(&raw.flatten_all()?.to_vec1()?, raw)
    }

    /// Sums over the choices of each number in turn, with the others at one draw. That is exact
    /// for an action of one number.
    fn soft_expectation(
        &self,
        outputs: &Tensor,
        score: Score,
        smoothing: f64,
        rng: &mut Rng,
    ) -> Result<Tensor> {
        let (drawn, count) = (self.draw(outputs, Some(rng))?, self.parts.len());
        let mut scores = vec![];
        for (index, (_, logits)) in self.parts.iter().enumerate() {
            for choice in 0..logits.len() {
                let mut raw = drawn.clone();
                raw.iter_mut().skip(index).step_by(count).for_each(|raw| *raw = choice as f32);
                scores.push(score(&self.one_hot(&raw, outputs)?)?.detach());
            }
        }
        let log = self.log_probabilities(outputs)?;
        let (probabilities, scores) = (log.exp()?, Tensor::stack(&scores, 1)?);
        // Each number's sum carries its own share of the gradient, but a whole estimate of the value.
        let sums = (&probabilities * scores)?.sum(1)?;
        let expected = (&sums - (sums.detach() * (1.0 - 1.0 / count as f64))?)?;
        expected - ((probabilities * log)?.sum(1)? * smoothing)?
    }
}
