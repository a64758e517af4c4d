//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser};
use sbeed::settings::parse_count;
use sbeed::{Overrides, Result};

/// Reinforcement learning by smoothed Bellman error minimisation
#[derive(Parser)]
#[command(name = "sbeed", version)]
pub enum Command {
    /// List the built-in tasks
    Tasks,
    /// Train a policy, and leave a run folder with its learning curve
    Train {
        /// A name from `sbeed tasks`
        task: String,
        #[command(flatten)]
        run: RunArguments,
    },
    /// Play episodes with a run's policy, and report their returns
    Eval {
        /// A run folder
        dir: PathBuf,
        #[command(flatten)]
        episodes: Episodes,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct Episodes {
    /// The number of episodes
    #[arg(long = "episodes", value_name = "N", default_value_t = 20)]
    pub count: usize,
    /// Chooses the episodes
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct RunArguments {
    /// The dual [default: kernel]
    #[arg(long, value_parser = ["kernel", "neural", "none"])]
    pub dual: Option<String>,
    /// Environment steps, such as 500k or 1e6 [default: the task's]
    #[arg(long, value_name = "N", value_parser = parse_count, allow_hyphen_values = true)]
    pub steps: Option<u64>,
    /// The source of every random number [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..), allow_hyphen_values = true)]
    pub seed: Option<i64>,
    /// A file of settings, such as a run's config.toml
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// Change one setting, such as objective.gamma=0.98
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub machine: Machine,
    /// The folder to create [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Machine {
    /// The threads to use, which never change a result [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

impl RunArguments {
    /// The file's settings, then the flags, then `--set`.
    pub fn overrides(&self) -> Result<Overrides> {
        let mut overrides = Overrides::new();
        if let Some(path) = &self.config {
            overrides = overrides.file(path)?;
        }
        if let Some(dual) = &self.dual {
            overrides = overrides.set("dual.kind", dual.as_str());
        }
        if let Some(steps) = self.steps {
            overrides = overrides.set("steps", steps as i64);
        }
        if let Some(seed) = self.seed {
            overrides = overrides.set("seed", seed);
        }
        self.set.iter().try_fold(overrides, |overrides, assignment| overrides.assign(assignment))
    }
}
