//! The return of a policy whose sensors lie.

mod attacker;

use rand::RngExt;
use sbeed_envs::{Task, stream};

use crate::agent::single;
use crate::episodes::{Episodes, Player};
use crate::sampling::play;
use crate::settings::{Attack, RobustSettings};
use crate::{Agent, Error, Evaluation, Result};
pub(crate) use attacker::Attacker;

/// The policy's own episodes, on which the learned attacker first trains.
const PRACTICE_EPISODES: usize = 10;
/// Its minibatches there, and their rows.
const PRACTICE: [usize; 2] = [1000, 256];

/// An agent, and an attacker who is ready to perturb its observations.
pub struct AttackedAgent<'a> {
    agent: &'a Agent,
    task: &'a Task,
    attacker: Attacker,
    /// The radius in the units of each observed number.
    reach: Vec<f64>,
    seed: u64,
}

impl<'a> AttackedAgent<'a> {
    /// Trains the attacker, if it is the learned one. `settings.weight` is not used.
    pub fn new(
        agent: &'a Agent,
        task: &'a Task,
        settings: &RobustSettings,
        seed: u64,
    ) -> Result<Self> {
        settings.validate("")?;
        agent.check_fits(task.spec())?;
        RobustSettings::check_task(task)?;
        if agent.observations.count == 0.0 {
            return Err(Error::Input(
                "this policy has no deviations of its observations, which the radius is measured in: \
                 it was trained with `network.normalise = \"never\"`, or not at all"
                    .to_owned(),
            ));
        }
        let mut attacker = Attacker::new(settings, agent, seed)?;
        if settings.attack == Attack::Learned && settings.radius > 0.0 {
            let other = stream(seed, "practice episodes").random();
            let (own, _) = Episodes::record(task, Player::Sample(agent), PRACTICE_EPISODES, other)?;
            attacker.practise(&agent.policy, &agent.states(&own.observations)?, PRACTICE)?;
        }
        let reach =
            agent.observations.variance.iter().map(|x| settings.radius * x.sqrt()).collect();
        Ok(Self { agent, task, attacker, reach, seed })
    }

    /// What the policy is shown in place of these observations, which are concatenated.
    pub fn perturb(&mut self, observations: &[f64]) -> Result<Vec<f64>> {
        let (policy, states) = (&self.agent.policy, self.agent.states(&single(observations))?);
        let u = self.attacker.aim(policy, &states, &policy.network.infer(&states)?)?;
        let shifts = u.flatten_all()?.to_vec1::<f32>()?.into_iter().zip(self.reach.iter().cycle());
        Ok(observations
            .iter()
            .zip(shifts)
            .map(|(x, (u, reach))| x + f64::from(u) * reach)
            .collect())
    }

    /// The episodes of [`evaluate`](crate::evaluate) for the same seed, under attack.
    pub fn evaluate(&mut self, episodes: usize) -> Result<Evaluation> {
        let (agent, task, seed) = (self.agent, self.task, self.seed);
        play(task, episodes, seed, |observations| agent.act(&self.perturb(observations)?), |_| ())
    }
}
