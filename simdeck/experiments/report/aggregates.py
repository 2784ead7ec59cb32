"""Figures across tasks, as Agarwal et al. (2021) define them, with intervals by a stratified bootstrap.

A method's scores are an array for each task, whose last axis is the seeds. So one call serves every resample.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from simdeck.experiments.report.comparison import Comparison, Task
from simdeck.experiments.scores import Estimate
from simdeck.experiments.statistics import CONFIDENCE

Floats = NDArray[np.float64]
Scores = Sequence[Floats]

MOST_METHODS = 24
_MOST_METHODS_FOR_ALL_PAIRS = 5
_RESAMPLES, _RESAMPLES_OF_CURVES = 10_000, 2000
_AT_ONCE = 500  # Comparing every pair of seeds takes memory.
_THRESHOLDS = 201


def iqm(scores: Scores) -> Floats:
    """The mean of all tasks' scores together, without the lowest and the highest quarter."""
    ordered = np.sort(np.concatenate(scores, axis=-1))
    cut = ordered.shape[-1] // 4
    return np.asarray(ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1))


def median(scores: Scores) -> Floats:
    """The median of the tasks' means."""
    return np.asarray(np.median([task.mean(axis=-1) for task in scores], axis=0))


def mean(scores: Scores) -> Floats:
    """The mean of the tasks' means."""
    return np.asarray(np.mean([task.mean(axis=-1) for task in scores], axis=0))


def optimality_gap(scores: Scores) -> Floats:
    """How far a score falls short of 1, on average."""
    return 1 - mean([np.minimum(task, 1) for task in scores])


def improvement(first: Scores, second: Scores) -> Floats:
    """The chance that a seed of the first method beats one of the second on a random task. A tie is half."""
    signs = (np.sign(x[..., :, None] - y[..., None, :]) for x, y in zip(first, second, strict=True))
    return np.asarray(np.mean([(1 + each.mean(axis=(-2, -1))) / 2 for each in signs], axis=0))


def profile(scores: Scores, thresholds: Floats) -> Floats:
    """The share of the scores that are above each threshold."""
    return np.asarray(np.mean([(task[..., None] > thresholds).mean(axis=-2) for task in scores], axis=0))


AGGREGATES = {"IQM": iqm, "median": median, "mean": mean, "optimality gap": optimality_gap}


def bootstrap(
    statistic: Callable[..., Floats], *methods: Scores, resamples: int = _RESAMPLES
) -> Floats | None:
    """The bounds of a percentile interval, with each task's seeds resampled. One seed says nothing of it."""
    if any(len(task) < 2 for scores in methods for task in scores):
        return None
    random, figures = np.random.default_rng(0), []
    for _ in range(resamples // _AT_ONCE):
        resampled = ([random.choice(task, (_AT_ONCE, len(task))) for task in scores] for scores in methods)
        figures.append(statistic(*resampled))
    return np.quantile(np.concatenate(figures), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)


def estimate(statistic: Callable[..., Floats], *methods: Scores) -> Estimate:
    bounds = bootstrap(statistic, *methods)
    return Estimate(value=statistic(*methods).item(), interval=None if bounds is None else tuple(bounds))


@dataclass(frozen=True)
class Aggregates:
    """The methods that were scored on every task, on a common scale."""

    bounds: dict[str, tuple[float, float]]
    """By task, the scores that count as 0 and 1."""
    scores: dict[str, Scores]
    """By method, normalised."""
    estimates: dict[str, dict[str, Estimate]]
    """By method, and by the name in `AGGREGATES`."""
    improvements: dict[tuple[str, str], Estimate]

    def profiles(self) -> tuple[Floats, dict[str, tuple[Floats, Floats | None]]]:
        """Thresholds that span the scores, and each method's profile there with its bounds."""
        everything = np.concatenate([[0, 1], *(task for scores in self.scores.values() for task in scores)])
        thresholds = np.linspace(everything.min(), everything.max(), _THRESHOLDS)
        at = partial(profile, thresholds=thresholds)
        return thresholds, {
            method: (at(scores), bootstrap(at, scores, resamples=_RESAMPLES_OF_CURVES))
            for method, scores in self.scores.items()
        }


def aggregate(comparison: Comparison) -> Aggregates | None:
    """None unless there are several tasks, and a method that was scored on all of them."""
    tasks = comparison.tasks
    raw = [
        {name: each.seed_scores(task.measure) for name, each in task.experiments.items()} for task in tasks
    ]
    methods = [name for name in comparison.methods if all(each.get(name) for each in raw)]
    if len(tasks) < 2 or not 0 < len(methods) <= MOST_METHODS:
        return None
    bounds = {task.name: comparison.options.bounds.get(task.name) or _bounds(task) for task in tasks}
    scores: dict[str, Scores] = {
        name: [normalised(each[name], bounds[task.name]) for task, each in zip(tasks, raw, strict=True)]
        for name in methods
    }
    estimates = {
        method: {name: estimate(statistic, own) for name, statistic in AGGREGATES.items()}
        for method, own in scores.items()
    }
    ranked = sorted(methods, key=lambda name: -estimates[name]["IQM"].value)
    pairs = list(combinations(ranked, 2))
    if len(methods) > _MOST_METHODS_FOR_ALL_PAIRS:
        pairs = pairs[: len(methods) - 1]  # The best against each of the others.
    improvements = {(x, y): estimate(improvement, scores[x], scores[y]) for x, y in pairs}
    return Aggregates(bounds, scores, estimates, improvements)


def normalised(scores: Sequence[float], bounds: tuple[float, float]) -> Floats:
    """Where all are equal, all are the best."""
    low, high = bounds
    return (np.array(scores) - low) / (high - low) if high != low else np.ones(len(scores))


def _bounds(task: Task) -> tuple[float, float]:
    """A share has a scale of its own. Any other measure goes from the worst seed's score to the best's."""
    scores = [score for each in task.experiments.values() for score in each.seed_scores(task.measure)]
    low, high = (0.0, 1.0) if task.is_share(task.measure) else (min(scores), max(scores))
    return (low, high) if task.sign > 0 else (high, low)
