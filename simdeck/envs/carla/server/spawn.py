"""Puts the road users of a world's tables on a server, with their sensors."""

from typing import Any, NamedTuple

import carla
import numpy as np

from simdeck.driving.road_users import ABSENT, WALKER
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.road_graph import position_at, yaw_of
from simdeck.envs.carla.sensors.base import POSE_KEYS, ServerSensor
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.towns.lanes import direction_of, position_of
from simdeck.envs.carla.world import populate, tables
from simdeck.envs.carla.world.episodes import Episodes
from simdeck.envs.carla.world.models import BACKGROUND_CARS, USUAL_BLUEPRINTS, draw_blueprint, set_extent
from simdeck.envs.carla.world.stage import scenario_error

VEHICLE_LIFT_M = 0.5
WALKER_LIFT_M = 1.5  # A walker's origin is at its waist, and a pavement is above the road.

# A town's mesh may lie above its map. Any higher, and a car could be set down on another.
_RETRY_HEIGHTS_M = (0.0, 0.4, 0.8)
_REDRAWS = 20
_ON_ROAD_M = 10.0
_LIGHT_CAMERA = {"ahead_m": 8.0, "height_m": 6.0, "pitch": -20.0}


class Body(NamedTuple):
    """A road user on the server."""

    actor: Any
    id: int
    extent: Any


