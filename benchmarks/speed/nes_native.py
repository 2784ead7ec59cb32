"""A step of `make("nes_rom")` on the native engine, against the same on libretro. It needs two idle cores.

The two engines take turns in one process. In a turn each goes back to the same snapshot, which is not timed,
and plays the same 25 random actions; the figures compare the median turns, by the wall clock. efp idles for
most of a frame, BladeBuster in play for half, and high-hopes never. The last two are in the folder `other`
of christopherpow/nes-test-roms, a copy of which SIMDECK_NES_TEST_ROMS names. Workers: 32 envs under random
actions, resets included, in two workers and in one. The compile is that of a new process with an empty cache.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import simdeck
from benchmarks.speed.vector import lock_step, two_workers
from benchmarks.timing import Figure

STEPS, ROUNDS, ENVS = 25, 40, 32
EFP = Path("/usr/share/nes/efp.nes")
BLADEBUSTER = Path(__file__).parents[2] / "examples" / "bladebuster" / "game.yaml"


def measure() -> Iterator[Figure]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    yield from speed()
    config = {"extends": "nes_rom", "env": {"rom": str(EFP), "engine": "native"}}
    yield from two_workers("efp", config, partial(lock_step, steps=STEPS), rounds=21, count=ENVS)
    yield Figure("the first compile", _compile_seconds(), "s", at_most=60)


def speed(clock=time.perf_counter, rounds: int = ROUNDS) -> Iterator[Figure]:
    cases = [("efp", EFP, "detect", 0, 12)]
    if folder := os.environ.get("SIMDECK_NES_TEST_ROMS"):
        cases += [
            ("BladeBuster", Path(folder, "other", "BladeBuster.nes"), str(BLADEBUSTER), 100, 6),
            ("high-hopes", Path(folder, "other", "high-hopes.nes"), {"frame_reward": 1}, 150, 3),
        ]
    else:
        print("  BladeBuster and high-hopes are skipped: SIMDECK_NES_TEST_ROMS is not set")
    for name, rom, game, lead_in, target in cases:
        seconds = _race({"rom": str(rom), "game": game}, lead_in, clock, rounds)
        yield Figure(f"{name}: a step on native", seconds["native"] / STEPS * 1e6, "us")
        yield Figure(
            f"{name}: its speed over libretro", seconds["libretro"] / seconds["native"], at_least=target
        )


def _race(options: dict, lead_in: int, clock, rounds: int) -> dict[str, float]:
    engines = ("libretro", "native")
    envs = {each: simdeck.make({"extends": "nes_rom", "env": options | {"engine": each}}) for each in engines}
    first = envs["libretro"]
    actions = np.random.default_rng(0).integers(first.action_space.n, size=lead_in + STEPS).tolist()
    first.reset(seed=0)
    for action in actions[:lead_in]:
        first.step(action)
    start, times = first.unwrapped.snapshot(), {each: [] for each in engines}
    for _ in range(rounds):
        for engine, env in envs.items():
            env.reset(options={"state": start})
            began = clock()
            for action in actions[lead_in:]:
                env.step(action)
            times[engine].append(clock() - began)
    for env in envs.values():
        env.close()
    return {engine: statistics.median(each) for engine, each in times.items()}


def _compile_seconds() -> float:
    code = "import simdeck; simdeck.make('nes_demo', ['env.engine=native']).reset()"
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=600)
        return time.perf_counter() - began
