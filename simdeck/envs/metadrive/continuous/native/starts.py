"""The bodies with which an episode starts, drawn from its seeds in the order that MetaDrive draws them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from simdeck.driving.cache import RecentCache
from simdeck.driving.physics.bodies import MODEL_NAMES
from simdeck.driving.physics.models import TRAFFIC_SHARES
from simdeck.driving.roads.lanes import NONE, coordinates
from simdeck.driving.traffic.lane_driver import METADRIVE_HABITS
from simdeck.driving.traffic.spawn import Spawn
from simdeck.driving.world import CONTROLLED, DRIVING, GONE, PARKED, TIMER_DRAWS, WAITING
from simdeck.envs.metadrive.continuous.options import SteeringOptions
from simdeck.envs.metadrive.maps.generate import recent_network
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import (
    DEFAULT_LANE_NUM,
    DEFAULT_LANE_WIDTH_M,
    Choice,
    Draws,
    MapSpec,
    draw_lanes,
    parameter_shares,
)
from simdeck.kernels import Table, record_dtype, table_of

RANDOM_MODELS = 5
"""`random_agent_model` draws among so many of the first models."""
RE_ENTRIES = 64  # So many are drawn ahead, and then used again in turn.
_FIRST_ROAD_M, EGO_START_M, _SLOT_M = 50.0, 5.0, 10
_RANDOM_LANE_COUNTS, _LEAST_DENSITY, OBJECT_SEEDS = range(2, 4), 0.01, 65_536
_MAX_STORED_BYTES, _BYTES_PER_ENTRY = 4 * 2**20, 800


class SpawnSpec(NamedTuple):
    """All that decides an episode's spawns."""

    map: MapSpec
    traffic_seed: int
    traffic_density: float
    traffic_mode: str
    need_inverse_traffic: bool
    mend_spawns: bool
    random_spawn_lane: bool
    ego_model: str | None
    """None draws one."""


class Spawns(NamedTuple):
    """The bodies with which an episode starts, the ego's first, and the places where cars come back."""

    first: Table[Spawn]
    re_entries: Table[Spawn]

    @property
    def nbytes(self) -> int:
        return (len(self.first) + len(self.re_entries)) * record_dtype(Spawn).itemsize + _BYTES_PER_ENTRY


def spawn_spec(options: SteeringOptions, choice: Choice, random_spawn_lane: bool = False) -> SpawnSpec:
    width_m, lane_num = draw_lanes(
        choice.map_seed,
        None if options.random_lane_width else options.lane_width or DEFAULT_LANE_WIDTH_M,
        None if options.random_lane_num else options.lane_num or DEFAULT_LANE_NUM,
        _RANDOM_LANE_COUNTS,
    )
    return SpawnSpec(
        MapSpec(
            choice.map_seed,
            options.map,
            lane_num,
            width_m,
            _FIRST_ROAD_M,
            options.accident_prob,
            options.mend_ramps,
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

    def __init__(self, spec: SpawnSpec) -> None:
        self._spec, self._network = spec, recent_network(spec.map)
        self._objects, self._traffic = Draws(spec.map.seed), Draws(spec.traffic_seed)
        self._lengths_m: list[float] = self._network.lanes["length_m"].tolist()

    def spawns(self) -> Spawns:
        spec, obstacles = self._spec, list(self._obstacles(self._network))
        rows, re_entries = [self._ego(), *obstacles], []
        if spec.traffic_density >= _LEAST_DENSITY:
            rows += self._at_entrances() if spec.traffic_mode == "respawn" else self._in_blocks()
            if spec.traffic_mode != "trigger":
                re_entries = [self._re_entry() for _ in range(RE_ENTRIES)]
        return Spawns(table_of(Spawn, rows), table_of(Spawn, re_entries))

    def _obstacles(self, network: Network) -> Iterator[tuple[Any, ...]]:
        for kind, lane, x, y, _ in network.obstacles:
            model = self._traffic.weighted(TRAFFIC_SHARES) if kind == "car" else MODEL_NAMES.index(kind)
            yield self._spawn(model, PARKED, lane, *coordinates(network.lanes[lane], x, y))

    def _ego(self) -> tuple[Any, ...]:
        spec, draws = self._spec, Draws(self._spec.map.seed)
        lane = draws.below(spec.map.lane_num) if spec.random_spawn_lane else 0
        model = MODEL_NAMES.index(spec.ego_model) if spec.ego_model else draws.weighted([0.2] * RANDOM_MODELS)
        return self._spawn(model, CONTROLLED, lane, EGO_START_M)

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
        """A row of `Spawn`."""
        power, first_timer, timers = object_power(self._objects.below(OBJECT_SEEDS)), 0, [0] * TIMER_DRAWS
        if role not in (CONTROLLED, PARKED):
            first_timer, *timers = _timers(self._traffic.below(OBJECT_SEEDS))
        needs_room = self._spec.mend_spawns and role != CONTROLLED
        return model, role, lane, along_m, lateral_m, power, NONE, wake_road, needs_room, first_timer, timers


# Seeding a generator is most of a scene's cost. Objects have few seeds, so each one's draws are kept.
_POWERS, _TIMERS = np.full(OBJECT_SEEDS, np.nan), np.zeros((OBJECT_SEEDS, 1 + TIMER_DRAWS), np.uint8)


def object_power(seed: int) -> float:
    """Where in their ranges, from 0 to 1, the engine and brakes of a car with this seed lie."""
    if math.isnan(_POWERS[seed]):
        _POWERS[seed] = 1 - next(parameter_shares(seed))
    return float(_POWERS[seed])


def _timers(seed: int) -> list[int]:
    """The steps that a driver waits before it overtakes: the first time, and each later time."""
    timers: list[int] = _TIMERS[seed].tolist()
    if not any(timers):
        driver = Draws(seed)
        timers = [
            driver.below(METADRIVE_HABITS.patience),
            *(driver.below(METADRIVE_HABITS.patience // 2) for _ in timers[1:]),
        ]
        _TIMERS[seed] = timers
    return timers


recent_spawns = RecentCache[SpawnSpec, Spawns](lambda spec: _Spawner(spec).spawns(), _MAX_STORED_BYTES)
"""The spawns of a `SpawnSpec`, from a store of those that were used lately."""
