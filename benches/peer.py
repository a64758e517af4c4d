"""Trains one peer, and prints its step and its return as they come. race.py runs it."""

import sys
import time
from statistics import fmean
from typing import Any

from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

# Many copies and large minibatches suit the wall clock, which the defaults are not tuned for.
PPO = {"n_steps": 128, "batch_size": 256, "n_epochs": 10, "learning_rate": 5e-4}
# The last 20 episodes, as in sbeed's `return`.
WINDOW = 20


def make(peer: str, task: str, seed: int) -> Any:
    # Copy i is seeded with seed + i, so neighbouring seeds must be far apart.
    seed *= 1000
    if peer == "SB3 PPO":
        import stable_baselines3

        library, network = stable_baselines3, {"log_std_init": -1.0}
    else:
        import flax.linen
        import sbx

        library, network = sbx, {"log_std_init": -1.0, "activation_fn": flax.linen.tanh}
    envs = make_vec_env(task, n_envs=1 if peer == "SBX SAC" else 16)
    if peer == "SBX SAC":
        # RL Baselines3 Zoo's settings for MuJoCo.
        return library.SAC("MlpPolicy", envs, learning_starts=10_000, seed=seed)
    # Hopper does a little better with the longer trace.
    chosen = {**PPO, "gae_lambda": 0.95 if task == "Hopper-v5" else 0.9, "policy_kwargs": network}
    return library.PPO("MlpPolicy", VecNormalize(envs), seed=seed, **chosen)


def main() -> None:
    model = make(sys.argv[1], sys.argv[2], int(sys.argv[3]))

    def report(*_: Any) -> bool:
        if model.num_timesteps % 512 == 0 and model.ep_info_buffer:
            earned = fmean(episode["r"] for episode in list(model.ep_info_buffer)[-WINDOW:])
            print(time.monotonic(), model.num_timesteps, earned, flush=True)
        return True

    model.learn(10_000_000, callback=report)


if __name__ == "__main__":
    main()
