"""A MetaDrive map in the shared task's terms."""

import math
from typing import Any

import numpy as np

from simdeck.driving.roads.lanes import FORWARD, NONE, Line, middle_points, points_on
from simdeck.driving.roads.polyline import polyline
from simdeck.driving.task.birds_eye import BROKEN_LINE, FULL, LINES, ROAD, RoadMap, road_map, strips
from simdeck.driving.task.progress import NO_LIGHT, RoutePoint
from simdeck.envs.metadrive.maps.network import Network
from simdeck.kernels import Array, new_table


def _line(lane: Any, lateral_m: float = 0.0) -> Array:
    along_m = np.linspace(0, lane["length_m"], math.ceil(lane["length_m"]) + 1)
    x, y, _ = points_on(lane, along_m, lateral_m).T
    points: Array = x + 1j * y
    return points


def lane_route(network: Network, place: int) -> Any:
    """From a lane of the first road to the map's goal, or as far as that lane leads without a change."""
    lanes, onward = [place], network.lanes["onward"][:, FORWARD].tolist()
    while onward[lanes[-1]] != NONE:
        lanes.append(onward[lanes[-1]])
    points: Any = polyline(middle_points(network.lanes[np.array(lanes)])[0])
    return new_table(
        RoutePoint, len(points), light=NO_LIGHT, **{name: points[name] for name in points.dtype.names}
    )


def map_of(network: Network) -> RoadMap:
    boxes = []
    for lane in np.asarray(network.lanes):
        middle, half_m = _line(lane), lane["width_m"] / 2
        boxes.append(strips(middle[:-1], middle[1:], 0.0, half_m, ROAD))
        for lateral_m, line in ((-half_m, lane["left_line"]), (half_m, lane["right_line"])):
            if line != Line.ABSENT:
                edge, value = _line(lane, lateral_m), BROKEN_LINE if line == Line.BROKEN else FULL
                boxes.append(strips(edge[:-1], edge[1:], 0.0, 0.0, LINES, value))
    return road_map(boxes)
