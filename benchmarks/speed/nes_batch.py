"""What wrappers and a reward of one's own cost on 64 native NES consoles, in CPU time for each frame.

The contenders take turns in one process, under random actions and with their resets. They are compared with
the bare batch, which gives every frame in RGB, and with the lean one: only skip, grey and resize.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave

ENVS, FRAMES, ROUNDS = 64, 96, 15
GAMES = {"catch": {}, "efp": {"rom": "/usr/share/nes/efp.nes"}}
SKIP = {"frame_skip": {"skip": 4, "max_pool": True}}
RESIZE = {"resize": {"width": 84, "height": 84}}
LEAN = [SKIP, "grayscale", RESIZE]
STACKED = ["clip_reward", "channels_first", {"frame_stack": {"size": 4}}]
OWN = {option: f"{Path(__file__)}:{option}" for option in ("reward", "cost", "features")}


@simdeck.batched
def reward(previous, current):
    return sum(current[name] - previous[name] for name in current)


@simdeck.batched
def cost(previous, current):
    return sum(current[name] < previous[name] for name in current)


@simdeck.batched
def features(current):
    return [column / 256 for column in current.values()]


def measure() -> Iterator[Figure]:
    for game, options in GAMES.items():
        lives = ["episodic_life"] * (game == "catch")
        seconds = _race(
            {
                "bare": (options, []),
                "lean": (options, LEAN),
                "atari": (options, ["noop_reset", SKIP, *lives, "grayscale", RESIZE, *STACKED]),
                "resize first": (options, ["noop_reset", SKIP, *lives, RESIZE, "grayscale", *STACKED]),
                "sticky first": (options, ["sticky_actions", SKIP, *lives, "grayscale", RESIZE, *STACKED]),
                "own": (options | OWN, []),
                "lean own": (options | {"reward": OWN["reward"], "cost": OWN["cost"]}, LEAN),
            }
        )
        yield Figure(f"{game}: a frame of the bare batch", seconds["bare"] / ENVS / FRAMES * 1e6, "us")
        for what, name, base, target in (
            ("the Atari stack", "atari", "bare", 1.4),
            ("the Atari stack", "atari", "lean", None),
            ("that with resize before grey", "resize first", "bare", None),
            ("that with sticky actions first", "sticky first", "bare", None),
            ("a reward, a cost and features", "own", "bare", 1.3),
            ("a reward and a cost", "lean own", "lean", 1.3),
        ):
            yield Figure(
                f"{game}: {what} over the {base} batch", seconds[name] / seconds[base], at_most=target
            )


def _race(contenders: dict[str, tuple[dict, list]]) -> dict[str, float]:
    with ExitStack() as opened:
        turns = {}
        for name, (options, wrappers) in contenders.items():
            config = {"env": {"type": "nes", "engine": "native", **options}, "wrappers": wrappers}
            envs = opened.enter_context(
                simdeck.make_vec(config, [f"vector.num_envs={ENVS}", "vector.executor=serial"])
            )
            envs.reset(seed=0)
            steps = FRAMES // 4 if SKIP in wrappers else FRAMES
            turns[name] = partial(_play, envs, steps, np.random.default_rng(0))
        return interleave(turns, ROUNDS, time.process_time)


def _play(envs, steps: int, random: np.random.Generator) -> None:
    for actions in random.integers(envs.single_action_space.n, size=(steps, ENVS)):
        envs.step(actions)
