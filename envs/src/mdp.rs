//! Finite Markov decision processes, whose states are observed one-hot.

use std::sync::Arc;

use rand::RngExt;
use serde::Deserialize;
use toml::Spanned;

use crate::options::{MOST_STEPS, Options};
use crate::task::{Maker, maker};
use crate::task_file::Origin;
use crate::{Actions, Env, Error, Result, Rng, Spec, Step};

/// How far from 1 probabilities may sum. Thirds written with six digits pass.
const TOLERANCE: f64 = 1e-5;

/// The tables of a finite MDP, known to be consistent.
#[derive(Clone, Debug, PartialEq)]
pub struct Mdp {
    start: Vec<f64>,
    horizon: usize,
    terminal: Vec<bool>,
    transitions: Vec<Vec<Vec<f64>>>,
    rewards: Vec<Vec<f64>>,
}

/// The part of the tables that a fault is in.
#[derive(Clone, Copy)]
enum Place {
    Start,
    Horizon,
    Terminal,
    Transitions(Option<usize>, Option<usize>),
    Rewards(Option<usize>),
}

impl Mdp {
    /// `transitions[s][a][s′]` is a probability, and `horizon` is a time limit.
    pub fn new(
        start: Vec<f64>,
        horizon: usize,
        terminal: &[usize],
        transitions: Vec<Vec<Vec<f64>>>,
        rewards: Vec<Vec<f64>>,
    ) -> Result<Self> {
        Self::checked(start, horizon, terminal, transitions, rewards)
            .map_err(|(_, cause)| Error::Input(cause))
    }

    fn checked(
        mut start: Vec<f64>,
        horizon: usize,
        terminal: &[usize],
        mut transitions: Vec<Vec<Vec<f64>>>,
        rewards: Vec<Vec<f64>>,
    ) -> Result<Self, (Place, String)> {
        let (states, actions) = (start.len(), transitions.first().map_or(0, Vec::len).max(1));
        let sized = |place, name: &str, found: usize, expected: usize, of: &str| match found
            == expected
        {
            true => Ok(()),
            false => Err((
                place,
                format!(
                    "`{name}` has {found} entries, but needs one for each of the {expected} {of}"
                ),
            )),
        };
        normalise(&mut start).map_err(|cause| (Place::Start, format!("`start` {cause}")))?;
        if !(1..=MOST_STEPS).contains(&horizon) {
            return Err((
                Place::Horizon,
                format!("`horizon` must be from 1 to {MOST_STEPS}, not {horizon}"),
            ));
        }
        if let Some(state) = terminal.iter().find(|&&state| state >= states || start[state] > 0.0) {
            let cause = format!(
                "`terminal` names state {state}, but takes states below {states} that no episode starts in"
            );
            return Err((Place::Terminal, cause));
        }
        sized(Place::Transitions(None, None), "transitions", transitions.len(), states, "states")?;
        sized(Place::Rewards(None), "rewards", rewards.len(), states, "states")?;
        for (s, (rows, rewards)) in transitions.iter_mut().zip(&rewards).enumerate() {
            sized(
                Place::Transitions(Some(s), None),
                &format!("transitions[{s}]"),
                rows.len(),
                actions,
                "actions",
            )?;
            sized(
                Place::Rewards(Some(s)),
                &format!("rewards[{s}]"),
                rewards.len(),
                actions,
                "actions",
            )?;
            if let Some(a) = rewards.iter().position(|reward| !reward.is_finite()) {
                return Err((
                    Place::Rewards(Some(s)),
                    format!("`rewards[{s}][{a}]` is {}", rewards[a]),
                ));
            }
            for (a, row) in rows.iter_mut().enumerate() {
                let (place, name) =
                    (Place::Transitions(Some(s), Some(a)), format!("transitions[{s}][{a}]"));
                sized(place, &name, row.len(), states, "states")?;
                // Nothing follows a terminal state, so its rows may be left at zero.
                if !(terminal.contains(&s) && row.iter().all(|&p| p == 0.0)) {
                    normalise(row).map_err(|cause| (place, format!("`{name}` {cause}")))?;
                }
            }
        }
        let terminal = (0..states).map(|state| terminal.contains(&state)).collect();
        Ok(Self { start, horizon, terminal, transitions, rewards })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// The number of actions.
    pub fn actions(&self) -> usize {
        self.rewards[0].len()
    }

    /// The time limit.
    pub fn horizon(&self) -> usize {
        self.horizon
    }

    /// The probability of starting in each state.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// Whether reaching this state ends the episode.
    pub fn is_terminal(&self, state: usize) -> bool {
        self.terminal[state]
    }

    /// The probability of each next state.
    pub fn successors(&self, state: usize, action: usize) -> &[f64] {
        &self.transitions[state][action]
    }

    /// The reward for taking an action in a state.
    pub fn reward(&self, state: usize, action: usize) -> f64 {
        self.rewards[state][action]
    }

    /// What is observed in a state.
    pub fn observation(&self, state: usize) -> impl Iterator<Item = f64> + use<> {
        (0..self.states()).map(move |index| f64::from(index == state))
    }

    pub(crate) fn into_maker(self: Arc<Self>) -> Maker {
        maker(move || Ok(Walk { mdp: self.clone(), state: 0 }))
    }
}

fn normalise(row: &mut [f64]) -> Result<(), String> {
    if let Some(index) = row.iter().position(|p| !(0.0..=1.0 + TOLERANCE).contains(p)) {
        return Err(format!("has {} at {index}, which is not a probability", row[index]));
    }
    let sum: f64 = row.iter().sum();
    if (sum - 1.0).abs() > TOLERANCE {
        return Err(format!("sums to {}, not 1", sum as f32 + 0.0));
    }
    row.iter_mut().for_each(|p| *p /= sum);
    Ok(())
}

fn draw(probabilities: &[f64], rng: &mut Rng) -> usize {
    let mut left: f64 = rng.random();
    let drawn = probabilities.iter().position(|p| {
        left -= p;
        left < 0.0
    });
    drawn.or_else(|| probabilities.iter().rposition(|&p| p > 0.0)).unwrap_or(0)
}

struct Walk {
    mdp: Arc<Mdp>,
    state: usize,
}

impl Env for Walk {
    fn spec(&self) -> Spec {
        Spec {
            observations: self.mdp.states(),
            actions: Actions::choices(self.mdp.actions()),
            time_limit: self.mdp.horizon,
        }
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.state = draw(&self.mdp.start, rng);
        Ok(())
    }

