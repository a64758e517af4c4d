//! The fused operators against the same work as a user of candle would write it.

use candle_nn::{AdamW, Linear, Optimizer};
use sbeed::Result;
use sbeed::candle::{Device, Module, Tensor, Var};
use sbeed::envs::{Rng, stream};
use sbeed::networks::{Adam, Mlp, Network, gaussian_log_density};

use crate::{random, timed};

const RATE: f64 = 1e-4;

pub fn all() -> Result<()> {
    let rng = &mut stream(0, "bench");
    println!("{:44} {:>10} {:>10} {:>6}", "", "stock, µs", "fused, µs", "ratio");
    for (sizes, rows) in [
        ([17, 64, 64, 6], 256),
        ([17, 64, 64, 6], 2048),
        ([17, 256, 256, 6], 256),
        ([348, 256, 256, 17], 256),
        ([348, 256, 256, 17], 2048),
    ] {
        show(&format!("training step, {sizes:?}, {rows} rows"), training_step(sizes, rows, rng)?);
    }
    show("Gaussian density and gradient, 256 × 6", density(rng)?);
    Ok(())
}

fn show(name: &str, [stock, fused]: [f64; 2]) {
    println!("{name:44} {:10.1} {:10.1} {:6.1}", stock * 1e6, fused * 1e6, stock / fused);
}

/// Forward, squared error, backward and Adam, from the same weights.
fn training_step(sizes: [usize; 4], rows: usize, rng: &mut Rng) -> Result<[f64; 2]> {
    let (inputs, targets) = (random(rows, sizes[0], rng)?, random(rows, sizes[3], rng)?);
    let loss = |outputs: Tensor| (outputs - &targets)?.sqr()?.mean_all();
    let mlp = Mlp::new(sizes[0], &sizes[1..3], sizes[3], 1.0, rng, &Device::Cpu)?;

    let (mut layers, mut variables) = (vec![], vec![]);
    for (weights, biases) in mlp.layers()? {
        let weights = Var::from_tensor(&weights.t()?.contiguous()?.detach())?;
        let biases = Var::from_tensor(&biases.detach())?;
        layers.push(Linear::new(weights.as_tensor().clone(), Some(biases.as_tensor().clone())));
        variables.extend([weights, biases]);
    }
    let mut optimiser = AdamW::new_lr(variables, RATE)?;
    let stock = timed(|| {
        let hidden = layers[1].forward(&layers[0].forward(&inputs)?.tanh()?)?.tanh()?;
        Ok(optimiser.backward_step(&loss(layers[2].forward(&hidden)?)?)?)
    })?;

    let mut optimiser = Adam::new(mlp.variables(), 1.0)?;
    let fused = timed(|| Ok(optimiser.step(&loss(mlp.forward(&inputs)?)?.backward()?, RATE)?))?;
    Ok([stock, fused])
}

fn density(rng: &mut Rng) -> Result<[f64; 2]> {
    let (points, mean) = (random(256, 6, rng)?, Var::from_tensor(&random(256, 6, rng)?)?);
    let log_std = Var::from_tensor(&random(1, 6, rng)?.flatten_all()?)?;
    let stock = timed(|| {
        let noise = (&points - mean.as_tensor())?.broadcast_div(&log_std.exp()?)?;
        let terms = noise.sqr()?.affine(-0.5, -0.919)?.broadcast_sub(&log_std)?;
        Ok(terms.sum(1)?.mean_all()?.backward()?)
    })?;
    let fused =
        timed(|| Ok(gaussian_log_density(&mean, &log_std, &points)?.mean_all()?.backward()?))?;
    Ok([stock, fused])
}
