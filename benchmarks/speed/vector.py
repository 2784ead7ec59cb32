"""Wall throughput of `make_vec`. It needs two idle cores, and keeps to two.

Against peers: 8 envs in 2 workers, beside Gymnasium's `AsyncVectorEnv` and SB3's `SubprocVecEnv` with
their defaults, under which the caller owns what `step` returns, as here. Each contender takes a burst
of steps in turn, holding the latest observations as a training loop does; the figure is a ratio of
median bursts. Workers: 8 envs of a preset under random actions, resets included, in two workers and
in one. Two unconnected processes with the same envs show what the machine allows: two virtual cores may be
one real one. Growth: `nes_demo` in 2 workers; memory is the proportional set size of the parent and workers.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import gymnasium
import numpy as np
import psutil
from gymnasium.vector import AsyncVectorEnv

from benchmarks.speed._known_cost_env import Busy
from benchmarks.timing import Figure, interleave
from simdeck import make_vec

ENVS = 8
CASES = [
    # Name, the env's options, steps in a burst, target.
    ("a trivial env", {"shape": [4], "dtype": "float32", "step_s": 0.0}, 200, 3.0),
    ("1 ms steps, 84x84x4 uint8", {"shape": [84, 84, 4], "dtype": "uint8", "step_s": 0.001}, 25, 1.25),
    (
        "1 ms steps, 200x200x5 float32",
        {"shape": [200, 200, 5], "dtype": "float32", "step_s": 0.001},
        25,
        1.25,
    ),
]
_held: list[Callable] = []  # In a process of its own, the burst that it plays.


def measure() -> Iterator[Figure]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    yield from cart_poles()
    for case in CASES:
        yield from against_peers(*case)
    yield from two_workers("nes_demo through step", "nes_demo", partial(lock_step, steps=15), rounds=25)
    name = "md_macro on native through send/receive"
    yield from two_workers(name, "md_macro_fast", partial(first_ready, steps=20), rounds=21)
    yield from growth("nes_demo")


def cart_poles() -> Iterator[Figure]:
    with ExitStack() as stack:
        contenders = {
            "AsyncVectorEnv": AsyncVectorEnv([partial(gymnasium.make, "CartPole-v1")] * ENVS),
            "simdeck": in_workers({"env": {"type": "gymnasium", "id": "CartPole-v1"}}, ENVS, 2),
        }
        bursts = {key: lock_step(stack.enter_context(closing(each)), 200) for key, each in contenders.items()}
        seconds = interleave(bursts, rounds=25)
    for contender, each in seconds.items():
        yield Figure(f"CartPole: {contender}", ENVS * 200 / each, "steps/s")
    yield Figure("CartPole: over AsyncVectorEnv", seconds["AsyncVectorEnv"] / seconds["simdeck"], at_least=3)


def against_peers(name: str, options: dict, steps: int, target: float) -> Iterator[Figure]:
    from stable_baselines3.common.vec_env import SubprocVecEnv

    factories = [partial(Busy, **options)] * ENVS
    with ExitStack() as stack:
        contenders = {
            "AsyncVectorEnv": AsyncVectorEnv(factories),
            "SubprocVecEnv": SubprocVecEnv(factories, start_method="fork"),  # It only starts sooner so.
            "simdeck": in_workers(
                {"env": {"type": "benchmarks.speed._known_cost_env:Busy", **options}}, ENVS, 2
            ),
        }
        bursts = {
            key: lock_step(stack.enter_context(closing(each)), steps) for key, each in contenders.items()
        }
        seconds = interleave(bursts, rounds=15)
    for contender, each in seconds.items():
        yield Figure(f"{name}: {contender}", ENVS * steps / each, "steps/s")
    ours = seconds.pop("simdeck")
    yield Figure(f"{name}: over the better peer", min(seconds.values()) / ours, at_least=target)
    if ideal_s := steps * ENVS * options["step_s"] / 2:
        yield Figure(f"{name}: the same with no overhead at all", min(seconds.values()) / ideal_s)


def two_workers(name: str, config, burst: Callable, rounds: int, count: int = ENVS) -> Iterator[Figure]:
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        apart = [
            stack.enter_context(ProcessPoolExecutor(1, spawn, _hold, (config, count // 2, burst)))
            for _ in range(2)
        ]

        def play_in(*processes: ProcessPoolExecutor) -> None:
            for future in [each.submit(_play) for each in processes]:
                future.result(timeout=600)

        contenders = {
            "one": burst(stack.enter_context(in_workers(config, count, 1))),
            "two": burst(stack.enter_context(in_workers(config, count, 2))),
            "one apart": partial(play_in, apart[0], apart[0]),
            "two apart": partial(play_in, *apart),
        }
        seconds = interleave(contenders, rounds)
    yield Figure(f"{name}: two workers over one", seconds["one"] / seconds["two"], at_least=1.7)
    yield Figure(f"{name}: two unconnected processes over one", seconds["one apart"] / seconds["two apart"])


def _hold(config, count: int, burst: Callable) -> None:
    _held.append(burst(make_vec(config, {"seed": 0, "vector.num_envs": count, "vector.executor": "serial"})))


def _play() -> None:
    _held[0]()


def growth(preset: str) -> Iterator[Figure]:
    bursts, megabytes = {}, {}
    with ExitStack() as stack:
        for count in (8, 44, 80):
            before = memory_megabytes()
            bursts[count] = lock_step(stack.enter_context(in_workers(preset, count, 2)), 320 // count)
            bursts[count]()
            megabytes[count] = memory_megabytes() - before
        seconds = interleave({"few": bursts[8], "many": bursts[80]}, rounds=7)
    slowdown = seconds["many"] / seconds["few"]
    yield Figure(f"{preset}: time per env step, 80 envs over 8", slowdown, at_most=1.25)
    earlier, later = megabytes[44] - megabytes[8], megabytes[80] - megabytes[44]
    yield Figure(f"{preset}: memory per env", (earlier + later) / 72, "MB")
    yield Figure(f"{preset}: memory of envs 45-80 over envs 9-44", later / earlier, at_most=1.25)


def in_workers(config, count: int, workers: int):
    return make_vec(config, {"seed": 0, "vector.num_envs": count, "vector.workers": workers})


def lock_step(envs, steps: int) -> Callable[[], object]:
    actions = random_actions(envs, steps)
    envs.reset()

    def burst() -> object:
        for batch in actions:
            result = envs.step(batch)
        return result

    return burst


def first_ready(envs, steps: int) -> Callable[[], None]:
    """As many env steps as `lock_step`, ending with none under way."""
    actions = random_actions(envs, steps).ravel()
    envs.reset()

    def burst() -> None:
        envs.send(actions[: envs.num_envs])
        for first in range(envs.num_envs, len(actions), 2):
            envs.send(actions[first : first + 2], envs.receive(2)[0])
        envs.receive()

    return burst


def random_actions(envs, steps: int) -> np.ndarray:
    space = getattr(envs, "single_action_space", envs.action_space)
    return np.random.default_rng(0).integers(space.n, size=(steps, envs.num_envs))


def memory_megabytes() -> float:
    parent = psutil.Process()
    return sum(each.memory_full_info().pss for each in [parent, *parent.children(recursive=True)]) / 1e6
