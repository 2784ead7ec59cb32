"""Keeps the table of bodies in step with the cars in MetaDrive's Bullet world."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from panda3d.bullet import BulletRigidBodyNode, BulletVehicle
from panda3d.core import NodePath, PTA_LMatrix4f, PTA_LVecBase3f, TransformState, Vec3

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import CAR, Body, show_pose
from simdeck.driving.physics.models import MODELS, Model
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.macro import task
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP, WAIT
from simdeck.envs.metadrive.macro.episode import MacroEpisode
from simdeck.kernels import Array, Table, kernel

# MetaDrive's names for bodies. Any other is an obstacle.
VEHICLE_NAME, GROUND_NAME = "VEHICLE", "GROUND"
_WHEELS = (0, 1, 2, 3)
_FRONT_WHEELS = _WHEELS[:2]

# Runs a `map` to its end with no Python between the calls. Most of a frame's cost outside Bullet is here.
_exhaust = deque[None](maxlen=0).extend


class BulletCar(NamedTuple):
    """A car in a Bullet world, as Panda3D's objects."""

    path: Any
    chassis: Any
    vehicle: Any


class Fleet(ABC):
    """Base class of a `MacroEngine` whose cars are Bullet's vehicles. It holds one episode."""

    def __init__(self) -> None:
        self.physics: Any = None
        self.bodies: dict[int, BulletCar] = {}
        """By the row of their car."""

    @abstractmethod
    def add_car(self, model: Model) -> BulletCar:
        """A new car, which the caller then places."""

    @abstractmethod
    def remove_car(self, body: BulletCar) -> None: ...

    def populate(self, episode: MacroEpisode) -> None:
        self.bodies, self._episode = {}, episode
        self._sync_cars()

    def step(self, episodes: list[MacroEpisode], actions: Array, active: Mask) -> None:
        episode, action = self._episode, int(actions[0])
        frame_s = float(episode.settings["physics_world_step_size"][0])
        task.begin_step(episode, action)
        for _ in range(FRAMES_PER_STEP):
            task.control(episode)
            self._write_controls(episode.world.bodies)
            self.physics.do_physics(frame_s, 1, frame_s)
            self._read_bodies(episode.world.bodies)
            if task.end_frame(episode, *((False, False) if action == WAIT else self._ego_contacts())):
                break
        task.end_step(episode)
        self._sync_cars()
        # Panda3D keeps every pose until asked, which it does itself only while it draws.
        TransformState.garbage_collect()

    def push_egos(self, episodes: list[MacroEpisode], active: Mask, speed_m_s: float) -> None:
        bodies = self._episode.world.bodies
        forward = Vec3(*bodies[["shown_forward_x", "shown_forward_y"]].item(EGO), 0)
        self.bodies[EGO].chassis.set_linear_velocity(forward * speed_m_s)
        self._read_bodies(bodies)

    def _sync_cars(self) -> None:
        """Remove the cars that have gone, and add those that enter."""
        (bodies, cars, *_), entering = self._episode.world, self._episode.entering
        is_there = bodies["kind"] == CAR
        removed = [
            number for number in np.flatnonzero(entering | ~is_there).tolist() if number in self.bodies
        ]
        added = np.flatnonzero(entering & is_there).tolist()
        entering[:] = False
        for number in removed:
            self.remove_car(self.bodies.pop(number))
        for number in added:
            x, y, z, heading = bodies[["x", "y", "z", "shown_heading"]].item(number)
            self.bodies[number] = car = self.add_car(MODELS[cars["model"][number]])
            car.path.set_pos_hpr(Vec3(x, y, z), Vec3(math.degrees(heading) - 90, 0, 0))
            car.vehicle.reset_suspension()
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

    def _read_bodies(self, bodies: Table[Body]) -> None:
        _exhaust(map(self._poses.set_element, self._numbers, map(NodePath.get_mat, self._paths)))
        velocities = map(BulletRigidBodyNode.get_linear_velocity, self._chassis)
        _exhaust(map(self._velocities.set_element, self._numbers, velocities))
        _take_motion(bodies, self._rows, *self._state)

    def _write_controls(self, bodies: Table[Body]) -> None:
        steering = np.degrees(bodies["steering_rad"][self._rows]).tolist()
        engine, brakes = (bodies[field][self._rows].tolist() for field in ("engine_force", "brake_impulse"))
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
def _take_motion(bodies: Table[Body], rows: Array, poses: Array, velocities: Array) -> None:
    """Copy Panda3D's matrices and velocities into these rows."""
    for number in range(len(rows)):
        body = bodies[int(rows[number])]
        body.x, body.y = poses[number, 3, 0], poses[number, 3, 1]
        level = math.hypot(poses[number, 1, 0], poses[number, 1, 1])
        body.forward_x, body.forward_y = poses[number, 1, 0] / level, poses[number, 1, 1] / level
        body.vx, body.vy = velocities[number, 0], velocities[number, 1]
        body.speed_kmh = 3.6 * math.hypot(body.vx, body.vy)
        show_pose(body)
