//! Every setting of a run, with its default. docs/settings.md lists them for users.

mod choices;
mod config_file;
mod count;
mod limits;
mod overrides;
mod presets;

use sbeed_envs::Noise;
use serde::{Deserialize, Serialize};

pub use choices::*;
pub use count::parse_count;
pub use overrides::Overrides;
pub(crate) use overrides::{flatten, plain_text};

/// Before the name of a Minari dataset, in `data` or `expert`.
pub(crate) const MINARI: &str = "minari:";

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
        /// The name of the run's curve in figures. It changes no result.
        label: String = String::new(),
        /// Stored episodes to learn from in place of the task, or nothing.
        data: String = String::new(),
        /// Stored episodes or a policy to imitate, or nothing.
        expert: String = String::new(),
        /// The parts that a program of the user's replaced. The solver fills this in.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        custom: Vec<String> = vec![],
        /// The task's options.
        env: toml::Table = toml::Table::new(),
        /// Noise on actions, observations and rewards.
        noise: Noise = Noise::default(),
        /// What is minimised.
        objective: ObjectiveSettings = ObjectiveSettings::default(),
        /// The data of one iteration.
        batch: BatchSettings = BatchSettings::default(),
        /// The buffer of past steps.
        replay: ReplaySettings = ReplaySettings::default(),
        /// π and V.
        network: NetworkSettings = NetworkSettings::default(),
        /// ν.
        dual: DualSettings = DualSettings::default(),
        /// How π and V descend.
        solver: SolverSettings = SolverSettings::default(),
        /// How an `expert` is imitated.
        imitation: ImitationSettings = ImitationSettings::default(),
        /// The attack that π trains against.
        robust: RobustSettings = RobustSettings::default(),
        /// Evaluation during training.
        eval: EvalSettings = EvalSettings::default(),
        /// Saving for `resume`.
        checkpoint: CheckpointSettings = CheckpointSettings::default(),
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
        /// With `"entropy"`, the entropy to keep, for each number in an action.
        entropy: f64 = -0.5,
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
        /// The policy that acts.
        behaviour: Behaviour = Behaviour::Policy,
        /// Whether the dual ascends on a second batch of its own.
        independent: bool = false,
    }
}

section! {
    /// The keys `replay.*`.
    ReplaySettings {
        /// The steps that are kept; 0 learns from each new batch alone.
        #[serde(deserialize_with = "count::deserialize")]
        capacity: u64 = 0,
        /// The rows drawn in an iteration.
        rows: usize = 2048,
        /// The most consecutive steps that are drawn together.
        segment: usize = 1,
        /// The steps that the first iteration gathers.
        #[serde(deserialize_with = "count::deserialize")]
        warm_up: u64 = 4096,
    }
}

section! {
    /// The keys `network.*`.
    NetworkSettings {
        /// The widths of the hidden layers. An empty list gives linear functions.
        hidden: Vec<usize> = vec![64, 64],
        /// The factor on the first hidden layer's weights at the start, in a neural dual too.
        input_gain: f64 = 1.0,
        /// The policy's log σ at the start.
        log_std: f64 = -0.5,
        /// Whether σ depends on the state.
        state_std: bool = false,
        /// What follows a hidden layer, in a neural dual too.
        activation: Activation = Activation::Tanh,
        /// When the normalisers learn.
        normalise: Normalise = Normalise::Running,
        /// The deviation of the discounted return in the solver's units.
        reward_scale: f64 = 1.0,
        /// The factor on the output of V's network.
        value_scale: f64 = 1.0,
    }
}

section! {
    /// The keys `dual.*`.
    DualSettings {
        /// The family that ν comes from.
        kind: DualKind = DualKind::Kernel,
        /// Kernel: its name, or a product such as `gaussian*linear`.
        kernel: String = "gaussian".to_owned(),
        /// Kernel: how its features are made.
        approximation: Approximation = Approximation::Random,
        /// Kernel: the number D of features of the state.
        features: usize = 256,
        /// Kernel: the bandwidth.
        bandwidth: Bandwidth = Bandwidth::Fixed(2.0),
        /// Kernel: the ridge μ.
        ridge: f64 = 1e-3,
        /// Kernel: the radius of the ball C.
        radius: f64 = 100.0,
        /// Kernel: the share of the exact line search's step, or under plain steps the rate.
        step: f64 = 1.0,
        /// Neural: the widths of the hidden layers.
        hidden: Vec<usize> = vec![64, 64],
        /// Neural: the learning rate.
        rate: f64 = 1e-3,
        /// Neural: the control of its singular values.
        spectrum: Spectrum = Spectrum::None,
        /// Neural: the weight of that control's penalty.
        spectrum_weight: f64 = 0.01,
        /// A critic: how far it doubts an action on which two duals disagree. At 0 there is one dual.
        pessimism: f64 = 0.0,
    }
}

