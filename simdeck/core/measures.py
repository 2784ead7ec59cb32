"""Measures: the figures of an episode, other than its return, that an env reports in `info`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

Over = Literal["last", "any", "sum"]


@dataclass(frozen=True)
class Measure:
    """How to read one of an agent's measures from its `info`.

    >>> crash = Measure("crashed", share=True, over="any")
    """

    key: str
    """The key of `info` that holds it."""
    share: bool | None = False
    """Whether it lies from 0 to 1, as a win or a share of trips does. None: if it is only ever 0 or 1."""
    over: Over = "last"
    """An episode's value: that of its `last` step, 1 if `any` step's is not 0, or the `sum` of its steps'."""
    per: str | None = None
    """For a mean over an agent's trips or the like, the measure that counts them. It weights the agents."""

    def __post_init__(self) -> None:
        if self.over not in get_args(Over):
            raise ValueError(f"over should be one of {', '.join(get_args(Over))}, not {self.over!r}")

    def fold(self, so_far: Any, value: Any) -> Any:
        """The episode's value, which starts at 0, after one more step. Takes numbers or arrays."""
        if self.over == "any":
            return np.maximum(so_far, np.sign(np.abs(value, dtype=float)))  # A NaN stays, and is refused.
        return so_far + value if self.over == "sum" else value


def mean_measures(rows: Iterable[Mapping[str, float]], measures: Mapping[str, Measure]) -> dict[str, float]:
    """Each measure's mean over the rows that have it, such as an episode's agents, weighted by its `per`."""
    totals: dict[str, float] = {}
    weights: dict[str, float] = {}
    for row in rows:
        for name, value in row.items():
            per = measures[name].per
            weight = row.get(per, 1.0) if per else 1.0
            totals[name] = totals.get(name, 0.0) + weight * value
            weights[name] = weights.get(name, 0.0) + weight
    return {name: total / weights[name] for name, total in totals.items() if weights[name]}
