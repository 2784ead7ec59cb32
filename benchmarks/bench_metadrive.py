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
from contextlib import closing
from types import SimpleNamespace

from benchmarks.stock_metadrive import stock_highway
from benchmarks.timing import Figure
from simdeck.envs.metadrive import Action, MetaDriveMacroEnv

MAP_SEEDS = range(1, 6)
EPISODE_STEPS, TIMED_STEPS = 9, 5
HIGHWAY = {"lane_num": 5, "lane_width": 3.5}
TARGETS = {"metadrive": 12, "bullet": 30}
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
        closing(MetaDriveMacroEnv(HIGHWAY, engine="bullet")) as fast,
    ):
        envs = {"metadrive": real, "bullet": fast}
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
                cars[name] += len(env._episode.fleet.cars)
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
            yield Figure(f"{name}: episode, against stock with {rate}", stock_ms / episode_ms)


def time_physics(env, seconds: Counter, key) -> None:
    """Add this episode's time in `doPhysics` to `seconds[key]`."""
    physics, fleet = env._world.physics, env._episode.fleet

    def do_physics(*arguments):
        seconds[key] += cpu_seconds(physics.do_physics, *arguments)

    timed = SimpleNamespace(do_physics=do_physics, contact_test=physics.contact_test)
    fleet._world = SimpleNamespace(physics=timed, remove_car=env._world.remove_car)


def outside_physics() -> Iterator[Figure]:
    few = MetaDriveMacroEnv(HIGHWAY, engine="bullet")
    many = MetaDriveMacroEnv(HIGHWAY, engine="bullet", map="S" * 50, traffic_range_m=2300)
    total_s, physics_s, cars = Counter(), Counter(), Counter()
    for seed in MAP_SEEDS:
        for env in (few, many):
            env.reset(seed=seed, options={"map_seed": seed})
            cars[env] += len(env._episode.fleet.cars)
            time_physics(env, physics_s, env)
        for _ in range(TIMED_STEPS):
            for env in (few, many):
                total_s[env] += cpu_seconds(env.step, Action.SLOWER)
    yield Figure("bullet: step, against its time in doPhysics", total_s[few] / physics_s[few], at_most=2)
    yield Figure("bullet: cars on the crowded road, against the usual", cars[many] / cars[few], at_least=10)
    outside_s = total_s - physics_s
    yield Figure("bullet: time outside doPhysics there", outside_s[many] / outside_s[few], at_most=10)


def measure() -> Iterator[Figure]:
    yield from against_stock()
    yield from outside_physics()
