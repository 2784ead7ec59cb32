"""What wrappers and runs cost over an engine's bare batch of 64 envs, in this process.

Each figure is a ratio of median CPU times for a step of the engine, in bursts that take turns. Actions are
random, the bare engine gets the same kind as the wrapped one, and resets are included.
A run is a whole call of `run`, with its start and its files, beside a bare
batch under the same policy's actions. Its network is PPO's default one, after one update.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count, pairwise
from pathlib import Path

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave
from simdeck.core.infos import ColumnInfos
from simdeck.core.step import SOLE_AGENT
from simdeck.experiments.policies import policy_factory
from simdeck.experiments.run import run
from simdeck.experiments.training import train

ENVS = 64
IN_PROCESS = {"seed": 0, "vector.num_envs": ENVS, "vector.executor": "serial"}
BARE = {
    "metadrive": {"extends": "metadrive_fast"},
    "metadrive_multi": {"extends": "metadrive_roundabout", "env": {"engine": "native"}},
    "md_tactical": {"extends": "md_tactical"},
    "nes": {"env": {"type": "nes", "game": "catch", "engine": "native"}},
    "nes_demo": {"extends": "nes_demo", "env": {"engine": "native"}},
}
STEPS = {"metadrive": 48, "metadrive_multi": 8, "md_tactical": 8, "nes": 8, "nes_demo": 8}
"""In a burst."""
SKIP = 4
FOR_ANY = [
    "clip_reward",
    {"scale_reward": {"factor": 0.1}},
    "normalize_reward",
    "normalize_observation",
    "frame_stack",
    {"frame_skip": {"skip": SKIP}},
    {"time_limit": {"max_steps": 500}},
    "noop_reset",
    "sticky_actions",
    "episode_stats",
    "numeric_info",
    "flatten",
    "scale",
]
FOR_CONTROLS = ["clip_action", {"rescale_action": {"low": 0, "high": 1}}]
FOR_PICTURES = [
    "grayscale",
    {"resize": {"width": 84, "height": 84}},
    {"crop": {"top": 8, "bottom": 8}},
    "channels_first",
]
FIVE = ["episode_stats", "normalize_observation", "frame_stack", "normalize_reward", "clip_reward"]
BARE_STEPS = {"metadrive": 1000, "metadrive_multi": 200, "md_tactical": 100, "nes": 200, "nes_demo": 200}
RUN_EPISODES = {"metadrive": 256, "metadrive_multi": 16, "md_tactical": 128, "nes": 128, "nes_demo": 1024}


def measure() -> Iterator[Figure]:
    for name in BARE:
        yield from wrappers(name)
    for name in BARE:
        yield from runs(name)
    for name in BARE:
        yield from one_env(name)


def wrappers(name: str, only: str = "") -> Iterator[Figure]:
    stacks = {_name(each): [each] for each in (*FOR_ANY, *FOR_CONTROLS, *FOR_PICTURES)}
    stacks |= {"episodic_life": ["episodic_life"]} if "nes" in name else {}
    stacks["five together"] = FIVE
    inherited = ["inherit"] if name == "nes_demo" else []
    with simdeck.make_vec(BARE[name], IN_PROCESS) as bare:
        for label, stack in stacks.items():
            if only not in label:
                continue
            try:
                envs = simdeck.make_vec(BARE[name] | {"wrappers": [*inherited, *stack]}, IN_PROCESS)
            except simdeck.ConfigError:  # It does not fit this env.
                continue
            with envs:
                skip = SKIP if label == "frame_skip" else 1
                bursts = {
                    "bare": stepping(
                        bare, STEPS[name] // skip, repeats=skip, sticks=0.25 * (label == "sticky_actions")
                    ),
                    "wrapped": stepping(
                        envs, STEPS[name] // skip, space=bare.action_space if label == "clip_action" else None
                    ),
                }
                seconds = interleave(bursts, 21, time.process_time)
            ratio = seconds["wrapped"] / seconds["bare"]
            yield Figure(f"{name}: {label}", ratio, at_most=1.3 if len(stack) == 1 else 1.6)
        yield Figure(f"{name}: a bare step", 1e6 * seconds["bare"] / STEPS[name] / bare.num_envs, "µs")


def runs(name: str, only: str = "") -> Iterator[Figure]:
    config = BARE[name]
    with tempfile.TemporaryDirectory() as scratch, simdeck.make_vec(config, IN_PROCESS) as bare:
        folders = (Path(scratch, str(number)) for number in count())
        cases = {"constant": ({"run.policy": "constant"}, 2), "random": ({}, 2)}
        if name != "nes" and only in "a trained network":
            lesson = {"train.algorithm": "ppo", "train.steps": 64, "train.eval.episodes": 0}
            lesson |= {"train.hyperparameters": {"n_steps": 64, "n_epochs": 1}}
            cases["a trained network"] = (
                {"run.policy": str(train(config, lesson, out=next(folders)).folder)},
                3,
            )
        if "nes" not in name:
            cases["a dataset"] = {"run.dataset": True}, 4
        for label, (overrides, target) in cases.items():
            if only not in label:
                continue
            steps = []

            def play(overrides: dict = overrides, steps: list = steps) -> None:
                played = run(config, overrides | {"run.episodes": RUN_EPISODES[name]}, out=next(folders))
                steps.append(played.summary["steps"])

            bare_steps = BARE_STEPS[name]
            burst = replaying(bare, simdeck.load_config(config, overrides), bare_steps)
            seconds = interleave({"bare": burst, "run": play}, 3, time.process_time)
            ratio = (seconds["run"] / steps[0]) / (seconds["bare"] / bare_steps / ENVS)
            yield Figure(f"{name}: run with {label}", ratio, at_most=target)


def one_env(name: str) -> Iterator[Figure]:
    with ExitStack() as stack:
        env = stack.enter_context(simdeck.make(BARE[name]))
        envs = stack.enter_context(simdeck.make_vec(BARE[name], {"seed": 0}))
        steps = 20 * STEPS[name]
        contenders = {"make": stepping_singly(env, steps), "make_vec": stepping(envs, steps)}
        seconds = interleave(contenders, 21, time.process_time)
    yield Figure(f"{name}: one env through make", 1e6 * seconds["make"] / steps, "µs")
    yield Figure(f"{name}: through make_vec over make", seconds["make_vec"] / seconds["make"], at_most=2)


def stepping(envs, steps: int, *, repeats: int = 1, space=None, sticks: float = 0.0) -> Callable[[], None]:
    space = space or envs.action_space
    space.seed(0)
    actions = [space.sample() for _ in range(steps)]
    for last, batch in pairwise(actions):
        stuck = space.np_random.random(len(batch)) < sticks
        batch[stuck] = last[stuck]
    envs.reset(seed=0)

    def burst() -> None:
        for batch in actions:
            for _ in range(repeats):
                envs.step(batch)

    return burst


def replaying(envs, config, steps: int) -> Callable[[], None]:
    """The bare batch under the actions of a run's policy, which are worked out beforehand."""
    agent, rows = envs.agents[0] if envs.agents else SOLE_AGENT, np.arange(envs.num_envs)
    policy = policy_factory(config)(agent, envs.single_observation_space, envs.single_action_space)
    policy.prepare(len(rows))
    policy.reset_rows(rows, rows.tolist())
    observations, actions = envs.reset(seed=0)[0], []
    for _ in range(steps):
        actions.append(policy.act_rows(rows, observations, ColumnInfos(len(rows), {})))
        observations = envs.step(actions[-1])[0]

    def burst() -> None:
        envs.reset(seed=0)
        for batch in actions:
            envs.step(batch)

    return burst


def stepping_singly(env, steps: int) -> Callable[[], None]:
    agents = getattr(env, "possible_agents", None)
    space = env.action_space(agents[0]) if agents else env.action_space
    space.seed(0)
    actions = [
        {agent: space.sample() for agent in agents} if agents else space.sample() for _ in range(steps)
    ]
    env.reset(seed=0)

    def burst() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if not env.agents if agents else terminated or truncated:
                env.reset()

    return burst


def _name(wrapper: str | dict) -> str:
    return wrapper if isinstance(wrapper, str) else next(iter(wrapper))
