//! Every setting of a run, with its default. docs/settings.md lists them for users.

mod count;
mod limits;
mod overrides;
mod presets;

use serde::{Deserialize, Serialize};

pub use count::parse_count;
pub use overrides::Overrides;

/// Declares a section of the settings, with each field's default beside its type.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    };
}

section! {
    /// All that decides a run's result. Start from [`Settings::for_task`].
    Settings {
        /// The task's name.
        task: String = String::new(),
        /// Environment steps over all copies, rounded up to a whole batch.
        #[serde(deserialize_with = "count::deserialize")]
        steps: u64 = 1_000_000,
        /// The source of every random number.
        seed: u64 = 0,
        /// The task's options.
        env: toml::Table = toml::Table::new(),
        /// What is minimised.
        objective: ObjectiveSettings = ObjectiveSettings::default(),
        /// The data of one iteration.
        batch: BatchSettings = BatchSettings::default(),
        /// π and V.
        network: NetworkSettings = NetworkSettings::default(),
        /// ν.
        dual: DualSettings = DualSettings::default(),
        /// How π and V descend.
        solver: SolverSettings = SolverSettings::default(),
        /// Evaluation during training.
        eval: EvalSettings = EvalSettings::default(),
    }
}

section! {
    /// The keys `objective.*`.
    ObjectiveSettings {
        /// The discount γ.
        gamma: f64 = 0.99,
        /// The smoothing weight λ.
        lambda: Lambda = Lambda::Auto,
        /// With `"auto"`, λ as a share of the deviation of the discounted return.
        lambda_scale: f64 = 1e-3,
        /// The dual's weight η: 1 is the minimax objective, 0 the plain squared residual.
        eta: f64 = 1.0,
        /// The decay κ of the multi-step residual; 0 is one step.
        trace: f64 = 0.9,
    }
}

section! {
    /// The keys `batch.*`.
    BatchSettings {
        /// Copies of the task.
        envs: usize = 16,
        /// Steps of each copy in one iteration.
        horizon: usize = 128,
    }
}

section! {
    /// The keys `network.*`.
    NetworkSettings {
        /// The widths of the hidden layers. An empty list gives linear functions.
        hidden: Vec<usize> = vec![64, 64],
        /// The policy's log σ at the start.
        log_std: f64 = -0.5,
    }
}

section! {
    /// The keys `dual.*`.
    DualSettings {
        /// The family that ν comes from.
        kind: DualKind = DualKind::Kernel,
        /// Kernel: the number D of random features of the state.
        features: usize = 256,
        /// Kernel: the bandwidth, in units of √(the observation's length).
        bandwidth: f64 = 2.0,
        /// Kernel: the ridge μ.
        ridge: f64 = 1e-3,
        /// Kernel: the radius of the ball C.
        radius: f64 = 100.0,
        /// Kernel: the share of the exact line search's step that is taken.
        step: f64 = 1.0,
        /// Neural: the widths of the hidden layers.
        hidden: Vec<usize> = vec![64, 64],
        /// Neural: the learning rate.
        rate: f64 = 1e-3,
    }
}

section! {
    /// The keys `solver.*`.
    SolverSettings {
        /// The form of the gradient for π and V.
        gradient: Gradient = Gradient::Corrected,
        /// Alternations of ascent and descent on one batch.
        rounds: usize = 8,
        /// Rows in one step of a network.
        minibatch: usize = 256,
        /// π's learning rate at the start.
        policy_rate: f64 = 5e-4,
        /// V's learning rate at the start.
        value_rate: f64 = 1e-3,
        /// The steps over which the learning rates fall, whatever `steps` is.
        #[serde(deserialize_with = "count::deserialize")]
        anneal_steps: u64 = 1_000_000,
        /// The share of the learning rates that is left after that.
        anneal_to: f64 = 0.02,
        /// The largest norm of a network's gradient.
        gradient_clip: f64 = 1.0,
        /// The divergence by which π should move in one iteration.
        kl: f64 = 0.03,
        /// The largest pull on π of one row, in deviations.
        pull_clip: f64 = 4.0,
    }
}

section! {
    /// The keys `eval.*`.
    EvalSettings {
        /// Steps between evaluations. The last iteration is always evaluated.
        #[serde(deserialize_with = "count::deserialize")]
        every: u64 = 100_000,
        /// Episodes in each; 0 turns evaluation off.
        episodes: usize = 5,
    }
}

/// The smoothing weight λ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "expected a number or \"auto\"")]
pub enum Lambda {
    /// `lambda_scale` times the deviation of the discounted return.
    Auto,
    /// In the task's own reward units.
    #[serde(untagged)]
    Fixed(f64),
}

/// The family that the dual ν comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DualKind {
    /// A ball in a reproducing-kernel Hilbert space.
    Kernel,
    /// A network.
    Neural,
    /// No dual: path consistency learning.
    None,
}

/// The form of the gradient for π and V. See [`Objective::gradient`](crate::objective::Objective::gradient).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gradient {
    /// The gradient of L with ν held fixed.
    Saddle,
    /// The gradient of L with ν + V(s) + λ·log π held fixed.
    Corrected,
    /// No gradient through s′, and no dual.
    Semi,
}

impl BatchSettings {
    /// The steps in one batch.
    pub fn steps(&self) -> u64 {
        (self.envs * self.horizon) as u64
    }
}

impl Settings {
    /// The steps that a run takes: `steps`, rounded up to a whole batch.
    pub fn total_steps(&self) -> u64 {
        self.steps.next_multiple_of(self.batch.steps())
    }
}