class Spawner:
    """Spawns what the tables of one episode hold, and gives each road user the size that it has there."""

    def __init__(self, session: Session, episodes: Episodes, seed: int) -> None:
        self._session, self._episodes, self._seed = session, episodes, seed
        self._setup, self._rng = episodes.setups[0], np.random.default_rng(seed)
        self.bodies: dict[int, Body] = {}
        """By row."""

    def add_actor(self, spec: ActorSpec) -> None:
        """Spawn a named vehicle or pedestrian."""
        session, row = self._session, self._episodes.rows[spec.name]
        start, graph = self._setup.places[spec.name][0], self._setup.graph
        matches = session.matching(spec.blueprint or USUAL_BLUEPRINTS[spec.type])
        # In a large map there is ground only around a hero.
        blueprint = session.blueprint(
            draw_blueprint(spec, matches, session.blueprint_ids, self._seed), hero=True
        )
        user, node = self._episodes.worlds.users[0, row], graph.cached_nearest(start)[0]
        is_off_road = abs(graph.positions[node] - user["position"]) > _ON_ROAD_M
        for extra_m in _RETRY_HEIGHTS_M:
            place = self._above(user, node)
            # The map knows only the roads' heights.
            place.location.z = max(place.location.z, start[2] if is_off_road else -np.inf) + extra_m
            [actor] = session.spawn([(blueprint, place)])
            if not isinstance(actor, str):
                self._keep(row, actor)
                return
        raise scenario_error(
            self._setup.scenario, spec.name, f"it cannot be placed at {list(start)}: {actor}"
        )

    def add_background(self) -> None:
        """Where the server refuses one, another place is drawn. After many of those it is left out."""
        drivers, users = self._episodes.worlds.drivers[0], self._episodes.worlds.users[0]
        rows = np.flatnonzero(drivers["role"] >= tables.BACKGROUND).tolist()
        for redraws_left in reversed(range(_REDRAWS)):
            actors = self._session.spawn([self._request(row) for row in rows]) if rows else []
            for row, actor in zip(rows, actors, strict=True):
                if not isinstance(actor, str):
                    self._keep(row, actor)
            rows = [row for row in rows if row not in self.bodies]
            users["kind"][rows] = ABSENT
            rows = [row for row in rows if redraws_left and self._redraw(row)]
        drivers["role"][users["kind"] == ABSENT] = tables.NOBODY

    def add_sensor(self, spec: ActorSpec, sensor: ServerSensor, step_s: float) -> int:
        """Spawn one of an actor's sensors, and return its id."""
        attributes = sensor.attributes(step_s) | (sensor.options.attributes or {})
        return self._session.add_sensor(sensor.blueprint, sensor, *self._mount(spec, sensor), **attributes)

    def _request(self, row: int) -> tuple[Any, Any]:
        user, driver = self._episodes.worlds.users[0, row], self._episodes.worlds.drivers[0, row]
        if user["kind"] == WALKER:
            names = self._session.matching("walker.pedestrian.*")
            return self._session.blueprint(names[self._rng.integers(len(names))]), self._above(user, 0)
        node = self._episodes.route(0, row)["node"].item(0)
        return self._session.blueprint(BACKGROUND_CARS[driver["model"]]), self._above(user, node)

    def _redraw(self, row: int) -> bool:
        worlds, town = self._episodes.worlds, self._setup.graph.town
        if worlds.drivers["role"][0, row] == tables.STROLLER:
            return bool(populate.add_walkers(worlds, 0, town, row, 1))
        return bool(populate.add_cars(worlds, 0, town, row, 1, worlds.drivers["cruise_m_s"][0, row]))

    def _above(self, user: Any, node: int) -> Any:
        """Where a road user is dropped from. A vehicle tilts with the road at a node."""
        position, direction = complex(user["position"]), complex(user["direction"])
        if user["kind"] == WALKER:
            return transform(position, user["z"] + WALKER_LIFT_M, direction)
        pitch = self._setup.graph.surface(node, position, direction)[1]
        return transform(position, user["z"] + VEHICLE_LIFT_M, direction, pitch)

    def _keep(self, row: int, actor: Any) -> None:
        extent = actor.bounding_box.extent
        self.bodies[row] = Body(actor, actor.id, extent)
        set_extent(self._episodes.worlds.users[0, row], (extent.x, extent.y, extent.z))

    def _mount(self, spec: ActorSpec, sensor: ServerSensor) -> tuple[Any, ...]:
        """A sensor's transform, and on a moving actor its parent and the kind of attachment."""
        body = self.bodies.get(self._episodes.rows[spec.name])
        given = sensor.options.model_dump(include=set(POSE_KEYS), exclude_none=True)
        pose = (sensor.default_pose(body.extent) if body else {}) | given
        x, y, z, pitch, yaw, roll = (float(pose.get(key, 0)) for key in POSE_KEYS)
        if body:
            on_arm = sensor.options.position == "spring_arm"
            attachment = carla.AttachmentType.SpringArm if on_arm else carla.AttachmentType.Rigid
            place = carla.Transform(carla.Location(x, y, z), carla.Rotation(pitch, yaw, roll))
            return place, body.actor, attachment
        base = self._viewpoint(spec)
        turned = carla.Rotation(base.rotation.pitch + pitch, base.rotation.yaw + yaw, roll)
        return (carla.Transform(carla.Location(base.transform(carla.Location(x, y, z))), turned),)

    def _viewpoint(self, spec: ActorSpec) -> Any:
        if spec.type == "traffic_light":  # From above the junction, at the traffic that it stops.
            number = self._episodes.worlds.trips["own_light"][0, self._episodes.rows[spec.name]]
            light = self._session.lights.all[number]
            stops = light.get_stop_waypoints()
            line = stops[0].transform if stops else light.get_transform()
            direction = direction_of(line.rotation.yaw)
            position = position_of(line.location) + _LIGHT_CAMERA["ahead_m"] * direction
            z = line.location.z + _LIGHT_CAMERA["height_m"]
            return transform(position, z, -direction, _LIGHT_CAMERA["pitch"])
        start, pitch = self._setup.places[spec.name][0], self._setup.scenario.actors[spec.name].pitch
        return transform(
            position_at(start), start[2], direction_of(start[3] if len(start) > 3 else 0), pitch or 0
        )


def transform(position: complex, z: float, direction: complex, pitch: float = 0.0) -> Any:
    """CARLA's transform for a place on the world's axes."""
    location = carla.Location(float(position.real), float(-position.imag), float(z))
    return carla.Transform(location, carla.Rotation(pitch=float(pitch), yaw=yaw_of(direction)))
