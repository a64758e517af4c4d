"""Plays an exported policy in Python's Gymnasium, without sbeed.

pip install onnxruntime "gymnasium[mujoco]"
sbeed export runs/Hopper-v5-1 --out hopper.onnx
python examples/run_onnx.py hopper.onnx Hopper-v5 20
"""

import sys

import gymnasium as gym
import numpy as np
import onnxruntime


def main() -> None:
    model, task, episodes = sys.argv[1:]
    policy, env = onnxruntime.InferenceSession(model), gym.make(task)
    returns = np.zeros(int(episodes))
    for episode in range(len(returns)):
        observation, _ = env.reset(seed=episode)
        ended = False
        while not ended:
            inputs = {"observation": np.asarray([observation], dtype=np.float32)}
            action = policy.run(["action"], inputs)[0][0]
            observation, reward, terminated, truncated, _ = env.step(action)
            returns[episode] += float(reward)
            ended = terminated or truncated
    print(f"return {returns.mean():.1f} ± {returns.std():.1f}")


if __name__ == "__main__":
    main()
