"""The bodies with which an episode starts, drawn from its seeds in the order that MetaDrive draws them."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from simdeck.envs.metadrive.continuous.native.idm import OVERTAKE_STEPS
from simdeck.envs.metadrive.continuous.native.lanes import recent_map
from simdeck.envs.metadrive.continuous.native.tables import (
    CONTROLLED,
    DRIVING,
    GONE,
    PARKED,
    SPAWN,
    TIMER_DRAWS,
    WAITING,
)
from simdeck.envs.metadrive.continuous.options import SteeringOptions
from simdeck.envs.metadrive.maps.cache import RecentMaps
from simdeck.envs.metadrive.maps.network import NONE, Network, Table, coordinates
from simdeck.envs.metadrive.physics.bodies import car_body, obstacle_body
from simdeck.envs.metadrive.seeding import (
    DEFAULT_LANE_NUM,
    DEFAULT_LANE_WIDTH_M,
    Choice,
    Draws,
    MapSpec,
    draw_lanes,
    parameter_shares,
)
from simdeck.envs.metadrive.traffic.vehicles import EGO_MODEL, STATIC_MODEL, TRAFFIC_MODELS, TRAFFIC_SHARES

_MODELS, _OBSTACLES = (*TRAFFIC_MODELS, EGO_MODEL, STATIC_MODEL), ("cone", "warning", "barrier")
MODEL_NAMES = (*(model.name for model in _MODELS), *_OBSTACLES)
MODEL_BODIES = np.array([*map(car_body, _MODELS), *map(obstacle_body, _OBSTACLES)])
"""A body for each value of a spawn's `model`."""
MODEL_CONTROLS = np.array(
    [(*model.engine_force, *model.brake_force, math.radians(model.max_steering_deg)) for model in _MODELS]
)

RANDOM_MODELS = 5
"""`random_agent_model` draws among so many of the first models."""
RE_ENTRIES = 64  # So many are drawn ahead, and then used again in turn.
_FIRST_ROAD_M, _EGO_START_M, _SLOT_M = 50.0, 5.0, 10
_RANDOM_LANE_COUNTS, _LEAST_DENSITY, _OBJECT_SEEDS = range(2, 4), 0.01, 65_536
_MAX_SCENE_BYTES, _BYTES_PER_ENTRY = 4 * 2**20, 800


class SceneSpec(NamedTuple):
    """All that decides a scene."""

    map: MapSpec
    traffic_seed: int
    traffic_density: float
    traffic_mode: str
    need_inverse_traffic: bool
    mend_spawns: bool
    random_spawn_lane: bool
    ego_model: str | None
    """None draws one."""


class Scene(NamedTuple):
    """The spawns of the bodies, the ego's first, and after them those of the cars that come back."""

    spawns: Table
    body_count: int

    @property
    def nbytes(self) -> int:
        return self.spawns.nbytes + _BYTES_PER_ENTRY


def scene_spec(options: SteeringOptions, choice: Choice, random_spawn_lane: bool = False) -> SceneSpec:
    width_m, lane_num = draw_lanes(
        choice.map_seed,
        None if options.random_lane_width else options.lane_width or DEFAULT_LANE_WIDTH_M,
        None if options.random_lane_num else options.lane_num or DEFAULT_LANE_NUM,
        _RANDOM_LANE_COUNTS,
    )
    return SceneSpec(
        MapSpec(
            choice.map_seed,
            options.map,
            lane_num,
            width_m,
            _FIRST_ROAD_M,
            options.accident_prob,
            options.mend_ramps,
            region_m=options.region_m,
        ),
        choice.traffic_seed,
        options.traffic_density,
        options.traffic_mode,
        options.need_inverse_traffic,
        options.mend_spawns,
        random_spawn_lane,
        None if options.random_agent_model else options.vehicle_config.vehicle_model,
    )


