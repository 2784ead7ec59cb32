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
) -> bool:
    """Divide each row of values by the spread of its slot's moments, once those include the row's sample.

    Returns whether all the samples are finite.

    Args:
        moments: Counts, means and variances, with a row for each slot. They are not changed.
        weight: What a sample counts for: 1, or 0 if the moments are frozen.
        centre: How much of the mean is taken off first: 1 or 0.
    """
    (counts, means, variances), is_finite = moments, True
    for row in range(len(slots)):
        slot = slots[row]
        share = weight / (counts[slot, 0] + weight)
        for column in range(samples.shape[1]):
            shift = samples[row, column] - means[slot, column]
            is_finite &= np.isfinite(shift)
            mean = means[slot, column] + share * shift
            variance = (1 - share) * (variances[slot, column] + share * (shift * shift))
            scaled = (values[row, column] - centre * mean) / np.sqrt(variance + epsilon)
            out[row, column] = min(max(scaled, -clip), clip)
    return is_finite


@kernel
def absorb(
    samples: NDArray[Any], order: NDArray[np.intp], before: tuple[Floats, Floats, Floats], after: Floats
) -> bool:
    """Add the samples to each set of moments. Returns whether every variance is finite.

    Args:
        order: Of the samples. It fixes how the sums are rounded.
        before: Counts, means and variances, with a row for each set.
        after: Zeros, which become the means and the variances.
    """
    counts, means, variances = before
    mean, squares, is_finite = after[0, 0], after[1, 0], True
    for row in order:
        for column in range(len(mean)):
            mean[column] += samples[row, column]
    for column in range(len(mean)):
        mean[column] /= len(order)
    for row in order:
        for column in range(len(mean)):
            shift = samples[row, column] - mean[column]
            squares[column] += shift * shift
    for each in range(len(counts) - 1, -1, -1):  # The first set's place holds the samples' own moments.
        share = len(order) / (counts[each, 0] + len(order))
        for column in range(len(mean)):
            shift = mean[column] - means[each, column]
            earlier = (1 - share) * (variances[each, column] + share * (shift * shift))
            after[1, each, column] = earlier + share * (squares[column] / len(order))
            after[0, each, column] = means[each, column] + share * shift
            is_finite &= np.isfinite(after[1, each, column])
    return is_finite
