"""Puts a scenario's actors into the world, with their routes and sensors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import carla
import numpy as np

from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.autopilot import BACKGROUND_PACE, Follower
from simdeck.envs.carla.driving.right_of_way import Body, Traffic
from simdeck.envs.carla.driving.road_graph import heading_of, point_of, yaw_of
from simdeck.envs.carla.driving.route import Route
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.model import Placement, Scenario
from simdeck.envs.carla.sensors.base import POSE_KEYS, ServerSensor
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.world.actors import Actor, Light, Mover, Pedestrian, Vehicle
from simdeck.envs.carla.world.background import VEHICLE_LIFT_M, WALKER_LIFT_M, transform
from simdeck.errors import ConfigError

Point = Sequence[float]
"""x, y, z and perhaps a yaw."""

_RANDOM_TRIES = 500
_START_SPACING_M = 10.0
_BLUEPRINTS = {
    "vehicle_4W": "vehicle.tesla.model3",
    "vehicle_2W": "vehicle.bh.crossbike",
    "pedestrian": "walker.pedestrian.0001",
}
# A town's mesh may lie above its map. Any higher, and a car could be set down on another.
_RETRY_HEIGHTS_M = (0.0, 0.4, 0.8)
_ON_ROAD_M = 10.0
_IN_TOWN_M = 100.0
_NEAR_LIGHT_M = 30.0
_LIGHT_CAMERA = {"ahead_m": 8.0, "height_m": 6.0, "pitch": -20.0}


class Spawner:
    """Spawns one scenario's actors and their sensors, and plans their routes."""

    def __init__(
        self,
        session: Session,
        scenario: Scenario,
        traffic: Traffic,
        options: CarlaOptions,
        rng: np.random.Generator,
    ) -> None:
        self._session, self._town, self._scenario = session, session.town, scenario
        self._traffic, self._options, self._rng = traffic, options, rng
        self.longest_trip_m = 0.0
        self.places: dict[str, dict[str, Any]] = {}
        """The coordinates of each actor's `start` and `end`."""

    def actors(self, specs: Mapping[str, ActorSpec]) -> dict[str, Actor]:
        actors: dict[str, Actor] = {}
        for name, placement in self._scenario.actors.items():
            spec = specs[name]
            start, end, route = self._trip(spec, placement)
            self.places[name] = {"start": np.array(start[:3], float), "end": np.array(end[:3], float)}
            if spec.moves:
                actors[name] = self._mover(spec, start, end, route)
            elif spec.type == "traffic_light":
                actors[name] = self._light(spec, start, actors)
            else:
                actors[name] = Actor(spec)
        return actors

    def follower(self, body: Body, route: Route, background: bool = False) -> Follower:
        cruise_m_s = (BACKGROUND_PACE if background else 1.0) * self._options.autopilot_speed_kmh / 3.6
        obeys_lights = background or self._scenario.autopilot_obeys_lights
        return Follower(body, route, self._traffic, self._session.lights.stop_lines, cruise_m_s, obeys_lights)

    def add_sensors(self, actor: Actor) -> None:
        """Spawn its collision sensor, and those of `actor.sensors` that the server simulates."""
        add, step_s = self._session.add_sensor, self._options.fixed_delta_seconds
        if isinstance(actor, Mover) and actor.spec.collision_sensor:
            actor.owned_ids.append(
                add("sensor.other.collision", actor.collisions, carla.Transform(), actor.body.actor)
            )
        for sensor in actor.sensors.values():
            if isinstance(sensor, ServerSensor):
                attributes = sensor.attributes(step_s) | (sensor.options.attributes or {})
                actor.owned_ids.append(
                    add(sensor.blueprint, sensor, *self._mount(actor, sensor), **attributes)
                )

    def _trip(self, spec: ActorSpec, placement: Placement) -> tuple[Point, Point, Route | None]:
        """An actor's start and end, with random ones drawn, and a vehicle's route."""
        town, point = self._town, self._scenario.point
        if placement.start != "random" and spec.moves:
            self._check_near_road(spec, "start", point(placement.start), _IN_TOWN_M)
        for _ in range(_RANDOM_TRIES):
            start = self._random_start() if placement.start == "random" else point(placement.start)
            if start is None:
                continue
            if placement.end == "random":
                if route := self._random_route(start):
                    return start, self._place_of(route.nodes[-1]), route
                continue
            end = start if placement.end is None else point(placement.end)
            if not spec.type.startswith("vehicle"):
                return start, end, None
            via = [point(place) for place in placement.via]
            for which, place in [("via", each) for each in via] + [("end", end)] * spec.planner:
                self._check_near_road(spec, which, place, _ON_ROAD_M)
            if route := town.plan(start, end, via):
                return start, end, route
            if placement.start != "random":
                raise self._error(spec, f"no lane leads from {list(start)} to {list(end)}")
        least_m = self._options.route_length_m[0]
        raise self._error(
            spec, f"{self._scenario.map} has no room for a random route of {least_m:g} m or more"
        )

    def _random_start(self) -> Point | None:
        node = int(self._rng.integers(len(self._town.points)))
        given = [each.start for each in self._scenario.actors.values() if each.start != "random"]
        taken = [body.point for body in self._traffic.bodies]
        taken += [complex(*self._scenario.point(place)[:2]) for place in given]
        free = all(abs(self._town.points[node] - other) > _START_SPACING_M for other in taken)
        return self._place_of(node) if free and self._town.is_clear(node, self._rng) else None

    def _random_route(self, start: Point) -> Route | None:
        """A random turn at each junction, up to a random length; None if it comes to a dead end first."""
        town, (least_m, most_m) = self._town, self._options.route_length_m
        length_m = self._rng.uniform(least_m, most_m)
        way = town.route(town.wander(town.nearest(start)[:1], int(2 * length_m), self._rng))
        if way.length_m < length_m + _START_SPACING_M:
            return None
        last = way.index_at(length_m) + 1
        return None if way.junctions[last] >= 0 else town.route(way.nodes[: last + 1])

    def _place_of(self, node: int) -> Point:
        town = self._town
        return town.points[node].real, town.points[node].imag, town.heights[node], yaw_of(town.headings[node])

    def _mover(self, spec: ActorSpec, start: Point, end: Point, route: Route | None) -> Mover:
        node = route.nodes[0] if route else self._town.nearest(start)[0]
        yaw = start[3] if len(start) > 3 else yaw_of(self._town.headings[node])
        length_m = route.length_m if route else math.dist(start[:2], end[:2])
        self.longest_trip_m = max(self.longest_trip_m, length_m)
        body = self._spawn(spec, start, yaw)
        if route is None:
            return Pedestrian(spec, body, end, yaw, self._traffic, self._town)
        vehicle = Vehicle(spec, body, end, self.follower(body, route), self._traffic, self._town)
        vehicle.replans = self._scenario.rules != "leaderboard" and not self._scenario.actors[spec.name].via
        return vehicle

    def _spawn(self, spec: ActorSpec, start: Sequence[float], yaw: float) -> Body:
        blueprint = self._session.blueprint(spec.blueprint or _BLUEPRINTS[spec.type], self._rng)
        family = _BLUEPRINTS[spec.type].partition(".")[0]
        if not blueprint.id.startswith(family):
            raise self._error(
                spec, f"it is a {spec.type}, and the blueprint {blueprint.id} is not a {family}"
            )
        here, node = complex(*start[:2]), self._town.nearest(start)[0]
        z, pitch = self._town.surface(node, here, yaw)
        lift_m, pitch = (WALKER_LIFT_M, 0.0) if spec.type == "pedestrian" else (VEHICLE_LIFT_M, pitch)
        z += lift_m
        if abs(self._town.points[node] - here) > _ON_ROAD_M:  # The map knows only the roads' heights.
            z = max(z, start[2])
        for extra_m in _RETRY_HEIGHTS_M:
            [actor] = self._session.spawn([(blueprint, transform(here, z + extra_m, yaw, pitch))])
            if not isinstance(actor, str):
                break
        else:
            raise self._error(spec, f"it cannot be placed at {list(start)}: {actor}")
        body = Body(actor)
        body.point, body.z = here, z - lift_m
        self._traffic.bodies.append(body)
        return body

    def _light(self, spec: ActorSpec, start: Sequence[float], others: Mapping[str, Actor]) -> Light:
        light, distance_m = self._session.lights.nearest(complex(*start[:2]))
        if distance_m > _NEAR_LIGHT_M:
            raise self._error(spec, f"there is no traffic light within {_NEAR_LIGHT_M:g} m of {list(start)}")
        for name, other in others.items():
            if isinstance(other, Light) and other.light.id == light.id:
                raise self._error(spec, f"the nearest traffic light is already {name}")
        if spec.driver != "autopilot":
            self._session.lights.hold(light)
        return Light(spec, light, self._traffic)

    def _mount(self, actor: Actor, sensor: ServerSensor) -> tuple[Any, ...]:
        """A sensor's transform, and on a moving actor its parent and the kind of attachment."""
        given = sensor.options.model_dump(include=set(POSE_KEYS), exclude_none=True)
        pose = (sensor.default_pose(actor.body.extent) if isinstance(actor, Mover) else {}) | given
        x, y, z, pitch, yaw, roll = (float(pose.get(key, 0)) for key in POSE_KEYS)
        if isinstance(actor, Mover):
            on_arm = sensor.options.position == "spring_arm"
            attachment = carla.AttachmentType.SpringArm if on_arm else carla.AttachmentType.Rigid
            place = carla.Transform(carla.Location(x, y, z), carla.Rotation(pitch, yaw, roll))
            return place, actor.body.actor, attachment
        base = self._viewpoint(actor)
        turned = carla.Rotation(base.rotation.pitch + pitch, base.rotation.yaw + yaw, roll)
        return (carla.Transform(carla.Location(base.transform(carla.Location(x, y, z))), turned),)

    def _viewpoint(self, actor: Actor) -> Any:
        if isinstance(actor, Light):  # From above the junction, at the traffic that it stops.
            stops = actor.light.get_stop_waypoints()
            line = stops[0].transform if stops else actor.light.get_transform()
            point = point_of(line.location) + _LIGHT_CAMERA["ahead_m"] * heading_of(line.rotation.yaw)
            z = line.location.z + _LIGHT_CAMERA["height_m"]
            return transform(point, z, line.rotation.yaw + 180, _LIGHT_CAMERA["pitch"])
        placement = self._scenario.actors[actor.spec.name]
        assert placement.start != "random"
        x, y, z, *yaw = self._scenario.point(placement.start)
        return transform(complex(x, y), z, yaw[0] if yaw else 0.0, placement.pitch or 0.0)

    def _check_near_road(self, spec: ActorSpec, which: str, place: Sequence[float], limit_m: float) -> None:
        distance_m = np.abs(self._town.points - complex(*place[:2])).min(initial=np.inf)
        if distance_m > limit_m:
            town = self._scenario.map
            raise self._error(
                spec, f"its {which} {list(place)} is {distance_m:.0f} m from any lane of {town}"
            )

    def _error(self, spec: ActorSpec, what: str) -> ConfigError:
        return ConfigError(f"scenario {self._scenario.name}: {spec.name}: {what}")
