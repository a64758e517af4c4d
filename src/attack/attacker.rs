//! The player who perturbs what π observes.

use candle_core::{Module, Result, Tensor, Var};
use rand::RngExt;
use sbeed_envs::{Rng, stream};

use crate::networks::{Adam, Mlp, Network};
use crate::policy::Policy;
use crate::settings::{Attack, RobustSettings};
use crate::{Agent, Store};

const PGD_STEPS: usize = 10;
/// PGD's steps add up to this many radii, which is enough to cross the box.
const PGD_REACH: f64 = 2.5;
const HIDDEN: [usize; 1] = [32];
const RATE: f64 = 3e-3;
/// In robust training the learned attacker ascends on one minibatch of so many.
const ASCENT_EVERY: u64 = 16;

/// With u in the box [−1, 1] and g the gradient of the damage in u,
///
/// ```text
/// damage    KL(π(·|s) ‖ π(·|s + radius·u))
/// FGSM      u ← sign(g)
/// PGD       u ← clip(u + step·sign(g))
/// learned   u ← sign(2·ĝ + network(s, ĝ)),   ĝ = g / mean|g|
/// ```
///
/// g is zero at u = 0, so each starts from a random u. The damage is nearly convex, so its peak is
/// at a corner. The network ascends with tanh in the place of sign, which has no gradient.
pub(crate) struct Attacker {
    settings: RobustSettings,
    /// The gradients that one attack takes.
    steps: usize,
    learned: Option<(Mlp, Adam)>,
    rng: Rng,
    minibatches: u64,
}

impl Attacker {
    pub fn new(settings: &RobustSettings, agent: &Agent, seed: u64) -> Result<Self> {
        let (size, mut rng) = (agent.observations.mean.len(), stream(seed, "attacker"));
        let learned = (settings.attack == Attack::Learned).then(|| {
            let network = Mlp::new(2 * size, &HIDDEN, size, 0.01, &mut rng, &agent.device)?;
            let optimiser = Adam::new(network.variables(), 1.0)?;
            Result::Ok((network, optimiser))
        });
        let steps = match (settings.attack, settings.steps) {
            _ if settings.radius == 0.0 => 0,
            (Attack::Random, _) => 0,
            (Attack::Pgd, 0) => PGD_STEPS,
            (Attack::Fgsm, _) | (Attack::Learned, 0) => 1,
            (_, steps) => steps,
        };
        let (settings, learned) = (settings.clone(), learned.transpose()?);
        Ok(Self { settings, steps, learned, rng, minibatches: 0 })
    }

    /// u for each state, where π's network gave `clean`.
    pub fn aim(&mut self, policy: &Policy, states: &Tensor, clean: &Tensor) -> Result<Tensor> {
        self.play(policy, states, clean, false)
    }

    /// The same. If `learning`, the learned attacker ascends through its last application.
    fn play(
        &mut self,
        policy: &Policy,
        states: &Tensor,
        clean: &Tensor,
        learning: bool,
    ) -> Result<Tensor> {
        let start = (0..states.elem_count()).map(|_| self.rng.random_range(-1f32..=1.0)).collect();
        let mut u = Tensor::from_vec(start, states.shape(), states.device())?;
        for step in 1..=self.steps {
            let at = Var::from_tensor(&u)?;
            let gradients = self.damage(policy, states, clean, &at)?.backward()?;
            let Some(g) = gradients.get(&at).map(Tensor::detach) else {
                candle_core::bail!("the policy's network has no gradient in its inputs")
            };
            u = match (&self.learned, self.settings.attack) {
                (Some((network, _)), _) => {
                    let g = g.broadcast_div(&(g.abs()?.mean_keepdim(1)? + 1e-30)?)?;
                    let inputs = Tensor::cat(&[states, &g], 1)?;
                    let leaning = ((g * 2.0)? + network.forward(&inputs)?)?;
                    if learning && step == self.steps {
                        self.ascend(policy, states, clean, &leaning.tanh()?)?;
                    }
                    leaning.detach().sign()?
                }
                (None, Attack::Fgsm) => g.sign()?,
                _ => (u + (g.sign()? * (PGD_REACH / self.steps as f64))?)?.clamp(-1f32, 1f32)?,
            };
        }
        Ok(u)
    }

    /// The mean damage, whose gradient is wanted in u alone.
    fn damage(
        &self,
        policy: &Policy,
        states: &Tensor,
        clean: &Tensor,
        u: &Tensor,
    ) -> Result<Tensor> {
        let outputs = policy.network.probe(&(states + (u * self.settings.radius)?)?)?;
        policy.distribution.divergence(clean, &outputs)?.mean_all()
    }

    /// One step of the learned attacker, whose network gave u.
    fn ascend(
        &mut self,
        policy: &Policy,
        states: &Tensor,
        clean: &Tensor,
        u: &Tensor,
    ) -> Result<()> {
        // In units of the radius, so that a small one does not slow Adam down.
        let scale = -self.settings.radius.max(1e-6).powi(-2);
        let gradients = (self.damage(policy, states, clean, u)? * scale)?.backward()?;
        self.learned.iter_mut().try_for_each(|(_, optimiser)| optimiser.step(&gradients, RATE))
    }

    /// Ascends against a fixed π, on minibatches drawn from these states.
    pub fn practise(
        &mut self,
        policy: &Policy,
        states: &Tensor,
        [count, rows]: [usize; 2],
    ) -> Result<()> {
        let all = states.dim(0)? as u32;
        for _ in 0..count {
            let some = (0..rows).map(|_| self.rng.random_range(0..all));
            let some = states.index_select(&Tensor::from_iter(some, states.device())?, 0)?;
            let clean = policy.network.infer(&some)?;
            self.play(policy, &some, &clean, true)?;
        }
        Ok(())
    }

    /// The attacker's turn in robust training, where π's network gave `clean`. Returns the weighted
    /// damage, for π to descend.
    pub fn penalty(&mut self, policy: &Policy, states: &Tensor, clean: &Tensor) -> Result<Tensor> {
        let learning = self.minibatches.is_multiple_of(ASCENT_EVERY);
        let u = self.play(policy, states, &clean.detach(), learning)?;
        self.minibatches += 1;
        let outputs = policy.network.forward(&(states + (u * self.settings.radius)?)?)?;
        policy.distribution.divergence(clean, &outputs)?.mean_all()? * self.settings.weight
    }

    pub fn persist(&mut self, store: &mut Store) -> crate::Result<()> {
        store.value("attacker generator", &mut self.rng)?;
        store.value("attacked minibatches", &mut self.minibatches)?;
        let Some((network, optimiser)) = &mut self.learned else { return Ok(()) };
        store.variables("attacker", &network.variables())?;
        optimiser.persist(store)
    }
}
