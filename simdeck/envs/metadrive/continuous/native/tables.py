"""The tables that hold the native engine's state, with a row of each for every world."""

from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.continuous.rewards import EGO
from simdeck.envs.metadrive.maps.network import CENTRE_LINE, Table
from simdeck.envs.metadrive.physics.bodies import BODY
from simdeck.kernels import inner, kernel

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
        *("shows_size", "enable_reverse", "mend_reverse", "observation_size"),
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


_GROWING, _NEW_EGO = Tables._fields[2:], np.zeros(1, EGO)


class Worlds:
    """The state of some envs, in tables that grow to fit the largest scene among them."""

    def __init__(self, count: int, agents: int = 1) -> None:
        empty = (np.zeros((count, agents), dtype) for dtype in (BODY, CAR, SPAWN, LANE, ROAD))
        self.tables = Tables(np.zeros(count, HEADER), np.zeros((count, agents), EGO), *empty)

    def load(self, world: int, spawns: Table, body_count: int, lanes: Table, roads: Table) -> None:
        """Give a world a map and a scene, for a kernel to start."""
        tables = self.tables
        if (
            body_count > tables.bodies.shape[1]
            or len(spawns) > tables.spawns.shape[1]
            or len(lanes) > tables.lanes.shape[1]
            or len(roads) > tables.roads.shape[1]
        ):
            lengths = body_count, body_count, len(spawns), len(lanes), len(roads)
            for name, length in zip(_GROWING, lengths, strict=True):
                self.reserve(name, length)
            tables = self.tables
        _load(world, body_count, spawns, lanes, roads, tables.headers, tables.egos, *tables[4:])

    def saved(self, world: int) -> Tables:
        """A copy of one world's row of each table."""
        return Tables._make(table[world].copy() for table in self.tables)

    def restore(self, world: int, saved: Tables) -> None:
        self.tables.headers[world] = saved.headers
        for name, rows in zip(Tables._fields[1:], saved[1:], strict=True):
            as_bytes(self.reserve(name, len(rows)))[world, : rows.nbytes] = as_bytes(rows)

    def reserve(self, name: str, length: int) -> Table:
        """The table of that name, with room for this many rows in each world."""
        table: Table = getattr(self.tables, name)
        if length > table.shape[1]:
            grown = np.zeros((len(table), length), table.dtype)
            as_bytes(grown)[:, : table.shape[1] * table.itemsize] = as_bytes(table)
            self.tables, table = self.tables._replace(**{name: grown}), grown
        return table


@kernel
def _load(
    world: int,
    body_count: int,
    spawns: Table,
    lanes: Table,
    roads: Table,
    headers: Table,
    all_egos: Table,
    all_spawns: Table,
    all_lanes: Table,
    all_roads: Table,
) -> None:
    _copy(spawns, all_spawns[world])
    _copy(lanes, all_lanes[world])
    _copy(roads, all_roads[world])
    header = headers[world]
    header.body_count, header.lane_count, header.spawn_count = body_count, len(lanes), len(spawns)
    header.re_entries = 0
    for agent in range(all_egos.shape[1]):
        all_egos[world, agent] = _NEW_EGO[0]


@inner
def _copy(rows: Table, into: Table) -> None:
    for number in range(len(rows)):
        into[number] = rows[number]


def as_bytes(table: Table) -> Table:
    """numpy copies rows field by field, and bytes all at once."""
    return np.ndarray((*table.shape[:-1], table.shape[-1] * table.itemsize), np.uint8, table)
