"""What a user's reward, cost and features cost over a MetaDrive engine's bare batch of 64 envs.

Each figure is a ratio of median CPU times, in bursts that take turns in this process. All sides play the same
episodes, resets included, and the bare one has played them once before, so that none builds a map. The
actions are random. Cars that are `driving` get enough throttle to keep moving. With actions from the whole
space they stay `near the start`, where the traffic still waits and the engine has least to do.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave

ENVS, ROUNDS = 64, 60
DRIVING, WHOLE_SPACE = ([-0.1, 0], [0.1, 1]), ([-1, -1], [1, 1])
CASES = {
    "metadrive, driving": ("metadrive_fast", 15, DRIVING),
    "metadrive, near the start": ("metadrive_fast", 15, WHOLE_SPACE),
    "metadrive_multi, driving": ("metadrive_intersection", 4, DRIVING),
    "md_tactical": ("md_tactical", 2, None),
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
                if not bursts:
                    rehearsal = playing(envs, steps, bounds)
                    for _ in range(ROUNDS + 1):
                        rehearsal()
                bursts[label] = playing(envs, steps, bounds)
            seconds = interleave(bursts, ROUNDS, time.process_time)
        yield Figure(f"{name}: a bare step of a car", 1e6 * seconds["bare"] / steps / envs.num_envs, "µs")
        ratio = seconds["batched"] / seconds["bare"]
        yield Figure(f"{name}: a batched reward, cost and features", ratio, at_most=1.3)
        yield Figure(f"{name}: a plain reward", seconds["plain"] / seconds["bare"])


def playing(envs, steps: int, bounds) -> Callable[[], None]:
    """Each call plays the next steps."""
    random, shape = np.random.default_rng(0), (ROUNDS + 1, steps, envs.num_envs)
    if bounds:
        bursts = iter(random.uniform(*bounds, (*shape, 2)).astype(np.float32))
    else:
        bursts = iter(random.integers(envs.single_action_space.n, size=shape))
    envs.reset(seed=0)

    def burst() -> None:
        for actions in next(bursts):
            envs.step(actions)

    return burst
