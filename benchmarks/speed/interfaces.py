"""What an env's step costs through each interface that users call, over its cost in a batch of 64.

All times are CPU time, with the workers' and with resets, under random allowed actions. The batch is timed
again beside each interface. A run, suite or training is one whole call, with its start and its files. The
configs are ones that nothing was tuned on. Needs the extras `train` and `datasets`.

    python -m benchmarks.speed.interfaces [ENV...] [-- INTERFACE...]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import psutil
import yaml

import simdeck
from benchmarks.random_steps import VectorSteps, vector_steps
from benchmarks.timing import Figure
from simdeck.experiments.bench.runner import run_suite
from simdeck.experiments.bench.suite import load_suite
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from simdeck.integrations.sb3 import make_vec_env
from simdeck.integrations.tensors import to_torch
from simdeck.policies import RandomPolicy

NATIVE = {"engine": "native"}
CONFIGS = {
    "metadrive": {
        "extends": "metadrive_fast",
        "env": {"map": 5, "traffic_density": 0.2, "num_scenarios": 30},
    },
    # Short, so that each burst holds whole episodes: a step costs far less once the cars have left.
    "metadrive_multi": {
        "extends": "metadrive_intersection",
        "env": NATIVE | {"num_agents": 12, "max_steps": 60},
    },
    "metadrive_scenario": {
        "env": NATIVE | {"type": "metadrive_scenario", "data_directory": os.environ.get("SIMDECK_SCENES")}
    },
    "md_tactical": {"extends": "md_tactical", "env": {"map": 3, "environment_num": 30}},
    "md_macro": {"extends": "md_macro_fast", "env": {"traffic_density": 0.15, "environment_num": 30}},
    "drive_metadrive": {"extends": "drive_metadrive", "env": {"num_scenarios": 30, "max_steps": 300}},
    "drive_carla": {"extends": "drive_carla", "env": NATIVE | {"default_vehicles": 20, "max_steps": 300}},
    "carla_multi": {"extends": "carla_town", "env": NATIVE | {"max_steps": 300}},
    "smac": {"extends": "smac_3m", "env": {"map": "3s5z"}},
    "smacv2": {"extends": "smacv2_zerg"},
    "nes": {"extends": "nes_demo", "env": NATIVE},
}
BATCH, BURST_S, CALL_S, TARGET = 64, 0.4, 2.0, 3


class Engine(NamedTuple):
    """A config, with what its batch was first measured at."""

    config: dict
    step_s: float
    episode_steps: float

    def episodes(self, seconds: float) -> int:
        """As many as the batch plays in this time."""
        return max(int(seconds / self.step_s / self.episode_steps), 1)


def cpu_s() -> float:
    """The CPU time of this process, and of its children, living or ended."""
    living = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return time.process_time() + sum(os.times()[2:4]) + living


def timed(step: Callable[[], tuple[float, int]], seconds: float = BURST_S) -> float:
    """CPU seconds for an env's step. `step` gives the time that is not the interface's, and its env steps."""
    for _ in range(20):
        step()
    start, until, idle, steps = cpu_s(), time.process_time() + seconds, 0.0, 0
    while time.process_time() < until:
        spent, count = step()
        idle, steps = idle + spent, steps + count
    return (cpu_s() - start - idle) / steps


def in_process(count: int) -> dict:
    return {"vector.num_envs": count, "vector.executor": "serial"}


def through_make_vec(engine: Engine, count: int, workers: int = 0) -> float:
    placed = {"vector.num_envs": count, "vector.workers": workers} if workers else in_process(count)
    with simdeck.make_vec(engine.config, placed) as envs:
        return timed(vector_steps(envs, count), BURST_S * (1 + workers))


def through_torch(engine: Engine) -> float:
    with closing(to_torch(simdeck.make_vec(engine.config, in_process(BATCH)), "cpu")) as envs:
        return timed(vector_steps(envs, BATCH))


def through_sb3(engine: Engine) -> float:
    with closing(make_vec_env(engine.config, in_process(BATCH))) as envs:
        return timed(VectorSteps(envs, BATCH, envs.reset(), (envs.observation_space, envs.action_space)))


def through_one_env(env) -> float:
    """The episodes are played twice, since choosing an action takes longer than a step."""
    agents = getattr(env, "possible_agents", None)
    spaces = env.observation_space, env.action_space
    policy = RandomPolicy(*(space(agents[0]) for space in spaces) if agents else spaces)
    policy.reset(0)

    def step(action):
        seen, _, terminated, truncated, _ = env.step(action)
        is_over = not env.agents if agents else terminated or truncated
        return env.reset()[0] if is_over else seen

    def choose(seen):
        return {each: policy.act(seen[each], {}) for each in env.agents} if agents else policy.act(seen, {})

    with env:
        seen, actions, until = env.reset(seed=0)[0], [], time.process_time() + 2 * BURST_S
        while time.process_time() < until:
            actions.append(choose(seen))
            seen = step(actions[-1])
        env.reset(seed=0)
        start = time.process_time()
        for action in actions:
            step(action)
        return (time.process_time() - start) / len(actions)


def through_id(engine: Engine) -> float | None:
    with simdeck.make(engine.config) as env:
        if not isinstance(env, gymnasium.Env):
            return None
    return through_one_env(gymnasium.make("simdeck:simdeck/config-v0", config=engine.config))


def whole_call(call: Callable[[Path], int]) -> float:
    """CPU seconds for each of the env steps that `call` says it took, in a new folder."""
    with tempfile.TemporaryDirectory() as scratch:
        start = cpu_s()
        steps = call(Path(scratch, "out"))
        return (cpu_s() - start) / steps


def through_run(engine: Engine, episodes: int = 0, **options) -> float:
    def play(count: int, out: Path) -> int:
        return run(engine.config | {"run": options | {"episodes": count}}, out=out).summary["steps"]

    whole_call(partial(play, 1))
    return whole_call(partial(play, episodes or engine.episodes(CALL_S)))


def through_bench(engine: Engine) -> float:
    def measure_suite(out: Path) -> int:
        suite = {"configs": {"only": engine.config}, "policies": ["random"], "seeds": [0]}
        path = out.with_name("suite.yaml")
        path.write_text(yaml.safe_dump(suite | {"episodes": engine.episodes(4 * CALL_S)}))
        (cell,) = run_suite(load_suite(path), out)[1].cells
        return sum(cell.measurement.episodes.lengths)

    return whole_call(measure_suite)


def through_train(engine: Engine) -> float:
    def learn(steps: int, out: Path) -> int:
        lesson = {"train.steps": steps, "train.count": "env_steps", "train.eval.episodes": 0}
        return train(engine.config, lesson | {"train.threads": 1}, out=out).summary["steps"]

    whole_call(partial(learn, 1))
    return whole_call(partial(learn, int(CALL_S / 2 / engine.step_s)))


INTERFACES: dict[str, Callable[[Engine], float | None]] = {
    "make": lambda engine: through_one_env(simdeck.make(engine.config)),
    "id": through_id,
    "make_vec 1": partial(through_make_vec, count=1),
    "make_vec 8": partial(through_make_vec, count=8),
    "make_vec 512": partial(through_make_vec, count=512),
    "2 workers": partial(through_make_vec, count=2 * BATCH, workers=2),
    "torch": through_torch,
    "sb3": through_sb3,
    "run": through_run,
    "bench": through_bench,
    "dataset": partial(through_run, dataset=True),
    "video": partial(through_run, episodes=3, videos=3),
    "train": through_train,
}


def figures(name: str, interfaces: list[str]) -> Iterator[Figure]:
    config = CONFIGS[name]
    with simdeck.make_vec(config, in_process(BATCH)) as envs, tempfile.TemporaryDirectory() as scratch:
        batch = vector_steps(envs, BATCH)
        timed(batch, 3 * BURST_S)
        first = run(config, {"run.episodes": 16}, out=Path(scratch, "out")).summary["steps"]
        engine = Engine(config, timed(batch), first / 16)
        yield Figure(f"{name}: a step in the batch", 1e6 * engine.step_s, "µs")
        for label in interfaces:
            if (step_s := INTERFACES[label](engine)) is not None:
                yield Figure(f"{name}: {label}", step_s / timed(batch), at_most=TARGET)


def measure(names: list[str] | None = None, interfaces: list[str] | None = None) -> Iterator[Figure]:
    for name in names or CONFIGS:
        if name == "metadrive_scenario" and "SIMDECK_SCENES" not in os.environ:
            print("  metadrive_scenario is skipped: set SIMDECK_SCENES to a folder of scenes")
        else:
            yield from figures(name, interfaces or list(INTERFACES))


if __name__ == "__main__":
    words = [*sys.argv[1:], "--"]
    split = words.index("--")
    for figure in measure(words[:split], words[split + 1 : -1]):
        print(figure, flush=True)