class _Spawner:
    """MetaDrive has a stream of numbers for the objects' own seeds, and another for the traffic."""

    def __init__(self, spec: SceneSpec) -> None:
        self._spec, self._network = spec, recent_map(spec.map).network
        self._objects, self._traffic = Draws(spec.map.seed), Draws(spec.traffic_seed)
        self._lengths_m: list[float] = self._network.lanes["length_m"].tolist()

    def scene(self) -> Scene:
        spec, obstacles = self._spec, list(self._obstacles(self._network))
        rows, re_entries = [self._ego(), *obstacles], []
        if spec.traffic_density >= _LEAST_DENSITY:
            rows += self._at_entrances() if spec.traffic_mode == "respawn" else self._in_blocks()
            if spec.traffic_mode != "trigger":
                re_entries = [self._re_entry() for _ in range(RE_ENTRIES)]
        return Scene(np.array(rows + re_entries, SPAWN), len(rows))

    def _obstacles(self, network: Network) -> Iterator[tuple[Any, ...]]:
        for kind, lane, x, y, _ in network.obstacles:
            model = self._traffic.weighted(TRAFFIC_SHARES) if kind == "car" else MODEL_NAMES.index(kind)
            yield self._spawn(model, PARKED, lane, *coordinates(network.lanes[lane], x, y))

    def _ego(self) -> tuple[Any, ...]:
        spec, draws = self._spec, Draws(self._spec.map.seed)
        lane = draws.below(spec.map.lane_num) if spec.random_spawn_lane else 0
        model = MODEL_NAMES.index(spec.ego_model) if spec.ego_model else draws.weighted([0.2] * RANDOM_MODELS)
        return self._spawn(model, CONTROLLED, lane, _EGO_START_M)

    def _in_blocks(self) -> Iterator[tuple[Any, ...]]:
        blocked = {obstacle.lane for obstacle in self._network.obstacles}
        for block in self._network.blocks:
            oncoming = list(block.oncoming_roads) if self._spec.need_inverse_traffic else []
            self._traffic.shuffle(oncoming)
            lanes = self._network.lanes_of([*block.spawn_roads, *oncoming])
            slots = [slot for lane in lanes if lane not in blocked for slot in self._slots(lane)]
            room = math.floor(sum(self._lengths_m[lane] for lane in lanes) / _SLOT_M)
            self._traffic.shuffle(slots)
            for lane, along_m in slots[: math.floor(room * self._spec.traffic_density)]:
                model = self._traffic.weighted(TRAFFIC_SHARES)
                yield self._spawn(model, WAITING, lane, along_m, wake_road=block.approach_road)

    def _at_entrances(self) -> Iterator[tuple[Any, ...]]:
        for lane in self._network.entrance_lanes:
            slots = self._slots(lane)
            self._traffic.shuffle(slots)
            for _, along_m in slots[: math.ceil(self._spec.traffic_density * len(slots))]:
                yield self._spawn(self._traffic.weighted(TRAFFIC_SHARES), DRIVING, lane, along_m)

    def _re_entry(self) -> tuple[Any, ...]:
        lane = self._network.entrance_lanes[self._traffic.below(len(self._network.entrance_lanes))]
        return self._spawn(NONE, GONE, lane, self._traffic.share() * self._lengths_m[lane] / 2)

    def _slots(self, lane: int) -> list[tuple[int, int]]:
        return [(lane, _SLOT_M * slot) for slot in range(int(self._lengths_m[lane] / _SLOT_M))]

    def _spawn(
        self,
        model: int,
        role: int,
        lane: int,
        along_m: float,
        lateral_m: float = 0.0,
        wake_road: int = NONE,
    ) -> tuple[Any, ...]:
        """A row of `SPAWN`."""
        power, first_timer, timers = _power(self._objects.below(_OBJECT_SEEDS)), 0, [0] * TIMER_DRAWS
        if role not in (CONTROLLED, PARKED):
            first_timer, *timers = _timers(self._traffic.below(_OBJECT_SEEDS))
        needs_room = self._spec.mend_spawns and role != CONTROLLED
        return along_m, lateral_m, power, model, role, lane, NONE, wake_road, needs_room, first_timer, timers


# Seeding a generator is most of a scene's cost. Objects have few seeds, so each one's draws are kept.
_POWERS, _TIMERS = np.full(_OBJECT_SEEDS, np.nan), np.zeros((_OBJECT_SEEDS, 1 + TIMER_DRAWS), np.uint8)


def _power(seed: int) -> float:
    if math.isnan(_POWERS[seed]):
        _POWERS[seed] = 1 - next(parameter_shares(seed))
    return float(_POWERS[seed])


def _timers(seed: int) -> list[int]:
    """The steps that a driver waits before it overtakes: the first time, and each later time."""
    timers: list[int] = _TIMERS[seed].tolist()
    if not any(timers):
        driver = Draws(seed)
        timers = [driver.below(OVERTAKE_STEPS), *(driver.below(OVERTAKE_STEPS // 2) for _ in timers[1:])]
        _TIMERS[seed] = timers
    return timers


def _draw_scene(spec: Any) -> Scene:
    return _Spawner(spec).scene()


recent_scene: Callable[[Any], Scene] = RecentMaps(_draw_scene, _MAX_SCENE_BYTES)
"""The scene of a `SceneSpec`, from a store of those that were used lately."""
