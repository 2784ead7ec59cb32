"""The data of a report's line charts: learning curves, and scores along an axis of the matrix."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from simdeck.experiments.bench.ranking import matrix_text
from simdeck.experiments.bench.results import CellResult, CurvePoint, Training
from simdeck.experiments.statistics import mean_interval

MOST_LINES = 24
_RETURN = "return"
_CURVE_POINTS = 60
_CURVE_TITLES = {"train": "While training", "eval": "In evaluations during training"}


@dataclass(frozen=True)
class Axis:
    """A range of values, with round ticks."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = 0 if high - low > 1e-9 * abs(high) else max(1, abs(high) / 10)
        return cls(low - margin, high + margin)

    def share(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 1."""
        low, high, at = (
            math.log(each) if self.logarithmic else each for each in (self.low, self.high, value)
        )
        return (at - low) / (high - low)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(each * decade for each in (1, 2, 5, 10) if each * decade >= rough)
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


class Point(NamedTuple):
    """A mean at `x`, with the bounds of its interval."""

    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    """Lines with bands, by their labels."""

    title: str
    x_label: str
    lines: dict[str, list[Point]]
    x: Axis
    x_ticks: list[float]
    marked: bool
    """Whether the points are few enough to be drawn."""

    @property
    def y(self) -> Axis:
        return Axis.over(value for line in self.lines.values() for point in line for value in point[1:])


def learning_curves(cells: Sequence[CellResult]) -> list[Chart]:
    """Charts of the return and each measure, in training and in evaluation, with a line for each cell."""
    # Cells that share their trainings have one curve.
    trained = {
        found.trainings[0].folder: (matrix_text(cell.matrix) or cell.config, found.trainings)
        for cell in cells
        if (found := cell.measurement) and found.trainings
    }
    if len(trained) > MOST_LINES:
        return []
    points = [point for _, seeds in trained.values() for training in seeds for point in training.curve]
    charts = []
    for name in dict.fromkeys(name for point in points for name in _values(point)):
        for kind, title in _CURVE_TITLES.items():
            bands = {label: _band(seeds, kind, name) for label, seeds in trained.values()}
            if lines := {label: band for label, band in bands.items() if band}:
                x = Axis.over([0, *(point.x for line in lines.values() for point in line)])
                charts.append(Chart(f"{title}: {name}", "steps", lines, x, x.ticks(), kind == "eval"))
    return charts


def matrix_charts(cells: Sequence[CellResult]) -> Iterator[Chart]:
    """For each numeric axis of the matrix, a chart of the return and of each measure along it."""
    for key in dict.fromkeys(key for cell in cells for key in cell.matrix):
        along = [
            (_number(cell.matrix[key]), cell) for cell in cells if key in cell.matrix and cell.measurement
        ]
        values = sorted({x for x, _ in along})
        if len(values) < 2 or not all(map(math.isfinite, values)):
            continue
        by_name: dict[str, dict[str, list[Point]]] = {}
        for x, cell in sorted(along, key=lambda each: each[0]):
            assert cell.measurement
            rest = matrix_text({other: value for other, value in cell.matrix.items() if other != key})
            for name, each in {
                _RETURN: cell.measurement.mean_return,
                **cell.measurement.measure_estimates(),
            }.items():
                line = by_name.setdefault(name, {}).setdefault(
                    f"{cell.policy}, {rest}" if rest else cell.policy, []
                )
                line.append(Point(x, each.value, *(each.interval or (each.value, each.value))))
        axis = Axis(values[0], values[-1], logarithmic=values[0] > 0 and values[-1] >= 20 * values[0])
        ticks = values[:: math.ceil(len(values) / 8)]
        for name, lines in by_name.items():
            if len(lines) <= MOST_LINES:
                yield Chart(f"When measured: {name}", key, lines, axis, ticks, len(values) <= 30)


def _band(trainings: Sequence[Training], kind: str, name: str) -> list[Point]:
    """The mean over seeds with its interval, at the steps that every seed's curve covers."""
    curves = [
        np.array(
            [
                (point.steps, _values(point)[name])
                for point in each.curve
                if point.kind == kind and name in _values(point)
            ]
        )
        for each in trainings
    ]
    if not all(len(curve) for curve in curves):
        return []
    steps = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    steps = steps[
        (steps >= max(curve[0, 0] for curve in curves)) & (steps <= min(curve[-1, 0] for curve in curves))
    ]
    if len(steps) > _CURVE_POINTS:
        steps = np.linspace(steps[0], steps[-1], _CURVE_POINTS)
    by_step = np.array([np.interp(steps, *curve.T) for curve in curves]).T
    return [
        Point(float(x), float(seeds.mean()), *(mean_interval(seeds) or (float(seeds[0]), float(seeds[0]))))
        for x, seeds in zip(steps, by_step, strict=True)
    ]


def _values(point: CurvePoint) -> dict[str, float]:
    return {_RETURN: point.mean_return, **point.measures}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
