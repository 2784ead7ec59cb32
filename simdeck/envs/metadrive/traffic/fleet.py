"""All cars of an episode as one table, kept in step with their bodies in Bullet."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from panda3d.bullet import BulletRigidBodyNode, BulletVehicle
from panda3d.core import NodePath, PTA_LMatrix4f, PTA_LVecBase3f, Vec3

from simdeck.envs.metadrive.engines.base import GROUND_NAME, VEHICLE_NAME, Body, World
from simdeck.envs.metadrive.maps.network import Network, Obstacle, Table, coordinates, points_on
from simdeck.envs.metadrive.traffic.controllers import BRAKE, ENGINE, STEERING, drive
from simdeck.envs.metadrive.traffic.spawn import Newcomer
from simdeck.envs.metadrive.traffic.tracking import CAR, EGO, PARKED, track

_WHEELS = (0, 1, 2, 3)
_FRONT_WHEELS = _WHEELS[:2]
_DROP_M = 1.0  # DI-drive's cars fall onto the road from this height, and the ego rolls back as it lands.
# Length and width as drawn. A cone is drawn at twice its size, to fill a pixel.
_OBSTACLE_SIZES_M = {"cone": (0.8, 0.8), "warning": (1.0, 1.0), "barrier": (0.6, 2.0)}

# Runs a `map` to its end with no Python between the calls. Most of a frame's cost outside Bullet is here.
_exhaust = deque[None](maxlen=0).extend


class Fleet:
    """`cars` has the ego first, then the other cars, then the obstacles, which have no body here."""

    def __init__(self, world: World, network: Network, newcomers: Sequence[Newcomer]) -> None:
        self._world, self._network = world, network
        self._first_in_lane = np.empty(len(network.lanes), np.int32)
        self.bodies: list[Body] = []
        self.cars = obstacle_rows(network, [each for each in network.obstacles if each.kind != "car"])
        self.add(newcomers)

    def add(self, newcomers: Sequence[Newcomer]) -> None:
        rows = np.zeros(len(newcomers), CAR)
        for field in Newcomer._fields[1:]:
            rows[field] = [getattr(car, field) for car in newcomers]
        for field in ("length_m", "width_m", "max_steering_deg"):
            rows[field] = [getattr(car.model, field) for car in newcomers]
        lanes = self._network.lanes[rows["lane"]]
        rows["target_lane"] = rows["lane"]
        rows["destination"] = self._network.roads["destination"][lanes["road"]]
        self.cars = np.insert(self.cars, len(self.bodies), rows)
        for car, (x, y, heading) in zip(newcomers, points_on(lanes, rows["along_m"]).tolist(), strict=True):
            body = self._world.add_car(car.model)
            height_m = car.model.height_m / 2 + _DROP_M
            body.path.set_pos_hpr(Vec3(x, y, height_m), Vec3(math.degrees(heading) - 90, 0, 0))
            body.vehicle.reset_suspension()
            self.bodies.append(body)
        self._index_bodies()

    def remove_gone(self) -> int:
        """Take away the traffic that has left the map, and count it."""
        gone = [number for number in np.flatnonzero(self.cars["gone"]).tolist() if number != EGO]
        if gone:
            for number in reversed(gone):
                self._world.remove_car(self.bodies.pop(number))
            self.cars = np.delete(self.cars, gone)
            self._index_bodies()
        return len(gone)

    def advance(self, frame_s: float, ego_braked: bool) -> None:
        """One frame: control, physics, localisation."""
        drive(self.cars, self._network.lanes, self._first_in_lane, ego_braked, self._controls)
        self._write_controls()
        self._world.physics.do_physics(frame_s, 1, frame_s)
        self._read_bodies()

    def push_ego(self, speed_m_s: float) -> None:
        heading = self.cars["heading"][EGO]
        self.bodies[EGO].chassis.set_linear_velocity(
            Vec3(math.cos(heading), math.sin(heading), 0) * speed_m_s
        )
        self._read_bodies()

    def ego_contacts(self) -> tuple[bool, bool]:
        """Whether the ego touches a vehicle, and whether an obstacle."""
        vehicle = obstacle = False
        for contact in self._world.physics.contact_test(self.bodies[EGO].chassis).get_contacts():
            names = {contact.get_node0().name, contact.get_node1().name} - {VEHICLE_NAME}
            vehicle |= not names
            obstacle |= bool(names - {GROUND_NAME})
        return vehicle, obstacle

    def _index_bodies(self) -> None:
        count = len(self.bodies)
        self._numbers = range(count)
        self._paths, self._chassis, self._vehicles = zip(*self.bodies, strict=True)
        # Panda3D fills these arrays, and the kernels read them in place.
        self._poses, self._velocities = PTA_LMatrix4f.empty_array(count), PTA_LVecBase3f.empty_array(count)
        self._state = np.asarray(self._poses), np.asarray(self._velocities)
        self._controls = np.zeros((3, count))
        self._applied_brakes = [math.nan] * count
        self._front_wheels = self._vehicles * 2, [wheel for wheel in _FRONT_WHEELS for _ in range(count)]
        self._all_wheels = self._vehicles * 4, [wheel for wheel in _WHEELS for _ in range(count)]
        self._read_bodies()

    def _read_bodies(self) -> None:
        _exhaust(map(self._poses.set_element, self._numbers, map(NodePath.get_mat, self._paths)))
        velocities = map(BulletRigidBodyNode.get_linear_velocity, self._chassis)
        _exhaust(map(self._velocities.set_element, self._numbers, velocities))
        track(self.cars, *self._state, self._network.lanes, self._network.roads)

    def _write_controls(self) -> None:
        controls = self._controls.tolist()
        vehicles, wheels = self._front_wheels
        _exhaust(map(BulletVehicle.set_steering_value, vehicles, controls[STEERING] * 2, wheels))
        vehicles, wheels = self._all_wheels
        _exhaust(map(BulletVehicle.apply_engine_force, vehicles, controls[ENGINE] * 4, wheels))
        for vehicle, brake, applied in zip(
            self._vehicles, controls[BRAKE], self._applied_brakes, strict=True
        ):
            if brake != applied:
                for wheel in _WHEELS:
                    vehicle.set_brake(brake, wheel)
        self._applied_brakes = controls[BRAKE]


def obstacle_rows(network: Network, obstacles: Sequence[Obstacle]) -> Table:
    rows = np.zeros(len(obstacles), CAR)
    rows["wake_road"] = PARKED
    for row, obstacle in zip(rows, obstacles, strict=True):
        for field in ("lane", "x", "y", "heading"):
            row[field] = getattr(obstacle, field)
        row["length_m"], row["width_m"] = _OBSTACLE_SIZES_M[obstacle.kind]
        row["along_m"], row["lateral_m"] = coordinates(network.lanes[obstacle.lane], obstacle.x, obstacle.y)
    return rows
