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
    "humanoid_standup": ("HumanoidStandup-v5", {}, 15),
    "swimmer": ("Swimmer-v5", {}, 60),
    "pusher": ("Pusher-v5", {}, 100),
    "inverted_pendulum": ("InvertedPendulum-v5", {}, 100),
    "inverted_double_pendulum": ("InvertedDoublePendulum-v5", {}, 100),
    "cart_pole": ("CartPole-v1", {}, 200),
    "acrobot": ("Acrobot-v1", {}, 200),
    "mountain_car": ("MountainCar-v0", {}, 200),
    "mountain_car_continuous": ("MountainCarContinuous-v0", {}, 300),
    "pendulum_options": ("Pendulum-v1", {"g": 3.7, "max_episode_steps": 30}, 30),
    "cart_pole_options": ("CartPole-v1", {"sutton_barto_reward": True}, 200),
    "hopper_options": (
        "Hopper-v5",
        {
            "ctrl_cost_weight": 0.2,
            "healthy_reward": 3,
            "healthy_angle_range": [-0.1, 0.05],
            "terminate_when_unhealthy": False,
            "reset_noise_scale": 0.03,
            "exclude_current_positions_from_observation": False,
            "frame_skip": 7,
        },
        60,
    ),
    "walker_options": (
        "Walker2d-v5",
        {"xml_file": "walker2d.xml", "healthy_z_range": [1.1, 1.4], "forward_reward_weight": -2},
        60,
    ),
    "ant_options": (
        "Ant-v5",
        {
            "include_cfrc_ext_in_observation": False,
            "contact_force_range": [-3, 2],
            "contact_cost_weight": 0.01,
            "main_body": "aux_1",
        },
        60,
    ),
    "humanoid_options": (
        "Humanoid-v5",
        {
            "include_cinert_in_observation": False,
            "include_cvel_in_observation": False,
            "contact_cost_weight": 1e-4,
            "contact_cost_range": [0.5, 2],
        },
        30,
    ),
    "pusher_options": ("Pusher-v5", {"reward_near_weight": 2, "reward_control_weight": 0}, 20),
}


def state_of(env: Any) -> NDArray[np.float64]:
    task = env.unwrapped
    state = task.state_vector() if hasattr(task, "data") else task.state
    return np.array(state, dtype=np.float64)


def choose(env: Any, observation: NDArray[np.float64], rng: np.random.Generator) -> Any:
    space, task = env.action_space, env.spec.id
    discrete = isinstance(space, gym.spaces.Discrete)
    if task.startswith(("MountainCar", "Acrobot")):
        # Pushing the way it moves reaches the goal and the walls, which random actions do not.
        push = np.sign(observation[-1]) or rng.choice([-1, 1])
        return int(push) + 1 if discrete else (push * rng.uniform(0.7, 1, 1)).round(3)
    if discrete:
        return int(rng.integers(space.n))
    # A little beyond the bounds, and in float64: NumPy would square float32 in float32.
    return rng.uniform(1.1 * space.low, 1.1 * space.high).round(3)


def episode(env: Any, seed: int, most: int) -> dict[str, Any]:
    """Up to the episode's end, or `most` steps."""
    rng = np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    record = {"state": state_of(env).tolist(), "observation": observation.tolist(), "steps": []}
    for _ in range(most):
        action = choose(env, observation, rng)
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
        if isinstance(space, gym.spaces.Discrete):
            actions = {"discrete": [[0, int(space.n) - 1]]}
        else:
            actions = {"continuous": np.stack([space.low, space.high], axis=1).tolist()}
        fixture = {
            "source": f"Gymnasium {gym.__version__}",
            "task": task,
            "options": options,
            "time_limit": env.spec.max_episode_steps,
            "actions": actions,
            "resets": RESETS,
            "start_mean": [float(f"{x:.9g}") for x in starts.mean(axis=0)],
            "start_deviation": [float(f"{x:.4g}") for x in starts.std(axis=0)],
            **best_episode(env, most),
        }
        text = json.dumps(fixture, separators=(",", ":"))
        (FIXTURES / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
