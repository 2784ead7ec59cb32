"""Puts a scenario's actors into the world, with their routes and sensors."""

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
from simdeck.envs.carla.scenarios.model import Scenario
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.world.actors import Actor, Light, Mover, Pedestrian, Vehicle
from simdeck.envs.carla.world.background import VEHICLE_LIFT_M, WALKER_LIFT_M, transform
from simdeck.envs.carla.world.sensors import CAMERAS, Camera, mount
from simdeck.errors import ConfigError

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

    def actors(self, specs: Mapping[str, ActorSpec]) -> dict[str, Actor]:
        actors: dict[str, Actor] = {}
        for name, placement in self._scenario.actors.items():
            spec, start = specs[name], self._scenario.point(placement.start)
            if placement.end is not None:
                actors[name] = self._mover(spec, start, self._scenario.point(placement.end))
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
        spec = actor.spec
        if isinstance(actor, Mover) and spec.collision_sensor:
            place = carla.Transform(), actor.body.actor
            actor.owned_ids.append(
                self._session.add_sensor("sensor.other.collision", actor.collisions, *place)
            )
        if spec.is_watched(self._options.render_mode) and spec.camera != "none":
            actor.camera = Camera(spec.camera, spec.width, spec.height)
            size = {"image_size_x": spec.width, "image_size_y": spec.height}
            blueprint = CAMERAS[spec.camera][0]
            actor.owned_ids.append(
                self._session.add_sensor(blueprint, actor.camera, *self._viewpoint(actor), **size)
            )

    def _mover(self, spec: ActorSpec, start: Sequence[float], end: Sequence[float]) -> Mover:
        self._check_near_road(spec, "start", start, _IN_TOWN_M)
        here, goal = complex(*start[:2]), complex(*end[:2])
        if spec.type == "pedestrian":
            yaw = start[3] if len(start) > 3 else yaw_of(self._town.headings[self._town.nearest(start)[0]])
            self.longest_trip_m = max(self.longest_trip_m, abs(goal - here))
            return Pedestrian(spec, self._spawn(spec, start, yaw), end, self._traffic, yaw)
        if spec.planner:
            self._check_near_road(spec, "end", end, _ON_ROAD_M)
        route = self._town.plan(start, end)
        if route is None:
            raise self._error(spec, f"no lane leads from {list(start)} to {list(end)}")
        self.longest_trip_m = max(self.longest_trip_m, route.length_m)
        body = self._spawn(
            spec, start, start[3] if len(start) > 3 else yaw_of(self._town.headings[route.nodes[0]])
        )
        return Vehicle(spec, body, end, self.follower(body, route), self._town)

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
        body.point = here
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

    def _viewpoint(self, actor: Actor) -> tuple[Any, ...]:
        if isinstance(actor, Mover):
            place, attachment = mount(actor.spec.camera_position, actor.body.extent)
            return place, actor.body.actor, attachment
        if isinstance(actor, Light):  # From above the junction, at the traffic that it stops.
            stops = actor.light.get_stop_waypoints()
            line = stops[0].transform if stops else actor.light.get_transform()
            point = point_of(line.location) + _LIGHT_CAMERA["ahead_m"] * heading_of(line.rotation.yaw)
            z = line.location.z + _LIGHT_CAMERA["height_m"]
            return (transform(point, z, line.rotation.yaw + 180, _LIGHT_CAMERA["pitch"]),)
        placement = self._scenario.actors[actor.spec.name]
        x, y, z, *yaw = self._scenario.point(placement.start)
        return (transform(complex(x, y), z, yaw[0] if yaw else 0.0, placement.pitch or 0.0),)

    def _check_near_road(self, spec: ActorSpec, which: str, place: Sequence[float], limit_m: float) -> None:
        distance_m = np.abs(self._town.points - complex(*place[:2])).min(initial=np.inf)
        if distance_m > limit_m:
            town = self._scenario.map
            raise self._error(
                spec, f"its {which} {list(place)} is {distance_m:.0f} m from any lane of {town}"
            )

    def _error(self, spec: ActorSpec, what: str) -> ConfigError:
        return ConfigError(f"scenario {self._scenario.name}: {spec.name}: {what}")
