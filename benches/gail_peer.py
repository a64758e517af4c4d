"""Trains the package `imitation`'s GAIL for gail.py, and prints its seconds, step and return."""

import json
import sys
import time
from importlib.resources import files

import numpy as np
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.types import Transitions
from imitation.policies.base import FeedForward32Policy, NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicRewardNet, NormalizedRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

TASK, COPIES, EPISODES, ROUNDS = "HalfCheetah-v4", 8, 5, 5
# The settings that the package's authors tuned for this robot.
TUNED = "scripts/config/tuned_hps/gail_seals_half_cheetah_best_hp_eval.json"


def main(expert: str, seed: int, started: float) -> None:
    tuned, data = json.loads((files("imitation") / TUNED).read_text()), np.load(expert)
    envs, judge = (make_vec_env(TASK, count, seed=1000 * seed) for count in [COPIES, EPISODES])
    normalised = {
        "features_extractor_class": NormalizeFeaturesExtractor,
        "features_extractor_kwargs": {"normalize_class": RunningNorm},
    }
    learner = PPO(
        FeedForward32Policy,
        envs,
        n_steps=tuned["rl"]["batch_size"] // COPIES,
        policy_kwargs=normalised,
        seed=seed,
        **tuned["rl"]["rl_kwargs"],
    )
    spaces = envs.observation_space, envs.action_space
    reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm)
    shown = Transitions(
        obs=data["observations"],
        acts=data["actions"].astype(np.float32),
        next_obs=data["next_observations"],
        dones=data["terminations"],
        infos=np.array([{}] * len(data["actions"])),
    )
    trainer = GAIL(
        demonstrations=shown,
        venv=envs,
        gen_algo=learner,
        reward_net=NormalizedRewardNet(reward, RunningNorm),
        custom_logger=logger.configure(".", []),
        **tuned["algorithm_kwargs"],
    )
    while True:
        trainer.train(ROUNDS * trainer.gen_train_timesteps)
        paused = time.monotonic()
        earned, _ = evaluate_policy(learner, judge, EPISODES)
        print(paused - started, learner.num_timesteps, earned, flush=True)
        # Its evaluations are not counted.
        started += time.monotonic() - paused


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
