"""One episode: the actors in a town, and what each tick sends to the clients."""

import time
from collections.abc import Iterator
from math import atan2, degrees, hypot
from typing import Any, TypeVar

import msgpack
import numpy as np

from simdeck.driving.physics.vectors import ZERO
from simdeck.errors import did_you_mean
from simdeck.standins.carla import RefusedError
from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.protocol import wire
from simdeck.standins.carla.protocol.streams import Streams
from simdeck.standins.carla.rendering.camera import Camera
from simdeck.standins.carla.rendering.lidar import Lidar
from simdeck.standins.carla.rendering.meshes import PIECE, Scenery
from simdeck.standins.carla.rendering.models import LAMP_NAMES, MODEL_TRIANGLES, MODELS
from simdeck.standins.carla.rendering.weather import Weather
from simdeck.standins.carla.simulation.actors import (
    Actor,
    Body,
    CollisionSensor,
    Description,
    Vehicle,
    Walker,
)
from simdeck.standins.carla.simulation.blueprints import (
    BLUEPRINTS,
    CAMERAS,
    COLLISION_SENSOR,
    GNSS,
    IMU,
    LIDAR,
    Blueprint,
)
from simdeck.standins.carla.simulation.lights import Light, Lights
from simdeck.standins.carla.simulation.motion import Collision, Motion
from simdeck.standins.carla.simulation.navigation import Gnss, Imu, Instrument
from simdeck.standins.carla.towns.town import KERB, Town

A = TypeVar("A", bound=Actor)
_KINDS = {Vehicle: "vehicle", Walker: "walker", Body: "vehicle or walker", Light: "traffic light"}
_CLASSES: dict[str, type[Actor]] = {
    "vehicle": Vehicle,
    "walker": Walker,
    COLLISION_SENSOR: CollisionSensor,
    LIDAR: Lidar,
    IMU: Imu,
    GNSS: Gnss,
    **dict.fromkeys(CAMERAS, Camera),
}
_SPRING_ARM_LIFT_M = 0.3


