"""Records episodes from Gymnasium itself, for tests/parity.rs to replay.

pip install gymnasium==1.4.0 mujoco==4.2.0 imageio
python envs/scripts/record_fixtures.py
"""

import json
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

FIXTURES = Path(__file__).parents[1] / "tests/fixtures"
RESETS = 4000

# File name: task, options, and the most steps to record.
CASES: dict[str, tuple[str, dict[str, Any], int]] = {
    "pendulum": ("Pendulum-v1", {}, 200),
    "reacher": ("Reacher-v5", {}, 50),
    "half_cheetah": ("HalfCheetah-v5", {}, 100),
    "hopper": ("Hopper-v5", {}, 200),
    "walker": ("Walker2d-v5", {}, 200),
    "ant": ("Ant-v5", {}, 80),
    "humanoid": ("Humanoid-v5", {}, 40),
}


def state_of(env: Any) -> NDArray[np.float64]:
    task = env.unwrapped
    state = task.state_vector() if hasattr(task, "data") else task.state
    return np.array(state, dtype=np.float64)


def episode(env: Any, seed: int, most: int) -> dict[str, Any]:
    """Random actions, up to the episode's end or `most` steps."""
    rng = np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    record = {"state": state_of(env).tolist(), "observation": observation.tolist(), "steps": []}
    for _ in range(most):
        # A little beyond the bounds, and in float64: NumPy would square float32 in float32.
        action = rng.uniform(1.1 * env.action_space.low, 1.1 * env.action_space.high).round(3)
        observation, reward, terminated, truncated, _ = env.step(action)
        record["steps"].append(
            {
                "action": np.atleast_1d(action).tolist(),
                "observation": [float(f"{x:.13g}") for x in observation],
                "reward": float(reward),
                "terminated": bool(terminated),
                "contacts": getattr(getattr(env.unwrapped, "data", None), "ncon", 0),
            }
        )
        if terminated or truncated:
            break
    return record


def best_episode(env: Any, most: int) -> dict[str, Any]:
    """Of several episodes, the longest that ends in a terminal state, if any does."""
    episodes = [episode(env, seed, most) for seed in range(20)]
    return max(episodes, key=lambda e: (e["steps"][-1]["terminated"], len(e["steps"])))


def main() -> None:
    for name, (task, options, most) in CASES.items():
        env: Any = gym.make(task, **options)
        starts = np.array([env.reset(seed=seed)[0] for seed in range(RESETS)], dtype=np.float64)
        space = env.action_space
        fixture = {
            "source": f"Gymnasium {gym.__version__}",
            "task": task,
            "options": options,
            "time_limit": env.spec.max_episode_steps,
            "actions": {"continuous": np.stack([space.low, space.high], axis=1).tolist()},
            "resets": RESETS,
            "start_mean": [float(f"{x:.9g}") for x in starts.mean(axis=0)],
            "start_deviation": [float(f"{x:.4g}") for x in starts.std(axis=0)],
            **best_episode(env, most),
        }
        text = json.dumps(fixture, separators=(",", ":"))
        (FIXTURES / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
