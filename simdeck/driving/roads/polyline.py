"""A route or a path as a table of points, and where on it something is."""

import math
from typing import Any, Protocol

import numpy as np

from simdeck.kernels import Array, Table, inlined, kernel, new_table


class Point(Protocol):
    """A point of a polyline, with the direction to the next one. The last has that of the one before."""

    x: float
    y: float
    z: float
    cos: float
    sin: float
    along_m: float
    # How far the edges of the carriageway are.
    left_m: float
    right_m: float


def polyline(xy: Array, left_m: Any = 1.75, right_m: Any = 1.75) -> Table[Point]:
    """The table for two or more rows of x and y, of which no two in a row are equal."""
    steps = np.diff(xy, axis=0)
    lengths_m = np.hypot(*steps.T)
    cos, sin = np.append(steps / lengths_m[:, None], steps[-1:] / lengths_m[-1], axis=0).T
    points: Table[Point] = new_table(Point, len(xy), x=xy[:, 0], y=xy[:, 1], cos=cos, sin=sin)
    points["along_m"][1:], points["left_m"], points["right_m"] = np.cumsum(lengths_m), left_m, right_m
    return points


@kernel(forceinline=True)
def locate(points: Table[Point], index: int, x: float, y: float) -> tuple[int, float, float]:
    """The nearest point to be reached from `index`, the distance along, and the offset to the right."""
    while index + 1 < len(points) and _squared_gap(points[index + 1], x, y) <= _squared_gap(
        points[index], x, y
    ):
        index += 1
    while index > 0 and _squared_gap(points[index - 1], x, y) < _squared_gap(points[index], x, y):
        index -= 1
    along_m, right_m = from_point(points[index], x, y)
    return index, along_m, right_m


@kernel
def coordinates_on(points: Table[Point], x: float, y: float) -> tuple[float, float]:
    """The distance along and the offset to the right, by the nearest of all the segments."""
    nearest, least = 0, math.inf
    for index in range(len(points) - 1):
        along_m, right_m = from_point(points[index], x, y)
        beyond_m = max(points[index].along_m - along_m, along_m - points[index + 1].along_m, 0.0)
        squared = beyond_m * beyond_m + right_m * right_m
        if squared < least:
            nearest, least = index, squared
    return from_point(points[nearest], x, y)


@inlined
def from_point(point: Point, x: float, y: float) -> tuple[float, float]:
    """The distance along the polyline and the offset to its right, as if it went straight on from a point."""
    dx, dy = x - point.x, y - point.y
    return point.along_m + dx * point.cos + dy * point.sin, dx * point.sin - dy * point.cos


@kernel
def index_at(points: Table[Point], along_m: float) -> int:
    """The last point at or before a distance, or else the first."""
    low, high = 0, len(points)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if points[middle].along_m <= along_m else (low, middle)
    return low


@kernel
def point_at(points: Table[Point], along_m: float) -> tuple[float, float]:
    """The x and y at a distance. Past either end the polyline goes straight on."""
    point = points[index_at(points, along_m)]
    return point.x + point.cos * (along_m - point.along_m), point.y + point.sin * (along_m - point.along_m)


@inlined
def _squared_gap(point: Point, x: float, y: float) -> float:
    return (point.x - x) ** 2 + (point.y - y) ** 2
