"""The normalisers' arithmetic. It is imported only when one is built, since numba is slow to load."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.kernels import kernel

Floats = NDArray[np.float64]


@kernel
def standardize(
    samples: NDArray[Any],
    values: NDArray[Any],
    slots: NDArray[np.intp],
    moments: tuple[Floats, Floats, Floats],
    weight: float,
    centre: float,
    clip: float,
    epsilon: float,
    out: NDArray[Any],
) -> None:
    """Divide each row of values by the spread of its slot's moments, once those include the row's sample.

    Args:
        moments: Counts, means and variances, with a row for each slot. They are not changed.
        weight: What a sample counts for: 1, or 0 if the moments are frozen.
        centre: How much of the mean is taken off first: 1 or 0.
    """
    counts, means, variances = moments
    for row in range(len(slots)):
        slot = slots[row]
        share = weight / (counts[slot, 0] + weight)
        for column in range(samples.shape[1]):
            shift = samples[row, column] - means[slot, column]
            mean = means[slot, column] + share * shift
            variance = (1 - share) * (variances[slot, column] + share * (shift * shift))
            scaled = (values[row, column] - centre * mean) / np.sqrt(variance + epsilon)
            out[row, column] = min(max(scaled, -clip), clip)


@kernel
def measure(samples: NDArray[Any], order: NDArray[np.intp], mean: Floats, variance: Floats) -> None:
    """Add the samples' mean and variance to zeroed arrays. The order fixes how the sums are rounded."""
    for row in order:
        for column in range(len(mean)):
            mean[column] += samples[row, column]
    for column in range(len(mean)):
        mean[column] /= len(order)
    for row in order:
        for column in range(len(mean)):
            shift = samples[row, column] - mean[column]
            variance[column] += shift * shift
    for column in range(len(mean)):
        variance[column] /= len(order)
