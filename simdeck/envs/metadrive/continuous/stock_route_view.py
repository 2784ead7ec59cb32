"""The observation `route` on the real engine, whose scene is copied into the native engine's tables."""

import math
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from simdeck.envs.metadrive.continuous.native.tables import CAR, HEADER, LANE, ROAD
from simdeck.envs.metadrive.continuous.route_view import MOST_ROADS, observe_routes
from simdeck.envs.metadrive.maps.from_metadrive import OBSTACLE_CLASSES, read_centre_line, read_line
from simdeck.envs.metadrive.maps.network import CENTRE_LINE, NONE, Table
from simdeck.envs.metadrive.physics import bodies

_OF_BODY = (
    *("kind", "length_m", "width_m", "reach_m"),
    *("shown_x", "shown_y", "shown_forward_x", "shown_forward_y", "vx", "vy", "yaw_rate"),
)
_OF_LANE = (*CENTRE_LINE, "width_m", "left_line")
_OBSTACLES = {stock_class: bodies.obstacle_body(kind) for kind, stock_class in OBSTACLE_CLASSES.items()}


def observe_stock_routes(observers: dict[int, Any], others: Sequence[Any], observations: Table) -> None:
    """Write the observations of some of MetaDrive's vehicles, given by row, among all the other objects."""
    count = len(observations)
    objects = [*map(observers.get, range(count)), *others]
    table, cars = np.zeros((1, len(objects)), bodies.BODY), np.zeros((1, count), CAR)
    table[0][list(_OF_BODY)] = [_body(each) for each in objects]
    lanes, roads = np.zeros((1, count * MOST_ROADS), LANE), np.zeros((1, count * MOST_ROADS), ROAD)
    roads["first_lane"], roads["way_from_end"] = np.arange(count * MOST_ROADS), NONE
    for row, vehicle in observers.items():  # Each gets a map of its own: the leftmost lanes of its route.
        ahead = _roads_ahead(vehicle.navigation)
        first, last = row * MOST_ROADS, row * MOST_ROADS + len(ahead) - 1
        lanes[0, first : last + 1][list(_OF_LANE)] = [
            (*read_centre_line(each[0]), each[0].width, read_line(each[0], side=0)) for each in ahead
        ]
        roads["lane_count"][0, first : last + 1] = [len(each) for each in ahead]
        roads["way_from_end"][0, first:last, 0] = range(first + 1, last + 1)
        cars["road"][0, row], cars["next_road"][0, row] = first, roads["way_from_end"][0, first, 0]
    lanes["cos"], lanes["sin"] = np.cos(lanes["heading"]), np.sin(lanes["heading"])
    header = np.zeros(1, HEADER)
    header["body_count"] = len(objects)
    observe_routes(
        np.isin(np.arange(count), list(observers)), header, table, cars, lanes, roads, observations
    )


def _roads_ahead(navigation: Any) -> list[Any]:
    """The lanes of each road of a route, from the present one on."""
    nodes, graph = navigation.checkpoints, navigation.map.road_network.graph
    ends = pairwise(nodes[nodes.index(navigation.current_road.start_node) :])
    return [graph[start][end] for start, end in islice(ends, MOST_ROADS)]


def _body(thing: Any) -> tuple[float, ...]:
    if thing is None:
        return (bodies.ABSENT,) + (0.0,) * (len(_OF_BODY) - 1)
    if (obstacle := _OBSTACLES.get(type(thing))) is not None:
        kind, length_m, width_m = obstacle[["kind", "length_m", "width_m"]].item()
    else:
        kind = bodies.WRECK if thing.body.isStatic() else bodies.CAR
        length_m, width_m = thing.top_down_length, thing.top_down_width
    heading = thing.heading_theta
    pose = *thing.position, math.cos(heading), math.sin(heading)
    motion = (
        (0.0, 0.0, 0.0) if obstacle is not None else (*thing.velocity, thing.body.getAngularVelocity()[2])
    )
    return kind, length_m, width_m, math.hypot(length_m, width_m) / 2, *pose, *motion
