"""Interleaved timing, and the table that every benchmark prints."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return not too_low and not (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = {">=": self.at_least, "<=": self.at_most}
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
        verdict = f"  target {target}: {'met' if self.met else 'MISSED'}" if target else ""
        return f"{self.name:<72} {self.value:>10.4g} {self.unit}{verdict}"


def interleave(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The median seconds that each call takes. They take turns, so that noise falls on all alike."""
    for call in contenders.values():
        call()
    times: dict[str, list[float]] = {name: [] for name in contenders}
    names = list(contenders)
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            start = clock()
            contenders[name]()
            times[name].append(clock() - start)
    return {name: statistics.median(samples) for name, samples in times.items()}