class World:
    """A loaded town and the actors in it."""

    def __init__(self, town: Town, episode: int, frame: int, ids: Iterator[int], streams: Streams) -> None:
        self.town, self.episode, self.frame = town, episode, frame
        self._ids, self._streams = ids, streams
        self._first_frame, self._time_s = frame, 0.0
        self._motion = Motion(town.ground, town.obstacles)
        self.lights = Lights(town.junctions, ids)
        self.spectator = Actor(next(ids), Description(Blueprint("spectator"), {}), Pose())
        self.actors: dict[int, Actor] = {each.id: each for each in (*self.lights.all, self.spectator)}
        self._by_kind: dict[type[Actor], list[Any]] = {}
        self._due_cameras: list[Camera] = []
        self.set_weather(Weather())
        streams.start_episode(self._snapshot(0.0))

    def set_weather(self, weather: Weather) -> None:
        self.weather, self._lighting = weather, weather.lighting()

    def find(self, actor_id: int, kind: type[A]) -> A:
        actor = self.actors.get(actor_id)
        if actor is None:
            raise RefusedError(f"actor {actor_id} not found")
        if not isinstance(actor, kind):
            raise RefusedError(f"actor {actor_id} is not a {_KINDS[kind]}")
        return actor

    def every(self, kind: type[A]) -> list[A]:
        """In the order of spawning, on which alone the outcome of a tick depends."""
        if kind not in self._by_kind:
            self._by_kind[kind] = [actor for actor in self.actors.values() if isinstance(actor, kind)]
        return self._by_kind[kind]

    def describe(self, actor: Actor) -> list[Any]:
        streams = actor.description.blueprint.id.startswith("sensor.")
        return actor.describe(self._streams.token(actor.id) if streams else b"")

    def spawn(
        self, name: str, attributes: list[Any], pose: Pose, parent: Actor | None, on_arm: bool
    ) -> Actor:
        if name not in BLUEPRINTS:
            raise RefusedError(f"the stand-in has no blueprint {name}{did_you_mean(name, BLUEPRINTS)}")
        values = {each.name: (int(each.kind), each.values[0]) for each in BLUEPRINTS[name].attributes}
        values |= {key: (kind, value) for key, kind, value in attributes}
        kind = _CLASSES.get(name) or _CLASSES.get(name.partition(".")[0], Actor)
        actor = kind(
            next(self._ids), Description(BLUEPRINTS[name], values), _on_arm(pose) if on_arm else pose
        )
        if isinstance(actor, Body):
            if parent:
                raise RefusedError("only sensors can be attached in the stand-in")
            if not self._motion.has_room(actor, self.every(Body)):
                raise RefusedError("Spawn failed because of collision at spawn position")
        actor.parent = parent
        self.actors[actor.id] = actor
        self._by_kind.clear()
        return actor

    def destroy(self, actor: Actor) -> None:
        """As in CARLA, what was attached to it stays behind."""
        if isinstance(actor, Light) or actor is self.spectator:
            raise RefusedError(f"{actor.description.blueprint.id} cannot be destroyed")
        for child in self.actors.values():
            if child.parent is actor:
                child.pose, child.parent = child.world_pose(), None
        del self.actors[actor.id]
        self._by_kind.clear()
        self._streams.forget(actor.id)

    def tick(self, step_s: float, rendering: bool) -> None:
        """Send the collisions, then the snapshot. `send_images` must follow before anything changes."""
        self.frame += 1
        self._time_s += step_s
        collisions = self._motion.step(self.every(Body), step_s)
        self.lights.advance(self.every(Body), self._motion.users, step_s)
        if collisions := collisions + self._kerb_contacts():
            self._report(collisions)
        self._streams.publish_snapshot(self._snapshot(step_s))
        self._send_measurements(step_s)
        due = [camera for camera in self.every(Camera) if camera.due(step_s)]
        self._due_cameras = [camera for camera in due if rendering and self._streams.wanted(camera.id)]

    def send_images(self, delay_s: float) -> None:
        if not self._due_cameras:
            return
        if delay_s:
            time.sleep(delay_s)
        layers = self._layers()
        cameras, self._due_cameras = self._due_cameras, []
        for camera in cameras:
            pose = camera.world_pose()
            image = camera.capture(pose, layers, self.town.ground.plain_z, self._lighting)
            self._streams.publish(
                camera.id, wire.message(camera.stream, self.frame, self._time_s, pose, image)
            )

    def _send_measurements(self, step_s: float) -> None:
        """Those of the sensors that need no rendering."""
        for lidar in self.every(Lidar):
            pose = lidar.world_pose()
            scan = lidar.scan(pose, self._layers(), self.town.ground.plain_z, step_s)
            self._streams.publish(
                lidar.id, wire.message(wire.Stream.LIDAR, self.frame, self._time_s, pose, scan)
            )
        for each in self.every(Instrument):
            header = each.stream, self.frame, self._time_s, each.world_pose()
            self._streams.publish(each.id, wire.message(*header, each.reading(self.town.reader)))

    def _layers(self) -> tuple[Scenery, Scenery]:
        """All that can be seen: what moves or changes, and the town."""
        pieces = [
            (*MODELS[each.description.blueprint.id], each.paint, *each.pose) for each in self.every(Body)
        ]
        pieces += [(*MODELS[LAMP_NAMES[light.colour]], 0, *light.pose) for light in self.lights.all]
        return (Scenery(MODEL_TRIANGLES, np.array(pieces, PIECE)), self.town.scenery)

    def _kerb_contacts(self) -> list[Collision]:
        """As in CARLA, a vehicle that mounts a sidewalk collides with it. Here that does not slow it."""
        contacts = []
        for sensor in self.every(CollisionSensor):
            vehicle = sensor.parent
            if isinstance(vehicle, Vehicle) and vehicle.mover["speed_m_s"]:
                before, sensor.on_sidewalk = sensor.on_sidewalk, self.town.is_sidewalk(vehicle.pose)
                if sensor.on_sidewalk and not before:
                    contacts.append(Collision(vehicle, KERB, ZERO))
        return contacts

    def _report(self, collisions: list[Collision]) -> None:
        sensors = self.every(CollisionSensor)
        for body, other, (x, y, z) in collisions:
            for own, hit, impulse in ((body, other, (x, y, z)), (other, body, (-x, -y, -z))):
                for sensor in (each for each in sensors if each.parent is own):
                    event = msgpack.packb([own.describe(), hit.describe(), impulse])
                    header = (wire.Stream.COLLISION, self.frame, self._time_s, sensor.world_pose())
                    self._streams.publish(sensor.id, wire.message(*header, event))

    def _snapshot(self, step_s: float) -> bytes:
        # Without this flag, clients other than the one that loaded the town keep their old map.
        map_changed = self.frame <= self._first_frame + 1
        header = wire.WORLD_HEADER.pack(self.episode, time.time(), step_s, 0, 0, 0, map_changed)
        states = b"".join([actor.state() for actor in self.actors.values()])
        return wire.message(wire.Stream.WORLD, self.frame, self._time_s, Pose(), header + states)


def _on_arm(pose: Pose) -> Pose:
    """A spring arm points its end at the parent. Ours is stiff."""
    pitch, yaw = degrees(atan2(-pose.z, hypot(pose.x, pose.y))), degrees(atan2(0 - pose.y, 0 - pose.x))
    end = Pose(pose.x, pose.y, pose.z + _SPRING_ARM_LIFT_M, pitch, yaw)
    return end.carry(pose._replace(x=0.0, y=0.0, z=0.0))
