"""Estimates with 95% intervals, and whether two samples differ beyond noise.

Intervals use `scipy.special`, since importing `scipy.stats` would add a second to every run.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

CONFIDENCE = 0.95
# Stricter than the intervals' 95%, since one comparison of suites makes many tests.
CHANGE_CONFIDENCE = 0.99
_TAIL = (1 - CONFIDENCE) / 2
_NORMAL_QUANTILE = NormalDist().inv_cdf(1 - _TAIL)


def mean_interval(values: NDArray[np.float64]) -> Interval | None:
    """Student's t interval of a mean; None for one value, which says nothing of the spread."""
    if len(values) < 2:
        return None
    return _t_interval(values.mean(), values.std(ddof=1) / math.sqrt(len(values)), len(values) - 1)


def share_interval(values: NDArray[np.float64], trials: int | None = None) -> Interval | None:
    """The interval of a mean of values from 0 to 1. Unlike t's, it is not a point after ten wins in ten.

    It is Clopper and Pearson's, for as many trials as would give the values' spread (Korn and Graubard).

    Args:
        values: Independent shares, such as one for each episode or for each trained agent.
        trials: How many outcomes of 0 or 1 the values are the means of, if they are such means.
    """
    from scipy.special import betaincinv

    if len(values) < 2:
        return None
    share, count = float(values.mean()), float(trials or len(values))
    if trials != len(values) and (squared_error := values.var(ddof=1) / len(values)) > 1e-12:
        few_values = _NORMAL_QUANTILE / _t_quantile(len(values) - 1)
        count = min(share * (1 - share) / squared_error * few_values**2, trials or math.inf)
    wins, losses = share * count, (1 - share) * count
    return (
        float(betaincinv(wins, losses + 1, _TAIL)) if wins else 0.0,
        float(betaincinv(wins + 1, losses, 1 - _TAIL)) if losses else 1.0,
    )


def interquartile_mean(values: NDArray[np.float64]) -> float:
    """The mean without the lowest and the highest quarter."""
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean())


def interquartile_interval(values: NDArray[np.float64]) -> Interval | None:
    """Yuen's interval of the interquartile mean."""
    ordered, cut = np.sort(values), len(values) // 4
    if not cut:
        return mean_interval(values)
    kept = len(values) - 2 * cut
    spread = ordered.clip(ordered[cut], ordered[-cut - 1]).var() * len(values)
    # Yuen's own error covers 92 to 94% below twenty values. This factor vanishes as they grow.
    widening = (kept + 1) / kept
    return _t_interval(interquartile_mean(values), math.sqrt(widening * spread / kept / (kept - 1)), kept - 1)


def differ(first: Sequence[float], second: Sequence[float], confidence: float = CHANGE_CONFIDENCE) -> bool:
    """Whether Welch's t-test tells the means of two samples apart."""
    from scipy import stats

    if min(len(first), len(second)) < 2 or np.isclose(np.mean(first), np.mean(second), rtol=1e-9, atol=0):
        return False
    moments = [
        figure for each in (first, second) for figure in (np.mean(each), np.std(each, ddof=1), len(each))
    ]
    return bool(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue < 1 - confidence)


def _t_interval(centre: float, error: float, freedom: int) -> Interval:
    margin = error * _t_quantile(freedom)
    return float(centre - margin), float(centre + margin)


def _t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - _TAIL))
