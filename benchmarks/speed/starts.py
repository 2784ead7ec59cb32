"""CPU seconds before any work: of the command line, of a sweep's job, and of each engine's first compile.

A first compile is a short run with an empty cache, less the same run again. The engines share one cache, in
this order, so each is charged only for the kernels that those above it lack. Needs the extra `train`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Figure

SHORT = "env.engine=native", "run.episodes=1", "wrappers=[inherit, {time_limit: {max_steps: 3}}]"
PRESETS = (
    *("metadrive_fast", "metadrive_roundabout", "drive_metadrive", "md_tactical"),
    *("drive_carla", "carla_town", "smac_3m", "nes_demo"),
)
TINY_TRAINING = {
    "env": {"type": "gymnasium", "id": "CartPole-v1"},
    "vector": {"num_envs": 1},
    "train": {"steps": 8, "hyperparameters": {"n_steps": 8, "batch_size": 8}, "eval": {"episodes": 0}},
}


def cpu_s(folder: str, *arguments: str) -> float:
    before, variables = sum(os.times()[2:4]), os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True, timeout=900)
    return sum(os.times()[2:4]) - before


def sweep_s(folder: str, seeds: int) -> float:
    sweep = {"train": True, "configs": {"pole": TINY_TRAINING}, "seeds": list(range(seeds)), "episodes": 1}
    Path(folder, "sweep.json").write_text(json.dumps(sweep))
    return cpu_s(folder, "-m", "simdeck", "bench", "sweep.json")


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield Figure("import simdeck", min(cpu_s(folder, "-c", "import simdeck") for _ in range(3)), "s")
        yield Figure("--help", min(cpu_s(folder, "-m", "simdeck", "--help") for _ in range(3)), "s")
        sweep_s(folder, 1)
        yield Figure("a sweep's training", (sweep_s(folder, 3) - sweep_s(folder, 1)) / 2, "s")
        yield Figure("of which, import torch", cpu_s(folder, "-c", "import torch"), "s")
        for preset in PRESETS:
            first, again = (cpu_s(folder, "-m", "simdeck", "run", preset, *SHORT) for _ in range(2))
            yield Figure(f"{preset}: the first compile", first - again, "s")
            yield Figure(f"{preset}: a run of three steps", again, "s")
