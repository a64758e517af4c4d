"""Writes a local Minari dataset, given by its ID, as the .npz of docs/data.md."""

import sys
import zipfile
from typing import Any

import minari
import numpy as np
from gymnasium import spaces


def flat(space: Any, values: Any) -> Any:
    """An episode's observations in rows, laid out as `gym:ID` tasks give them."""
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return np.hstack([flat(part, values[key]) for key, part in parts])
    if isinstance(space, spaces.Box):
        return np.reshape(values, (len(values), -1))
    return np.array([spaces.flatten(space, value) for value in values])


def main(name: str, path: str) -> None:
    dataset = minari.load_dataset(name)
    arrays: dict[str, Any] = {}
    for episode in dataset.iterate_episodes():
        seen = flat(dataset.observation_space, episode.observations).astype(np.float32)
        # An episode can be cut short without a flag.
        cut = np.array(episode.truncations, dtype=bool)
        cut[-1:] |= np.logical_not(episode.terminations[-1:])
        for key, rows in {
            "observations": seen[:-1],
            "actions": episode.actions,
            "next_observations": seen[1:],
            "rewards": episode.rewards,
            "terminations": episode.terminations,
            "truncations": cut,
        }.items():
            arrays.setdefault(key, []).append(rows)
    if not arrays:
        sys.exit("it has no episodes")
    joined: dict[str, Any] = {key: np.concatenate(parts) for key, parts in arrays.items()}
    with open(path, "wb") as file:
        np.savez(file, **joined)
    if dataset.env_spec:
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = f"task: {dataset.env_spec.id}".encode()


main(*sys.argv[1:])
