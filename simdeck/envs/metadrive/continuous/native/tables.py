"""The tables that hold the native engine's state, with a row of each for every world."""

from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.continuous.rewards import EGO
from simdeck.envs.metadrive.maps.network import CENTRE_LINE, Table
from simdeck.envs.metadrive.physics.bodies import BODY

CONTROLLED, DRIVING, WAITING, PARKED, GONE = range(5)
"""Who moves a body: an agent, MetaDrive's traffic model, that model once its block wakes, or nobody."""

TIMER_DRAWS, MAX_DESTINATIONS = 16, 4


def _table(floats: tuple[str, ...] = (), ints: tuple[str, ...] = (), *more: tuple[str, str, int]) -> np.dtype:
    return np.dtype([*((name, "f8") for name in floats), *((name, "i4") for name in ints), *more], align=True)


LANE = _table(
    (
        *(*CENTRE_LINE, "width_m", "cos", "sin", "end_x", "end_y"),
        *("middle_x", "middle_y", "reach_m"),  # A circle around the lane, its lines and its sidewalk.
        *("tip_x", "tip_y", "tip_cos", "tip_sin", "overhang_m", "chord_x", "chord_y", "chord_m"),  # Its hull.
        "edge_m",  # MetaDrive builds no lines or sidewalks further than this from either axis.
    ),
    ("left_line", "right_line", "taper", "road", "place"),
)
ROAD = _table(
    (),
    ("first_lane", "lane_count", "destination", "start_node", "end_node"),
    ("way_from_start", "i4", MAX_DESTINATIONS),  # For each, the road by which a route leaves that node.
    ("way_from_end", "i4", MAX_DESTINATIONS),
)
SPAWN = _table(
    ("along_m", "lateral_m", "power"),
    ("model", "role", "lane", "destination", "wake_road", "needs_room", "first_timer"),
    ("timers", "u1", TIMER_DRAWS),
)
"""A body that a scene starts with, or a place where a car that has left the map comes back.

With a `destination` of NONE, a car heads the way that its road runs. One that `needs_room` is left out
where it has none.
"""
CAR = _table(
    (
        *("engine_force", "brake_force", "max_steering_rad", "steering", "throttle"),
        *("along_m", "lateral_m", "last_x", "last_y", "last_heading", "route_along_m", "route_length_m"),
        *("target_kmh", "heading_error", "heading_sum", "lateral_error", "lateral_sum"),
    ),
    (
        *("model", "role", "lane", "on_lane", "destination", "road", "next_road", "last_road"),
        *("target_lane", "overtake_timer", "timers_used"),
    ),
    ("timers", "u1", TIMER_DRAWS),
)
"""What a body has beyond its physics: its place on the map, its route, and its driver's memory."""
HEADER = _table((), ("body_count", "lane_count", "spawn_count", "re_entries"))
SETTINGS = _table(
    ("frame_s", "lidar_m", "side_m", "lane_line_m", "gaussian_noise", "dropout_prob"),
    (
        *("frames", "lidar_rays", "side_rays", "lane_line_rays", "num_others", "add_others_navi"),
        *("shows_size", "enable_reverse", "mend_reverse"),
    ),
)


class Tables(NamedTuple):
    """The first axis of each is the world. A world's controlled cars are its first bodies."""

    headers: Table
    egos: Table
    bodies: Table
    cars: Table
    spawns: Table
    lanes: Table
    roads: Table


class Worlds:
    """The state of some envs, in tables that grow to fit the largest scene among them."""

    def __init__(self, count: int, agents: int = 1) -> None:
        empty = (np.zeros((count, 1), dtype) for dtype in (BODY, CAR, SPAWN, LANE, ROAD))
        self.tables = Tables(np.zeros(count, HEADER), np.zeros((count, agents), EGO), *empty)

    def load(self, world: int, spawns: Table, body_count: int, lanes: Table, roads: Table) -> None:
        """Give a world a map and a scene, for a kernel to start."""
        for name, rows in (("spawns", spawns), ("lanes", lanes), ("roads", roads)):
            self.write(name, world, rows)
        as_bytes(self.tables.egos)[world] = 0
        self.reserve("bodies", body_count)
        self.reserve("cars", body_count)
        self.tables.headers[world] = body_count, len(lanes), len(spawns), 0

    def reserve(self, name: str, length: int) -> Table:
        """The table of that name, with room for this many rows in each world."""
        table: Table = getattr(self.tables, name)
        if length > table.shape[1]:
            grown = np.zeros((len(table), length), table.dtype)
            as_bytes(grown)[:, : table.shape[1] * table.itemsize] = as_bytes(table)
            self.tables, table = self.tables._replace(**{name: grown}), grown
        return table

    def write(self, name: str, world: int, rows: Table) -> None:
        as_bytes(self.reserve(name, len(rows)))[world, : rows.nbytes] = as_bytes(rows)

    def copy_world(self, world: int, source: "Worlds", source_world: int) -> None:
        self.tables.headers[world] = source.tables.headers[source_world]
        for name in Tables._fields[1:]:
            self.write(name, world, getattr(source.tables, name)[source_world])


def as_bytes(table: Table) -> Table:
    """numpy copies rows field by field, and bytes all at once."""
    return np.ndarray((*table.shape[:-1], table.shape[-1] * table.itemsize), np.uint8, table)
