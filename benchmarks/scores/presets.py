"""What `simdeck train PRESET` learns with no override, and how long it takes. Needs the extra `train`.

python -m benchmarks.scores.presets [PRESET ...] [--seed 0]

The time is that of the whole command, by the wall clock. The agent, `random` and each constant action then
play the same episodes, which no evaluation of the training had. Of continuous actions and grids, the
constants are the corners, edges and middle. The best of them is chosen on other episodes.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from gymnasium import spaces

from benchmarks.timing import Figure
from simdeck import load_config, make
from simdeck.config.sources import presets
from simdeck.core.step import agent_spaces
from simdeck.experiments.run import evaluate
from simdeck.experiments.statistics import mean_interval
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.libraries import TORCH

MINUTES = {"standin": 10}
EPISODES = {
    "carla_demo": 6,
    "carla_town": 30,
    "drive_carla": 30,
    "nes_demo": 10,
    "sc2_train": 30,
    "drive_metadrive": 30,
    "md_macro_fast": 30,
}
SCORING_SEED, CHOOSING_SEED = 77, 78


def measure(names=(), seed: int = 0) -> Iterator[Figure]:
    if TORCH.problem():
        print("  skipped: it needs the extra `train`")
        return
    for name in names or [each for each in presets() if each != "nes_rom" and load_config(each).train]:
        config = load_config(name)
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [sys.executable, "-m", "simdeck", "train", name, f"seed={seed}", "--out", folder]
            subprocess.run(command, check=True, capture_output=True, timeout=3600)
            minutes = (time.perf_counter() - start) / 60
            yield Figure(f"{name}: training", minutes, "min", at_most=MINUTES.get(config.engine.name, 5))
            yield from against_baselines(name, folder)


def against_baselines(name: str, folder: str) -> Iterator[Figure]:
    count = EPISODES.get(name, 100)
    few = max(count // 8, 1)

    def constant(action, episodes=few, seed=CHOOSING_SEED):
        return returns(name, "constant", episodes, seed, {"action": action})

    action = max(constants(name), key=lambda each: np.mean(constant(each)))
    played = {
        "the agent": returns(name, folder, count),
        "random": returns(name, "random", count),
        f"always {action}": constant(action, count, SCORING_SEED),
    }
    intervals = {who: mean_interval(np.array(each)) for who, each in played.items()}
    for who, (low, high) in intervals.items():
        yield Figure(f"{name}: {who} [{low:.3g}, {high:.3g}]", np.mean(played[who]), "")
    margin = intervals.pop("the agent")[0] - max(high for _, high in intervals.values())
    yield Figure(f"{name}: the agent's interval, above the baselines'", margin, "", at_least=1e-9)


def returns(name: str, policy: str, episodes: int, seed: int = SCORING_SEED, options=None) -> list[float]:
    config = evaluation_config(load_config(name, {"seed": seed, "train.eval.episodes": episodes}), policy)
    return evaluate(load_config(config, {"run.policy_options": options or {}}))["returns"]


def constants(name: str) -> list:
    with closing(make(name)) as env:
        space = next(iter(agent_spaces(env)[1].values()))
    if isinstance(space, spaces.Discrete):
        return list(range(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        levels = [(0, count // 2, count - 1) for count in space.nvec.tolist()]
    else:
        levels = np.linspace(space.low, space.high, 3).T.tolist()
    return [list(each) for each in itertools.product(*levels)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for figure in measure(arguments.names, arguments.seed):
        print(figure, flush=True)
