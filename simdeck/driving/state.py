"""The entries of the state vector: a vehicle's motion, its place on its route, and what is around it."""

import numpy as np
from gymnasium import spaces

from simdeck.core.entries import Entry, declare_entries, entries_of

WAYPOINT_SPACING_M = 4.0
LIMIT = 1000.0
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
FIRST_COUNT, PER_NEIGHBOUR = len(_FIRST_ENTRIES), len(_NEIGHBOUR_SCALES)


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
    return declare_entries(spaces.Box(-LIMIT, LIMIT, (len(entries),), np.float32), entries)
