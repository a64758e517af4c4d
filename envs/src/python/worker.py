"""Steps copies of a Gymnasium environment for sbeed. worker.rs describes the messages."""

from __future__ import annotations

import atexit
import contextlib
import json
import math
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

DESCRIBE, MAKE, RESET, STEP = range(4)
HEADER = struct.Struct("=II")
LINGER_SECONDS = 2e-4

# The channel leaves standard input before any of the user's code can read from it.
channel = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
waiting = select.poll()
waiting.register(channel, select.POLLIN)


def reply(kind: int, body: bytes) -> None:
    channel.sendall(HEADER.pack(kind, len(body)) + body)


try:
    import gymnasium as gym
    import numpy as np
    from gymnasium import spaces
except ImportError as error:
    channel.recv(HEADER.size)
    advice = "install Gymnasium there, or set SBEED_PYTHON to a Python that has it"
    reply(1, f"{sys.executable}: {error}; {advice}".encode())
    sys.exit(1)

# Writes an observation into a row of numbers.
Writer = Callable[[Any, Any], None]


class Refusal(Exception):
    """An error that needs no traceback."""


def ranges(space: Any) -> list[list[int]]:
    """The first and the last value of each whole number in a discrete space."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    firsts = np.ravel(getattr(space, "start", np.zeros_like(counts))).tolist()
    return [[first, first + n - 1] for first, n in zip(firsts, np.ravel(counts).tolist())]


def box_bounds(space: Any) -> list[list[float]]:
    """Environments write "unbounded" as the largest float, too."""
    bounds = np.stack([space.low.ravel(), space.high.ravel()], axis=1).astype(float)
    return list(np.where(np.abs(bounds) < 1e30, bounds, np.copysign(np.inf, bounds)).tolist())


def flatten(space: Any, name: str, bounds: list[list[float]]) -> Writer:
    """Adds the space's numbers to `bounds`, and returns what writes them."""
    start = len(bounds)
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        keys = list(space.spaces) if isinstance(space, spaces.Dict) else range(len(space.spaces))
        parts = [(key, flatten(space[key], f"{name}[{key!r}]", bounds)) for key in keys]  # type: ignore[index]

        def write_parts(value: Any, row: Any) -> None:
            for key, write in parts:
                try:
                    part = value[key]
                except (LookupError, TypeError):
                    raise Refusal(f"{name} has no part {key!r}: it is {value!r}") from None
                write(part, row)

        return write_parts

    def checked(value: Any) -> Any:
        value = np.asarray(value)
        if value.shape != space.shape:
            raise Refusal(f"{name} has the shape {value.shape}, but its space has {space.shape}")
        return value.ravel()

    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        choices = ranges(space)
        bounds += [[0.0, 1.0]] * sum(last - first + 1 for first, last in choices)
        end = len(bounds)

        def write_one_hot(value: Any, row: Any) -> None:
            row[start:end], at = 0, start
            for choice, (first, last) in zip(checked(value).tolist(), choices):
                if not first <= choice <= last or choice != int(choice):
                    raise Refusal(f"{name} is {value!r}, which is outside {space}")
                row[at + int(choice) - first] = 1
                at += last - first + 1

        return write_one_hot

    if isinstance(space, spaces.Box):
        bounds += box_bounds(space)
    elif isinstance(space, spaces.MultiBinary):
        bounds += [[0.0, 1.0]] * int(np.prod(space.shape))
    else:
        supported = "Box, Discrete, MultiDiscrete, MultiBinary, Dict and Tuple"
        raise Refusal(f"{name} is a {type(space).__name__} space; supported are {supported}")
    place = slice(start, len(bounds))

    def write_numbers(value: Any, row: Any) -> None:
        row[place] = checked(value)

    return write_numbers


