//! Where a task's settings, and those of a named preset, differ from the defaults.

use sbeed_envs::Task;

use super::{
    Activation, Bandwidth, Behaviour, DualKind, Gradient, Lambda, Normalise, Preset, Settings,
    Spectrum, StepRule,
};

/// A task with more observations than this, and continuous actions, gets other networks.
const MANY_OBSERVATIONS: usize = 64;

/// With more observations than this, the first layers are most of replay's cost, and
/// imitation starts by cloning.
const COSTLY_OBSERVATIONS: usize = 256;

/// A task with a lower time limit than this, and continuous actions, gets a lower γ.
const SHORT_EPISODE: usize = 200;

/// A task has the same preset whether it runs natively or in Gymnasium.
fn plain_name(task: &Task) -> &str {
    task.name().trim_start_matches("gym:")
}

impl Settings {
    /// The defaults, with the task's preset on top.
    pub fn for_task(task: &Task) -> Self {
        Self::for_task_at(task, Self::default().objective.gamma)
    }

    /// The preset for a run whose discount is going to be `gamma`.
    pub(super) fn for_task_at(task: &Task, gamma: f64) -> Self {
        let mut settings = Self {
            task: task.name().to_owned(),
            env: task.options().clone(),
            noise: task.noise(),
            ..Self::default()
        };
        if task.spec().actions.is_discrete() {
            // The clip would bias π against rewards that are large and rare.
            settings.solver.pull_clip = f64::INFINITY;
        } else {
            if task.spec().observations > MANY_OBSERVATIONS {
                settings.for_many_observations();
            }
            if task.spec().time_limit < SHORT_EPISODE {
                settings.for_short_episodes(task.spec().time_limit);
            }
        }
        if let Some(mdp) = task.mdp() {
            settings.for_finite_mdp(mdp.states().pow(2) * mdp.actions(), gamma);
        }
        let mut short = |steps: u64| (settings.steps, settings.eval.every) = (steps, steps / 10);
        match plain_name(task) {
            "Pendulum-v1" | "Acrobot-v1" => short(200_000),
            // Once a pole is balanced, a batch has few starts and little to learn from.
            // Falling rates, and for the double pole lasting noise, keep π from forgetting.
            "CartPole-v1" | "InvertedPendulum-v5" => {
                short(100_000);
                settings.solver.anneal_steps = 100_000;
            }
            "InvertedDoublePendulum-v5" => {
                short(300_000);
                settings.solver.anneal_steps = 300_000;
                settings.network.log_std = -1.0;
                settings.objective.lambda_scale = 1e-2;
            }

            // These rates would unsettle a task that needs precision.
            "Hopper-v5" | "Walker2d-v5" => {
                (settings.solver.policy_rate, settings.solver.value_rate) = (7e-4, 2e-3);
            }
            "HalfCheetah-v5" => settings.for_cheetah(),
            "Ant-v5" => settings.for_many_joints(-1.3),
            "Humanoid-v5" | "HumanoidStandup-v5" => settings.for_many_joints(-0.8),
            _ => {}
        }
        settings
    }

    /// Networks of many inputs would learn each batch by heart. These start nearly linear, and
    /// take fewer and smaller steps.
    fn for_many_observations(&mut self) {
        let Self { network, dual, solver, .. } = self;
        (network.hidden, network.input_gain, dual.ridge) = (vec![128, 128], 0.3, 3e-3);
        (solver.rounds, solver.policy_rate, solver.value_rate, solver.kl) = (4, 3e-4, 5e-4, 0.06);
    }

    /// No data hold V in place beyond the time limit, and the gradient through s′ moves it there to
    /// explain the residuals away. So the horizon 1/(1 − γ) is kept at 40% of an episode.
    fn for_short_episodes(&mut self, time_limit: usize) {
        self.objective.gamma = (1.0 - 2.5 / time_limit as f64).max(0.9);
    }

    /// Every joint's noise adds to the residual's, so these look less far ahead.
    fn for_many_joints(&mut self, log_std: f64) {
        let Self { objective, network, .. } = self;
        (objective.gamma, objective.trace, objective.lambda_scale) = (0.98, 0.75, 3e-4);
        network.log_std = log_std;
    }

