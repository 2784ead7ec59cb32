"""The `metadrive` env's native engine against stock MetaDrive 0.4.3's `MetaDriveEnv`.

All drive whole episodes on the same six stored maps, with three blocks and a traffic density of 0.1.
MetaDrive's expert is at the wheel, and its own time is left out. Times are CPU seconds in `reset` and `step`,
and the contenders take turns after each of stock's episodes.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import numpy as np

import simdeck
from benchmarks.timing import Figure, interleave
from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.envs.metadrive.continuous.expert import ExpertPolicy
from simdeck.envs.metadrive.continuous.native import simulator
from simdeck.envs.metadrive.engines.guard import import_metadrive, release_engine

MAPS, ENVS, BATCH_STEPS = 6, 64, 400
TASK = {"num_scenarios": MAPS, "vehicle_config": {"lidar": {"num_others": 4}}}


def config(num_envs=1, **options):
    env = {"type": "metadrive", "engine": "native", **TASK, **options}
    return {"env": env, "vector": {"num_envs": num_envs, "executor": "serial"}}


class Clock:
    """CPU seconds and env steps, by contender."""

    def __init__(self):
        self.seconds, self.steps = Counter(), Counter()

    def time(self, name, steps, call, *arguments, **keywords):
        start = time.thread_time()  # After the expert's turn, BLAS's other threads spin for a while.
        result = call(*arguments, **keywords)
        self.seconds[name] += time.thread_time() - start
        self.steps[name] += steps
        return result

    def episode(self, name, env, expert, **reset):
        observation, over = self.time(name, 0, env.reset, **reset)[0], False
        while not over:
            observation, _, *ends, _ = self.time(name, 1, env.step, expert.act(observation))
            over = any(ends)

    def step_us(self, name):
        return 1e6 * self.seconds[name] / self.steps[name]


def stock_env():
    import_metadrive()
    from metadrive.envs import MetaDriveEnv

    stock = MetaDriveEnv(TASK | {"horizon": 1000, "log_level": 50})
    for seed in range(MAPS):
        stock.reset(seed=seed)
    return stock


def against_stock() -> Iterator[Figure]:
    clock, run_episodes = Clock(), simulator.run_episodes
    with (
        closing(stock_env()) as stock,
        simdeck.make(config()) as one,
        closing(simdeck.make_vec(config(ENVS))) as many,
    ):
        expert = ExpertPolicy(one.observation_space, one.action_space, one.unwrapped.options.model_dump())
        observations, _ = many.reset(seed=0)
        for _ in range(BATCH_STEPS):  # Until the envs are at all stages of their episodes.
            observations, *_ = many.step(expert.act(observations))
        for seed in range(MAPS):
            clock.episode("stock", stock, expert, seed=seed)
            for _ in range(5):
                clock.episode("one env", one, expert, options={"map_seed": seed})
            simulator.run_episodes = lambda *arguments: clock.time("kernel", 0, run_episodes, *arguments)
            ended = np.zeros(ENVS, bool)
            for _ in range(BATCH_STEPS):  # The step after an end is a reset, and counts as no step.
                actions = expert.act(observations)
                observations, _, *ends, _ = clock.time("64 envs", ENVS - ended.sum(), many.step, actions)
                ended = ends[0] | ends[1]
            simulator.run_episodes = run_episodes
    for name in ("stock", "one env", "64 envs"):
        yield Figure(f"{name}: an env's step, with its share of resets", clock.step_us(name), "us")
    for name, target in (("one env", 40), ("64 envs", 100)):
        yield Figure(f"{name}: against stock", clock.step_us("stock") / clock.step_us(name), at_least=target)
    share = 100 * clock.seconds["kernel"] / clock.seconds["64 envs"]
    yield Figure("64 envs: share of the time in the kernel", share, "%", at_least=50)


def stored_maps() -> Iterator[Figure]:
    """The real engine and stock cannot both be open, so they take turns in blocks."""
    clock = Clock()
    for _ in range(5):
        with closing(stock_env()) as stock:
            for seed in 3 * list(range(MAPS)):
                clock.time("stock", 1, stock.reset, seed=seed)
        release_engine()
        with MetaDriveContinuousEnv(TASK) as real:
            for turn, seed in enumerate(4 * list(range(MAPS))):
                clock.time("real" if turn >= MAPS else "new", 1, real.reset, options={"map_seed": seed})
    yield Figure("stock: reset onto a stored map", clock.step_us("stock") / 1000, "ms")
    ratio = clock.step_us("real") / clock.step_us("stock")
    yield Figure("real engine: reset onto a stored map, against stock", ratio, at_most=1)


def scaling() -> Iterator[Figure]:
    """The ego stands still, and all the traffic drives."""
    traffic = {"traffic_mode": "respawn", "num_scenarios": 1, "max_steps": None, "crash_vehicle_done": False}
    traffic |= {"out_of_road_done": False, "traffic_density": 0.3}
    cases = {"few envs": (32, 3), "many envs": (320, 3), "few cars": (32, "XS"), "many cars": (32, "XS" * 12)}
    vectors, cars = {}, {}
    for name, (count, blocks) in cases.items():
        vectors[name] = simdeck.make_vec(config(count, map=blocks, **traffic))
        vectors[name].reset(seed=0)
        with MetaDriveContinuousEnv(traffic, engine="native", map=blocks) as env:
            env.reset()
            cars[name] = count * len(env.simulator.bodies)
    calls = {
        name: lambda envs=envs: envs.step(np.zeros((envs.num_envs, 2))) for name, envs in vectors.items()
    }
    seconds = interleave(calls, rounds=100, clock=time.process_time)
    for envs in vectors.values():
        envs.close()
    for what in ("envs", "cars"):
        more = cars[f"many {what}"] / cars[f"few {what}"]
        ratio = seconds[f"many {what}"] / seconds[f"few {what}"] / more
        yield Figure(f"time for each car with {more:.0f} times the {what}", ratio, at_most=1.5)


def measure() -> Iterator[Figure]:
    yield from against_stock()
    yield from stored_maps()
    yield from scaling()
