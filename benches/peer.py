"""Trains one peer, and prints `step,return` after every 2048 steps. side_by_side.py runs it."""

import argparse
from collections import deque
from typing import Any

import numpy as np

REPORT_EVERY = 2048


def make_model(peer: str, task: str, seed: int) -> Any:
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    if peer == "sbx-sac":
        import sbx

        return sbx.SAC("MlpPolicy", make_vec_env(task, n_envs=1, seed=seed), seed=seed)

    activation: Any
    algorithm: Any
    if peer == "sbx-ppo":
        import flax.linen
        import sbx

        algorithm, activation = sbx.PPO, flax.linen.tanh
    else:
        import stable_baselines3
        import torch

        # Networks this small are slower on several threads.
        torch.set_num_threads(1)
        algorithm, activation = stable_baselines3.PPO, torch.nn.Tanh
    return algorithm(
        "MlpPolicy",
        VecNormalize(make_vec_env(task, n_envs=16, seed=1000 * seed)),
        n_steps=128,
        batch_size=256,
        n_epochs=10,
        learning_rate=5e-4,
        gae_lambda=0.9,
        policy_kwargs={"activation_fn": activation, "log_std_init": -1.0},
        seed=seed,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["sbx-ppo", "sb3-ppo", "sbx-sac"])
    parser.add_argument("task")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    arguments = parser.parse_args()
    model = make_model(arguments.peer, arguments.task, arguments.seed)
    returns: deque[float] = deque(maxlen=20)

    def report(variables: dict[str, Any], _: dict[str, Any]) -> bool:
        returns.extend(info["episode"]["r"] for info in variables["infos"] if "episode" in info)
        if model.num_timesteps % REPORT_EVERY == 0:
            print(f"{model.num_timesteps},{np.mean(returns) if returns else ''}", flush=True)
        return True

    model.learn(arguments.steps, callback=report)


if __name__ == "__main__":
    main()
