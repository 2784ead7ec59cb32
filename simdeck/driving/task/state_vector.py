"""The state vector, whose entries `simdeck.driving.state` names. It has x ahead, and y to the right."""

import math
from typing import Any

from numpy.typing import NDArray

from simdeck.core.batch import Mask
from simdeck.driving.road_users import ABSENT, WALKER, RoadUser, same_level, squared
from simdeck.driving.roads.polyline import index_at, point_at
from simdeck.driving.state import FIRST_COUNT, LIMIT, PER_NEIGHBOUR, WAYPOINT_SPACING_M
from simdeck.driving.task.progress import (
    NO_SIGNAL,
    SIGHT_M,
    Progress,
    RoutePoint,
    direction_of,
    gap_ahead,
    route_of,
)
from simdeck.driving.task.views import Views
from simdeck.kernels import Table, inlined, inner, kernel

_LEVELS = (0.0, 0.0, 0.5, 1.0, 1.0)  # For each of `SIGNALS`.

Numbers = NDArray[Any]


@kernel
def write_states(states: Numbers, views: Views, active: Mask, waypoints: int, neighbours: int) -> None:
    """Fill the first columns of each active world's row."""
    for world in range(len(active)):
        if not active[world]:
            continue
        state, progress, users = states[world], views.progress[world], views.users[world]
        ego, route = users[views.ego], route_of(progress, views.points[world])
        _write_own(state, ego, progress, route, users)
        for number in range(waypoints):
            x, y = point_at(route, progress.along_m + (number + 1) * WAYPOINT_SPACING_M)
            local = _seen_by(ego, complex(x, y) - ego.position)
            state[FIRST_COUNT + 2 * number], state[FIRST_COUNT + 2 * number + 1] = local.real, local.imag
        first = FIRST_COUNT + 2 * waypoints
        _write_neighbours(state[first : first + PER_NEIGHBOUR * neighbours], views.ego, users)
        for entry in range(first):
            state[entry] = max(-LIMIT, min(LIMIT, state[entry]))


@inlined
def _seen_by(ego: RoadUser, vector: complex) -> complex:
    """A vector in the ego's axes: ahead, and to the right."""
    return vector.conjugate() * ego.direction


@inner
def _write_own(
    state: Numbers, ego: RoadUser, progress: Progress, route: Table[RoutePoint], users: Table[RoadUser]
) -> None:
    room_m, lead_m_s = gap_ahead(users, ego, progress, route, 0.0)
    level, light_m = _LEVELS[progress.signal], SIGHT_M
    if progress.signal != NO_SIGNAL:
        light_m = min(progress.stop_line_m - progress.along_m - ego.half_length_m, SIGHT_M)
    if level and light_m < room_m:
        room_m, lead_m_s = light_m, 0.0
    turned = direction_of(route[index_at(route, progress.along_m)]) * ego.direction.conjugate()
    state[0], state[1] = ego.speed_m_s, progress.yaw_rate_rad_s
    state[2], state[3] = progress.throttle, progress.steer
    state[4], state[5] = progress.offset_m, math.atan2(turned.imag, turned.real)
    state[6], state[7] = room_m, lead_m_s
    state[8], state[9] = level, light_m


@inner
def _write_neighbours(entries: Numbers, own: int, users: Table[RoadUser]) -> None:
    """The nearest first. Until they are in order, each one's first entry is its distance."""
    ego, last = users[own], len(entries) - PER_NEIGHBOUR
    if last < 0:
        return
    for entry in range(len(entries)):
        entries[entry] = 0 if entry % PER_NEIGHBOUR else SIGHT_M
    for number in range(len(users)):
        other = users[number]
        if squared(other.position - ego.position) >= SIGHT_M**2:
            continue
        distance_m = math.sqrt(squared(other.position - ego.position))
        is_seen = number != own and other.kind != ABSENT and same_level(other.z, ego.z, distance_m)
        if not is_seen or distance_m >= entries[last]:
            continue
        at = last
        while at and entries[at - PER_NEIGHBOUR] > distance_m:
            at -= PER_NEIGHBOUR
        for entry in range(len(entries) - 1, at + PER_NEIGHBOUR - 1, -1):
            entries[entry] = entries[entry - PER_NEIGHBOUR]
        local = _seen_by(ego, other.position - ego.position)
        velocity = _seen_by(ego, other.direction * other.speed_m_s) - ego.speed_m_s
        entries[at], entries[at + 1], entries[at + 2] = distance_m, local.real, local.imag
        entries[at + 3], entries[at + 4], entries[at + 5] = velocity.real, velocity.imag, other.kind == WALKER
    for at in range(0, len(entries), PER_NEIGHBOUR):
        entries[at] = entries[at] < SIGHT_M
