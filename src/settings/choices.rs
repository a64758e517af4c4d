//! The settings that take one of a few words.

use serde::{Deserialize, Serialize};

macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($body:tt)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($body)* }
    )*};
}

choices! {
    /// The smoothing weight λ.
    #[serde(expecting = "expected a number, \"auto\" or \"entropy\"")]
    Lambda {
        /// `lambda_scale` times the deviation of the discounted return.
        Auto,
        /// Starts like `Auto`, and then moves so that π keeps the entropy `objective.entropy`.
        Entropy,
        /// In the task's own reward units.
        #[serde(untagged)]
        Fixed(f64),
    }

    /// The policy that gathers the data.
    Behaviour {
        /// π itself.
        Policy,
        /// Uniformly random actions.
        Uniform,
    }

    /// What follows each hidden layer.
    Activation {
        /// tanh
        Tanh,
        /// Division by the layer's root mean square, then ReLU.
        NormalisedRelu,
    }

    /// When the normalisers of observations and rewards learn.
    Normalise {
        /// From every batch.
        Running,
        /// From the first tenth of the run, so that they do not drift once the rates are small.
        Early,
        /// From the first iteration alone, so that the objective stays one fixed function.
        Once,
        /// Never: the solver works in the task's own units.
        Never,
    }

    /// The family that the dual ν comes from.
    DualKind {
        /// A ball in a reproducing-kernel Hilbert space.
        Kernel,
        /// A network.
        Neural,
        /// No dual: path consistency learning.
        None,
    }

    /// How a kernel becomes a finite list of features.
    Approximation {
        /// Independent random features.
        Random,
        /// Orthogonal random features.
        Orthogonal,
        /// The Nyström method, on states from the first batch.
        Nystrom,
    }

    /// The bandwidth of the kernel.
    #[serde(expecting = "expected a number or \"median\"")]
    Bandwidth {
        /// The median distance between two states of the first batch.
        Median,
        /// In units of √(the observation's length).
        #[serde(untagged)]
        Fixed(f64),
    }

    /// The control of the singular values of a neural dual's hidden layers.
    Spectrum {
        /// None.
        None,
        /// A penalty pulls them all to 1.
        Orthogonal,
        /// Each layer is divided by its largest.
        #[serde(alias = "normalized")]
        Normalised,
        /// They are parameters, kept at most 1 and pushed away from 0.
        SlowDecay,
    }

    /// The form of the gradient for π and V. [`crate::objective`] has the first three.
    Gradient {
        /// The gradient of L with ν held fixed.
        Saddle,
        /// The gradient of L with ν + V(s) + λ·log π held fixed.
        Corrected,
        /// No gradient through s′, and no dual.
        Semi,
        /// π asks the dual about freshly drawn actions. For replay.
        Critic,
    }

    /// How a gradient becomes a step.
    StepRule {
        /// Adam on minibatches, with a proximal term for π, and a line search for a kernel dual.
        Preconditioned,
        /// The gradient on the whole batch, times a rate.
        Plain,
        /// As `Preconditioned`, with PPO's clipped ratio in place of the proximal term.
        Clipped,
    }

    /// How a perturbation of an observation is chosen.
    #[derive(clap::ValueEnum)]
    Attack {
        /// Uniform noise
        Random,
        /// One step along the gradient's sign
        Fgsm,
        /// Several projected steps
        Pgd,
        /// A network of the observation and the gradient
        Learned,
    }

    /// A named group of settings, which stacks on the task's.
    Preset {
        /// The convergence theorem's algorithm.
        Theorem,
        /// Off-policy, with the dual as π's critic.
        Replay,
        /// Batches of 65,536 steps and wide networks, for a GPU.
        Large,
        /// The baseline path consistency learning.
        Pcl,
        /// The baseline semi-gradient actor-critic.
        Semi,
        /// The baseline proximal policy optimisation.
        Ppo,
    }
}
