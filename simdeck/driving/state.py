"""The state vector: a vehicle's motion, its place on its route, and what is around it."""

import cmath

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.core.entries import Entry, declare_entries, entries_of
from simdeck.driving.scene import Scene, gap_ahead, same_level

SIGHT_M = 40.0
WAYPOINT_SPACING_M = 4.0
LIGHT_LEVELS = {"none": 0.0, "green": 0.0, "yellow": 0.5, "red": 1.0}
_LIMIT = 1000.0
_FIRST_ENTRIES = (
    Entry("speed", 5.0, 4.0),
    Entry("yaw_rate", 0.0, 0.5),
    Entry("throttle", 0.0, 2.0),
    Entry("steer", 0.0, 2.0),
    Entry("offset", 0.0, 0.8),
    Entry("heading_error", 0.0, 0.15),
    Entry("room", 20.0, 10.0),
    Entry("lead_speed", 0.0, 5.0),
    Entry("light", 0.0, 0.5),
    Entry("light_distance", 20.0, 15.0),
)
_NEIGHBOUR_SCALES = {"present": 1.0, "x": 15.0, "y": 8.0, "vx": 5.0, "vy": 5.0, "is_walker": 1.0}


def state_names(waypoints: int, neighbours: int) -> list[str]:
    """What each entry is.

    >>> state_names(1, 0)[-3:]
    ['light_distance', 'waypoint0_x', 'waypoint0_y']
    """
    return [entry.name for entry in entries_of(state_space(waypoints, neighbours))]


def state_space(waypoints: int, neighbours: int) -> spaces.Box:
    entries = list(_FIRST_ENTRIES)
    for number in range(waypoints):
        ahead_m = (number + 1) * WAYPOINT_SPACING_M
        entries += (
            Entry(f"waypoint{number}_x", ahead_m, ahead_m / 2),
            Entry(f"waypoint{number}_y", 0, ahead_m / 4),
        )
    for number in range(neighbours):
        entries += [Entry(f"neighbour{number}_{name}", 0, scale) for name, scale in _NEIGHBOUR_SCALES.items()]
    return declare_entries(spaces.Box(-_LIMIT, _LIMIT, (len(entries),), np.float32), entries)


def state_vector(scene: Scene, waypoints: int, neighbours: int) -> NDArray[np.float32]:
    """The entries of `state_names`. Positions and velocities are in the ego's frame: x ahead, y right."""
    ego, route, along_m = scene.ego, scene.route, scene.along_m
    room_m, lead_m_s = gap_ahead(ego, route, along_m, scene.near, SIGHT_M)
    level = LIGHT_LEVELS[scene.light]
    light_m = (
        SIGHT_M if scene.light == "none" else min(scene.stop_line_m - along_m - ego.half_length_m, SIGHT_M)
    )
    if level and light_m < room_m:
        room_m, lead_m_s = light_m, 0.0
    heading_error = cmath.phase(ego.heading / route.headings[route.index_at(along_m)])
    values = [ego.speed_m_s, scene.yaw_rate_rad_s, scene.throttle, scene.steer, scene.offset_m, heading_error]
    values += [min(room_m, SIGHT_M), lead_m_s, level, light_m]
    for number in range(1, waypoints + 1):
        local = (route.point_at(along_m + number * WAYPOINT_SPACING_M) - ego.point) / ego.heading
        values += local.real, local.imag
    if neighbours:
        values += _neighbours(scene, neighbours)
    return np.array(values, np.float32).clip(-_LIMIT, _LIMIT)


def _neighbours(scene: Scene, count: int) -> list[float]:
    ego, values = scene.ego, []
    others = [
        other
        for other in scene.near(ego.point, SIGHT_M)
        if other is not ego and same_level(other, ego.z, abs(other.point - ego.point))
    ]
    for other in sorted(others, key=lambda other: abs(other.point - ego.point))[:count]:
        local = (other.point - ego.point) / ego.heading
        velocity = other.speed_m_s * other.heading / ego.heading - ego.speed_m_s
        values += [1.0, local.real, local.imag, velocity.real, velocity.imag, other.is_walker]
    return values + [0.0] * (count * len(_NEIGHBOUR_SCALES) - len(values))
