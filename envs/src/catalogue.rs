//! The built-in tasks. A new one takes a file and a line here.

use crate::options::Options;
use crate::robots::{arms, humanoid, poles, runners};
use crate::task::Maker;
use crate::{Error, Result, classic, suggestion};

type Opener = fn(&mut Options) -> Result<Maker>;

const TASKS: &[(&str, Opener)] = &[
    ("CartPole-v1", classic::cart_pole::open),
    ("Acrobot-v1", classic::acrobot::open),
    ("MountainCar-v0", classic::mountain_car::discrete),
    ("MountainCarContinuous-v0", classic::mountain_car::continuous),
    ("Pendulum-v1", classic::pendulum::open),
    ("InvertedPendulum-v5", poles::single),
    ("InvertedDoublePendulum-v5", poles::double),
    ("Reacher-v5", arms::reacher),
    ("Pusher-v5", arms::pusher),
    ("Swimmer-v5", runners::swimmer),
    ("HalfCheetah-v5", runners::half_cheetah),
    ("Hopper-v5", runners::hopper),
    ("Walker2d-v5", runners::walker),
    ("Ant-v5", runners::ant),
    ("Humanoid-v5", humanoid::humanoid),
    ("HumanoidStandup-v5", humanoid::standup),
];

/// The names of the built-in tasks.
pub fn built_in_tasks() -> impl Iterator<Item = &'static str> {
    TASKS.iter().map(|(name, _)| *name)
}

pub(crate) fn find(name: &str) -> Result<Opener> {
    match TASKS.iter().find(|(known, _)| *known == name) {
        Some((_, open)) => Ok(*open),
        None => {
            let hint = suggestion(name, built_in_tasks());
            Err(Error::Input(format!(
                "unknown task `{name}`; {hint}\nA task can also be a FILE.toml, or gym:ID for one in Python."
            )))
        }
    }
}
