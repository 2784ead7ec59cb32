"""A route as a polyline, and where on it something is."""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.complex128]


class Polyline:
    """At least two distinct points, about a metre apart, with their heights."""

    def __init__(self, points: Points, heights_m: ArrayLike = 0.0) -> None:
        steps = np.diff(points)
        headings = np.append(steps, steps[-1])
        self.array, self.heights_m = points, np.broadcast_to(heights_m, points.shape)
        # Lists, because each step reads single entries.
        self.points: list[complex] = points.tolist()
        self.headings: list[complex] = (headings / np.abs(headings)).tolist()
        self.along_m: list[float] = [0.0, *np.cumsum(np.abs(steps)).tolist()]
        self.length_m = self.along_m[-1]

    def locate(self, point: complex, index: int) -> tuple[int, float, float]:
        """The nearest point to be reached from `index`, the distance along, and the offset to the right."""
        points, last = self.points, len(self.points) - 1
        gap = abs(point - points[index])
        while index < last and (following := abs(point - points[index + 1])) <= gap:
            index, gap = index + 1, following
        while index > 0 and (preceding := abs(point - points[index - 1])) < gap:
            index, gap = index - 1, preceding
        local = (point - points[index]) / self.headings[index]
        return index, self.along_m[index] + local.real, local.imag

    def index_at(self, along_m: float) -> int:
        return bisect_right(self.along_m, along_m, 1) - 1

    def point_at(self, along_m: float) -> complex:
        """Past either end the route goes straight on."""
        index = bisect_right(self.along_m, along_m, 1) - 1
        return self.points[index] + self.headings[index] * (along_m - self.along_m[index])
