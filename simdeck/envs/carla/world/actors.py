"""The named actors of an episode. Each turns a control into a command, and a frame into measurements."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import carla

from simdeck.envs.carla.actions import FULL_BRAKE, Control
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.autopilot import Follower
from simdeck.envs.carla.driving.pedestrian import WALKER_SPEED_M_S, WALKER_TURN_DEG, walk_towards
from simdeck.envs.carla.driving.progress import ARRIVAL_M, LANE_REACH_M, LaneCounter, Trip
from simdeck.envs.carla.driving.right_of_way import Body, Traffic
from simdeck.envs.carla.driving.road_graph import RoadGraph, heading_of, yaw_of
from simdeck.envs.carla.measurements import LANE_FOLLOW, REACH_GOAL, Measurements
from simdeck.envs.carla.world.lights import STATES, state_of
from simdeck.envs.carla.world.sensors import Camera, Collisions


@lru_cache(maxsize=1024)  # Discrete actions repeat, and the client is slow to build a command.
def drive(vehicle_id: int, control: Control) -> Any:
    throttle, steer = control
    pedals = (
        carla.VehicleControl(throttle, steer)
        if throttle >= 0
        else carla.VehicleControl(0.0, steer, -throttle)
    )
    return carla.command.ApplyVehicleControl(vehicle_id, pedals)


def engage_first_gear(vehicle_id: int) -> Any:
    """A new vehicle is in neutral, where its gearbox leaves it for up to two seconds of throttle."""
    shift = carla.VehicleControl(brake=1.0, manual_gear_shift=True, gear=1)
    return carla.command.ApplyVehicleControl(vehicle_id, shift)


def walk(walker_id: int, heading: complex, speed_m_s: float) -> Any:
    direction = carla.Vector3D(heading.real, heading.imag, 0.0)
    return carla.command.ApplyWalkerControl(walker_id, carla.WalkerControl(direction, speed_m_s))


class Actor:
    """Base class of everything that a scenario places. Used directly, it is a camera that nobody controls."""

    def __init__(self, spec: ActorSpec) -> None:
        self.spec = spec
        self.camera: Camera | None = None
        self.control: Any = None
        self.now = Measurements()
        self.terminated = False
        self.finished = False
        self.owned_ids: list[int] = []

    def command(self) -> Any:
        """The batch command that applies `control`, if it takes one."""

    def track(self) -> None:
        """Take in the new frame. Every actor does so before any is measured."""

    def measure(self, frame: int, step: int) -> None:
        """Set `now` and `terminated`."""

    def finish(self) -> None:
        self.finished = True


class Mover(Actor):
    """Base class of vehicles and pedestrians, which have a body and a goal."""

    def __init__(self, spec: ActorSpec, body: Body, end: Sequence[float]) -> None:
        super().__init__(spec)
        self.body, self.goal = body, complex(end[0], end[1])
        self.control = FULL_BRAKE
        self.owned_ids = [body.id]
        self.collisions = Collisions()

    def finish(self) -> None:
        self.finished, self.control = True, FULL_BRAKE

    def _record(
        self,
        frame: int,
        step: int,
        progress: tuple[float, bool],
        command: str,
        crossings: tuple[int, int],
        light: str,
        advice: Control,
    ) -> None:
        body, (distance_m, arrived) = self.body, progress
        self.collisions.update(frame)
        hits = self.collisions.counts
        collided = hits != (0, 0, 0)
        self.now = Measurements._make(
            (
                *(step, *body.pose, body.speed_m_s, distance_m, abs(self.goal - body.point)),
                *(REACH_GOAL if arrived else command, arrived, collided, *hits, *crossings),
                *(light, 0, *self.control, *advice),
            )
        )
        self.terminated = arrived or (collided and self.spec.end_on_collision) or not body.present

    def _straight_progress(self, arrival_m: float) -> tuple[float, bool]:
        distance_m = abs(self.goal - self.body.point)
        return distance_m, distance_m <= arrival_m


class Vehicle(Mover):
    """A car or bike with a route."""

    def __init__(
        self, spec: ActorSpec, body: Body, end: Sequence[float], follower: Follower, town: RoadGraph
    ) -> None:
        super().__init__(spec, body, end)
        self.follower = follower
        self.managed = False
        """Whether the Traffic Manager drives it."""
        self._trip = Trip(body, follower, town, end)
        self._lanes = LaneCounter(body, follower, town)

    def command(self) -> Any:
        return None if self.managed else drive(self.body.id, self.control)

    def track(self) -> None:
        self.follower.update()
        self._trip.replan_if_lost()

    def measure(self, frame: int, step: int) -> None:
        follower, lanes = self.follower, self._lanes
        if self.managed and self.body.present:
            applied = self.body.actor.get_control()
            self.control = applied.throttle - applied.brake, applied.steer
        if self.spec.lane_sensor:
            lanes.update()
        if self.spec.planner:
            progress, command = self._trip.progress(), follower.command
        else:
            progress, command = self._straight_progress(LANE_REACH_M), LANE_FOLLOW
        crossings = lanes.offroad, lanes.otherlane
        self._record(frame, step, progress, command, crossings, follower.light, follower.advise())

    def finish(self) -> None:
        super().finish()
        self.managed = False
        self.follower.give_way()


class Pedestrian(Mover):
    """A walker that is steered like a vehicle."""

    def __init__(
        self, spec: ActorSpec, body: Body, end: Sequence[float], traffic: Traffic, yaw: float
    ) -> None:
        super().__init__(spec, body, end)
        self._traffic = traffic
        # Kept here because Unreal turns a walker only while it moves.
        self._heading = heading_of(yaw)

    def command(self) -> Any:
        throttle, steer = self.control
        self._heading = heading_of(yaw_of(self._heading) + WALKER_TURN_DEG * steer)
        return walk(self.body.id, self._heading, WALKER_SPEED_M_S * max(throttle, 0.0))

    def measure(self, frame: int, step: int) -> None:
        advice = walk_towards(self.body, self._heading, self.goal, self._traffic)
        self._record(frame, step, self._straight_progress(ARRIVAL_M), LANE_FOLLOW, (0, 0), "none", advice)


class Light(Actor):
    """A traffic light whose colour is its control."""

    def __init__(self, spec: ActorSpec, light: Any, traffic: Traffic) -> None:
        super().__init__(spec)
        self.light, self._traffic = light, traffic
        place = light.get_transform()
        location = place.location
        self._still = Measurements(x=location.x, y=location.y, z=location.z, yaw=place.rotation.yaw)

    def command(self) -> None:
        # The Python client has no batch command for a light.
        if self.control is not None:
            self.light.set_state(STATES[self.control])
            self.light.get_group_traffic_lights()  # Unlike `set_state` it waits, so the tick comes later.

    def measure(self, frame: int, step: int) -> None:
        waiting = self._traffic.queues.get(self.light.id, 0)
        self.now = self._still._replace(step=step, light=state_of(self.light), waiting_vehicles=waiting)
