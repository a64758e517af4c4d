"""Environments for the tests of `gym:zoo:ID`."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Faulty(gym.Env):
    """Misbehaves, as `fault` says, once it has taken `after` steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, fault="", after=40, limit=0.0, extra=None):
        self.fault, self.left, self.reward = fault, after, (limit == -np.inf) + (extra == {})
        helper = (
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            if fault == "hang"
            else None
        )
        with Path("pids").open("a") as pids:
            print(os.getpid(), helper.pid if helper else "", file=pids)
        if fault == "text":
            self.observation_space = spaces.Dict({"name": spaces.Text(5)})
        if fault == "tuple":
            self.action_space = spaces.Tuple([spaces.Discrete(2)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.start = random.random() if self.fault == "seed" else self.np_random.random()
        return np.array([self.start, 0]), {}

    def step(self, action):
        self.left -= 1
        observation, reward = np.array([self.start, action[0]]), self.reward
        if self.fault == "print":
            print("chatter")
            os.write(1, b"\x00\x01 raw chatter\n")
            sys.stdin.read()
        match self.fault if self.left < 0 else "":
            case "raise":
                raise ValueError("the wheels came off")
            case "hang":
                time.sleep(600)
            case "die":
                os._exit(7)
            case "undefined":
                observation[1] = np.nan
            case "shape":
                observation = observation[:1]
        return observation, reward, False, False, {}


class Quiz(gym.Env):
    """Shows two numbers, and pays for each that is repeated."""

    observation_space = spaces.Dict(
        {
            "first": spaces.Discrete(3, start=-1),
            "rest": spaces.Tuple([spaces.Discrete(2, start=5), spaces.Box(0, 1, (2, 2))]),
        }
    )

    def __init__(self, both=True):
        both_numbers = spaces.MultiDiscrete([3, 2], start=[-1, 5])
        self.action_space = both_numbers if both else spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked = self.np_random.integers([-1, 5], [2, 7])
        self.shown = {
            "first": self.asked[0],
            "rest": (self.asked[1], self.np_random.random((2, 2))),
        }
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        answers = np.atleast_1d(action)
        return self.shown, (answers == self.asked[: len(answers)]).sum(), True, False, {}


gym.register("Faulty-v0", Faulty, max_episode_steps=25)
gym.register("Quiz-v0", Quiz)
