"""What a user's reward, cost and features cost over a MetaDrive engine's bare batch of 64 envs.

Each figure is a ratio of median CPU times, in bursts that take turns in this process. Both sides play the
same episodes, resets included, and have played them once before, so that neither builds a map. The actions
are random. Cars that are `driving` get enough throttle to keep moving. With actions from the whole space they
stay `near the start`, where the traffic still waits and the engine has least to do.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave

ENVS = 64
DRIVING, WHOLE_SPACE = ([-0.1, 0], [0.1, 1]), ([-1, -1], [1, 1])
CASES = {
    "metadrive, driving": ("metadrive_fast", 100, DRIVING),
    "metadrive, near the start": ("metadrive_fast", 200, WHOLE_SPACE),
    "metadrive_multi, driving": ("metadrive_intersection", 40, DRIVING),
    "md_tactical": ("md_tactical", 12, None),
}
"""A preset, the steps in a burst, and the bounds of steering and throttle."""


def reward(previous, current):
    progress_m = current.distance_m - previous.distance_m
    return progress_m - 0.1 * abs(current.lateral_m) + 40 * current.arrive_dest - 40 * current.crash


def cost(previous, current):
    """1 for following a car in the same lane at less than a second."""
    is_ahead = (current.cars_ahead_m > 0) & (abs(current.cars_right_m) < 1.5)
    gap_m = np.where(is_ahead, current.cars_ahead_m, np.inf).min(axis=-1)
    return gap_m < current.speed_kmh / 3.6


def features(current):
    nearness = 1 / (1 + current.cars_distance_m[..., 0])
    return [current.route_completion, nearness, current.cars_ahead_m_s[..., 0] / 20]


batched_reward = simdeck.batched(lambda previous, current: reward(previous, current))
batched_cost = simdeck.batched(lambda previous, current: cost(previous, current))
batched_features = simdeck.batched(lambda current: features(current))

CONTENDERS = {
    "bare": {},
    "batched": {f"env.{name}": f"{__name__}:batched_{name}" for name in ("reward", "cost", "features")},
    "plain": {"env.reward": f"{__name__}:reward"},
}


def measure() -> Iterator[Figure]:
    for name, (preset, steps, bounds) in CASES.items():
        common = {"env.engine": "native", "vector.num_envs": ENVS, "vector.executor": "serial"}
        with ExitStack() as stack:
            bursts = {}
            for label, overrides in CONTENDERS.items():
                envs = stack.enter_context(simdeck.make_vec(preset, common | overrides))
                bursts[label] = playing(envs, steps, bounds)
            seconds = interleave(bursts, 15, time.process_time)
        yield Figure(f"{name}: a bare step of a car", 1e6 * seconds["bare"] / steps / envs.num_envs, "µs")
        ratio = seconds["batched"] / seconds["bare"]
        yield Figure(f"{name}: a batched reward, cost and features", ratio, at_most=1.3)
        yield Figure(f"{name}: a plain reward", seconds["plain"] / seconds["bare"])


def playing(envs, steps: int, bounds) -> Callable[[], None]:
    random = np.random.default_rng(0)
    if bounds:
        actions = random.uniform(*bounds, (steps, envs.num_envs, 2)).astype(np.float32)
    else:
        actions = random.integers(envs.single_action_space.n, size=(steps, envs.num_envs))

    def burst() -> None:
        envs.reset(seed=0)
        for batch in actions:
            envs.step(batch)

    return burst
