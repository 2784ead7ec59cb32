"""md_macro's two engines against stock MetaDrive 0.4.3's top-down env.

All drive ten straight blocks of five lanes with about 30 cars. A step is 30 physics frames of 0.03 s and one
200x200x5 float observation. Times are CPU seconds. The contenders take turns step by step, on the same new
maps, and each figure is from the sums over all maps. md_macro's ego takes SLOWER, so that it never crashes.

An episode is a reset onto a new map and nine steps, the length of a random one. md_macro's reset also
simulates the nine steps of DI-drive's warm-up. Stock MetaDrive has no warm-up, and is not charged for one.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

import simdeck
from benchmarks.speed._stock_metadrive import stock_highway
from benchmarks.timing import Figure, interleave
from simdeck.envs.metadrive import Action, MetaDriveMacroEnv

MAP_SEEDS = range(1, 6)
EPISODE_STEPS, TIMED_STEPS = 9, 5
HIGHWAY = {"lane_num": 5, "lane_width": 3.5}
LONG_ROAD = {"map": "S" * 50, "traffic_range_m": 2300}
TARGETS = {"metadrive": 12, "native": 200}
EPISODE_TARGETS = {"native": 100}
STOCK_RATES = {"control on every frame": 1, "control on every fifth frame": 5}


def cpu_seconds(call, *arguments, **keywords):
    start = time.process_time()
    call(*arguments, **keywords)
    return time.process_time() - start


def against_stock() -> Iterator[Figure]:
    step_s, reset_s, cars = Counter(), Counter(), Counter()
    with (
        stock_highway() as stock,
        closing(MetaDriveMacroEnv(HIGHWAY, engine="metadrive")) as real,
        closing(MetaDriveMacroEnv(HIGHWAY, engine="native")) as native,
    ):
        envs = {"metadrive": real, "native": native}
        stock("reset", 0)
        stock("step", 5)
        for env in envs.values():
            env.reset(seed=0)
        for seed in MAP_SEEDS:
            seconds, count = stock("reset", seed)
            reset_s["stock"] += seconds
            cars["stock"] += count
            for name, env in envs.items():
                reset_s[name] += cpu_seconds(env.reset, seed=seed, options={"map_seed": seed})
                cars[name] += len(env.simulator.episode.world.cars)
            for _ in range(TIMED_STEPS):
                for rate, frames in STOCK_RATES.items():
                    step_s[rate] += stock("step", frames)[0]
                for name, env in envs.items():
                    step_s[name] += cpu_seconds(env.step, Action.SLOWER)

    maps = len(MAP_SEEDS)
    step_ms = {name: 1000 * total / maps / TIMED_STEPS for name, total in step_s.items()}
    reset_ms = {name: 1000 * total / maps for name, total in reset_s.items()}
    for name in reset_ms:
        yield Figure(f"{name}: cars", cars[name] / maps, "")
        yield Figure(f"{name}: reset onto a new map", reset_ms[name], "ms")
    for name, milliseconds in step_ms.items():
        yield Figure(f"{name if name in TARGETS else f'stock, {name}'}: step", milliseconds, "ms")
    for name, target in TARGETS.items():
        episode_ms = reset_ms[name] + EPISODE_STEPS * step_ms[name]
        for rate, frames in STOCK_RATES.items():
            bound = target if frames == 1 else None
            yield Figure(
                f"{name}: step, against stock with {rate}", step_ms[rate] / step_ms[name], at_least=bound
            )
            stock_ms = reset_ms["stock"] + EPISODE_STEPS * step_ms[rate]
            bound = EPISODE_TARGETS.get(name) if frames == 1 else None
            yield Figure(f"{name}: episode, against stock with {rate}", stock_ms / episode_ms, at_least=bound)


def native_scaling() -> Iterator[Figure]:
    """The time for one car's step, and for one env's in a batch, should not grow with their number."""
    roads = {"few": {}, "many": LONG_ROAD}
    envs = {name: MetaDriveMacroEnv(HIGHWAY, engine="native", **road) for name, road in roads.items()}
    for env in envs.values():
        env.reset(seed=1)
    steps = {name: partial(env.step, Action.SLOWER) for name, env in envs.items()}
    seconds = interleave(steps, rounds=15, clock=time.process_time)
    few, many = (seconds[name] / len(env.simulator.episode.world.cars) for name, env in envs.items())
    yield Figure("native: time for each car, with over ten times the cars", many / few, at_most=1.2)

    with ExitStack() as stack:
        for count in (8, 64):
            overrides = {"vector.num_envs": count, "vector.executor": "serial"}
            overrides |= {f"env.{key}": value for key, value in HIGHWAY.items()}
            batch = stack.enter_context(simdeck.make_vec("md_macro_fast", overrides=overrides))
            batch.reset(seed=0)
            steps[count] = partial(batch.step, np.full(count, Action.SLOWER))
        seconds = interleave({count: steps[count] for count in (8, 64)}, rounds=9, clock=time.process_time)
    yield Figure("native: step of each env in a batch of 64", 1000 * seconds[64] / 64, "ms")
    yield Figure("native: time for each env, from 8 to 64 envs", seconds[64] / seconds[8] / 8, at_most=1.2)


def measure() -> Iterator[Figure]:
    yield from against_stock()
    yield from native_scaling()
