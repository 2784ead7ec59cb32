"""A path along lanes, and where on it something is. Points are complex numbers, x + iy."""

import cmath
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.carla.measurements import GO_STRAIGHT, TURN_LEFT, TURN_RIGHT

Points = NDArray[np.complex128]

BRAKING_M_S2 = 2.5
_CORNERING_M_S2 = 2.0
_TURN_RAD = math.radians(35)
_CURVATURE_SPAN = 3


@dataclass(frozen=True, eq=False)
class Passage:
    """A route's way through one junction."""

    junction: int
    nodes: tuple[int, int]
    """The last node before the junction, and the last one in it."""
    enter_m: float
    leave_m: float
    command: str
    points: Points


class Route:
    """A polyline with about a metre between its points, of which each is a node of the town.

    `half_widths_m` is 0 where the line is not a lane's centre, and `junctions` is -1 outside one.
    """

    def __init__(
        self,
        nodes: Sequence[int],
        points: Points,
        half_widths_m: Sequence[float],
        junctions: Sequence[int],
    ) -> None:
        steps = np.diff(points)
        along = np.concatenate([[0.0], np.cumsum(np.abs(steps))])
        headings = np.append(steps, steps[-1])
        headings /= np.abs(headings)
        self.nodes, self.half_widths_m, self.junctions = nodes, half_widths_m, junctions
        self.array = points
        # Lists, because each step reads single entries.
        self.points: list[complex] = points.tolist()
        self.headings: list[complex] = headings.tolist()
        self.along_m: list[float] = along.tolist()
        self.safe_speeds_m_s: list[float] = _safe_speeds(headings, along).tolist()
        self.passages = self._find_passages()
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

    def _find_passages(self) -> list[Passage]:
        passages = []
        for junction, group in groupby(range(len(self.nodes)), self.junctions.__getitem__):
            if junction < 0:
                continue
            inside = list(group)
            before, last = max(inside[0] - 1, 0), inside[-1]
            turn = cmath.phase(self.headings[last] / self.headings[before])
            # CARLA's axes are left-handed: a growing yaw turns right.
            command = GO_STRAIGHT if abs(turn) < _TURN_RAD else TURN_RIGHT if turn > 0 else TURN_LEFT
            passages.append(
                Passage(
                    junction,
                    (self.nodes[before], self.nodes[last]),
                    self.along_m[before],
                    self.along_m[last],
                    command,
                    self.array[before : last + 1],
                )
            )
        return passages


def _safe_speeds(headings: Points, along_m: NDArray[np.float64]) -> NDArray[np.float64]:
    """At each point, the most from which gentle braking is enough for every bend ahead."""
    index = np.arange(len(along_m))
    behind, ahead = np.maximum(index - _CURVATURE_SPAN, 0), np.minimum(index + _CURVATURE_SPAN, index[-1])
    curvature = np.abs(np.angle(headings[ahead] / headings[behind])) / (along_m[ahead] - along_m[behind])
    energy = _CORNERING_M_S2 / np.maximum(curvature, 1e-4) + 2 * BRAKING_M_S2 * along_m
    speeds: NDArray[np.float64] = np.sqrt(
        np.minimum.accumulate(energy[::-1])[::-1] - 2 * BRAKING_M_S2 * along_m
    )
    return speeds
