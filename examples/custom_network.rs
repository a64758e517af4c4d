//! A candle module of your own as π and as V: a linear map with a gated layer beside it.
//!
//!     cargo run --release --example custom_network

use rand::RngExt;
use sbeed::candle::{self, Device, Module, Tensor, Var};
use sbeed::envs::{Rng, stream};
use sbeed::networks::Network;
use sbeed::run::fresh_folder;
use sbeed::solver::Builder;
use sbeed::{Agent, Overrides, Result, Run, evaluate};

const WIDTH: usize = 32;

struct Gated {
    skip: Var,
    content: Var,
    gate: Var,
    output: Var,
}

impl Gated {
    /// candle's own generator cannot be seeded on the CPU, so the weights come from `rng`.
    fn new(inputs: usize, outputs: usize, rng: &mut Rng) -> candle::Result<Self> {
        let mut weights = |rows: usize, columns: usize, reach: f32| {
            let values = (0..rows * columns).map(|_| rng.random_range(-reach..reach)).collect();
            Var::from_vec(values, (rows, columns), &Device::Cpu)
        };
        Ok(Self {
            skip: weights(inputs + 1, outputs, 0.01)?,
            content: weights(inputs + 1, WIDTH, 1.0)?,
            gate: weights(inputs + 1, WIDTH, 1.0)?,
            output: weights(WIDTH, outputs, 0.01)?,
        })
    }
}

impl Module for Gated {
    fn forward(&self, states: &Tensor) -> candle::Result<Tensor> {
        let x = Tensor::cat(&[states, &states.narrow(1, 0, 1)?.ones_like()?], 1)?;
        let hidden = (x.matmul(&self.content)?.tanh()? * x.matmul(&self.gate)?.relu()?)?;
        x.matmul(&self.skip)? + hidden.matmul(&self.output)?
    }
}

impl Network for Gated {
    fn variables(&self) -> Vec<Var> {
        [&self.skip, &self.content, &self.gate, &self.output].map(Var::clone).to_vec()
    }
}

fn main() -> Result<()> {
    let (task, settings) = Overrides::new().set("steps", "50k").open("CartPole-v1")?;
    let builder = Builder::new(&task, &settings, &Device::Cpu)?;
    let (logits, rng) = (builder.policy_outputs(), &mut stream(settings.seed, "gated"));
    let mut network = |outputs| Gated::new(task.spec().observations, outputs, rng);

    let solver = builder.policy(network(logits)?)?.value(network(1)?)?.build()?;
    let run = Run::create_with(fresh_folder("custom_network")?, solver)?.train()?;

    // The policy file has the weights, and the program supplies networks to put them in.
    let (policy, value) = (Box::new(network(logits)?), Box::new(network(1)?));
    let agent = Agent::load_with(&run.policy_path(), &Device::Cpu, Some(policy), Some(value))?;
    println!("mean return {:.0} of at most 500", evaluate(&agent, &task, 20, 0)?.mean);
    Ok(())
}
