"""Running means and variances, and the file that holds them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.checks import all_finite
from simdeck.errors import BadResultError
from simdeck.stored import Format, write_atomically

FORMAT = Format("a file of statistics that a normalising wrapper saved")


@dataclass(frozen=True)
class Moments:
    """The count, mean and variance of some samples. Adding two gives those of both sets of samples."""

    count: float
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    @classmethod
    def prior(cls, shape: tuple[int, ...]) -> "Moments":
        """Mean 0 and variance 1, weighted so lightly that they only steady the first samples."""
        return cls(1e-4, np.zeros(shape), np.ones(shape))

    def with_sample(self, value: Any) -> "Moments":
        return self + Moments(1, value, np.zeros(()))

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share, shift = other.count / count, other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        return Moments(count, self.mean + share * shift, variance)


Statistics = dict[str, Moments]
"""By agent."""


def pooled(each_env: Iterable[Statistics]) -> Statistics:
    """The statistics of all the samples that several envs saw."""
    total: Statistics = {}
    for statistics in each_env:
        for agent, moments in statistics.items():
            total[agent] = total[agent] + moments if agent in total else moments
    return total


def write_statistics(path: Path, statistics: Mapping[str, Moments]) -> None:
    agents = {
        agent: {name: np.asarray(value).tolist() for name, value in vars(moments).items()}
        for agent, moments in statistics.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps({"format": FORMAT.number, "agents": agents}, allow_nan=False))


def read_statistics(path: Path) -> Statistics:
    """Raises `ConfigError` unless the file holds finite statistics."""
    return FORMAT.read(
        path, lambda stored: {agent: _moments(each) for agent, each in stored["agents"].items()}
    )


def _moments(stored: Mapping[str, Any]) -> Moments:
    count, mean, variance = (np.array(stored[name], np.float64) for name in ("count", "mean", "variance"))
    if not all(map(all_finite, (count, mean, variance))) or count <= 0 or (variance < 0).any():
        raise BadResultError("it holds a number that is not finite, or a negative count or variance")
    if mean.shape != variance.shape:
        raise BadResultError("its means and variances differ in shape")
    return Moments(float(count), mean, variance)