section! {
    /// The keys `solver.*`.
    SolverSettings {
        /// The form of the gradient for π and V.
        gradient: Gradient = Gradient::Corrected,
        /// How a gradient becomes a step.
        step: StepRule = StepRule::Preconditioned,
        /// Alternations of ascent and descent on one batch.
        rounds: usize = 8,
        /// A network's passes over the batch in a round.
        epochs: usize = 1,
        /// Rows in one step of a network.
        minibatch: usize = 256,
        /// π's learning rate at the start.
        policy_rate: f64 = 5e-4,
        /// V's learning rate at the start.
        value_rate: f64 = 1e-3,
        /// The steps over which the learning rates fall, whatever `steps` is; 0 means `steps`.
        #[serde(deserialize_with = "count::deserialize")]
        anneal_steps: u64 = 1_000_000,
        /// The share of the learning rates that is left after that.
        anneal_to: f64 = 0.02,
        /// The share of the way to Adam's iterate that a network's weights go in a round.
        averaging: f64 = 1.0,
        /// The largest norm of a network's gradient.
        gradient_clip: f64 = 1.0,
        /// The divergence by which π should move in one iteration.
        kl: f64 = 0.03,
        /// The largest pull on π of one row, in deviations.
        pull_clip: f64 = 4.0,
        /// With clipped steps, how far from 1 the ratio to the earlier π may go.
        ratio_clip: f64 = 0.2,
        /// Iterations between the costly diagnostics.
        measure_every: usize = 1,
    }
}

section! {
    /// The keys `imitation.*`.
    ImitationSettings {
        /// The expert's episodes that are used; 0 is all of a file, or 10 of a policy.
        episodes: usize = 0,
        /// Of so many steps, one is kept.
        thin: usize = 1,
        /// The deviation of the noise on the expert's continuous actions, before the squash.
        noise: f64 = 0.5,
        /// The learning rate of cloning.
        rate: f64 = 3e-3,
        /// The rows on which π is cloned before the game begins.
        #[serde(deserialize_with = "count::deserialize")]
        cloning: u64 = 0,
    }
}

section! {
    /// The keys `robust.*`.
    RobustSettings {
        /// The most by which an observed number is perturbed, in its standard deviations; 0 is no attack.
        radius: f64 = 0.0,
        /// How the perturbation is chosen.
        attack: Attack = Attack::Learned,
        /// PGD's steps, or the learned attacker's applications; 0 is 10 and 1.
        steps: usize = 0,
        /// The weight of the damage in π's loss.
        weight: f64 = 0.4,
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

section! {
    /// The keys `checkpoint.*`.
    CheckpointSettings {
        /// Steps between checkpoints. There is always one at the end.
        #[serde(deserialize_with = "count::deserialize")]
        every: u64 = 100_000,
    }
}

impl BatchSettings {
    /// The steps in one batch.
    pub fn steps(&self) -> u64 {
        (self.envs * self.horizon) as u64
    }
}

impl Settings {
    /// Whether batches are drawn from a buffer or a file, and not straight from the task.
    pub fn replays(&self) -> bool {
        self.replay.capacity > 0 || self.is_offline()
    }

    /// Whether there is an expert.
    pub fn imitates(&self) -> bool {
        !self.expert.is_empty()
    }

    /// Whether the expert is imitated without an adversary, by behaviour cloning alone.
    pub fn clones(&self) -> bool {
        self.imitates() && self.dual.kind == DualKind::None
    }

    /// Whether the task is only evaluated on, and `steps` counts rows of stored episodes.
    pub fn is_offline(&self) -> bool {
        !self.data.is_empty() || self.clones()
    }

    /// Whether the dual may count on π having drawn the batch's actions.
    pub(crate) fn is_on_policy(&self) -> bool {
        // Plain steps need features that stay the same while π moves, and so does a critic.
        let fixed_features =
            self.solver.step == StepRule::Plain || self.solver.gradient == Gradient::Critic;
        self.batch.behaviour == Behaviour::Policy && !self.replays() && !fixed_features
    }

    /// The batches in an iteration.
    pub(crate) fn batches(&self) -> usize {
        1 + usize::from(self.batch.independent)
    }

    /// The steps that a run takes: `steps`, rounded up to a whole iteration.
    pub fn total_steps(&self) -> u64 {
        let batches = self.batches() as u64;
        self.steps.next_multiple_of(match (self.is_offline(), self.replays()) {
            (true, _) => batches * self.replay.rows as u64,
            (false, true) => self.batch.steps(),
            (false, false) => batches * self.batch.steps(),
        })
    }

    /// The share of the learning rates that annealing has left at this step.
    pub fn pace(&self, step: u64) -> f64 {
        let span =
            if self.solver.anneal_steps == 0 { self.steps } else { self.solver.anneal_steps };
        (1.0 - step as f64 / span as f64).max(self.solver.anneal_to)
    }
}
