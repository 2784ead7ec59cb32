"""The state of an episode of `md_macro`, as the tables that its kernels work on."""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.hazards.stage import Stage, actor_count
from simdeck.driving.roads.conflicts import Zone
from simdeck.driving.roads.lanes import Line
from simdeck.driving.roads.markings import lane_markings, road_quads
from simdeck.driving.traffic.spawn import Spawn
from simdeck.driving.world import World, new_world
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_PICTURE, FRAMES_PER_STEP
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.outcomes import INFO_KEYS, Outcome, Stakes
from simdeck.kernels import Array, Int64, RandomState, Table, new_table, row_of

PAST_POSITIONS, PAST_TRAFFIC = 10, 3
NEIGHBOUR_COUNT, ROAD_SAMPLE_COUNT = 24, 20
MACRO_INFO_KEYS = (
    *INFO_KEYS,
    "target_lane",
    "target_speed_kmh",
    "steering_trim",
    "drift",
    "traffic",
    "road_ahead",
)
TACTICAL_INFO_KEYS = (*MACRO_INFO_KEYS, "junction_m", "give_way_m", "lane_gaps")
_ARRIVAL_M = 5.0


class Settings(Stakes, Protocol):
    """The options that kernels read."""

    speed_reward: float
    slow_penalty: float
    step_penalty: float
    physics_world_step_size: float
    use_lateral: bool
    out_of_route_done: bool
    cars_return: bool
    tactical: bool
    yielding: bool


class Progress(Protocol):
    """How far the episode has got."""

    random_state: RandomState
    finish_m: float
    action: int
    frame: int  # Within the step.
    steps: int
    snapshots: int
    pictures: int


class MacroOutcome(Outcome, Protocol):
    """What a step returns, besides its observation."""

    target_lane: Int64
    target_speed_kmh: float
    steering_trim: float
    drift: float
    traffic: Annotated[Array, "f4", (NEIGHBOUR_COUNT, 4)]
    road_ahead: Annotated[Array, "f4", (ROAD_SAMPLE_COUNT, 3)]
    junction_m: float
    give_way_m: float
    lane_gaps: Annotated[Array, "f4", (3, 4)]


class Pose(Protocol):
    """A body at an earlier time."""

    shown_x: float
    shown_y: float
    shown_forward_x: float
    shown_forward_y: float
    speed_kmh: float
    kind: int


class MapTables(NamedTuple):
    """What kernels read of a map, besides its lanes and roads."""

    zones: Table[Zone]
    route: Array
    route_quads: Array
    entrance_lanes: Array
    segments: Array
    solid_segments: Array


class RoadMap(NamedTuple):
    """A map, with what every episode on it needs. Episodes share it, and never write to it."""

    network: Network
    tables: MapTables

    @classmethod
    def of(cls, network: Network) -> "RoadMap":
        segments, kinds = lane_markings(network.lanes)
        quads, entrances = (
            road_quads(network.lanes, network.roads[network.route]),
            np.array(network.entrance_lanes),
        )
        solid = segments[kinds != Line.BROKEN]
        return cls(
            network, MapTables(network.conflict_zones(), network.route, quads, entrances, segments, solid)
        )

    @property
    def nbytes(self) -> int:
        return self.network.nbytes + sum(np.asarray(table).nbytes for table in self.tables)


class MacroEpisode(NamedTuple):
    """One episode. A car that leaves the map keeps its row."""

    world: World
    map: MapTables
    settings: Table[Settings]
    progress: Table[Progress]
    outcome: Table[MacroOutcome]
    spawns: Table[Spawn]
    stage: Stage | None
    entering: Mask
    """Which cars have been put down since the real engine last looked."""
    first_in_block: Array
    history: Table[Table[Pose]]
    """The bodies after each of the last steps, as a ring."""
    trail: Array
    """The ego's last positions, as a ring."""
    film: Table[Table[Pose]]
    """The bodies during the last step, if it is filmed."""


def settings_of(options: MacroOptions) -> Table[Settings]:
    """A table of one row."""
    modes = {
        "cars_return": options.traffic_mode not in ("synch", "trigger"),
        "tactical": options.ego_control == "tactical",
        "yielding": options.traffic_model == "yielding",
    }
    return row_of(Settings, options, max_steps=options.max_steps or np.inf, **modes)  # type: ignore[no-any-return]


def empty_episode(
    settings: Table[Settings],
    road_map: RoadMap,
    spawns: Table[Spawn],
    stage: Stage | None,
    seed: int,
    filmed: bool,
) -> MacroEpisode:
    """An episode whose bodies have yet to be put down."""
    network, count = road_map.network, len(spawns) + actor_count(stage)
    return MacroEpisode(
        world=new_world(count, network.lanes, network.roads),
        map=road_map.tables,
        settings=settings,
        progress=new_table(Progress, random_state=seed, finish_m=network.route_length_m - _ARRIVAL_M),
        outcome=new_table(MacroOutcome),
        spawns=spawns,
        stage=stage,
        entering=np.ones(count, np.bool_),
        first_in_block=np.empty(len(network.lanes), np.int32),
        history=new_table(Pose, (PAST_TRAFFIC, count)),
        trail=np.zeros((PAST_POSITIONS, 2)),
        film=new_table(Pose, (FRAMES_PER_STEP // FRAMES_PER_PICTURE * filmed, count)),
    )
