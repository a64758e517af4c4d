"""Trains one peer, and prints its step and return as they come. race.py and sac.py run it."""

import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import tomli
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

# Many copies and large minibatches suit the wall clock, which the defaults are not tuned for.
PPO = {"n_steps": 128, "batch_size": 256, "n_epochs": 10, "learning_rate": 5e-4}
# The last 20 episodes, as in sbeed's `return`.
WINDOW = 20


def like_sbeed(config: str) -> tuple[int, dict[str, Any]]:
    """The copies, the width and the replay ratio of a run's config.toml."""
    ours = tomli.loads(Path(config).read_text())
    minibatch = ours["solver"]["minibatch"]
    return ours["batch"]["envs"], {
        "train_freq": ours["batch"]["horizon"],
        "gradient_steps": ours["replay"]["rows"] // minibatch,
        "batch_size": minibatch,
        "policy_kwargs": {"net_arch": ours["network"]["hidden"]},
    }


def make(peer: str, task: str, seed: int, *config: str) -> Any:
    # Copy i is seeded with seed + i, so neighbouring seeds must be far apart.
    seed *= 1000
    if peer == "SB3 PPO":
        import stable_baselines3

        library, network = stable_baselines3, {"log_std_init": -1.0}
    else:
        import flax.linen
        import sbx

        library, network = sbx, {"log_std_init": -1.0, "activation_fn": flax.linen.tanh}
    if peer == "SBX SAC":
        copies, chosen = like_sbeed(*config) if config else (1, {})
        envs = make_vec_env(task, n_envs=copies)
        # RL Baselines3 Zoo's settings for MuJoCo.
        return library.SAC("MlpPolicy", envs, learning_starts=10_000, seed=seed, **chosen)
    envs = make_vec_env(task, n_envs=16)
    # Hopper does a little better with the longer trace.
    chosen = {**PPO, "gae_lambda": 0.95 if task == "Hopper-v5" else 0.9, "policy_kwargs": network}
    return library.PPO("MlpPolicy", VecNormalize(envs), seed=seed, **chosen)


def main() -> None:
    model = make(sys.argv[1], sys.argv[2], int(sys.argv[3]), *sys.argv[4:])

    def report(*_: Any) -> bool:
        if model.num_timesteps % 512 == 0 and model.ep_info_buffer:
            earned = fmean(episode["r"] for episode in list(model.ep_info_buffer)[-WINDOW:])
            print(time.monotonic(), model.num_timesteps, earned, flush=True)
        return True

    model.learn(10_000_000, callback=report)


if __name__ == "__main__":
    main()
