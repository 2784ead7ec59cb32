"""The route follower: it keeps its lane and its distance, stops at red lights and gives way in junctions."""

import math
from collections.abc import Mapping

from simdeck.driving.scene import gap_ahead
from simdeck.driving.score import TAIL_SHARE
from simdeck.envs.carla.actions import Control, holding_throttle
from simdeck.envs.carla.driving.right_of_way import Body, Traffic
from simdeck.envs.carla.driving.route import BRAKING_M_S2, Passage, Route
from simdeck.envs.carla.measurements import LANE_FOLLOW
from simdeck.envs.carla.world.lights import StopLine, state_of

GAP_M = 2.5
BACKGROUND_PACE = 0.7

_FULL_LOCK_RAD = math.radians(54)  # What a control of 1 would give, by the slope in ordinary bends.
_WHEELBASE_PER_HALF_LENGTH = 1.2
_CENTRING = 0.3  # Pure pursuit alone runs wide in a car that steers less than it assumes.
_HARD_BRAKING_M_S2 = 4.5
_SPEED_GAIN = 0.5
_BRAKE_SHARE = 0.4  # The brakes are far stronger than the engine.
_STOP_LINE_M = 1.5
_RUN_OUT_M = 4.0
_ANNOUNCE_M = 15.0
_QUEUE_M = 40.0


class Follower:
    """One vehicle's autopilot and place on its route. Call `update` after each tick, then `advise`."""

    def __init__(
        self,
        body: Body,
        route: Route,
        traffic: Traffic,
        stop_lines: Mapping[int, StopLine],
        cruise_m_s: float,
        obeys_lights: bool,
    ) -> None:
        self._body, self._traffic, self._stop_lines, self._cruise_m_s = body, traffic, stop_lines, cruise_m_s
        self.obeys_lights = obeys_lights
        self.claims: list[Passage] = []
        self.command, self.light = LANE_FOLLOW, "none"
        self.stop_line_m = 0.0
        """How far along the route the stop line of `light` is."""
        self.red_lights_run = 0
        self.follow(route)

    def follow(self, route: Route) -> None:
        self.give_way()
        self.route = route
        self.index, self.along_m, self.offset_m = route.locate(self._body.point, 0)
        self._ahead: Passage | None = None

    def give_way(self) -> None:
        """Give up the right of way in every junction."""
        while self.claims:
            self._traffic.release(self._body, self.claims.pop())

    def update(self) -> None:
        body = self._body
        self.index, along_m, self.offset_m = self.route.locate(body.point, self.index)
        moved_m, self.along_m = along_m - self.along_m, along_m
        if self.claims and self.claims[0].leave_m < along_m - body.half_length_m:
            self._traffic.release(body, self.claims.pop(0))
        self.command, self.light, self._ahead = LANE_FOLLOW, "none", None
        for passage in self.route.passages:
            if passage.leave_m < along_m:
                continue
            distance_m = passage.enter_m - along_m - body.half_length_m
            if distance_m < _ANNOUNCE_M and self.command == LANE_FOLLOW:
                self.command = passage.command
            if distance_m < 0:
                self._claim(passage)  # With the right of way or without, it is in there now.
                if 0 <= along_m - TAIL_SHARE * body.half_length_m - passage.enter_m < moved_m:
                    line = self._stop_lines.get(passage.nodes[0])
                    self.red_lights_run += line is not None and state_of(line.light) == "red"
                continue
            self._ahead = passage
            if distance_m < _QUEUE_M and (stop_line := self._stop_lines.get(passage.nodes[0])):
                self.light = state_of(stop_line.light)
                self.stop_line_m = passage.enter_m - stop_line.setback_m
                if body.stalled_s:
                    queues = self._traffic.queues
                    queues[stop_line.light.id] = queues.get(stop_line.light.id, 0) + 1
            break

    def advise(self) -> Control:
        """The control that the autopilot would apply now."""
        speed = max(self._body.speed_m_s, 0.0)
        sight_m = 6.0 + speed * (0.5 + speed / (2 * BRAKING_M_S2))
        gap_m, _ = gap_ahead(self._body, self.route, self.along_m, self._traffic.near, sight_m)
        room_m = min(gap_m - GAP_M, self.route.length_m + _RUN_OUT_M - self.along_m)
        if self._ahead is not None:
            room_m = self._room_at_junction(self._ahead, room_m, sight_m, speed)
        if room_m < 0.3:
            return -1.0, self._steer(speed)
        target = min(
            self._cruise_m_s, self.route.safe_speeds_m_s[self.index], (2 * BRAKING_M_S2 * room_m) ** 0.5
        )
        throttle = _SPEED_GAIN * (target - speed) + holding_throttle(target)
        return min(1.0, throttle) if throttle > 0 else max(-1.0, _BRAKE_SHARE * throttle), self._steer(speed)

    def _steer(self, speed: float) -> float:
        """Pure pursuit, from the rear axle."""
        body = self._body
        wheelbase_m = _WHEELBASE_PER_HALF_LENGTH * body.half_length_m
        target = self.route.point_at(self.along_m + 2.2 + 0.3 * speed)
        local = (target - body.point) / body.heading + wheelbase_m / 2
        local -= 1j * _CENTRING * max(-1.0, min(1.0, self.offset_m))
        if local.real <= 0:
            return math.copysign(1.0, local.imag)
        return max(-1.0, min(1.0, math.atan(2 * wheelbase_m * local.imag / abs(local) ** 2) / _FULL_LOCK_RAD))

    def _room_at_junction(self, passage: Passage, room_m: float, sight_m: float, speed: float) -> float:
        entry_m = passage.enter_m - self.along_m - self._body.half_length_m
        stop_line = self._stop_lines.get(passage.nodes[0])
        line_m = entry_m - max(stop_line.setback_m if stop_line else 0.0, _STOP_LINE_M)
        if line_m > sight_m:
            return room_m
        must_stop = self.obeys_lights and self.light in ("red", "yellow")
        if must_stop and speed * speed < 2 * _HARD_BRAKING_M_S2 * entry_m:
            if passage in self.claims:
                self.claims.remove(passage)
                self._traffic.release(self._body, passage)
        elif passage in self.claims or (room_m > line_m and self._traffic.is_free(passage)):
            self._claim(passage)
            return room_m
        return min(room_m, line_m)

    def _claim(self, passage: Passage) -> None:
        if passage not in self.claims:
            self.claims.append(passage)
            self._traffic.claim(self._body, passage)
