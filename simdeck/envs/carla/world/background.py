"""Background cars and walkers."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import carla
import numpy as np

from simdeck.envs.carla.driving.autopilot import Follower
from simdeck.envs.carla.driving.right_of_way import Body, Traffic
from simdeck.envs.carla.driving.road_graph import RoadGraph, point_of, yaw_of
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.world.actors import drive, walk
from simdeck.errors import ConfigError

VEHICLE_LIFT_M = 0.5
WALKER_LIFT_M = 1.5  # A walker's origin is at its waist, and a pavement is above the road.

# Ordinary cars only: lorries and buses do not make the tighter corners.
_CARS = (
    "vehicle.audi.a2",
    "vehicle.audi.tt",
    "vehicle.lincoln.mkz_2017",
    "vehicle.mini.cooper_s",
    "vehicle.nissan.patrol",
    "vehicle.tesla.model3",
    "vehicle.toyota.prius",
)
_CAR_SPACING_M = 10.0
_WALKER_SPACING_M = 3.0
_WANDER_NODES = 300
_RENEW_ROUTE_M = 120.0
_WALK_STEP_M = 2.0
_WALK_POINTS = 30
_KEEP_RIGHT_M = 0.45
_WALKING_M_S = (1.0, 1.6)


class BackgroundCar:
    """A car on autopilot that takes a random turn at each junction."""

    def __init__(self, body: Body, follower: Follower, town: RoadGraph, rng: np.random.Generator) -> None:
        self._body, self.follower, self._town, self._rng = body, follower, town, rng

    def command(self) -> Any:
        follower = self.follower
        route = follower.route
        near_end = route.length_m - follower.along_m < _RENEW_ROUTE_M
        if near_end and not follower.claims and self._town.successors[route.nodes[-1]]:
            nodes = self._town.wander(route.nodes[follower.index :], _WANDER_NODES, self._rng)
            follower.follow(self._town.route(nodes))
            follower.update()
        return drive(self._body.id, follower.advise())


class BackgroundWalker:
    """A pedestrian that walks up and down one stretch of pavement."""

    def __init__(self, body: Body, path: list[complex], speed_m_s: float) -> None:
        self._body, self._speed_m_s = body, speed_m_s
        rights = 1j * np.gradient(path) / np.abs(np.gradient(path)) * _KEEP_RIGHT_M
        self._circuit: list[complex] = [*(path + rights).tolist(), *(path - rights)[::-1].tolist()]
        self._next = 0

    def command(self) -> Any:
        here = self._body.point
        while abs(self._circuit[self._next] - here) < _KEEP_RIGHT_M * 1.5:
            self._next = (self._next + 1) % len(self._circuit)
        way = self._circuit[self._next] - here
        return walk(self._body.id, way / abs(way), self._speed_m_s)


class Background:
    """Spawns and drives the cars and walkers that the scenario does not name."""

    def __init__(
        self, session: Session, traffic: Traffic, taken: list[complex], rng: np.random.Generator
    ) -> None:
        self._session, self._town, self._traffic, self._rng = session, session.town, traffic, rng
        self._taken = list(taken)
        self.cars: list[tuple[Body, int]] = []
        self.driven_cars: list[BackgroundCar] = []
        self._walkers: list[BackgroundWalker] = []

    def add_cars(self, count: int) -> None:
        self.cars = self._spawn(count, self._car_places(), "num_vehicles")

    def add_walkers(self, count: int) -> None:
        for body, path in self._spawn(count, self._walker_places(), "num_pedestrians"):
            self._walkers.append(BackgroundWalker(body, path, self._rng.uniform(*_WALKING_M_S)))

    def start_driving(self, follower_for: Callable[..., Follower]) -> None:
        for body, node in self.cars:
            if self._session.manager is not None:
                self._session.manager.drive(body.actor)
            else:
                route = self._town.route(self._town.wander([node], _WANDER_NODES, self._rng))
                self.driven_cars.append(BackgroundCar(body, follower_for(body, route), self._town, self._rng))

    def commands(self) -> list[Any]:
        return [each.command() for each in self.driven_cars] + [each.command() for each in self._walkers]

    def _spawn(
        self, count: int, places: Iterator[tuple[Any, Any, Any]], option: str
    ) -> list[tuple[Body, Any]]:
        spawned: list[tuple[Body, Any]] = []
        while len(spawned) < count:
            batch = list(islice(places, count - len(spawned)))
            if not batch:
                raise ConfigError(f"{option} is {count}, and the town has room for only {len(spawned)}")
            actors = self._session.spawn([(blueprint, place) for blueprint, place, _ in batch])
            pairs = zip(actors, batch, strict=True)
            spawned += [(Body(actor), way) for actor, (*_, way) in pairs if not isinstance(actor, str)]
        self._traffic.bodies += [body for body, _ in spawned]
        return spawned

    def _car_places(self) -> Iterator[tuple[Any, Any, int]]:
        town, rng = self._town, self._rng
        for node in rng.permutation(len(town.points)).tolist():
            if town.is_clear(node, rng) and self._take(town.points[node], _CAR_SPACING_M):
                point, yaw = town.points[node], yaw_of(town.headings[node])
                z, pitch = town.surface(node, point, yaw)
                place = transform(point, z + VEHICLE_LIFT_M, yaw, pitch)
                yield self._session.blueprint(_CARS[rng.integers(len(_CARS))], rng), place, node

    def _walker_places(self) -> Iterator[tuple[Any, Any, list[complex]]]:
        town, rng = self._town, self._rng
        for node in rng.permutation(len(town.points)).tolist():
            beside = transform(town.points[node], town.heights[node], 0.0).location
            first = town.map.get_waypoint(beside, lane_type=carla.LaneType.Sidewalk)
            if first is None:
                return
            path = _pavement(first)
            if len(path) > 2 and self._take(path[0], _WALKER_SPACING_M):
                place = transform(
                    path[0], first.transform.location.z + WALKER_LIFT_M, yaw_of(path[1] - path[0])
                )
                yield self._session.blueprint("walker.pedestrian.*", rng), place, path

    def _take(self, point: complex, spacing_m: float) -> bool:
        free = all(abs(point - other) > spacing_m for other in self._taken)
        if free:
            self._taken.append(point)
        return free


def transform(point: complex, z: float, yaw: float, pitch: float = 0.0) -> Any:
    location = carla.Location(float(point.real), float(point.imag), float(z))
    return carla.Transform(location, carla.Rotation(pitch=float(pitch), yaw=float(yaw)))


def _pavement(waypoint: Any) -> list[complex]:
    path = [point_of(waypoint.transform.location)]
    while len(path) < _WALK_POINTS and (following := waypoint.next(_WALK_STEP_M)):
        waypoint = following[0]
        point = point_of(waypoint.transform.location)
        if waypoint.is_junction or not 1.0 < abs(point - path[-1]) < 2 * _WALK_STEP_M:
            break
        path.append(point)
    return path
