"""Where cars start, by MetaDrive's rules for each traffic mode, and where they enter again."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.macro.options import EgoOptions, MacroOptions
from simdeck.envs.metadrive.maps.network import Network, Row, Table, coordinates, point_on
from simdeck.envs.metadrive.physics import bodies as physics
from simdeck.envs.metadrive.physics.contacts import Box
from simdeck.envs.metadrive.physics.room import bodies_of, leaves_room, thin_out
from simdeck.envs.metadrive.seeding import Choice, ego_power
from simdeck.envs.metadrive.traffic.controllers import LANE_CHANGE_FRAMES
from simdeck.envs.metadrive.traffic.tracking import AWAKE, CAR, EGO, PARKED
from simdeck.envs.metadrive.traffic.vehicles import EGO_MODEL, MODELS, OBSTACLE_SIZES_M, TRAFFIC_SHARES
from simdeck.errors import ConfigError
from simdeck.kernels import inner, kernel
from simdeck.splitmix import uniform

SLOT_M = 10.0
_MAX_OBJECTS = 4000  # MetaDrive gives each a colour of its own, and has 4096.
_EGO_START_M, _OUT_OF_VIEW_M, _ROOM_TO_BRAKE_M = 5.0, 60.0, 30.0
_FIRST_HEAD_START_FRAMES = 50
_CUMULATIVE_SHARES = np.cumsum(TRAFFIC_SHARES[:-1])
_MODEL_FIELDS = ("length_m", "width_m", "max_steering_deg", "mass_kg", "front_axle_m", "rear_axle_m")


class Newcomer(NamedTuple):
    """A car that is about to be put on the map."""

    model: int
    """Its index in `MODELS`."""
    engine_force: float
    brake_force: float
    lane: int
    along_m: float
    wake_road: int = AWAKE
    # Cars count frames from different numbers, or they would all change lane at once.
    frames_in_lane: int = 0
    head_start_frames: int = 0


def first_cars(options: MacroOptions, network: Network, choice: Choice) -> tuple[Table, int]:
    """The table of an episode's ego, traffic and obstacles, and the number of cars in it."""
    ego = _ego_car(options.vehicle_config, network, choice.map_seed)
    cars = car_rows([ego, *_Traffic(options, network, choice.traffic_seed).cars()], network)
    obstacles = [obstacle for obstacle in network.obstacles if obstacle.kind != "car"]
    table = np.zeros(len(cars) + len(obstacles), CAR)
    table[: len(cars)] = cars
    for row, obstacle in zip(table[len(cars) :], obstacles, strict=True):
        _, row["lane"], row["x"], row["y"], row["heading"] = obstacle
        row["length_m"], row["width_m"] = OBSTACLE_SIZES_M[obstacle.kind]
        row["along_m"], row["lateral_m"] = coordinates(network.lanes[obstacle.lane], obstacle.x, obstacle.y)
        row["model"] = len(MODELS) + list(OBSTACLE_SIZES_M).index(obstacle.kind)
        row["wake_road"], row["entering"] = PARKED, True
    if not options.mend_spawns:
        return table, len(cars)
    kept = table[_have_room(table, len(cars))]
    return kept, len(kept) - len(obstacles)


def _have_room(table: Table, car_count: int) -> NDArray[np.bool_]:
    """Which rows stay, once the traffic that would stand on something is left out."""
    shapes = table[["x", "y", "heading", "length_m", "width_m"]].tolist()
    bodies = bodies_of(
        [(physics.CAR, x, y, heading, length, width, 0, 0) for x, y, heading, length, width in shapes]
    )
    thin_out(bodies, EGO + 1, int(np.count_nonzero(table["wake_road"][:car_count] != PARKED)))
    present: NDArray[np.bool_] = bodies["kind"] != physics.ABSENT
    return present


def car_rows(newcomers: Sequence[Newcomer], network: Network) -> Table:
    rows = np.zeros(len(newcomers), CAR)
    for field, column in zip(Newcomer._fields, zip(*newcomers, strict=True), strict=True):
        rows[field] = column
    for field in _MODEL_FIELDS:
        rows[field] = np.array([getattr(model, field) for model in MODELS])[rows["model"]]
    _put_all_on_lanes(rows, network.lanes, network.roads)
    return rows


@inner
def try_to_enter(
    car: Row, cars: Table, lanes: Table, roads: Table, entrances: Table, generator: Row, unseen: bool
) -> None:
    """Bring an absent car back at one of the map's entrances, unless the spot that it draws is taken.

    Args:
        unseen: Whether to stay out of the ego's view, and leave room for fast traffic to brake.
    """
    lane = entrances[int(uniform(generator) * len(entrances))]
    along_m = uniform(generator) * lanes[lane].length_m / 2
    x, y = point_on(lanes[lane], along_m, 0.0)
    if unseen and math.hypot(cars[EGO].x - x, cars[EGO].y - y) < _OUT_OF_VIEW_M:
        return
    in_lane_m, beside_m = (_ROOM_TO_BRAKE_M, SLOT_M) if unseen else (SLOT_M, 0.9 * lanes[lane].width_m)
    box = _box(car, x, y, lanes[lane].heading + lanes[lane].curvature * along_m)
    for other in cars:
        if other.absent:
            continue
        if math.hypot(other.x - x, other.y - y) < (in_lane_m if other.lane == lane else beside_m):
            return
        if not leaves_room(box, _box(other, other.x, other.y, other.heading), other.speed_kmh / 3.6):
            return
    car.lane, car.along_m, car.wake_road, car.frames_in_lane = lane, along_m, AWAKE, 0
    _put_on_lane(car, lanes, roads)


