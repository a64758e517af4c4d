"""What the benchmark scripts share. They run on Linux, and need only the standard library."""

import csv
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SBEED = ROOT / "target/release/sbeed"
PYTHON = ROOT / "target/peers/bin/python"
CORES = sorted(os.sched_getaffinity(0))


def build() -> None:
    subprocess.run(
        ["cargo", "build", "--release", "--bins", "--bench", "speed"], cwd=ROOT, check=True
    )
    # The first use fetches MuJoCo, which belongs to installing.
    subprocess.run([SBEED, "tasks"], stdout=subprocess.DEVNULL, check=True)


def install(python: Path = PYTHON, requirements: str = "requirements.txt") -> None:
    """Builds sbeed, and gives some peers an environment of their own."""
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    pip = [python, "-m", "pip", "install", "--quiet", "-r", ROOT / "benches" / requirements]
    subprocess.run([str(word) for word in pip], check=True)
    build()


def pinned(cores: Sequence[int], *command: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def speed(cores: Sequence[int], *arguments: str) -> str:
    """The output of a part of benches/speed."""
    command = pinned(cores, "cargo", "bench", "--quiet", "--bench", "speed", "--", *arguments)
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def metrics(run: Path) -> list[dict[str, str]]:
    """The whole rows that a run has logged so far."""
    path = run / "metrics.csv"
    text = path.read_text() if path.exists() else ""
    return list(csv.DictReader(text[: text.rfind("\n") + 1].splitlines()))


def require(holds: object, message: str) -> None:
    if not holds:
        sys.exit(f"error: {message}")
