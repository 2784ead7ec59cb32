"""Measures: the figures of an episode, other than its return, that an env reports in `info`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from simdeck.core.checks import finite_number
from simdeck.core.rows import BatchStep, Indices

Over = Literal["last", "any", "sum"]

MAIN_MEASURES = ("success", "won", "win")
"""The first of these that an env has is what reports lead with, and what tells a failure."""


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


class MeasureTotals:
    """Each row's measures in its current game."""

    def __init__(self, measures: Mapping[str, Measure], row_count: int) -> None:
        self._measures = measures
        self._of_all_steps = {name: each for name, each in measures.items() if each.over != "last"}
        self._totals = {name: np.zeros(row_count) for name in self._of_all_steps}
        self._known = {name: np.zeros(row_count, np.bool_) for name in self._of_all_steps}
        self._last_infos: dict[int, dict[str, Any]] = {}
        self._last_keys = {each.key for each in measures.values() if each.over == "last"}

    def restart(self, rows: Indices) -> None:
        for name in self._of_all_steps:
            self._totals[name][rows] = self._known[name][rows] = 0
        if self._last_infos:
            for row in rows.tolist():
                self._last_infos.pop(row, None)

    def add(self, step: BatchStep) -> None:
        infos, rows = step.infos, step.rows
        for name, measure in self._of_all_steps.items():
            if measure.key in infos:
                values, has = infos[measure.key], infos.has(measure.key)
                if type(values) is not np.ndarray or values.dtype.kind not in "biuf" or values.ndim > 1:
                    what = f"the measure {name} (info[{measure.key!r}])"
                    values = [finite_number(each.get(measure.key, 0), what) for each in infos.dicts()]
                self._totals[name][rows] = measure.fold(self._totals[name][rows], values)
                self._known[name][rows[has]] = True
        if self._last_keys and len(ended := step.done.nonzero()[0]):
            last = infos.take(ended, self._last_keys).dicts()
            self._last_infos.update(zip(rows[ended].tolist(), last, strict=True))

    def of(self, row: int, where: str) -> dict[str, float]:
        """Those that the row's infos had. `where` starts the `BadResultError` of one that is no number."""
        found, last = {}, self._last_infos.get(row, {})
        for name, measure in self._measures.items():
            if measure.over == "last" and measure.key in last:
                value = last[measure.key]
            elif measure.over != "last" and self._known[name][row]:
                value = self._totals[name][row]
            else:
                continue
            found[name] = finite_number(value, f"{where}: the measure {name} (info[{measure.key!r}])")
        return found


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


def went_wrong(measures: Mapping[str, float]) -> bool:
    """Whether an episode with these measures fell short of success, or had a crash on the way."""
    outcome = next((measures[name] for name in MAIN_MEASURES if name in measures), 1)
    return outcome < 1 or measures.get("crash", 0) > 0
