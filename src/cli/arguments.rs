//! The command line.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser};
use sbeed::plot::Across;
use sbeed::settings::{Attack, parse_count};
use sbeed::{Hardware, Overrides, Result};

const DUALS: [&str; 3] = ["kernel", "neural", "none"];

/// Reinforcement learning by smoothed Bellman error minimisation
#[derive(Parser)]
#[command(name = "sbeed", version)]
pub enum Command {
    /// List the built-in tasks
    Tasks,
    /// Say what is wrong with a task of your own
    Check {
        /// A name from `sbeed tasks`, FILE.toml or gym:ID
        task: String,
        #[command(flatten)]
        changes: Changes,
    },
    /// Train a policy, and leave a run folder with its learning curve
    Train {
        /// A name from `sbeed tasks`, FILE.toml or gym:ID
        task: String,
        /// The dual [default: kernel]
        #[arg(long, value_parser = DUALS)]
        dual: Option<String>,
        #[command(flatten)]
        run: RunArguments,
    },
    /// Learn to act like an expert, without the task's reward
    #[command(mut_arg("expert", |expert| expert.required(true)), mut_arg("data", |data| data.hide(true)))]
    Imitate {
        /// A name from `sbeed tasks`, FILE.toml or gym:ID
        task: String,
        /// The adversary; none is behaviour cloning [default: kernel]
        #[arg(long, value_parser = DUALS)]
        dual: Option<String>,
        #[command(flatten)]
        run: RunArguments,
    },
    /// Go on with a run or a study, or extend it
    Resume {
        /// A run's or a study's folder
        dir: PathBuf,
        /// The new length of each run
        #[arg(long, value_name = "N", value_parser = parse_count, allow_hyphen_values = true)]
        steps: Option<u64>,
        #[command(flatten)]
        machine: Machine,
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
    /// Report returns while an attacker perturbs what the policy observes
    Attack(Attacking),
    /// Compare duals over seeds, on all cores
    Compare {
        /// Names from `sbeed tasks`, FILE.toml or gym:ID
        #[arg(required = true, value_name = "TASK")]
        tasks: Vec<String>,
        /// The duals to compare
        #[arg(long, alias = "dual", value_parser = DUALS, value_delimiter = ',', default_value = "kernel,neural")]
        duals: Vec<String>,
        /// The number of seeds, counted from --seed
        #[arg(long, value_name = "N", default_value_t = 3)]
        seeds: usize,
        #[command(flatten)]
        run: RunArguments,
    },
    /// Run a study file, or finish what is missing of it
    Study {
        /// The study
        #[arg(value_name = "FILE.toml")]
        file: PathBuf,
        /// Submit the runs to Slurm as a job array
        #[arg(long)]
        slurm: bool,
        /// The study's folder [default: runs/FILE]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Write a study's figures, table and report from its runs as they stand
    Report {
        /// A study's folder
        dir: PathBuf,
    },
    /// Draw runs or studies: a panel for each task, and a band over seeds
    Plot(Plotting),
    /// Write a run's policy and value as an ONNX model
    Export {
        /// A run folder
        dir: PathBuf,
        /// The model to write
        #[arg(long, value_name = "FILE.onnx")]
        out: PathBuf,
    },
    /// Animate one episode of a run's policy
    Watch {
        /// A run folder
        dir: PathBuf,
        /// Chooses the episode
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// The animation to write
        #[arg(long, value_name = "FILE.svg")]
        out: PathBuf,
    },
    /// Store episodes of a run's policy, or of a random one
    Record(Recording),
}

#[derive(Args)]
pub struct Attacking {
    /// A run folder, or with --out any folders with runs in or below them
    #[arg(required = true, value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    /// The largest change of an observed number, in its standard deviations; with --out, several
    #[arg(
        long,
        required = true,
        value_name = "R",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pub radius: Vec<f64>,
    /// How the perturbation is chosen; with --out, several
    #[arg(long, value_enum, value_delimiter = ',', default_value = "pgd")]
    pub attack: Vec<Attack>,
    /// PGD's steps, or the learned attacker's applications [default: 10, or 1]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub steps: usize,
    #[command(flatten)]
    pub episodes: Episodes,
    /// Print one JSON object
    #[arg(long, conflicts_with = "out")]
    pub json: bool,
    /// Draw the return against the radius, or keep it as a new table for `plot --x radius`
    #[arg(long, value_name = "FILE.svg|FILE.csv")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Plotting {
    /// Folders with runs in or below them, or tables of curves
    #[arg(required = true, value_name = "DIR|FILE.csv")]
    pub sources: Vec<PathBuf>,
    /// A column of metrics.csv [default: return]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
    /// What the horizontal axis counts; several give a panel each
    #[arg(long, value_enum, value_delimiter = ',', default_value = "steps")]
    pub x: Vec<Across>,
    /// Draw only the curves that are named so, in this order
    #[arg(long = "variant", value_name = "NAME")]
    pub variants: Vec<String>,
    /// Make the vertical axis logarithmic
    #[arg(long)]
    pub log: bool,
    /// The figure to write, or a new table of the thinned curves
    #[arg(long, value_name = "FILE.svg|FILE.csv")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Recording {
    /// A run folder, or with --random a task
    #[arg(value_name = "DIR|TASK")]
    pub source: String,
    /// Act uniformly at random
    #[arg(long)]
    pub random: bool,
    /// Draw from the policy, in place of taking its mode
    #[arg(long, conflicts_with = "random")]
    pub sample: bool,
    #[command(flatten)]
    pub episodes: Episodes,
    /// With --random: change an option of the task, such as env.g=3
    #[arg(long, value_name = "KEY=VALUE", requires = "random")]
    pub set: Vec<String>,
    /// The file to create
    #[arg(long, value_name = "FILE.npz")]
    pub out: PathBuf,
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
pub struct Changes {
    /// A file of settings, such as a run's config.toml
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// Change one setting, such as objective.gamma=0.98
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct RunArguments {
    /// Environment steps, such as 500k or 1e6 [default: the task's]
    #[arg(long, value_name = "N", value_parser = parse_count, allow_hyphen_values = true)]
    pub steps: Option<u64>,
    /// The source of every random number [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..), allow_hyphen_values = true)]
    pub seed: Option<i64>,
    /// A named group of settings; the last three are baselines
    #[arg(long, value_parser = ["theorem", "replay", "large", "pcl", "semi", "ppo"])]
    pub preset: Option<String>,
    /// Learn from these stored episodes alone
    #[arg(long, value_name = "FILE.npz|minari:ID")]
    pub data: Option<String>,
    /// Imitate these stored episodes, or this run's policy
    #[arg(long, value_name = "FILE.npz|minari:ID|DIR", value_parser = NonEmptyStringValueParser::new())]
    pub expert: Option<String>,
    #[command(flatten)]
    pub changes: Changes,
    #[command(flatten)]
    pub machine: Machine,
    /// The folder to create [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Machine {
    /// The threads to use, which never change a result [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Where the networks and the dual learn
    #[arg(long, value_enum, default_value_t)]
    pub device: Hardware,
}

impl Changes {
    /// The file's settings, then `flags`, then `--set`.
    pub fn around(&self, flags: &Overrides) -> Result<Overrides> {
        let file = self
            .config
            .as_ref()
            .map_or(Ok(Overrides::new()), |path| Overrides::new().file(path))?;
        self.set
            .iter()
            .try_fold(file.then(flags), |overrides, assignment| overrides.assign(assignment))
    }
}

impl RunArguments {
    pub fn overrides(&self, dual: Option<&str>) -> Result<Overrides> {
        let flags: [(&str, Option<toml::Value>); 6] = [
            ("dual.kind", dual.map(Into::into)),
            ("steps", self.steps.map(|steps| (steps as i64).into())),
            ("seed", self.seed.map(Into::into)),
            ("preset", self.preset.as_deref().map(Into::into)),
            ("data", self.data.as_deref().map(Into::into)),
            ("expert", self.expert.as_deref().map(Into::into)),
        ];
        let given = flags.into_iter().filter_map(|(key, value)| Some((key, value?)));
        self.changes
            .around(&given.fold(Overrides::new(), |flags, (key, value)| flags.set(key, value)))
    }
}
