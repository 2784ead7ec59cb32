"""Running means and variances, and the file that holds them."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.core.checks import all_finite, require_finite
from simdeck.errors import BadResultError
from simdeck.stored import Format, write_atomically

FORMAT = Format("a file of statistics that a normalising wrapper saved")


@dataclass(frozen=True)
class Moments:
    """The count, mean and variance of some samples. Adding two gives those of both sets of samples."""

    count: Any
    """A number, or a column of them where the other fields have a row for each of several sets."""
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    @classmethod
    def prior(cls, shape: tuple[int, ...]) -> "Moments":
        """Mean 0 and variance 1, weighted so lightly that they only steady the first samples."""
        return cls(1e-4, np.zeros(shape), np.ones(shape))

    def take(self, sets: Any) -> "Moments":
        """Those of some of the sets."""
        return Moments(self.count[sets], self.mean[sets], self.variance[sets])

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share, shift = other.count / count, other.mean - self.mean
        variance = (1 - share) * (self.variance + share * (shift * shift)) + share * other.variance
        return Moments(count, self.mean + share * shift, variance)


Statistics = dict[str, Moments]
"""By agent."""


class Samples(NamedTuple):
    """What some rows have added to a normaliser that all the envs of a vector env share."""

    normalizer: Hashable
    rows: NDArray[np.intp]
    values: NDArray[Any]
    basis: Moments | None
    """The moments that they add to, if the vector env had none to send."""


class SharedMoments:
    """A vector env's one set of statistics for each of its normalisers.

    In a step each env normalises by these and its own sample, wherever it runs. All the samples are added
    afterwards, in the order of their rows, so the result does not depend on the workers.
    """

    def __init__(self) -> None:
        self.current: dict[Hashable, Moments] = {}
        """Requests hold on to it, so it is replaced and never changed."""
        self.waiting: list[Samples] = []

    def add_waiting(self) -> None:
        """Raises `BadResultError`, and adds nothing, if a variance would not be finite."""
        waiting, self.waiting = self.waiting, []
        updated = dict(self.current)
        for key in dict.fromkeys(each.normalizer for each in waiting):
            parts = [each for each in waiting if each.normalizer == key]
            rows, values = parts[0].rows, parts[0].values
            if len(parts) > 1:
                rows = np.concatenate([each.rows for each in parts])
                values = np.concatenate([each.values for each in parts])
            if basis := updated.get(key) or next((each.basis for each in parts if each.basis), None):
                updated[key] = _with_samples(basis, values, rows.argsort(kind="stable"))
        self.current = updated


def _with_samples(basis: Moments, samples: NDArray[Any], order: NDArray[np.intp]) -> Moments:
    """Each of the basis's sets, of which agents have one each, with all the samples."""
    from simdeck.wrappers.moment_kernels import absorb

    after = np.zeros((2, *basis.mean.shape))
    if not absorb(samples, order, (basis.count, basis.mean, basis.variance), after):
        require_finite(after[1], "the variance of a normaliser")
    return Moments(basis.count + len(order), after[0], after[1])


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
