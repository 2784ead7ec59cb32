"""Keeps the table of cars in step with their bodies in MetaDrive's Bullet world."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from panda3d.bullet import BulletRigidBodyNode, BulletVehicle
from panda3d.core import NodePath, PTA_LMatrix4f, PTA_LVecBase3f, TransformState, Vec3

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.engines.base import DROP_M
from simdeck.envs.metadrive.macro import task
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP, WAIT
from simdeck.envs.metadrive.macro.scene import Scene
from simdeck.envs.metadrive.macro.scene_list import SceneList
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.traffic.tracking import EGO
from simdeck.envs.metadrive.traffic.vehicles import MODELS, Model
from simdeck.kernels import kernel

# MetaDrive's names for bodies. Any other is an obstacle.
VEHICLE_NAME, GROUND_NAME = "VEHICLE", "GROUND"
_WHEELS = (0, 1, 2, 3)
_FRONT_WHEELS = _WHEELS[:2]

# Runs a `map` to its end with no Python between the calls. Most of a frame's cost outside Bullet is here.
_exhaust = deque[None](maxlen=0).extend


class Body(NamedTuple):
    """A car in a Bullet world, as Panda3D's objects."""

    path: Any
    chassis: Any
    vehicle: Any


class Fleet(ABC):
    """Base class of a `World` whose cars are Bullet's vehicles. It holds one scene."""

    def __init__(self) -> None:
        self.physics: Any = None
        self.bodies: dict[int, Body] = {}
        """By the row of their car."""

    @abstractmethod
    def add_car(self, model: Model) -> Body:
        """A new car, which the caller then places."""

    @abstractmethod
    def remove_car(self, body: Body) -> None: ...

    def populate(self, scene: Scene) -> Scene:
        self.bodies = {}
        self.sync_bodies(scene)
        return scene

    def step(self, scenes: SceneList, actions: Table, active: Mask) -> None:
        scene, action = scenes[0], int(actions[0])
        frame_s = float(scene.settings["physics_world_step_size"][0])
        task.begin_step(scene, action)
        for _ in range(FRAMES_PER_STEP):
            task.control(scene)
            self._write_controls(scene.cars)
            self.physics.do_physics(frame_s, 1, frame_s)
            self._read_bodies(scene.cars)
            if task.end_frame(scene, *((False, False) if action == WAIT else self._ego_contacts())):
                break
        task.end_step(scene)
        self.sync_bodies(scene)
        # Panda3D keeps every pose until asked, which it does itself only while it draws.
        TransformState.garbage_collect()

    def push_egos(self, scenes: SceneList, active: Mask, speed_m_s: float) -> None:
        scene = scenes[0]
        heading = scene.cars["heading"][EGO]
        self.bodies[EGO].chassis.set_linear_velocity(
            Vec3(math.cos(heading), math.sin(heading), 0) * speed_m_s
        )
        self._read_bodies(scene.cars)

    def sync_bodies(self, scene: Scene) -> None:
        """Remove the bodies of absent cars, and add those of cars that enter."""
        cars = scene.cars[: scene.progress["car_count"][0]]
        moved = np.flatnonzero(cars["absent"] | cars["entering"]).tolist()
        removed = [number for number in moved if number in self.bodies]
        added = np.flatnonzero(cars["entering"]).tolist()
        for number in removed:
            self.remove_car(self.bodies.pop(number))
        for number in added:
            car = cars[number]
            model, car["entering"] = MODELS[car["model"]], False
            self.bodies[number] = body = self.add_car(model)
            place = Vec3(car["x"], car["y"], model.height_m / 2 + DROP_M)
            body.path.set_pos_hpr(place, Vec3(math.degrees(car["heading"]) - 90, 0, 0))
            body.vehicle.reset_suspension()
        if removed or added:
            self._index_bodies()

    def _ego_contacts(self) -> tuple[bool, bool]:
        """Whether the ego touches a vehicle, and whether an obstacle."""
        vehicle = obstacle = False
        for contact in self.physics.contact_test(self.bodies[EGO].chassis).get_contacts():
            names = {contact.get_node0().name, contact.get_node1().name} - {VEHICLE_NAME}
            vehicle |= not names
            obstacle |= bool(names - {GROUND_NAME})
        return vehicle, obstacle

    def _index_bodies(self) -> None:
        count = len(self.bodies)
        self._rows, self._numbers = np.array(list(self.bodies)), range(count)
        self._paths, self._chassis, self._vehicles = zip(*self.bodies.values(), strict=True)
        # Panda3D fills these arrays, and a kernel reads them in place.
        self._poses, self._velocities = PTA_LMatrix4f.empty_array(count), PTA_LVecBase3f.empty_array(count)
        self._state = np.asarray(self._poses), np.asarray(self._velocities)
        self._applied_brakes = [math.nan] * count
        self._front_wheels = self._vehicles * 2, [wheel for wheel in _FRONT_WHEELS for _ in range(count)]
        self._all_wheels = self._vehicles * 4, [wheel for wheel in _WHEELS for _ in range(count)]

    def _read_bodies(self, cars: Table) -> None:
        _exhaust(map(self._poses.set_element, self._numbers, map(NodePath.get_mat, self._paths)))
        velocities = map(BulletRigidBodyNode.get_linear_velocity, self._chassis)
        _exhaust(map(self._velocities.set_element, self._numbers, velocities))
        _take_motion(cars, self._rows, *self._state)

    def _write_controls(self, cars: Table) -> None:
        steering, engine, brakes = (
            cars[field][self._rows].tolist() for field in ("steering_deg", "applied_engine", "applied_brake")
        )
        vehicles, wheels = self._front_wheels
        _exhaust(map(BulletVehicle.set_steering_value, vehicles, steering * 2, wheels))
        vehicles, wheels = self._all_wheels
        _exhaust(map(BulletVehicle.apply_engine_force, vehicles, engine * 4, wheels))
        for vehicle, brake, applied in zip(self._vehicles, brakes, self._applied_brakes, strict=True):
            if brake != applied:
                for wheel in _WHEELS:
                    vehicle.set_brake(brake, wheel)
        self._applied_brakes = brakes


@kernel
def _take_motion(cars: Table, rows: Table, poses: Table, velocities: Table) -> None:
    for number in range(len(rows)):
        car = cars[rows[number]]
        car.x, car.y = poses[number, 3, 0], poses[number, 3, 1]
        car.heading = math.atan2(poses[number, 1, 1], poses[number, 1, 0])
        car.speed_kmh = 3.6 * math.hypot(velocities[number, 0], velocities[number, 1])
