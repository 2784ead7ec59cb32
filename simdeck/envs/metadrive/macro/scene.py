"""The state of an episode of `md_macro`, as the tables that its kernels work on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.macro.actions import (
    CRUISE_KMH,
    FIRST_TACTICAL_KMH,
    FRAMES_PER_PICTURE,
    FRAMES_PER_STEP,
)
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.maps.conflicts import conflict_zones
from simdeck.envs.metadrive.maps.markings import Markings, lane_markings
from simdeck.envs.metadrive.maps.network import Network, Table
from simdeck.envs.metadrive.physics.bodies import BODY
from simdeck.envs.metadrive.seeding import Choice
from simdeck.envs.metadrive.traffic.right_of_way import FREE_M
from simdeck.envs.metadrive.traffic.sensing import NEIGHBOUR_COUNT, ROAD_SAMPLE_COUNT
from simdeck.envs.metadrive.traffic.spawn import first_cars
from simdeck.envs.metadrive.traffic.tracking import EGO

PAST_POSITIONS, PAST_TRAFFIC = 10, 3
POSE = np.dtype([*((name, "f8") for name in ("x", "y", "heading", "speed_kmh")), ("gone", "i8")])
_ARRIVAL_M = 5.0
_YIELDING_KMH = (30.0, 50.0)

_REWARDS = ("success_reward", "driving_reward", "speed_reward", "slow_penalty", "step_penalty")
_PENALTIES = ("out_of_road_penalty", "crash_vehicle_penalty", "crash_object_penalty")
_COSTS = ("out_of_road_cost", "crash_vehicle_cost", "crash_object_cost")
_OPTIONS = (*_REWARDS, *_PENALTIES, *_COSTS, "use_lateral", "out_of_route_done", "physics_world_step_size")
SETTINGS = np.dtype(
    [(name, "f8") for name in (*_OPTIONS, "max_steps", "cars_return", "tactical", "yielding")]
)
"""The options that kernels read."""

PROGRESS = np.dtype(
    [
        ("random_state", "u8"),
        ("finish_m", "f8"),
        *((name, "i8") for name in ("car_count", "action", "frame", "steps", "snapshots", "pictures")),
    ]
)
"""How far the episode has got. `frame` counts within the step."""

INFO_FIELDS: tuple[tuple[Any, ...], ...] = (
    ("speed_kmh", "f8"),
    ("distance_m", "f8"),
    ("lane", "i8"),
    ("lateral_m", "f8"),
    ("lane_width_m", "f8"),
    *((name, "?") for name in ("arrive_dest", "out_of_road", "crash_vehicle", "crash_object")),
    *((name, "?") for name in ("crash_building", "crash")),
    *((name, "f8") for name in ("step_reward", "cost", "total_cost")),
    ("target_lane", "i8"),
    *((name, "f8") for name in ("target_speed_kmh", "steering_trim", "drift")),
    ("traffic", "f4", (NEIGHBOUR_COUNT, 4)),
    ("road_ahead", "f4", (ROAD_SAMPLE_COUNT, 3)),
)
TACTICAL_INFO_FIELDS = (("junction_m", "f8"), ("give_way_m", "f8"), ("lane_gaps", "f4", (3, 4)))
OUTCOME = np.dtype(
    [
        *(*INFO_FIELDS, *TACTICAL_INFO_FIELDS, ("route_completion", "f8")),
        *(("reward", "f8"), ("terminated", "?"), ("truncated", "?")),
    ],
    align=True,
)
"""What a step returns, besides its observation."""


class RoadMap(NamedTuple):
    """A map, with what every episode on it needs. Episodes share it, and never write to it."""

    network: Network
    markings: Markings
    zones: Table

    @classmethod
    def of(cls, network: Network) -> "RoadMap":
        return cls(network, lane_markings(network), conflict_zones(network))

    @property
    def nbytes(self) -> int:
        return self.network.nbytes + self.zones.nbytes + sum(array.nbytes for array in self.markings)


class Scene(NamedTuple):
    """One episode. The first three tables have one row each."""

    settings: Table
    progress: Table
    outcome: Table
    cars: Table
    """The ego, then the other cars, then the obstacles. A car that leaves the map keeps its row."""
    bodies: Table
    """On the native engine, the body of each row of `cars`."""
    first_in_lane: NDArray[np.int32]
    first_in_block: NDArray[np.int32]
    history: Table
    """The poses of `cars` after each of the last steps, as a ring."""
    trail: NDArray[np.float64]
    """The ego's last positions, as a ring."""
    film: Table
    """The poses of `cars` during the last step, if it is filmed."""
    lanes: Table
    roads: Table
    zones: Table
    route: NDArray[np.int32]
    entrance_lanes: NDArray[np.int32]
    segments: NDArray[np.float64]
    segment_kinds: NDArray[np.int32]


def settings_row(options: MacroOptions) -> Table:
    settings = np.zeros(1, SETTINGS)
    for name in _OPTIONS:
        settings[name] = getattr(options, name)
    settings["max_steps"] = options.max_steps or np.inf
    settings["cars_return"] = options.traffic_mode not in ("synch", "trigger")
    settings["tactical"] = options.ego_control == "tactical"
    settings["yielding"] = options.traffic_model == "yielding"
    return settings


def new_scene(options: MacroOptions, settings: Table, road_map: RoadMap, choice: Choice) -> Scene:
    """The scene before its first frame. An engine has yet to give the cars their bodies."""
    network = road_map.network
    cars, car_count = first_cars(options, network, choice)
    if options.traffic_model == "yielding":
        slowest, fastest = options.traffic_speed_kmh or _YIELDING_KMH
        rng = np.random.default_rng([choice.traffic_seed, 1])
        cars["target_kmh"] = rng.uniform(slowest, fastest, len(cars))
    cars["target_kmh"][EGO] = FIRST_TACTICAL_KMH if options.ego_control == "tactical" else CRUISE_KMH
    cars["junction_m"] = cars["give_way_m"] = FREE_M
    progress = np.zeros(1, PROGRESS)
    progress["random_state"], progress["car_count"] = choice.traffic_seed, car_count
    progress["finish_m"] = network.route_length_m - _ARRIVAL_M
    pictures = FRAMES_PER_STEP // FRAMES_PER_PICTURE if options.render_mode == "rgb_array_list" else 0
    return Scene(
        settings=settings,
        progress=progress,
        outcome=np.zeros(1, OUTCOME),
        cars=cars,
        bodies=np.zeros(0, BODY),
        first_in_lane=np.empty(len(network.lanes), np.int32),
        first_in_block=np.empty(len(network.lanes), np.int32),
        history=np.zeros((PAST_TRAFFIC, len(cars)), POSE),
        trail=np.zeros((PAST_POSITIONS, 2)),
        film=np.zeros((pictures, len(cars)), POSE),
        lanes=network.lanes,
        roads=network.roads,
        zones=road_map.zones,
        route=network.route,
        entrance_lanes=np.array(network.entrance_lanes, np.int32),
        segments=road_map.markings.segments,
        segment_kinds=road_map.markings.kinds,
    )
