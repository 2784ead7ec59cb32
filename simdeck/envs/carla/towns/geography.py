"""Latitude and longitude, as a polynomial of a place in a town."""

import numpy as np

from simdeck.kernels import Array

_POWERS = [(x, y) for x in range(4) for y in range(4 - x)]


def geography_terms(positions: Array) -> Array:
    """A row for each position, which times a survey's `geography` gives its latitude and longitude."""
    east_km, north_km = positions.real / 1000, positions.imag / 1000
    return np.column_stack([east_km**x * north_km**y for x, y in _POWERS])
