"""Seconds to a return: sbeed against SBX and Stable-Baselines3 on the same cores.

    python3 benches/race.py

It installs the peers under target/, prints a table, and writes the curves and their figure.
The return is the mean of the last 20 training episodes. The clock starts with the process.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import inf
from pathlib import Path
from queue import Queue
from statistics import median

from harness import CORES, PYTHON, ROOT, SBEED, install, metrics, pinned, require, speed

# The longest first, so that lanes end together.
TARGETS = {"Walker2d-v5": 2500, "Hopper-v5": 2000, "HalfCheetah-v5": 4000}
PEERS = ["SBX PPO", "SB3 PPO", "SBX SAC"]
SBEED_LIMIT = 300.0
POLL = 0.25

# Seconds, step and return.
Point = tuple[float, int, float]


@dataclass
class Result:
    task: str
    cores: int
    name: str
    seed: int
    curve: list[Point]
    limit: float

    def arrival(self) -> Point | None:
        reached = (point for point in self.curve if point[2] >= TARGETS[self.task])
        return next((point for point in reached if point[0] <= self.limit), None)

    def seconds(self) -> float:
        arrival = self.arrival()
        return arrival[0] if arrival else inf


def attempt(
    name: str, task: str, seed: int, cores: list[int], limit: float, changes: Sequence[str] = ()
) -> Result:
    """Trains until the target or the limit. `changes` are sbeed's, as KEY=VALUE."""
    result = Result(task, len(cores), name, seed, [], limit)
    with tempfile.TemporaryDirectory() as folder:
        run, log, errors = (Path(folder, part) for part in ["run", "log", "errors"])
        ours = [SBEED, "train", task, "--seed", seed, "--steps", "100M", "--out", run]
        ours += [f"--set={change}" for change in changes]
        theirs = [PYTHON, ROOT / "benches/peer.py", name, task, seed]
        command, started = pinned(cores, *(ours if name == "sbeed" else theirs)), time.monotonic()
        with log.open("w") as out, errors.open("w") as err:
            process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err)
        try:
            while not result.arrival() and time.monotonic() - started < limit + POLL:
                time.sleep(POLL)
                require(process.poll() is None, f"{name} failed:\n{errors.read_text()}")
                result.curve = list(
                    our_curve(run) if name == "sbeed" else their_curve(log, started)
                )
        finally:
            process.kill()
            process.wait()
    print(
        f"{task}, {len(cores)} cores, {name}, seed {seed}: {result.seconds():.1f} s",
        file=sys.stderr,
    )
    return result


def our_curve(run: Path) -> Iterator[Point]:
    for row in metrics(run):
        if row["return"]:
            yield float(row["seconds"]), int(row["step"]), float(row["return"])


def their_curve(log: Path, started: float) -> Iterator[Point]:
    for line in log.read_text().split("\n")[:-1]:
        moment, step, earned = line.split()
        yield float(moment) - started, int(step), float(earned)


def race(task: str, cores: list[int], arguments: argparse.Namespace) -> list[Result]:
    """A peer is stopped when patience ends, or at the median of the best peer so far."""
    seeds = arguments.seeds
    results = [attempt("sbeed", task, seed, cores, SBEED_LIMIT, arguments.set) for seed in seeds]
    limit = arguments.patience * min(SBEED_LIMIT, median(result.seconds() for result in results))
    for peer in arguments.peers:
        own: list[Result] = []
        for seed in seeds:
            # Once most seeds have missed the limit, so has the median.
            if 2 * sum(result.seconds() == inf for result in own) <= len(seeds):
                own.append(attempt(peer, task, seed, cores, limit))
        limit = min(limit, median(result.seconds() for result in own))
        results += own
    return results


def physics(result: Result, cores: list[int], changes: Sequence[str]) -> float:
    """The seconds that bare MuJoCo takes for the actions of sbeed's run up to its arrival."""
    arrival = result.arrival()
    if not arrival:
        return inf
    changes = [*changes, f"seed={result.seed}", f"steps={arrival[1]}"]
    return float(json.loads(speed(cores, "physics", result.task, *changes))["physics"])


def report(results: list[Result], limits: list[float]) -> str:
    def shown(seconds: float, limit: float) -> str:
        return f"{seconds:.1f}" if seconds < inf else f">{limit:.0f}"

    lines, ours = [f"{results[0].task}, {results[0].cores} cores"], inf
    for name in dict.fromkeys(result.name for result in results):
        own = [result for result in results if result.name == name]
        middle, limit = median(result.seconds() for result in own), own[0].limit
        ours = middle if name == "sbeed" else ours
        ratio = f"{middle / ours:.1f}" if middle < inf else f">{limit / ours:.1f}"
        each = ", ".join(shown(result.seconds(), limit) for result in own)
        times = f"{ratio:>6} times" if ours < inf else "no ratio"
        lines.append(f"    {name:8} {shown(middle, limit):>6} s {times}   ({each})")
    if limits and ours < inf:
        each = ", ".join(f"{seconds:.1f}" for seconds in limits)
        middle = median(limits)
        lines.append(f"    physics  {middle:6.1f} s {middle / ours:6.2f} times   ({each})")
    return "\n".join(lines)


def save(results: list[Result], out: Path) -> None:
    """Writes up to 60 points of each curve, and has benches/speed draw them."""
    with out.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["task", "cores", "name", "seed", "seconds", "step", "return"])
        for result in results:
            end = min(result.seconds(), result.limit)
            curve = [point for point in result.curve if point[0] <= end]
            for seconds, step, earned in curve[::-1][:: 1 + len(curve) // 60][::-1]:
                key = [result.task, result.cores, result.name, result.seed]
                writer.writerow([*key, f"{seconds:.2f}", step, f"{earned:.0f}"])
    speed(CORES, "figure", str(out.resolve()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--set", nargs="+", default=[], help="for sbeed, as in preset=replay")
    parser.add_argument("--patience", type=float, default=5, help="in multiples of sbeed's median")
    parser.add_argument("--lanes", type=int, default=1, help="races at once, each on its own cores")
    parser.add_argument("--out", type=Path, default=ROOT / "target/race.csv")
    arguments = parser.parse_args()
    require(
        all(1 <= count <= len(CORES) for count in arguments.cores), f"there are {len(CORES)} cores"
    )
    require(arguments.out.parent.is_dir(), f"{arguments.out.parent} is not a folder")
    install()

    everything: list[Result] = []
    for count in arguments.cores:
        free: Queue[list[int]] = Queue()
        for lane in range(max(1, min(arguments.lanes, len(CORES) // count))):
            free.put(CORES[lane * count :][:count])

        def in_a_lane(task: str, free: Queue[list[int]] = free) -> list[Result]:
            cores = free.get()
            try:
                results = race(task, cores, arguments)
                ours = [result for result in results if result.name == "sbeed" and len(cores) == 1]
                limits = [physics(result, cores, arguments.set) for result in ours]
                print(report(results, limits), flush=True)
                return results
            finally:
                free.put(cores)

        with ThreadPoolExecutor(free.qsize()) as pool:
            everything += sum(pool.map(in_a_lane, arguments.tasks), [])
        save(everything, arguments.out)


if __name__ == "__main__":
    main()