def is_discrete(space: Any) -> bool:
    """Whether any part of it is."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return any(map(is_discrete, parts))
    return not isinstance(space, spaces.Box)


def describe_actions(space: Any) -> str:
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return f"discrete = {ranges(space)}"
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return f"continuous = {box_bounds(space)}"
    supported = "a Box of floats, Discrete and MultiDiscrete"
    raise Refusal(
        f"the actions are a {type(space).__name__} space, {space}; supported are {supported}"
    )


class Copies:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request, self.has_siblings = request, False
        self.envs = [self.make()]
        observations, self.actions = self.envs[0].observation_space, self.envs[0].action_space
        self.bounds: list[list[float]] = []
        self.write = flatten(observations, "the observation", self.bounds)
        self.box_shape = observations.shape if isinstance(observations, spaces.Box) else None

    def make(self) -> Any:
        try:
            keywords = {"disable_env_checker": True, **self.request["keywords"]}
            env: Any = gym.make(self.request["id"], **keywords)
        except gym.error.Error as error:
            raise Refusal(str(error)) from None
        self.time_limit = getattr(env.spec, "max_episode_steps", None)
        # sbeed does the work of the wrappers that `make` added, which cost a call on each step.
        if self.time_limit and type(env) is gym.wrappers.TimeLimit:
            env = env.env
        return env.env if type(env) is gym.wrappers.OrderEnforcing else env

    def describe(self) -> bytes:
        """As TOML, which has infinities."""
        lines = [f"observation_bounds = {self.bounds}", f"actions.{describe_actions(self.actions)}"]
        lines.append(f"discrete = {str(is_discrete(self.envs[0].observation_space)).lower()}")
        limit = f"time_limit = {int(self.time_limit)}" if self.time_limit else ""
        return "\n".join([*lines, limit]).encode()

    def grow(self, count: int, children: int) -> bytes:
        self.has_siblings = children > 1
        self.envs += [self.make() for _ in range(count - len(self.envs))]
        return b""

    def observe(self, observation: Any) -> bytes:
        """Copies at once, because an environment may reuse its array."""
        if type(observation) is np.ndarray and observation.shape == self.box_shape:
            return observation.astype(float).tobytes()
        row = np.empty(len(self.bounds))
        self.write(observation, row)
        return row.tobytes()

    def start(self, copy: float, seed: float) -> bytes:
        observation, _ = self.envs[int(copy)].reset(seed=int(seed))
        return self.observe(observation)

    def reset(self, numbers: Any) -> bytes:
        starts = [self.start(copy, seed) for copy, seed in numbers.reshape(-1, 2).tolist()]
        return b"".join(starts) + bytes(3 * 8 * len(starts))

    def step(self, numbers: Any) -> bytes:
        shape = self.actions.shape
        orders = numbers.reshape(-1, 2 + math.prod(shape))
        actions = orders[:, 2:].astype(self.actions.dtype).reshape(-1, *shape)
        observations, outcomes, starts = [], [], []
        for (copy, seed), action in zip(orders[:, :2].tolist(), actions):
            observation, reward, terminated, truncated, _ = self.envs[int(copy)].step(action)
            observations.append(self.observe(observation))
            if type(reward) is np.ndarray:
                if reward.size != 1:
                    raise Refusal(f"the reward has the shape {reward.shape}, and is not one number")
                reward = reward.item()
            outcomes += [float(reward), bool(terminated), bool(truncated)]
            if terminated or truncated:
                starts.append(self.start(copy, seed))
        return b"".join([*observations, struct.pack(f"{len(outcomes)}d", *outcomes), *starts])


def end_group() -> None:
    """Ends this process and whatever an environment started, if the parent no longer can."""
    if orphaned.is_set():
        os.killpg(0, signal.SIGKILL)


def watch_parent(parent: int) -> None:
    """An environment that hangs keeps the main thread from seeing the channel close."""
    while os.getppid() == parent:
        time.sleep(0.5)
    orphaned.set()
    end_group()


def linger() -> None:
    """Waking another core takes longer than a cheap step, so stay awake for the next order."""
    deadline = time.perf_counter() + LINGER_SECONDS
    while not waiting.poll(0) and time.perf_counter() < deadline:
        os.sched_yield()


def serve(orders: BinaryIO) -> None:
    copies = None
    while header := orders.read(HEADER.size):
        kind, length = HEADER.unpack(header)
        numbers = np.frombuffer(orders.read(length))
        try:
            copies = copies or Copies(json.loads(sys.argv[1]))
            if kind == STEP:
                answer = copies.step(numbers)
            elif kind == RESET:
                answer = copies.reset(numbers)
            else:
                answer = copies.grow(*map(int, numbers)) if kind == MAKE else copies.describe()
        except Refusal as refusal:
            reply(1, str(refusal).encode(errors="replace"))
        except Exception:
            text = f"the Python environment raised an exception:\n{traceback.format_exc()}"
            reply(1, text.encode(errors="replace"))
        else:
            reply(0, answer)
            if copies.has_siblings:
                linger()
    for env in copies.envs if copies else []:
        env.close()


orphaned = threading.Event()
atexit.register(end_group)
threading.Thread(target=watch_parent, args=[os.getppid()], daemon=True).start()
with contextlib.suppress(ConnectionError), open(channel.fileno(), "rb", closefd=False) as stream:
    serve(stream)
orphaned.set()
