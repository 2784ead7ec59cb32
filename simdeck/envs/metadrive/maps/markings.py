"""A map's painted lines as short segments, and its roads as polygons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.maps.network import OPENS, Line, Network, Table, points_on

Points = NDArray[np.float64]

_PIECE_M, _DASH_M, _SHORTEST_DASH_M = 5.0, 3.0, 1.5
_ARC_STEP_RAD = 0.1


class Markings(NamedTuple):
    """The pieces of a map's painted lines."""

    segments: Points
    """Both ends of each piece of line: (n, 2, 2). None is longer than 5 m."""
    kinds: NDArray[np.int32]
    """The `Line` of each."""


def lane_markings(network: Network) -> Markings:
    lanes = network.lanes
    rightmost = lanes[lanes["place"] == network.roads["lane_count"][lanes["road"]] - 1]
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


def road_outlines(network: Network, roads: Sequence[int]) -> list[Points]:
    outlines = []
    for road in network.roads[roads]:
        count = int(road["lane_count"])
        leftmost, rightmost = network.lanes[[road["first_lane"], road["first_lane"] + count - 1]]
        if leftmost["curvature"] == 0 and leftmost["length_m"] - rightmost["length_m"] > 1:  # A ramp's lane.
            outlines.append(_outline(rightmost, 1))
            count -= 1
        outlines.append(_outline(leftmost, count))
    return outlines


def _outline(leftmost: Table, lane_count: int) -> Points:
    point_count = 2 + int(abs(leftmost["curvature"]) * leftmost["length_m"] / _ARC_STEP_RAD)
    out = np.arange(point_count) * (leftmost["length_m"] / (point_count - 1))
    lateral_m = np.repeat([-0.5, lane_count - 0.5], point_count) * leftmost["width_m"]
    lateral_m[point_count:] -= _narrowing_m(leftmost, out[::-1])
    return points_on(leftmost, np.concatenate([out, out[::-1]]), lateral_m)[:, :2]


def _narrowing_m(lanes: Table, along_m: Any) -> Any:
    """How far a taper's right edge lies inside that of a whole lane."""
    return lanes["width_m"] * ((lanes["taper"] == OPENS) - lanes["taper"] * along_m / lanes["length_m"])
