"""The named actors of an episode. Each turns a control into a command, and a frame into measurements."""

import cmath
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import carla
import numpy as np

from simdeck.driving.route import Polyline
from simdeck.driving.scene import Scene
from simdeck.driving.score import Score, Scorer
from simdeck.envs.carla.actions import FULL_BRAKE, Control
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.autopilot import Follower
from simdeck.envs.carla.driving.pedestrian import WALKER_SPEED_M_S, WALKER_TURN_DEG, walk_towards
from simdeck.envs.carla.driving.progress import ARRIVAL_M, LANE_REACH_M, LaneCounter, Trip
from simdeck.envs.carla.driving.right_of_way import Body, Traffic
from simdeck.envs.carla.driving.road_graph import RoadGraph, heading_of, yaw_of
from simdeck.envs.carla.measurements import LANE_FOLLOW, REACH_GOAL, Measurements
from simdeck.envs.carla.sensors.base import Image, Sensor
from simdeck.envs.carla.world.collisions import Collisions
from simdeck.envs.carla.world.lights import STATES, state_of

_INFRACTIONS = {"vehicle": "vehicle", "walker": "pedestrian"}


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
        self.sensors: dict[str, Sensor] = {}
        self.control: Any = None
        self.now = Measurements()
        self.terminated = False
        self.finished = False
        self.owned_ids: list[int] = []

    def command(self) -> Any:
        """The batch command that applies `control`, if it takes one."""

    def track(self) -> None:
        """Take in the new frame. Every actor does so before any is measured."""

    def measure(self, frame: int, step: int, time_s: float) -> None:
        """Set `now` and `terminated`."""

    def finish(self) -> None:
        self.finished = True

    def pictures(self) -> dict[str, Image]:
        """The picture of each sensor that has one."""
        pictures = {name: sensor.picture(sensor.value) for name, sensor in self.sensors.items()}
        return {name: picture for name, picture in pictures.items() if picture is not None}


class Mover(Actor):
    """Base class of vehicles and pedestrians, which have a body, a goal and a score."""

    def __init__(
        self,
        spec: ActorSpec,
        body: Body,
        end: Sequence[float],
        route: Polyline,
        traffic: Traffic,
        town: RoadGraph,
    ) -> None:
        super().__init__(spec)
        self.body, self.goal, self._traffic, self._town = body, complex(end[0], end[1]), traffic, town
        self.control = FULL_BRAKE
        self.owned_ids = [body.id]
        self.collisions = Collisions()
        self._first_route = route
        self._index, start_m, _ = route.locate(body.point, 0)
        self._scorer = Scorer(start_m, route.locate(self.goal, len(route.points) - 1)[1], spec.blocked_s)
        self._last_seen: tuple[float, complex] | None = None

    def finish(self) -> None:
        self.finished, self.control = True, FULL_BRAKE

    def scene(self, time_s: float) -> Scene:
        """What its client sensors see. Call it once in each step."""
        body = self.body
        before_s, heading = self._last_seen or (time_s, body.heading)
        yaw_rate = cmath.phase(body.heading / heading) / (time_s - before_s) if time_s > before_s else 0.0
        self._last_seen = time_s, body.heading
        throttle, steer = self.control
        route, along_m, offset_m, light, stop_line_m = self._way()
        return Scene(
            time_s, body, yaw_rate, throttle, steer, route, along_m, offset_m, light, stop_line_m,
            self._traffic.near, lambda: self._town.road_map,
        )  # fmt: skip

    def _way(self) -> tuple[Polyline, float, float, str, float]:
        """The route that it is to follow now, its place on it, and the next light and its place."""
        return self._first_route, *self._first_route.locate(self.body.point, self._index)[1:], "none", 0.0

    def _score(self, frame: int, time_s: float, arrived: bool, lanes: LaneCounter | None = None) -> Score:
        body, route = self.body, self._first_route
        for other_id, type_id in self.collisions.update(frame):
            kind = _INFRACTIONS.get(type_id.partition(".")[0], "static")
            self._scorer.touch(kind, other_id, body.point, time_s)
        self._index, along_m, offset_m = route.locate(body.point, self._index)
        return self._scorer.update(
            time_s,
            body.point,
            body.speed_m_s,
            (along_m, offset_m, abs(body.point - route.points[self._index])),
            arrived=arrived,
            outside_lanes=lanes is not None and lanes.is_outside_lanes,
            off_road=lanes is not None and lanes.is_off_road,
        )

    def _record(
        self,
        step: int,
        progress: tuple[float, bool],
        command: str,
        crossings: tuple[int, int],
        light: str,
        advice: Control,
        score: Score,
    ) -> None:
        body, spec, (distance_m, arrived) = self.body, self.spec, progress
        hits = self.collisions.counts
        collided = hits != (0, 0, 0)
        self.now = Measurements._make(
            (
                *(step, *body.pose, body.speed_m_s, distance_m, abs(self.goal - body.point)),
                *(REACH_GOAL if arrived else command, arrived, collided, *hits, *crossings),
                *(light, 0, *self.control, *advice, *score),
            )
        )
        self.terminated = (
            arrived
            or not body.present
            or (collided and spec.end_on_collision)
            or (score.off_road and spec.end_on_off_road)
            or (score.off_route and spec.end_on_off_route)
            or (score.blocked and spec.end_on_blocked)
        )

    def _straight_progress(self, arrival_m: float) -> tuple[float, bool]:
        distance_m = abs(self.goal - self.body.point)
        return distance_m, distance_m <= arrival_m


