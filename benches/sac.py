"""Milliseconds a step on one core: `--preset replay` against SBX's SAC.

    python3 benches/sac.py

SAC runs with its defaults, and with the preset's copies, width and replay ratio. Each figure is
over 20,000 steps, which begin after the warm-up and after compilation.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness import CORES, PYTHON, ROOT, SBEED, install, metrics, pinned

TASKS = ["Reacher-v5", "HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "Humanoid-v5"]
# The timing starts at the first step logged from FIRST on. Some tasks' warm-up ends later.
FIRST, TIMED, STEPS = 11_000, 20_000, 40_000


def milliseconds(log: Iterable[tuple[float, int]]) -> float:
    """From the seconds and the steps of a run, which is read no further than it has to be."""
    points = ((seconds, step) for seconds, step in log if step >= FIRST)
    began, first = next(points, (0.0, 0))
    for ended, last in points:
        if last >= first + TIMED:
            return 1000 * (ended - began) / (last - first)
    sys.exit(f"error: a run ended before {TIMED} steps were timed")


def ours(task: str, run: Path) -> float:
    command = [SBEED, "train", task, "--preset", "replay", "--steps", STEPS, "--out", run]
    subprocess.run(pinned(CORES[:1], *command), capture_output=True, check=True)
    return milliseconds((float(row["seconds"]), int(row["step"])) for row in metrics(run))


def theirs(task: str, *config: Path) -> float:
    command = pinned(CORES[:1], PYTHON, ROOT / "benches/peer.py", "SBX SAC", task, 0, *config)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (line.split() for line in process.stdout or [])
            return milliseconds((float(moment), int(step)) for moment, step, _ in lines)
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    tasks = parser.parse_args().tasks
    install()
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            run = Path(folder, "run")
            own, alike, default = ours(task, run), theirs(task, run / "config.toml"), theirs(task)
        print(
            f"{task}: sbeed {own:.2f} ms, SAC {default:.2f} ({default / own:.1f} times),",
            f"SAC at sbeed's sizes {alike:.2f} ({alike / own:.1f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
