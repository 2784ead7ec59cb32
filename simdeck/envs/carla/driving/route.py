"""A path along lanes, with its junctions and its safe speeds. Points are complex numbers, x + iy."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.route import Points, Polyline
from simdeck.envs.carla.measurements import GO_STRAIGHT, TURN_LEFT, TURN_RIGHT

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


class Route(Polyline):
    """A polyline with about a metre between its points, of which each is a node of the town.

    `half_widths_m` is 0 where the line is not a lane's centre, and `junctions` is -1 outside one.
    """

    def __init__(
        self,
        nodes: Sequence[int],
        points: Points,
        heights_m: NDArray[np.float64],
        half_widths_m: Sequence[float],
        junctions: Sequence[int],
    ) -> None:
        super().__init__(points, heights_m)
        self.nodes, self.half_widths_m, self.junctions = nodes, half_widths_m, junctions
        speeds = _safe_speeds(np.array(self.headings), np.array(self.along_m))
        self.safe_speeds_m_s: list[float] = speeds.tolist()
        self.passages = self._find_passages()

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
