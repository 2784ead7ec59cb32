"""Lays routes along a town's lanes into a world's table of points."""

import math

from simdeck.driving.road_users import squared
from simdeck.driving.roads.polyline import index_at
from simdeck.driving.task.progress import NO_LIGHT, direction_of, link_entries, position_of
from simdeck.envs.carla.towns.tables import NONE, SPACING_M, Node, Town
from simdeck.envs.carla.world.tables import GO_STRAIGHT, LANE_FOLLOW, TURN_LEFT, TURN_RIGHT, Clock, TownPoint
from simdeck.kernels import Array, Table, inlined, inner, kernel
from simdeck.splitmix import uniform

BRAKING_M_S2 = 2.5
STOP_LINE_M = 1.5
"""Before a junction that has no line of its own."""
MOST_POINTS_PER_NODE = 14
RENEW_ROUTE_M = 60.0
"""A background car gets more road when it has so little left."""

_CORNERING_M_S2 = 2.0
_STRAIGHT_ON = math.cos(math.radians(35))
_CURVATURE_SPAN = 3
_MIN_GAP_M = 0.3
_RUN_OUT_M = 10.0


@kernel
def lay_plan(route: Table[TownPoint], town: Town, nodes: Array) -> int:
    """Lay the route of a plan's nodes. Returns how many points it has, as the other kernels do."""
    count = 0
    for step in range(len(nodes)):
        number, before = nodes[step], nodes[max(step - 1, 0)]
        node, start = town.nodes[number], town.nodes[before]
        if step and not _follows(town, start, number):  # A lane change, which cuts across.
            parts = min(round(abs(node.position - start.position) / SPACING_M), MOST_POINTS_PER_NODE)
            for part in range(1, parts):
                position = start.position + (node.position - start.position) * (part / parts)
                count = _add(route, count, start, before, position)
                route[count - 1].half_width_m = 0.0
        count = _add(route, count, node, number, node.position)
    return _finish(route, count, town)


@kernel
def lay_line(route: Table[TownPoint], start: complex, end: complex, z: float) -> None:
    """Lay a pedestrian's straight route, over all the points."""
    direction = (end - start) / abs(end - start)
    for index in range(len(route)):
        point = route[index]
        point.along_m = abs(end - start) * index / (len(route) - 1)
        position = start + direction * point.along_m
        point.x, point.y, point.z = position.real, position.imag, z
        point.cos, point.sin, point.left_m, point.right_m = direction.real, direction.imag, 0.0, 0.0
        point.light, point.setback_m, point.zone = NO_LIGHT, 0.0, NONE
    link_entries(route)


@kernel
def wander(route: Table[TownPoint], town: Town, clock: Clock, kept: int, node: int) -> int:
    """Fill the route from a node on, after its first `kept` points, with a random turn at each junction."""
    count = kept
    while count < len(route):
        here = town.nodes[node]
        count = _add(route, count, here, node, here.position)
        if not here.successor_count:
            break
        turn = int(uniform(clock) * here.successor_count) if here.successor_count > 1 else 0
        node = town.successors[here.first_successor + turn]
    return _finish(route, count, town)


@kernel
def lay_random(route: Table[TownPoint], town: Town, clock: Clock, node: int, length_m: float) -> int:
    """Lay a random route of a length. It has no points if it meets a dead end, or would end in a junction."""
    way = route[: wander(route, town, clock, 0, node)]
    last = index_at(way, length_m) + 1
    if way[len(way) - 1].along_m < length_m + _RUN_OUT_M or way[last].in_junction:
        return 0
    return _finish(route, last + 1, town)


@inlined
def _follows(town: Town, node: Node, other: int) -> bool:
    """Whether `other` is a successor of the node."""
    for link in range(node.first_successor, node.first_successor + node.successor_count):
        if town.successors[link] == other:
            return True
    return False


@inlined
def _add(route: Table[TownPoint], count: int, node: Node, number: int, position: complex) -> int:
    """Append a point unless the last is too near. Returns the new number of points."""
    if count and squared(position - position_of(route[count - 1])) <= _MIN_GAP_M**2:
        if node.light != NO_LIGHT:
            route[count - 1].node = number
        return count
    point = route[count]
    point.x, point.y, point.z, point.node = position.real, position.imag, node.z, number
    point.left_m, point.right_m, point.half_width_m = node.left_m, node.right_m, node.half_width_m
    point.in_junction = node.junction != NONE
    return count + 1


@inner
def _finish(route: Table[TownPoint], count: int, town: Town) -> int:
    """Work out the rest of each point from the places and the nodes."""
    if count == 1:
        route[1], count = route[0], 2
        step = _MIN_GAP_M * town.nodes[route[0].node].direction
        route[1].x, route[1].y = route[0].x + step.real, route[0].y + step.imag
    route[0].along_m = 0.0
    for index in range(count - 1):
        point, following = route[index], route[index + 1]
        step = position_of(following) - position_of(point)
        length_m = math.sqrt(squared(step))
        point.cos, point.sin = step.real / length_m, step.imag / length_m
        following.cos, following.sin, following.along_m = point.cos, point.sin, point.along_m + length_m
    _set_safe_speeds(route[:count])
    _mark_junctions(route[:count], town)
    link_entries(route[:count])
    return count


@inlined
def _set_safe_speeds(route: Table[TownPoint]) -> None:
    """Give each point the highest speed from which a car can brake for every bend ahead."""
    energy = math.inf
    for index in range(len(route) - 1, -1, -1):
        behind = route[max(index - _CURVATURE_SPAN, 0)]
        ahead = route[min(index + _CURVATURE_SPAN, len(route) - 1)]
        turn = math.sqrt(squared(direction_of(ahead) - direction_of(behind)))
        spent = 2 * BRAKING_M_S2 * route[index].along_m
        energy = min(energy, _CORNERING_M_S2 * (ahead.along_m - behind.along_m) / max(turn, 1e-3) + spent)
        route[index].safe_speed_m_s = math.sqrt(energy - spent)


@inlined
def _mark_junctions(route: Table[TownPoint], town: Town) -> None:
    """Give each point the zone and turn of the next junction, and each entry its light and stop line."""
    zone, zone_start_m, command = NONE, math.inf, LANE_FOLLOW
    for index in range(len(route) - 1, -1, -1):
        point, is_last = route[index], index == len(route) - 1
        point.light, point.setback_m = NO_LIGHT, 0.0
        enters = not is_last and route[index + 1].in_junction
        if point.in_junction:
            node = town.nodes[point.node]
            zone, zone_start_m = node.zone, point.along_m - node.zone_m
            command = command if enters else _turn_to(route, index)
        elif enters:
            node = town.nodes[point.node]
            point.light = node.light
            point.setback_m = STOP_LINE_M if node.light == NO_LIGHT else node.setback_m
            zone_start_m = point.along_m
        point.zone, point.zone_start_m, point.command = zone, zone_start_m, command


@inlined
def _turn_to(route: Table[TownPoint], last: int) -> int:
    """The command for the junction that the route leaves after this point."""
    first = last
    while first and route[first].in_junction:
        first -= 1
    turn = direction_of(route[last]) * direction_of(route[first]).conjugate()
    if turn.real > _STRAIGHT_ON:
        return GO_STRAIGHT
    return TURN_LEFT if turn.imag > 0 else TURN_RIGHT
