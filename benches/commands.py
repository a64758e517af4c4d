"""Times the command for docs/performance.md.

python3 benches/commands.py start|cores|batches|features|each
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import CORES, SBEED, build, metrics, pinned, require

QUIET = "--set eval.episodes=0"


def run(line: str, cores: int = 1) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        command = pinned(CORES[:cores], SBEED, *line.split())
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        require(status == 0, f"sbeed {line}:\n{errors.read()}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def start() -> None:
    """A whole command that trains for one step of each copy."""
    for task in ["CartPole-v1", "Hopper-v5", "Humanoid-v5"]:
        line = f"train {task} --steps 1 --set batch.horizon=1 {QUIET}"
        print(f"{task:16} {median(run(line)[0] for _ in range(5)):.3f} s")


def cores() -> None:
    """One core against two, as the median of three seeds."""
    tasks = ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5"]
    lines = [f"train {task} --steps 100k" for task in tasks]
    for line in [*lines, "compare Hopper-v5 --steps 50k --seeds 2"]:
        times = [[run(f"{line} --seed {seed}", count)[0] for count in [1, 2]] for seed in range(3)]
        one, two = (median(column) for column in zip(*times))
        print(f"{line:42} {one:6.2f} s {two:6.2f} s {median(a / b for a, b in times):5.2f} times")


def per_step(label: str, steps: int, changes: str) -> None:
    seconds, memory = run(f"train HalfCheetah-v5 --steps {steps} {QUIET} {changes} --out {label}")
    taken = int(metrics(Path(label))[-1]["step"])
    print(f"{label:>8} {seconds / taken * 1e6:8.1f} µs a step {memory:6.0f} MB", flush=True)


def batches() -> None:
    for envs, horizon in [(16, 128), (64, 256), (256, 256), (1024, 256)]:
        changes = f"--set batch.envs={envs} --set batch.horizon={horizon}"
        per_step(str(envs * horizon), 262_144, changes)


def features() -> None:
    for count in [64, 256, 1024, 4096]:
        per_step(str(count), 8192 if count > 1024 else 32_768, f"--set dual.features={count}")


def each() -> None:
    """Every command, on a small input and on a large one."""
    sizes = [
        ("MountainCar-v0", "--steps 2k", 1, 2),
        ("HumanoidStandup-v5", "--steps 2k --set network.hidden=[1024,1024]", 10, 200),
    ]
    for task, changes, episodes, seeds in sizes:
        os.chdir(tempfile.mkdtemp(dir="."))
        study = f'tasks = ["Acrobot-v1"]\nseeds = {seeds}\n[settings]\nsteps = "2k"\n'
        Path("study.toml").write_text(study)
        print(f"{task} {changes}, {episodes} episodes, studies of {seeds} runs")
        for line in [
            "tasks",
            f"check {task}",
            f"train {task} {changes} {QUIET} --out run",
            "resume run --steps 4k",
            f"eval run --episodes {episodes}",
            "export run --out run.onnx",
            "watch run --out run.svg",
            f"record run --episodes {episodes} --out run.npz",
            f"train {task} --data run.npz --steps 100k {QUIET}",
            f"compare Acrobot-v1 --steps 2k --seeds {seeds // 2}",
            "study study.toml --out study",
            "resume study",
            "report study",
            "plot study --metric residual --out study.svg",
        ]:
            seconds, memory = run(line, len(CORES))
            print(f"    {seconds:7.3f} s {memory:6.0f} MB  {line}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in [start, cores, batches, features, each]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    chosen = parser.parse_args().parts
    build()
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name]()


if __name__ == "__main__":
    main()