class Vehicle(Mover):
    """A car or bike with a route."""

    def __init__(
        self,
        spec: ActorSpec,
        body: Body,
        end: Sequence[float],
        follower: Follower,
        traffic: Traffic,
        town: RoadGraph,
    ) -> None:
        super().__init__(spec, body, end, follower.route, traffic, town)
        self.follower = follower
        self.managed = False
        """Whether the Traffic Manager drives it."""
        self.replans = True
        """Whether it gets a new route after a wrong turn."""
        self._trip = Trip(body, follower, town, end)
        self._lanes = LaneCounter(body, follower, town)

    def command(self) -> Any:
        return None if self.managed else drive(self.body.id, self.control)

    def track(self) -> None:
        follower, before = self.follower, self.follower.red_lights_run
        follower.update()
        if follower.red_lights_run > before:
            self._scorer.charge("red_light")
        if self.replans:
            self._trip.replan_if_lost()

    def measure(self, frame: int, step: int, time_s: float) -> None:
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
        crossings, score = (lanes.offroad, lanes.otherlane), self._score(frame, time_s, progress[1], lanes)
        self._record(step, progress, command, crossings, follower.light, follower.advise(), score)

    def finish(self) -> None:
        super().finish()
        self.managed = False
        self.follower.give_way()

    def _way(self) -> tuple[Polyline, float, float, str, float]:
        follower = self.follower
        return follower.route, follower.along_m, follower.offset_m, follower.light, follower.stop_line_m


class Pedestrian(Mover):
    """A walker that is steered like a vehicle. Its route is the straight line to its goal."""

    def __init__(
        self, spec: ActorSpec, body: Body, end: Sequence[float], yaw: float, traffic: Traffic, town: RoadGraph
    ) -> None:
        way = complex(*end[:2]) - body.point or heading_of(yaw)
        line = Polyline(body.point + way * np.linspace(0, 1, int(abs(way)) + 2), body.z)
        super().__init__(spec, body, end, line, traffic, town)
        # Kept here because Unreal turns a walker only while it moves.
        self._heading = heading_of(yaw)

    def command(self) -> Any:
        throttle, steer = self.control
        self._heading = heading_of(yaw_of(self._heading) + WALKER_TURN_DEG * steer)
        return walk(self.body.id, self._heading, WALKER_SPEED_M_S * max(throttle, 0.0))

    def measure(self, frame: int, step: int, time_s: float) -> None:
        advice = walk_towards(self.body, self._heading, self.goal, self._traffic)
        progress = self._straight_progress(ARRIVAL_M)
        score = self._score(frame, time_s, progress[1])
        self._record(step, progress, LANE_FOLLOW, (0, 0), "none", advice, score)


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

    def measure(self, frame: int, step: int, time_s: float) -> None:
        waiting = self._traffic.queues.get(self.light.id, 0)
        self.now = self._still._replace(step=step, light=state_of(self.light), waiting_vehicles=waiting)
