"""Seconds to a scaled performance of 0.8 on HalfCheetah: sbeed against the package `imitation`.

    python3 benches/gail.py runs/experts/HalfCheetah-v5/default/seed-10

Both have one core and the same 10 episodes of that run's policy, and are evaluated on 5 episodes
every 20,480 steps. The clock starts with the process.
"""

import argparse
import subprocess
import tempfile
import time
from math import inf
from pathlib import Path
from statistics import median

from harness import CORES, ROOT, SBEED, install, metrics, pinned, require

TASK, TARGET = "HalfCheetah-v5", 0.8
PYTHON = ROOT / "target/gail/bin/python"


def record(out: Path, *source: object) -> float:
    """Returns the episodes' mean return."""
    command = pinned(CORES[:1], SBEED, "record", *source, "--episodes", 10, "--out", out)
    return float(subprocess.check_output(command, text=True).split()[-1])


def ours(expert: Path, dual: str, seed: int) -> float:
    run = expert.with_name(f"{dual}-{seed}")
    command = [SBEED, "imitate", TASK, "--expert", expert, "--dual", dual, "--seed", seed]
    command += ["--set=eval.every=20480", "--out", run]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(pinned(CORES[:1], *command), stdout=quiet, stderr=quiet) as process:
        while True:
            status = process.poll()
            require(not status, f"sbeed ended with status {status}")
            for row in metrics(run):
                if float(row["scaled_performance"] or 0) >= TARGET:
                    process.kill()
                    return float(row["seconds"])
            if status == 0:
                return inf
            time.sleep(0.5)


def theirs(expert: Path, seed: int, scale: list[float], limit: float) -> str:
    """Trains until the target, or the first evaluation past the limit."""
    script, best = ROOT / "benches/gail_peer.py", -inf
    command = pinned(CORES[:1], PYTHON, script, expert, seed, time.monotonic())
    with subprocess.Popen(command, cwd=expert.parent, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or []:
            seconds, step, earned = map(float, line.split())
            best = max(best, (earned - scale[0]) / (scale[1] - scale[0]))
            if best >= TARGET or seconds > limit:
                process.kill()
                return f"at best {best:.2f} after {seconds:.0f} s and {step:.0f} steps"
    raise SystemExit("error: the peer failed")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("expert", type=Path, help=f"a run of {TASK}")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--patience", type=float, default=5, help="in multiples of sbeed's median")
    arguments = parser.parse_args()
    install(PYTHON, "gail-requirements.txt")
    with tempfile.TemporaryDirectory() as folder:
        expert = Path(folder, "expert.npz")
        random = record(Path(folder, "random.npz"), TASK, "--random")
        scale, fastest = [random, record(expert, arguments.expert)], inf
        for dual in ["kernel", "neural"]:
            times = [ours(expert, dual, seed) for seed in arguments.seeds]
            fastest = min(fastest, median(times))
            each = ", ".join(f"{seconds:.1f}" for seconds in times)
            print(f"sbeed, {dual}: {median(times):.1f} s ({each})", flush=True)
        require(fastest < inf, f"sbeed did not reach {TARGET}")
        for seed in arguments.seeds:
            outcome = theirs(expert, seed, scale, arguments.patience * fastest)
            print(f"imitation's GAIL, seed {seed}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