    /// No fall ends its episodes, so π can take long strides, and needs little noise.
    fn for_cheetah(&mut self) {
        let Self { objective, batch, network, dual, solver, .. } = self;
        (objective.trace, objective.lambda_scale, network.log_std) = (0.7, 5e-4, -0.7);
        (batch.envs, batch.horizon, dual.ridge) = (32, 64, 3e-3);
        (solver.policy_rate, solver.value_rate, solver.kl) = (1.8e-3, 2e-3, 0.07);
    }

    /// A fixed KL target never settles, so the rates fall to zero at the last step.
    fn for_finite_mdp(&mut self, table_entries: usize, gamma: f64) {
        (self.steps, self.eval.every) = (500_000, 50_000);
        (self.solver.anneal_steps, self.solver.anneal_to) = (0, 0.0);
        // The error is mostly sampling noise, which a trace and many rounds on one batch add to.
        // But V's level converges at the rate ((1 − γ)/(1 − γκ))², so κ keeps that at 1% or more.
        let trace = if gamma > 0.9 { (1.0 - 10.0 * (1.0 - gamma)) / gamma } else { 0.0 };
        self.objective.trace = ((1e4 * trace).floor() / 1e4).min(1.0);
        (self.solver.rounds, self.solver.value_rate) = (4, 2e-3);
        self.network.normalise = Normalise::Early;
        // Each measurement solves the MDP.
        self.solver.measure_every = 1 + table_entries / 5000;
    }

    /// Stacks a named preset on these settings.
    pub fn apply_preset(&mut self, preset: Preset, task: &Task) {
        match preset {
            Preset::Theorem => self.for_theorem(),
            Preset::Replay => self.for_replay(task),
            Preset::Large => self.for_large_batches(),
            Preset::Pcl => self.dual.kind = DualKind::None,
            Preset::Semi => {
                (self.dual.kind, self.solver.gradient) = (DualKind::None, Gradient::Semi)
            }
            Preset::Ppo => self.for_ppo(),
        }
    }

    fn for_theorem(&mut self) {
        let Self { objective, batch, network, dual, solver, .. } = self;
        (objective.trace, objective.eta) = (0.0, 1.0);
        (batch.behaviour, batch.independent, network.normalise) =
            (Behaviour::Uniform, true, Normalise::Once);
        (solver.gradient, solver.step, solver.rounds) = (Gradient::Saddle, StepRule::Plain, 1);
        (solver.policy_rate, solver.value_rate, dual.step, dual.rate) = (0.05, 0.05, 0.5, 0.02);
        // Plain steps need many iterations.
        (batch.envs, batch.horizon, solver.anneal_to, self.steps) = (16, 8, 1.0, 2_000_000);
    }

    /// It keeps the task's γ, first σ and input gain.
    fn for_replay(&mut self, task: &Task) {
        let Self { objective, batch, replay, network, dual, solver, .. } = self;
        (objective.trace, objective.eta, objective.lambda) = (0.0, 1.0, Lambda::Entropy);
        (objective.lambda_scale, objective.entropy) =
            (1e-3, if task.spec().actions.is_discrete() { 0.3 } else { -0.5 });
        (batch.envs, batch.horizon, replay.capacity) = (8, 4, 1_000_000);
        (network.hidden, network.activation) = (vec![128, 128], Activation::NormalisedRelu);
        network.state_std = true;
        // The critic learns differences between actions, which are about 1% of a return's spread.
        // In a finite MDP they are as large as that spread.
        (network.reward_scale, network.value_scale) =
            if task.mdp().is_some() { (1.0, 2.0) } else { (100.0, 20.0) };
        (dual.kind, dual.hidden) = (DualKind::Neural, vec![128, 128]);
        // A longer step fits each batch's noise, which π then climbs.
        (dual.bandwidth, dual.ridge, dual.step, dual.radius) =
            (Bandwidth::Fixed(1.0), 1e-5, 0.02, 1e4);
        (solver.gradient, solver.rounds, solver.gradient_clip) = (Gradient::Critic, 1, 10.0);
        (solver.policy_rate, solver.value_rate, solver.anneal_to) =
            (1e-3, 1e-3, if task.mdp().is_some() { 0.0 } else { 0.05 });
        solver.measure_every *= 64;
        if !self.data.is_empty() {
            (self.steps, self.eval.every, solver.anneal_steps) = (3_000_000, 200_000, 0);
            // No new data correct V where π leaves the stored states, and that error adds up over the horizon.
            objective.gamma = 0.97;
        } else if !task.spec().actions.is_discrete() {
            self.for_replayed_control(task);
        }
    }

