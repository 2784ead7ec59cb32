"""A map's painted lines as short segments, and its roads as quadrilaterals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.roads.lanes import OPENS, Lane, Line, Road, point_on, points_on, right_edge
from simdeck.kernels import Table, inner, kernel

Points = NDArray[np.float64]

_PIECE_M, _DASH_M, _SHORTEST_DASH_M = 5.0, 3.0, 1.5
_ARC_STEP_RAD = 0.1


class Markings(NamedTuple):
    """The pieces of a map's painted lines."""

    segments: Points
    """Both ends of each piece of line: (n, 2, 2). None is longer than 5 m."""
    kinds: NDArray[np.int32]
    """The `Line` of each."""


def lane_markings(lanes: Any) -> Markings:
    """The lines of a table of lanes."""
    rightmost = lanes[lanes["right_line"] != Line.ABSENT]
    edges = np.concatenate([lanes, rightmost])
    kinds = np.concatenate([lanes["left_line"], rightmost["right_line"]])
    lateral_m = np.concatenate([-lanes["width_m"], rightmost["width_m"]]) / 2

    # Solid lines are cut finer on tight bends, to stay close to the arc that a car must not touch.
    finest_m = _ARC_STEP_RAD / np.maximum(np.abs(edges["curvature"]), _ARC_STEP_RAD / _PIECE_M)
    spacing_m = np.where(kinds == Line.BROKEN, _PIECE_M, finest_m)
    counts = np.where(kinds == Line.ABSENT, 0, np.ceil(edges["length_m"] / spacing_m)).astype(int)
    edge = np.repeat(np.arange(len(edges)), counts)
    from_m = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]) * spacing_m[edge]
    broken = kinds[edge] == Line.BROKEN
    to_m = np.minimum(from_m + np.where(broken, _DASH_M, spacing_m[edge]), edges["length_m"][edge])
    keep = ~broken | (to_m - from_m > _SHORTEST_DASH_M)
    edge, along_m = edge[keep], np.stack([from_m[keep], to_m[keep]], axis=1)
    lanes = edges[edge, None]
    points = points_on(lanes, along_m, lateral_m[edge, None] - _narrowing_m(lanes, along_m))
    return Markings(np.ascontiguousarray(points[..., :2]), kinds[edge])


@kernel(allocates=True)
def road_quads(lanes: Table[Lane], roads: Table[Road]) -> Points:
    """The surface of these roads, as the corners of convex pieces: (n, 4, 2)."""
    quads = []
    for road in roads:
        leftmost, rightmost = lanes[road.first_lane], lanes[road.first_lane + road.lane_count - 1]
        has_ramp = leftmost.curvature == 0 and leftmost.length_m - rightmost.length_m > 1
        for part in range(1 + has_ramp):  # A ramp's lane is shorter than the rest of its road.
            lane, more_lanes = (rightmost, 0) if part else (leftmost, road.lane_count - 1 - has_ramp)
            pieces = 1 + int(abs(lane.curvature) * lane.length_m / _ARC_STEP_RAD)
            for piece in range(pieces):
                near = _across(lane, more_lanes, piece * lane.length_m / pieces)
                far = _across(lane, more_lanes, (piece + 1) * lane.length_m / pieces)
                quads.append((near[0], far[0], far[1], near[1]))
    return np.array(quads)


@inner
def _across(lane: Lane, more_lanes: int, along_m: float) -> tuple[tuple[float, float], ...]:
    """The lane's left edge, and the right edge of so many more lanes."""
    right_m = right_edge(lane, along_m) + more_lanes * lane.width_m
    return point_on(lane, along_m, -lane.width_m / 2), point_on(lane, along_m, right_m)


def _narrowing_m(lanes: Any, along_m: Any) -> Any:
    """How far a taper's right edge lies inside that of a whole lane."""
    return lanes["width_m"] * ((lanes["taper"] == OPENS) - lanes["taper"] * along_m / lanes["length_m"])
