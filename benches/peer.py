"""Trains SBX's PPO, and prints its step after every batch. throughput.py runs it."""

import sys
from typing import Any

import flax.linen
import sbx
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

ENVS, HORIZON = 16, 128


def main() -> None:
    task, steps, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    model = sbx.PPO(
        "MlpPolicy",
        VecNormalize(make_vec_env(task, n_envs=ENVS, seed=1000 * seed)),
        n_steps=HORIZON,
        batch_size=256,
        n_epochs=10,
        learning_rate=5e-4,
        gae_lambda=0.9,
        policy_kwargs={"activation_fn": flax.linen.tanh, "log_std_init": -1.0},
        seed=seed,
    )

    def report(*_: Any) -> bool:
        if model.num_timesteps % (ENVS * HORIZON) == 0:
            print(model.num_timesteps, flush=True)
        return True

    model.learn(steps, callback=report)


if __name__ == "__main__":
    main()
