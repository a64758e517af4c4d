"""Steps per second and peak memory on one core: sbeed against SBX's PPO. Linux only.

pip install -r benches/requirements.txt
cargo build --release
python benches/throughput.py HalfCheetah-v5
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BATCH = 2048
# SBX compiles during its first batches, which its rate leaves out. sbeed's leaves out nothing.
WARM_UP = 5 * BATCH


def peak_megabytes(process: "subprocess.Popen[bytes]") -> float:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args!r} failed")
    return usage.ru_maxrss * 1024 / 1e6


def sbeed(task: str, steps: int, seed: int, folder: str) -> tuple[float, float]:
    command = [f"{ROOT}/target/release/sbeed", "train", task, f"--steps={steps}", f"--seed={seed}"]
    started = time.perf_counter()
    memory = peak_megabytes(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
    return steps / (time.perf_counter() - started), memory


def sbx(task: str, steps: int, seed: int, folder: str) -> tuple[float, float]:
    command = [sys.executable, f"{ROOT}/benches/peer.py", task, str(steps), str(seed)]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
    lines: Iterable[bytes] = process.stdout or []
    moments = {int(line): time.perf_counter() for line in lines if line.strip().isdigit()}
    memory = peak_megabytes(process)
    return (steps - WARM_UP) / (moments[steps] - moments[WARM_UP]), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            job = (arguments.task, arguments.batches * BATCH, seed, folder)
            (ours, our_memory), (theirs, their_memory) = sbeed(*job), sbx(*job)
        print(
            f"seed {seed}: sbeed {ours:.0f} steps/s in {our_memory:.0f} MB, "
            f"SBX {theirs:.0f} steps/s in {their_memory:.0f} MB: {ours / theirs:.2f} times"
        )


if __name__ == "__main__":
    main()