@inner
def _box(car: Row, x: float, y: float, heading: float) -> Box:
    return x, y, math.cos(heading), math.sin(heading), car.length_m / 2, car.width_m / 2


@kernel
def _put_all_on_lanes(cars: Table, lanes: Table, roads: Table) -> None:
    for car in cars:
        _put_on_lane(car, lanes, roads)


@inner
def _put_on_lane(car: Row, lanes: Table, roads: Table) -> None:
    """At rest, at the car's `lane` and `along_m`."""
    lane = lanes[car.lane]
    car.x, car.y = point_on(lane, car.along_m, 0.0)
    car.heading = lane.heading + lane.curvature * car.along_m
    car.target_lane, car.destination = car.lane, roads[lane.road].destination
    car.speed_kmh = car.lateral_m = 0.0
    car.heading_error = car.heading_sum = car.lateral_error = car.lateral_sum = 0.0
    car.gone, car.absent, car.entering = False, False, True


def _ego_car(options: EgoOptions, network: Network, map_seed: int) -> Newcomer:
    engine, brake = EGO_MODEL.forces(ego_power(map_seed))
    lane = min(options.spawn_lane, int(network.roads["lane_count"][0]) - 1)
    return Newcomer(
        0, options.max_engine_force or engine, options.max_brake_force or brake, lane, _EGO_START_M
    )


class _Traffic:
    """Draws one episode's cars."""

    def __init__(self, options: MacroOptions, network: Network, seed: int) -> None:
        self._options, self._network = options, network
        self._rng = np.random.default_rng(seed)
        self._blocked_lanes = {obstacle.lane for obstacle in network.obstacles}
        self._lengths_m = network.lanes["length_m"].tolist()

    def cars(self) -> list[Newcomer]:
        cars = self._at_entrances() if self._options.traffic_mode == "respawn" else self._in_blocks()
        newcomers = [*cars, *self._broken_down()]
        if (count := len(newcomers) + len(self._network.obstacles)) > _MAX_OBJECTS:
            raise ConfigError(
                f"this map would hold {count} cars and obstacles, and the limit is {_MAX_OBJECTS}; "
                "lower traffic_density, or use fewer blocks or lanes"
            )
        return newcomers

    def _in_blocks(self) -> Iterator[Newcomer]:
        options = self._options
        triggered = options.traffic_mode in ("trigger", "hybrid")
        for block in self._network.blocks:
            if options.traffic_mode == "synch" and block.distance_m > options.traffic_range_m:
                continue
            oncoming = block.oncoming_roads if options.need_inverse_traffic else ()
            lanes = self._network.lanes_of([*block.spawn_roads, *oncoming])
            slot_count = math.floor(round(sum(self._lengths_m[lane] for lane in lanes), 6) / SLOT_M)
            for lane, along_m in self._some_slots(lanes, int(slot_count * options.traffic_density)):
                yield self._car(lane, along_m, block.approach_road if triggered else AWAKE)

    def _at_entrances(self) -> Iterator[Newcomer]:
        for entrance in self._network.entrance_lanes:
            count = math.ceil(self._slot_count(entrance) * self._options.traffic_density)
            for lane, along_m in self._some_slots([entrance], count):
                yield self._car(lane, along_m)

    def _broken_down(self) -> Iterator[Newcomer]:
        for obstacle in self._network.obstacles:
            if obstacle.kind == "car":
                along_m, _ = coordinates(self._network.lanes[obstacle.lane], obstacle.x, obstacle.y)
                yield self._car(obstacle.lane, along_m, PARKED)

    def _slot_count(self, lane: int) -> int:
        # Rounded, so that a length of 59.999999 m has as many slots as one of 60 m.
        return 0 if lane in self._blocked_lanes else int(round(self._lengths_m[lane], 6) / SLOT_M)

    def _some_slots(self, lanes: Sequence[int], count: int) -> list[tuple[int, float]]:
        slots = [(lane, slot * SLOT_M) for lane in lanes for slot in range(self._slot_count(lane))]
        return [slots[index] for index in self._rng.permutation(len(slots))[:count]]

    def _car(self, lane: int, along_m: float, wake_road: int = AWAKE) -> Newcomer:
        size, power, first, later = self._rng.random(4).tolist()
        model = 1 + int(_CUMULATIVE_SHARES.searchsorted(size))
        frames = int(first * _FIRST_HEAD_START_FRAMES), int(later * LANE_CHANGE_FRAMES / 2)
        return Newcomer(model, *MODELS[model].forces(power), lane, along_m, wake_road, *frames)
