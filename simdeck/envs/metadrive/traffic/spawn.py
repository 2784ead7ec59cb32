"""Where cars start, by MetaDrive's rules for each traffic mode."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.macro.options import EgoOptions, MacroOptions
from simdeck.envs.metadrive.maps.network import Network, Table, coordinates, points_on
from simdeck.envs.metadrive.seeding import ego_power
from simdeck.envs.metadrive.traffic.controllers import LANE_CHANGE_FRAMES
from simdeck.envs.metadrive.traffic.tracking import AWAKE, PARKED
from simdeck.envs.metadrive.traffic.vehicles import EGO_MODEL, TRAFFIC_MODELS, TRAFFIC_SHARES, Model
from simdeck.errors import ConfigError

SLOT_M = 10.0
_MAX_OBJECTS = 4000  # MetaDrive gives each a colour of its own, and has 4096.
_EGO_START_M = 5.0
_FIRST_HEAD_START_FRAMES = 50
_CUMULATIVE_SHARES = np.cumsum(TRAFFIC_SHARES[:-1])


class Newcomer(NamedTuple):
    model: Model
    engine_force: float
    brake_force: float
    lane: int
    along_m: float
    wake_road: int = AWAKE
    # Cars count frames from different numbers, or they would all change lane at once.
    frames_in_lane: int = 0
    head_start_frames: int = 0


def ego_car(options: EgoOptions, network: Network, map_seed: int) -> Newcomer:
    engine, brake = EGO_MODEL.forces(ego_power(map_seed))
    lane = min(options.spawn_lane, int(network.roads["lane_count"][0]) - 1)
    return Newcomer(
        EGO_MODEL, options.max_engine_force or engine, options.max_brake_force or brake, lane, _EGO_START_M
    )


class Traffic:
    """Draws one episode's cars."""

    def __init__(self, options: MacroOptions, network: Network, seed: int) -> None:
        self._options, self._network = options, network
        self._rng = np.random.default_rng(seed)
        self._blocked_lanes = {obstacle.lane for obstacle in network.obstacles}

    def first_cars(self) -> list[Newcomer]:
        cars = self._at_entrances() if self._options.traffic_mode == "respawn" else self._in_blocks()
        newcomers = [*cars, *self._broken_down()]
        if (count := len(newcomers) + len(self._network.obstacles)) > _MAX_OBJECTS:
            raise ConfigError(
                f"this map would hold {count} cars and obstacles, and the limit is {_MAX_OBJECTS}; "
                "lower traffic_density, or use fewer blocks or lanes"
            )
        return newcomers

    def reentry(self, cars: Table) -> Newcomer | None:
        """A car in place of one that has left, or None if the spot that it draws is taken."""
        lane = int(self._rng.choice(self._network.entrance_lanes))
        along_m = self._rng.random() * float(self._network.lanes["length_m"][lane]) / 2
        x, y, _ = points_on(self._network.lanes[lane], along_m)
        distances_m = np.hypot(cars["x"] - x, cars["y"] - y)
        reach_m = np.where(cars["lane"] == lane, SLOT_M, 0.9 * self._network.lanes["width_m"][lane])
        return None if (distances_m < reach_m).any() else self._car(lane, along_m)

    def _in_blocks(self) -> Iterator[Newcomer]:
        options = self._options
        synch = options.traffic_mode == "synch"
        for block in self._network.blocks:
            if synch and block.distance_m > options.traffic_range_m:
                continue
            oncoming = block.oncoming_roads if options.need_inverse_traffic else ()
            lanes = self._network.lanes_of([*block.spawn_roads, *oncoming])
            slot_count = math.floor(self._network.lanes["length_m"][lanes].sum() / SLOT_M)
            for lane, along_m in self._shuffled_slots(lanes)[: int(slot_count * options.traffic_density)]:
                yield self._car(lane, along_m, AWAKE if synch else block.approach_road)

    def _at_entrances(self) -> Iterator[Newcomer]:
        for entrance in self._network.entrance_lanes:
            slots = self._shuffled_slots([entrance])
            for lane, along_m in slots[: math.ceil(len(slots) * self._options.traffic_density)]:
                yield self._car(lane, along_m)

    def _broken_down(self) -> Iterator[Newcomer]:
        for obstacle in self._network.obstacles:
            if obstacle.kind == "car":
                along_m, _ = coordinates(self._network.lanes[obstacle.lane], obstacle.x, obstacle.y)
                yield self._car(obstacle.lane, along_m, PARKED)

    def _shuffled_slots(self, lanes: Sequence[int]) -> list[tuple[int, float]]:
        slots = [
            (lane, slot * SLOT_M)
            for lane in lanes
            if lane not in self._blocked_lanes
            # Rounded, so that a length of 59.999999 m has as many slots as one of 60 m.
            for slot in range(int(round(self._network.lanes["length_m"][lane], 6) / SLOT_M))
        ]
        return [slots[index] for index in self._rng.permutation(len(slots))]

    def _car(self, lane: int, along_m: float, wake_road: int = AWAKE) -> Newcomer:
        size, power, first, later = self._rng.random(4).tolist()
        model = TRAFFIC_MODELS[int(_CUMULATIVE_SHARES.searchsorted(size))]
        frames = int(first * _FIRST_HEAD_START_FRAMES), int(later * LANE_CHANGE_FRAMES / 2)
        return Newcomer(model, *model.forces(power), lane, along_m, wake_road, *frames)
