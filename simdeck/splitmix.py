"""Random numbers inside kernels, by the SplitMix64 generator, whose whole state is one field of a row."""

from typing import Any

import numpy as np

from simdeck.kernels import inner

_GAMMA, _MIX = np.uint64(0x9E3779B97F4A7C15), (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


@inner
def uniform(row: Any) -> float:
    """The next number from 0 to 1 of the row's `random_state`."""
    row.random_state += _GAMMA
    bits = (row.random_state ^ (row.random_state >> np.uint64(30))) * _MIX[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX[1]
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
