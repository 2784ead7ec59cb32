"""The real engine's objects and routes, copied into the tables of a `World` for the shared kernels."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from metadrive.component.buildings.tollgate_building import TollGateBuilding
from metadrive.component.static_object.traffic_object import TrafficObject
from metadrive.component.traffic_participants.base_traffic_participant import BaseTrafficParticipant
from metadrive.component.vehicle.base_vehicle import BaseVehicle

from simdeck.driving.physics.bodies import (
    ABSENT,
    BARRIER,
    CAR,
    CYCLIST,
    MODEL_BODIES,
    MODEL_NAMES,
    WALKER,
    WRECK,
    Body,
)
from simdeck.driving.roads.lanes import CENTRE_LINE, NONE, Lane, Road
from simdeck.driving.world import DRIVING, PARKED, World, new_world
from simdeck.envs.metadrive.continuous.route_view import MOST_ROADS
from simdeck.envs.metadrive.maps.from_metadrive import OBSTACLE_CLASSES, read_centre_line, read_line
from simdeck.kernels import Table, new_table

SOLID = BaseVehicle, BaseTrafficParticipant, TrafficObject, TollGateBuilding
"""The classes of the objects that have a body."""

_FIELDS = ["kind", "length_m", "width_m", "x", "y", "shown_heading", "vx", "vy", "yaw_rate"]
_OBSTACLES = {
    stock_class: MODEL_BODIES[["kind", "length_m", "width_m"]].item(MODEL_NAMES.index(name))
    for name, stock_class in OBSTACLE_CLASSES.items()
}


def bodies_of(objects: Sequence[Any]) -> Table[Body]:
    """A body for each of MetaDrive's objects, with its outline and its motion. None is an absent one."""
    bodies = new_table(Body, len(objects))
    bodies[_FIELDS] = [_fields(each) for each in objects]
    bodies["shown_x"], bodies["shown_y"] = bodies["x"], bodies["y"]
    bodies["forward_x"] = bodies["shown_forward_x"] = np.cos(bodies["shown_heading"])
    bodies["forward_y"] = bodies["shown_forward_y"] = np.sin(bodies["shown_heading"])
    bodies["reach_m"] = np.hypot(bodies["length_m"], bodies["width_m"]) / 2
    bodies["speed_kmh"] = 3.6 * np.hypot(bodies["vx"], bodies["vy"])
    return bodies  # type: ignore[no-any-return]


def role_of(thing: Any) -> int:
    """Of an object that no agent controls."""
    moves = isinstance(thing, BaseVehicle) and not (thing.break_down or thing.body.isStatic())
    return DRIVING if moves else PARKED


def route_world(bodies: Table[Body], number: int, navigation: Any) -> World:
    """A world whose map is the leftmost lanes of one vehicle's route, from its present road on."""
    nodes, graph = navigation.checkpoints, navigation.map.road_network.graph
    ends = pairwise(nodes[nodes.index(navigation.current_road.start_node) :])
    ahead = [graph[start][end] for start, end in islice(ends, MOST_ROADS)]
    lanes = new_table(Lane, len(ahead))
    lanes[[*CENTRE_LINE, "width_m", "left_line"]] = [
        (*read_centre_line(each[0]), each[0].width, read_line(each[0], side=0)) for each in ahead
    ]
    lanes["cos"], lanes["sin"] = np.cos(lanes["heading"]), np.sin(lanes["heading"])
    roads = new_table(Road, len(ahead), first_lane=range(len(ahead)), lane_count=list(map(len, ahead)))
    roads["way_from_end"][:, 0] = [*range(1, len(ahead)), NONE]
    world = new_world(number + 1, lanes, roads)._replace(bodies=bodies)
    world.cars["next_road"] = roads["way_from_end"][0, 0]
    return world


def _fields(thing: Any) -> tuple[float, ...]:
    if thing is None:
        return (ABSENT,) + (0.0,) * (len(_FIELDS) - 1)
    pose = *thing.position, thing.heading_theta
    if isinstance(thing, BaseTrafficParticipant):  # A cyclist's box lies across its heading.
        outline = (
            (CYCLIST, thing.WIDTH, thing.LENGTH)
            if thing.TYPE_NAME == "CYCLIST"
            else (WALKER, *[2 * thing.RADIUS] * 2)
        )
        return *outline, *pose, *thing.velocity, 0.0
    if not isinstance(thing, BaseVehicle):
        outline = _OBSTACLES.get(type(thing)) or (BARRIER, thing.top_down_length, thing.top_down_width)
        return *outline, *pose, 0.0, 0.0, 0.0
    kind = WRECK if thing.body.isStatic() else CAR
    return kind, thing.LENGTH, thing.WIDTH, *pose, *thing.velocity, thing.body.getAngularVelocity()[2]
