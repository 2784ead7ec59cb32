"""Resident memory of `nes_demo` over a long life.

python -m benchmarks.robustness.soak_nes [key=value ...]
"""

import gc
import sys

import psutil

import simdeck
from benchmarks.timing import Figure

LIMIT_MIB = 4


def resident_mib() -> float:
    gc.collect()
    return psutil.Process().memory_info().rss / 2**20


def growth_over_steps(steps: int, overrides: list[str]) -> float:
    """MiB gained by random play, resets included, after a warm-up."""
    with simdeck.make("nes_demo", overrides=overrides) as env:
        env.reset(seed=0)
        env.action_space.seed(0)

        def play(count: int) -> float:
            for _ in range(count):
                if any(env.step(env.action_space.sample())[2:4]):
                    env.reset()
            return resident_mib()

        before = play(200)
        return play(steps) - before


def growth_over_cycles(cycles: int, overrides: list[str]) -> float:
    """MiB gained by creating, stepping and closing envs, after a warm-up."""

    def cycle(count: int) -> float:
        for _ in range(count):
            with simdeck.make("nes_demo", overrides=overrides) as env:
                env.reset(seed=0)
                env.step(0)
        return resident_mib()

    before = cycle(5)
    return cycle(cycles) - before


def main(overrides: list[str]) -> int:
    figures = [
        Figure("growth over 200 cycles", growth_over_cycles(200, overrides), "MiB", at_most=LIMIT_MIB),
        Figure("growth over 100,000 steps", growth_over_steps(100_000, overrides), "MiB", at_most=LIMIT_MIB),
    ]
    print(*figures, sep="\n")
    return int(not all(figure.met for figure in figures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