    fn step(&mut self, action: &[f64], rng: &mut Rng) -> Result<Step> {
        let action = action[0] as usize;
        let reward = self.mdp.reward(self.state, action);
        self.state = draw(self.mdp.successors(self.state, action), rng);
        Ok(Step::new(reward, self.mdp.is_terminal(self.state)))
    }

    fn observe(&self, out: &mut Vec<f64>) {
        out.extend(self.mdp.observation(self.state));
    }
}

type List<T> = Spanned<Vec<T>>;

/// The `[mdp]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MdpFile {
    start: List<f64>,
    horizon: Spanned<usize>,
    terminal: Option<List<usize>>,
    transitions: List<List<List<f64>>>,
    rewards: List<List<f64>>,
}

impl MdpFile {
    pub fn open(&self, origin: &Origin, options: &mut Options) -> Result<Mdp> {
        let plain = |rows: &List<List<f64>>| {
            rows.get_ref().iter().map(|row| row.get_ref().clone()).collect()
        };
        let (transitions, rewards) = (self.transitions.get_ref(), self.rewards.get_ref());
        let terminal = self.terminal.as_ref().map_or(&[][..], |terminal| terminal.get_ref());
        let start = self.start.get_ref().clone();
        let mdp = Mdp::checked(
            start,
            *self.horizon.get_ref(),
            terminal,
            transitions.iter().map(plain).collect(),
            plain(&self.rewards),
        );
        let mdp = mdp.map_err(|(place, cause)| {
            let span = match place {
                Place::Start => self.start.span(),
                Place::Horizon => self.horizon.span(),
                Place::Terminal => self.terminal.as_ref().map_or(0..0, Spanned::span),
                Place::Transitions(None, _) => self.transitions.span(),
                Place::Transitions(Some(s), None) => transitions[s].span(),
                Place::Transitions(Some(s), Some(a)) => transitions[s].get_ref()[a].span(),
                Place::Rewards(None) => self.rewards.span(),
                Place::Rewards(Some(s)) => rewards[s].span(),
            };
            origin.refuse(span, cause)
        })?;
        Ok(Mdp { horizon: options.time_limit(mdp.horizon)?, ..mdp })
    }
}
