"""Faults that end or hold up a whole job, which is then given the same command again.

The full disk is a limit of 0 on the size of the files that the job's processes may write.
"""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.robustness.faults.workers import require_same_run
from simdeck.experiments.bench.results import read_results
from simdeck.experiments.run import run

FAULTS = ("SIGKILL", "Ctrl-C", "SIGTERM", "full disk", "Ctrl-C", "SIGKILL", "full disk", "SIGSTOP")
TIMEOUT_S, FROZEN_S = 300, 1.0
_IN_ITS_OWN_GROUP = {
    "stdout": subprocess.DEVNULL,
    "stderr": subprocess.PIPE,
    "text": True,
    "process_group": 0,
}
TRAINING = {
    "extends": "metadrive_fast",
    "seed": 0,
    "vector": {"num_envs": 8, "executor": "serial"},
    "env": {"max_steps": 20, "num_scenarios": 10},
    "train": {"steps": 8192, "threads": 1, "checkpoint_every": 512, "eval": {"episodes": 0}}
    | {"hyperparameters": {"n_steps": 32, "n_epochs": 1}},
}
_TEAM = {"extends": "smac_3m", "seed": 0, "vector": TRAINING["vector"]}
_SHORT = {key: value for key, value in TRAINING["train"].items() if key != "hyperparameters"}
TRAININGS = {
    "ppo": TRAINING,
    "Stable-Baselines3": TRAINING | {"train": TRAINING["train"] | {"library": "sb3"}},
    "mappo": _TEAM | {"train": TRAINING["train"] | {"algorithm": "mappo"}},
    "qmix": _TEAM | {"train": _SHORT | {"algorithm": "qmix"}},
}


def soak_run(config: dict, count: int, folder: Path) -> Counter:
    config = config | {"run": {"episodes": count + 8}}
    calm = run(config, out=folder / "calm").summary
    return _soak(["run"], config, count, folder, lambda out: require_same_run(out, calm))


def soak_training(config: dict, count: int, folder: Path) -> Counter:
    """A resumed training starts new episodes, so it is checked for its steps and not for a digest."""
    return _soak(["train", "--resume"], config, count, folder, partial(_require_whole_training, config))


def soak_sweep(count: int, folder: Path) -> Counter:
    suite = {
        "train": True,
        "configs": {"driver": TRAINING},
        "policies": ["random"],
        "seeds": [0, 1],
        "episodes": 4,
    }
    baselines = set()

    def check(out: Path) -> None:
        trained, baseline = (cell.measurement for cell in read_results(out).cells)
        assert ([each.seed for each in trained.trainings], len(trained.episodes.returns)) == ([0, 1], 8)
        for training in trained.trainings:
            _require_whole_training(TRAINING, out / training.folder)
        baselines.add(baseline.digest)
        assert len(baselines) == 1

    _soak(["bench"], suite, 0, folder / "calm", check)
    return _soak(["bench"], suite, count, folder, check)


def _require_whole_training(config: dict, out: Path) -> None:
    steps = [json.loads(line)["steps"] for line in (out / "progress.jsonl").read_text().splitlines()]
    assert steps == sorted(set(steps))
    assert json.loads((out / "summary.json").read_text())["steps"] == config["train"]["steps"]
    assert run(config, {"run.policy": str(out), "run.episodes": 1}, out=out / "played").summary["complete"]


def _soak(
    command: list[str], config: dict, count: int, folder: Path, check: Callable[[Path], None]
) -> Counter:
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    to_come, suffered, chance = list(islice(cycle(FAULTS), count)), Counter(), random.Random(0)
    for turn in range(count + 1):
        out = folder / f"out-{turn}"
        arguments = [sys.executable, "-m", "simdeck", *command, folder / "config.json", "--out", out]
        while True:
            before = _progress(out)
            with psutil.Popen(arguments, **_IN_ITS_OWN_GROUP) as job:
                struck = bool(to_come) and _goes_on(job, out, before)
                if struck:
                    time.sleep(chance.uniform(0, 0.002))
                    _strike(job, to_come[0])
                    suffered[to_come.pop(0)] += 1
                errors = job.communicate(timeout=TIMEOUT_S)[1]
            if job.returncode == 0 or (not struck and "never overwritten" in errors):  # It had just finished.
                break
            assert struck, errors
            assert "Traceback" not in errors, errors
        check(out)
        assert not [each for each in out.rglob("*") if "partial" in each.name]
        if not to_come:
            break
    assert not to_come, "the job ends too soon to be struck"
    return suffered


def _progress(out: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(file.stat().st_size for file in out.rglob("*.jsonl"))
    return 0


def _goes_on(job: psutil.Popen, out: Path, before: int) -> bool:
    """Wait until the job has written something new. False if it ends first."""
    deadline = time.monotonic() + TIMEOUT_S
    while job.poll() is None and _progress(out) <= before:
        assert time.monotonic() < deadline, f"{out} makes no progress"
        time.sleep(0.003)
    return job.poll() is None


def _strike(job: psutil.Popen, fault: str) -> None:
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        if fault == "full disk":
            for process in (job, *job.children(recursive=True)):
                process.rlimit(resource.RLIMIT_FSIZE, (0, 0))
            return
        if fault == "Ctrl-C":  # A terminal sends it to the whole group.
            os.killpg(job.pid, signal.SIGINT)
            return
        job.send_signal(signal.Signals[fault])
        if fault == "SIGSTOP":
            time.sleep(FROZEN_S)
            job.send_signal(signal.SIGCONT)
