"""Estimates with intervals, and whether two samples differ beyond noise."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]
Statistic = Callable[..., Any]
"""A function of an array and `axis`, as `numpy.mean` is."""

_RESAMPLES = 2000
_VALUES_AT_ONCE = 1_000_000
_Z_95 = NormalDist().inv_cdf(0.975)
# From this many values on, the bootstrap of a mean gives the normal interval, at 2,000 times its cost.
_LARGE_SAMPLE = 10_000
# Stricter than the intervals' 95%, since one comparison of suites makes many tests.
CHANGE_CONFIDENCE = 0.99


def interquartile_mean(values: NDArray[np.float64], axis: int = -1) -> Any:
    """The mean without the lowest and the highest quarter."""
    count = values.shape[axis]
    return np.sort(values, axis).take(range(count // 4, count - count // 4), axis).mean(axis)


def bootstrap_interval(values: NDArray[np.float64], statistic: Statistic) -> Interval | None:
    """The 95% percentile interval; None for one value, which says nothing of the spread."""
    if len(values) < 2:
        return None
    random, rows = np.random.default_rng(0), max(1, _VALUES_AT_ONCE // len(values))
    resampled = [
        statistic(random.choice(values, (min(rows, _RESAMPLES - start), len(values))), axis=-1)
        for start in range(0, _RESAMPLES, rows)
    ]
    low, high = np.percentile(np.concatenate(resampled), [2.5, 97.5])
    return float(low), float(high)


def mean_interval(values: NDArray[np.float64]) -> Interval | None:
    """The 95% bootstrap interval of a mean."""
    if len(values) < _LARGE_SAMPLE:
        return bootstrap_interval(values, np.mean)
    mean, margin = float(values.mean()), _Z_95 * float(values.std()) / math.sqrt(len(values))
    return mean - margin, mean + margin


def measure_interval(values: NDArray[np.float64]) -> Interval | None:
    """As `mean_interval`, but Wilson's for a rate. After ten wins in ten, the bootstrap claims certainty."""
    if len(values) < 2 or not np.isin(values, (0, 1)).all():
        return mean_interval(values)
    rate, weight = float(values.mean()), _Z_95**2 / len(values)
    centre, margin = rate + weight / 2, math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return round((centre - margin) / (1 + weight), 12) + 0.0, round((centre + margin) / (1 + weight), 12)


def differ(first: Sequence[float], second: Sequence[float], confidence: float = CHANGE_CONFIDENCE) -> bool:
    """Welch's t-test. Unlike the bootstrap, it allows for how little a few values say."""
    if min(len(first), len(second)) < 2 or np.isclose(np.mean(first), np.mean(second), rtol=1e-9, atol=0):
        return False
    squared_errors = np.array([np.var(each, ddof=1) / len(each) for each in (first, second)])
    if not squared_errors.any():
        return True
    shares = squared_errors / squared_errors.sum()
    freedom = 1 / (shares[0] ** 2 / (len(first) - 1) + shares[1] ** 2 / (len(second) - 1))
    t = abs(np.mean(first) - np.mean(second)) / np.sqrt(squared_errors.sum())
    return t_coverage(float(t), float(freedom)) > confidence


def t_coverage(t: float, freedom: float) -> float:
    """The probability that Student's t lies within ±t.

    Neither numpy nor the standard library has it. With x = sqrt(freedom) tan(a), the density becomes
    cos(a) ** (freedom - 1) on a finite range, which Gauss-Legendre quadrature integrates to six digits.
    """
    # Past 40 / sqrt(freedom) the integrand is zero, and nodes spent there would miss the peak.
    end = min(math.atan(t / math.sqrt(freedom)), 40 / math.sqrt(freedom))
    nodes, weights = np.polynomial.legendre.leggauss(64)
    area = end / 2 * float(weights @ np.cos(end / 2 * (nodes + 1)) ** (freedom - 1))
    return 2 * area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
