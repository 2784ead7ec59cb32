"""A MetaDrive map in the shared task's terms. MetaDrive's y is to the left, so it is mirrored."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from simdeck.driving.roads.lanes import FORWARD, NONE, Line, points_on
from simdeck.driving.route import Points, Polyline
from simdeck.envs.metadrive.maps.network import Network

if TYPE_CHECKING:
    from simdeck.driving.topdown import RoadMap


def _line(lane: Any, lateral_m: float = 0.0) -> Points:
    along_m = np.linspace(0, lane["length_m"], math.ceil(lane["length_m"]) + 1)
    x, y, _ = points_on(lane, along_m, lateral_m).T
    points: Points = x - 1j * y
    return points


def lane_route(network: Network, point: complex) -> Polyline:
    """From the lane at the ego's start to the map's goal, or as far as that lane leads without a change."""
    first_lanes = network.lanes_of(network.route[:1])
    lane = min(first_lanes, key=lambda each: np.abs(_line(network.lanes[each]) - point).min())
    lines = [_line(network.lanes[lane])]
    while (lane := int(network.lanes["onward"][lane, FORWARD])) != NONE:
        lines.append(_line(network.lanes[lane])[1:])
    return Polyline(np.concatenate(lines))


def road_map(network: Network) -> "RoadMap":
    from simdeck.driving.topdown import BROKEN_LINE, FULL, LINES, ROAD, RoadMap, strips

    boxes = []
    for lane in np.asarray(network.lanes):
        middle, half_m = _line(lane), lane["width_m"] / 2
        boxes.append(strips(middle[:-1], middle[1:], 0.0, half_m, ROAD))
        for lateral_m, line in ((-half_m, lane["left_line"]), (half_m, lane["right_line"])):
            if line != Line.ABSENT:
                edge, value = _line(lane, lateral_m), BROKEN_LINE if line == Line.BROKEN else FULL
                boxes.append(strips(edge[:-1], edge[1:], 0.0, 0.0, LINES, value))
    return RoadMap(np.concatenate(boxes))
