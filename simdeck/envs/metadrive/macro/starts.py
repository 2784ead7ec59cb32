"""Where cars start, by DI-drive's rules for each traffic mode, and where they enter again."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simdeck.driving.hazards.stage import set_stage
from simdeck.driving.physics.bodies import ABSENT, CAR, MODEL_NAMES
from simdeck.driving.physics.models import EGO_MODEL, TRAFFIC_SHARES
from simdeck.driving.physics.room import has_room
from simdeck.driving.roads.lanes import NONE, coordinates
from simdeck.driving.roads.navigation import track
from simdeck.driving.traffic.lane_driver import DI_DRIVE_HABITS
from simdeck.driving.traffic.right_of_way import FREE_M
from simdeck.driving.traffic.spawn import Spawn, pose_of, put_on_lane, start_bodies
from simdeck.driving.world import CONTROLLED, DRIVING, EGO, PARKED, WAITING, World
from simdeck.envs.metadrive.macro.actions import CRUISE_KMH, FIRST_TACTICAL_KMH
from simdeck.envs.metadrive.macro.episode import MacroEpisode, RoadMap, Settings, empty_episode
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.maps.course import stage_on
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import Choice, ego_power
from simdeck.errors import ConfigError
from simdeck.kernels import Table, inner, kernel, table_of
from simdeck.splitmix import uniform

DROP_M = 1.0  # DI-drive's cars fall onto the road from this height, and the ego rolls back as it lands.
_SLOT_M = 10.0
_MAX_OBJECTS = 4000  # MetaDrive gives each a colour of its own, and has 4096.
_EGO_START_M, _OUT_OF_VIEW_M, _ROOM_TO_BRAKE_M = 5.0, 60.0, 30.0
_FIRST_HEAD_START_FRAMES = 50
_YIELDING_KMH = (30.0, 50.0)
_CUMULATIVE_SHARES = np.cumsum(TRAFFIC_SHARES[:-1])

_Row = tuple[Any, ...]
"""Of `Spawn`."""


def new_episode(
    options: MacroOptions, settings: Table[Settings], road_map: RoadMap, choice: Choice
) -> MacroEpisode:
    """An episode before its first frame."""
    network, ego = road_map.network, options.vehicle_config
    lane = min(ego.spawn_lane, int(network.roads["lane_count"][0]) - 1)
    first = _row(
        MODEL_NAMES.index(EGO_MODEL.name), CONTROLLED, lane, _EGO_START_M, ego_power(choice.map_seed)
    )
    spawns = table_of(Spawn, [first, *_Traffic(options, network, choice.traffic_seed).rows()])
    spawns["needs_room"] = options.mend_spawns and (spawns["role"] == DRIVING) | (spawns["role"] == WAITING)
    stage = stage_on(network, options.hazards, _EGO_START_M, choice.traffic_seed)
    episode = empty_episode(
        settings, road_map, spawns, stage, choice.traffic_seed, options.render_mode == "rgb_array_list"
    )
    put_down(episode.world, spawns)
    set_stage(stage, episode.world)
    cars = episode.world.cars
    if options.traffic_model == "yielding":
        rng = np.random.default_rng([choice.traffic_seed, 1])
        cars["target_kmh"] = rng.uniform(*(options.traffic_speed_kmh or _YIELDING_KMH), len(cars))
    cars["target_kmh"][EGO] = FIRST_TACTICAL_KMH if options.ego_control == "tactical" else CRUISE_KMH
    for field, force in (("engine_force", ego.max_engine_force), ("brake_force", ego.max_brake_force)):
        cars[field][EGO] = force or cars[field][EGO]
    return episode


@kernel
def put_down(world: World, spawns: Table[Spawn]) -> None:
    """Drop the bodies of a new world on their lanes."""
    start_bodies(world, spawns, DROP_M)
    for number in range(len(spawns)):
        car = world.cars[number]
        car.junction_m = car.give_way_m = FREE_M
        if world.bodies[number].kind == CAR:
            track(car, world.bodies[number], world.lanes, world.roads)


@inner
def try_to_enter(episode: MacroEpisode, number: int) -> None:
    """Bring a car that has gone back at one of the map's entrances, unless the spot that it draws is taken.

    Yielding traffic stays out of the ego's view, and leaves room for fast cars to brake.
    """
    world, spawn, entrances = episode.world, episode.spawns[number], episode.map.entrance_lanes
    bodies, unseen = world.bodies, episode.settings[0].yielding
    spawn.lane, spawn.first_timer = entrances[int(uniform(episode.progress[0]) * len(entrances))], 0
    spawn.along_m = uniform(episode.progress[0]) * world.lanes[spawn.lane].length_m / 2
    x, y, heading = pose_of(spawn, world.lanes)
    if unseen and math.hypot(bodies[EGO].shown_x - x, bodies[EGO].shown_y - y) < _OUT_OF_VIEW_M:
        return
    in_lane_m, beside_m = (
        (_ROOM_TO_BRAKE_M, _SLOT_M) if unseen else (_SLOT_M, 0.9 * world.lanes[spawn.lane].width_m)
    )
    for other in range(len(bodies)):
        apart_m = in_lane_m if world.cars[other].lane == spawn.lane else beside_m
        if (
            bodies[other].kind != ABSENT
            and math.hypot(bodies[other].shown_x - x, bodies[other].shown_y - y) < apart_m
        ):
            return
    if has_room(bodies, number, x, y, heading):
        world.cars[number].role, bodies[number].kind, episode.entering[number] = DRIVING, CAR, True
        put_on_lane(world, number, spawn, DROP_M)
        track(world.cars[number], bodies[number], world.lanes, world.roads)


def _row(model: int, role: int, lane: int, along_m: float, power: float, lateral_m: float = 0.0) -> _Row:
    return model, role, lane, along_m, lateral_m, power, NONE, NONE, False, 0, 0


class _Traffic:
    """Draws one episode's traffic."""

    def __init__(self, options: MacroOptions, network: Network, seed: int) -> None:
        self._options, self._network = options, network
        self._rng = np.random.default_rng(seed)
        self._blocked_lanes = {obstacle.lane for obstacle in network.obstacles}
        self._lengths_m = network.lanes["length_m"].tolist()

    def rows(self) -> list[_Row]:
        cars = self._at_entrances() if self._options.traffic_mode == "respawn" else self._in_blocks()
        rows = [*cars, *self._obstacles()]
        if len(rows) > _MAX_OBJECTS:
            raise ConfigError(
                f"this map would hold {len(rows)} cars and obstacles, and the limit is {_MAX_OBJECTS}; "
                "lower traffic_density, or use fewer blocks or lanes"
            )
        return rows

    def _in_blocks(self) -> Iterator[_Row]:
        options = self._options
        triggered = options.traffic_mode in ("trigger", "hybrid")
        for block in self._network.blocks:
            if options.traffic_mode == "synch" and block.distance_m > options.traffic_range_m:
                continue
            oncoming = block.oncoming_roads if options.need_inverse_traffic else ()
            lanes = self._network.lanes_of([*block.spawn_roads, *oncoming])
            slot_count = math.floor(round(sum(self._lengths_m[lane] for lane in lanes), 6) / _SLOT_M)
            for lane, along_m in self._some_slots(lanes, int(slot_count * options.traffic_density)):
                yield self._car(lane, along_m, WAITING if triggered else DRIVING, block.approach_road)

    def _at_entrances(self) -> Iterator[_Row]:
        for entrance in self._network.entrance_lanes:
            count = math.ceil(self._slot_count(entrance) * self._options.traffic_density)
            for lane, along_m in self._some_slots([entrance], count):
                yield self._car(lane, along_m)

    def _obstacles(self) -> Iterator[_Row]:
        for kind, lane, x, y, _ in self._network.obstacles:
            along_m, lateral_m = coordinates(self._network.lanes[lane], x, y)
            if kind == "car":
                yield self._car(lane, along_m, PARKED)
            else:
                yield _row(MODEL_NAMES.index(kind), PARKED, lane, along_m, 0.0, lateral_m)

    def _slot_count(self, lane: int) -> int:
        # Rounded, so that a length of 59.999999 m has as many slots as one of 60 m.
        return 0 if lane in self._blocked_lanes else int(round(self._lengths_m[lane], 6) / _SLOT_M)

    def _some_slots(self, lanes: Sequence[int], count: int) -> list[tuple[int, float]]:
        slots = [(lane, slot * _SLOT_M) for lane in lanes for slot in range(self._slot_count(lane))]
        return [slots[index] for index in self._rng.permutation(len(slots))[:count]]

    def _car(self, lane: int, along_m: float, role: int = DRIVING, wake_road: int = NONE) -> _Row:
        size, power, first, later = self._rng.random(4).tolist()
        model = int(_CUMULATIVE_SHARES.searchsorted(size))
        # Cars count frames from different numbers, or they would all change lane at once.
        timers = int(first * _FIRST_HEAD_START_FRAMES), int(later * DI_DRIVE_HABITS.patience / 2)
        return model, role, lane, along_m, 0.0, power, NONE, wake_road, False, *timers