    /// π climbs the critic's errors, and V adds them up. Twins, averages and a trace each curb that.
    fn for_replayed_control(&mut self, task: &Task) {
        let Self { objective, replay, dual, solver, .. } = self;
        (dual.pessimism, solver.averaging, solver.policy_rate) = (1.0, 0.1, 5e-4);
        // The trace follows the stored actions, so they have to be recent.
        (objective.trace, replay.segment, replay.capacity) = (0.7, 8, 200_000);
        // No one entropy suits both a task of precision and one of many joints.
        (objective.lambda, objective.lambda_scale) = (Lambda::Auto, 1.5e-3);
        if task.spec().observations > COSTLY_OBSERVATIONS {
            (replay.rows, replay.capacity, replay.warm_up) = (1024, 100_000, 16_384);
            (objective.lambda_scale, solver.policy_rate, solver.value_rate) = (1e-3, 3e-4, 5e-4);
        }
        match plain_name(task) {
            "HalfCheetah-v5" => {
                (objective.gamma, solver.policy_rate, dual.rate) = (0.98, 1e-3, 2e-3);
                (objective.lambda_scale, replay.capacity, replay.warm_up) =
                    (2.5e-3, 1_000_000, 16_384);
            }
            // With the others' values, π finds a gait and loses it again.
            "Hopper-v5" => (objective.lambda_scale, replay.capacity) = (4e-3, 1_000_000),
            _ => {}
        }
    }

    /// `dual.*` then describes the adversary, and by default there is no ν beside it.
    pub(super) fn for_imitation(&mut self, task: &Task) {
        let Self { objective, dual, solver, imitation, .. } = self;
        // Among so many numbers the adversary always finds one that gives an untrained π away.
        if task.spec().observations > COSTLY_OBSERVATIONS {
            imitation.cloning = 1_000_000;
        }
        match (dual.kind, solver.gradient) {
            (DualKind::None, Gradient::Corrected) => objective.eta = 0.0,
            (_, Gradient::Corrected) => solver.gradient = Gradient::Semi,
            _ => {}
        }
        if dual.kind == DualKind::None {
            dual.kind = DualKind::Kernel;
        }
        if solver.gradient == Gradient::Critic {
            return;
        }
        // An adversary that is sharp or quick gives every step of π the same reward.
        (dual.bandwidth, dual.step) = (Bandwidth::Fixed(3.0), 0.3);
        (dual.spectrum, dual.rate) = (Spectrum::Normalised, 5e-4);
        // Its reward comes from reaching the expert's states, which takes foresight and exploring.
        (objective.trace, objective.lambda_scale) =
            (objective.trace.max(0.85), 3.0 * objective.lambda_scale);
    }

    pub(super) fn for_cloning(&mut self) {
        (self.steps, self.eval.every, self.checkpoint.every) = (2_000_000, 400_000, 400_000);
        self.solver.anneal_steps = 0;
    }

    fn for_large_batches(&mut self) {
        let Self { batch, network, dual, solver, .. } = self;
        (batch.envs, batch.horizon, solver.minibatch) = (1024, 64, 8192);
        (network.hidden, dual.hidden, dual.features) = (vec![512, 512], vec![512, 512], 512);
        (solver.policy_rate, solver.value_rate, dual.rate) = (3e-4, 5e-4, 5e-4);
        (self.steps, solver.anneal_steps) = (10_000_000, 10_000_000);
        solver.measure_every *= 16;
        (self.eval.every, self.checkpoint.every) = (1_000_000, 1_000_000);
    }

    /// With λ = 0 the residual e is the generalised advantage estimate.
    fn for_ppo(&mut self) {
        let Self { objective, dual, solver, .. } = self;
        (objective.lambda, dual.kind) = (Lambda::Fixed(0.0), DualKind::None);
        (solver.gradient, solver.step, solver.pull_clip) =
            (Gradient::Semi, StepRule::Clipped, f64::INFINITY);
        (solver.rounds, solver.epochs) = (1, 10);
        (solver.policy_rate, solver.value_rate) = (5e-4, 1e-3);
    }
}
