"""simdeck's PPO beside Stable-Baselines3's, with equal networks and settings. Needs the extra `train`.

A learner's own time is the CPU time of its `learn` on one thread, less that of the envs' steps. The two take
turns, seed by seed. Stable-Baselines3 runs as `train.library: sb3` runs it, which is with a fused Adam.
Returns are the last checkpoint's, with its best actions, on episodes that training did not evaluate.
CartPole has the library's default settings, and Pendulum those of RL Baselines3 Zoo without gSDE.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import fmean
from unittest.mock import patch

from benchmarks.timing import Figure
from simdeck import LEARNER_REGISTRY, load_config
from simdeck.experiments.run import evaluate
from simdeck.experiments.trained.plan import evaluation_config
from simdeck.experiments.training import train
from simdeck.learners import Experience

DEFAULTS = {"n_steps": 2048, "batch_size": 64, "n_epochs": 10, "learning_rate": 3e-4}
CATCH = {
    "extends": "nes_demo",
    "env": {"engine": "native"},
    "wrappers": ["inherit", {"resize": {"width": 36, "height": 36}}, {"frame_stack": {"size": 2}}],
}
TASKS = {
    "CartPole": ({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, 1, 30_000, DEFAULTS),
    "Pendulum": (
        {"env": {"type": "gymnasium", "id": "Pendulum-v1"}},
        4,
        60_000,
        DEFAULTS | {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3},
    ),
    "Catch": (
        CATCH,
        8,
        20_000,
        {
            "n_steps": 128,
            "batch_size": 128,
            "n_epochs": 4,
            "gamma": 0.95,
            "ent_coef": 0.01,
            "learning_rate": 1e-3,
        },
    ),
}
LIBRARIES = ("simdeck", "sb3")


def measure(names=tuple(TASKS), seeds=range(3)) -> Iterator[Figure]:
    if LEARNER_REGISTRY.record("sb3").requires.problem():
        print("  skipped: it needs the extra `train`")
        return
    for name in names:
        results = {library: [] for library in LIBRARIES}
        for seed in seeds:
            for library in LIBRARIES:
                results[library].append(trained(name, library, seed))
        seconds = {library: fmean(each[0] for each in results[library]) for library in LIBRARIES}
        yield Figure(
            f"{name}: simdeck's own time over SB3's", seconds["simdeck"] / seconds["sb3"], at_most=0.5
        )
        for library in LIBRARIES:
            returns = [round(each[1], 1) for each in results[library]]
            yield Figure(
                f"{name}: {library} takes {seconds[library]:.1f} s; returns {returns}", fmean(returns), ""
            )


def trained(name: str, library: str, seed: int) -> tuple[float, float]:
    """The learner's own seconds, and the agent's mean return."""
    source, envs, steps, hyperparameters = TASKS[name]
    section = {"library": library, "steps": steps, "threads": 1, "hyperparameters": hyperparameters}
    section |= {"checkpoint_every": 10 * steps, "eval": {"episodes": 0}}
    changes = {"seed": seed, "train": None, "vector": {"num_envs": envs, "executor": "serial"}}
    config = load_config(load_config(source, changes), {"train": section})
    spent = {"learn": 0.0, "step": 0.0}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for owner, method in ((LEARNER_REGISTRY.get(library), "learn"), (Experience, "step")):
            stack.enter_context(patch.object(owner, method, timed(getattr(owner, method), spent, method)))
        train(config, out=folder)
        own_s = spent["learn"] - spent["step"]
        played = evaluation_config(load_config(config, {"train.eval.episodes": 24}), folder)
        return own_s, evaluate(played)["mean_return"]


def timed(function, spent: dict[str, float], key: str):
    def timing(*arguments):
        start = time.process_time()
        try:
            return function(*arguments)
        finally:
            spent[key] += time.process_time() - start

    return timing
