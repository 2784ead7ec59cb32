"""Estimates with intervals, and whether two samples differ beyond noise."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000
_T_DRAWS = 200_000
# Stricter than the intervals' 95%, since one comparison of suites makes many tests.
CHANGE_CONFIDENCE = 0.99


def interquartile_mean(values: NDArray[np.float64]) -> float:
    """The mean without the lowest and the highest quarter."""
    dropped = len(values) // 4
    return float(np.sort(values)[dropped : len(values) - dropped].mean())


def bootstrap_interval(
    values: NDArray[np.float64], statistic: Callable[[NDArray[np.float64]], float]
) -> tuple[float, float] | None:
    """The 95% percentile interval; None for one value, which says nothing of the spread."""
    if len(values) < 2:
        return None
    random = np.random.default_rng(0)
    resampled = [statistic(random.choice(values, len(values))) for _ in range(_RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """Welch's t-test. Unlike the bootstrap, it allows for how little a few episodes say."""
    if min(len(first), len(second)) < 2 or np.isclose(np.mean(first), np.mean(second), rtol=1e-9, atol=0):
        return False
    squared_errors = np.array([np.var(each, ddof=1) / len(each) for each in (first, second)])
    if not squared_errors.any():
        return True
    shares = squared_errors / squared_errors.sum()
    freedom = 1 / (shares[0] ** 2 / (len(first) - 1) + shares[1] ** 2 / (len(second) - 1))
    # Drawn, as numpy has no quantile function for the t distribution.
    critical = np.quantile(abs(np.random.default_rng(0).standard_t(freedom, _T_DRAWS)), CHANGE_CONFIDENCE)
    return bool(abs(np.mean(first) - np.mean(second)) > critical * np.sqrt(squared_errors.sum()))
