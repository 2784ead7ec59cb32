"""The lines of a report's figures: learning curves, and scores along a numeric setting."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simdeck.experiments.report.aggregates import Floats
from simdeck.experiments.report.comparison import Comparison, labels
from simdeck.experiments.report.experiment import Experiment, Kind
from simdeck.experiments.statistics import mean_interval

_MOST_POINTS = 100


class Line(NamedTuple):
    """Means at `x`, with the bounds of their intervals."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats


Panels = dict[str, dict[str, Line]]
"""By task, and then by method."""


def learning_curve(experiment: Experiment, kind: Kind, measure: str, smooth: float) -> Line | None:
    """The mean over the seeds' smoothed curves with its t interval, where every seed has a curve."""
    curves = [
        np.array(
            [
                (each.x, each.scores[measure])
                for each in seed.curve
                if each.kind == kind and measure in each.scores
            ],
            float,
        )
        for seed in experiment.seeds
    ]
    if not (curves := [curve for curve in curves if len(curve)]):
        return None
    start, end = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    # Seeds reach their points at slightly different steps and times, so the first seed's stand for all.
    x = np.unique(curves[0][:, 0].clip(start, end)) if start <= end else np.array([])
    if len(x) > _MOST_POINTS:
        x = np.linspace(start, end, _MOST_POINTS)
    by_x = np.array(
        [np.interp(x, curve[:, 0], smoothed(curve[:, 0], curve[:, 1], smooth)) for curve in curves]
    ).T
    bounds = np.array([mean_interval(seeds) or (seeds[0], seeds[0]) for seeds in by_x])
    return Line(x, by_x.mean(axis=1), *bounds.T) if len(x) else None


def smoothed(x: Floats, y: Floats, width: float) -> Floats:
    """A moving average over that share of the range. It narrows towards the ends, so that nothing lags."""
    reach = np.minimum(width * np.ptp(x) / 2, np.minimum(x - x[0], x[-1] - x))
    firsts, ends = x.searchsorted(x - reach), x.searchsorted(x + reach, "right")
    sums = np.append(0, y.cumsum())
    return np.asarray((sums[ends] - sums[firsts]) / (ends - firsts))


def numeric_settings(comparison: Comparison) -> Iterator[tuple[str, list[Experiment]]]:
    """Each numeric setting that tells tasks or methods apart, with the experiments that have it."""
    experiments = [each for task in comparison.tasks for each in task.scored().values()]
    for key in dict.fromkeys(key for each in experiments for key in each.task | each.method):
        along = [each for each in experiments if key in each.task | each.method]
        values = {_number((each.task | each.method)[key]) for each in along}
        if len(values) > 1 and all(map(math.isfinite, values)):
            yield key, along


def lines_along(key: str, experiments: Sequence[Experiment], measure: str) -> Panels:
    """The scores against one setting, in a panel and a line for each value of the other settings."""
    tasks = labels([_without(each.task, key) for each in experiments])
    methods = labels([_without(each.method, key) for each in experiments])
    points: dict[str, dict[str, list[tuple[float, ...]]]] = {}
    for task, method, each in zip(tasks, methods, experiments, strict=True):
        if score := each.estimates.get(measure):
            x, bounds = _number((each.task | each.method)[key]), score.interval or (score.value, score.value)
            points.setdefault(task, {}).setdefault(method, []).append((x, score.value, *bounds))
    return {
        task: {method: Line(*np.array(sorted(own)).T) for method, own in lines.items()}
        for task, lines in points.items()
    }


def _without(settings: dict[str, str], key: str) -> dict[str, str]:
    return {other: value for other, value in settings.items() if other != key}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
