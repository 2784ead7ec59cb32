"""How the cost of `simdeck run` grows with its episodes, and what `simdeck bench` writes with its cells."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import psutil

from benchmarks.timing import Figure
from simdeck.experiments.bench import runner
from simdeck.experiments.bench.jobs import JobResult
from simdeck.experiments.bench.suite import load_suite

ONE_STEP = {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "wrappers": [{"time_limit": {"max_steps": 1}}]}


def run_cpu_s(folder: Path, episodes: int) -> float:
    before = os.times()
    command = ["run", folder / "config.json", f"run.episodes={episodes}", "--out", folder / f"run-{episodes}"]
    subprocess.run([sys.executable, "-m", "simdeck", *command], check=True, capture_output=True, timeout=900)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def suite_bytes(folder: Path, cells: int, result: JobResult) -> int:
    """Every cell is given one real cell's result, since a process for each would take an hour."""
    suite = {"configs": {"pole": ONE_STEP}, "matrix": {"seed": list(range(cells))}}
    (folder / "suite.json").write_text(json.dumps(suite))
    before = psutil.Process().io_counters().write_chars
    with mock.patch.object(runner, "run_here", lambda jobs, *_: ((key, result) for key in jobs)):
        runner.run_suite(load_suite(folder / "suite.json"), folder / f"suite-{cells}")
    return psutil.Process().io_counters().write_chars - before


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps(ONE_STEP))
        start_s, few_s, many_s = (run_cpu_s(folder, episodes) for episodes in (1, 10_000, 100_000))
        yield Figure("run of 10,000 one-step episodes: CPU", few_s, "s")
        yield Figure("run of 100,000: CPU over that of 10,000", many_s / few_s, at_most=11)
        yield Figure("the same without the command's start", (many_s - start_s) / (few_s - start_s))

        (cell,) = runner.run_suite(load_suite(folder / "config.json"), folder / "one")[1].cells
        few, many = (suite_bytes(folder, n, JobResult("ok", None, cell.measurement)) for n in (200, 2000))
        yield Figure("suite of 200 cells: written", few / 1e6, "MB")
        yield Figure("suite of 2,000 cells: written over that of 200", many / few, at_most=11)
