"""A vehicle's distance to its goal, its arrival, and its lane crossings."""

import math
from collections.abc import Sequence

import carla

from simdeck.envs.carla.driving.autopilot import Follower
from simdeck.envs.carla.driving.right_of_way import Body
from simdeck.envs.carla.driving.road_graph import RoadGraph, heading_of, point_of, yaw_of

ARRIVAL_M = 0.5
LANE_REACH_M = 2.0
_OVERSHOOT_M = 5.0
_ALIGNED = math.cos(math.radians(45))
_LOST_M = 6.0
_REPLAN_EVERY_STEPS = 20
_KERB_M = 0.3
_OUTSIDE_M, _ONCOMING = 1.3, math.cos(math.radians(120))


class Trip:
    """A vehicle's progress towards its goal."""

    def __init__(self, body: Body, follower: Follower, town: RoadGraph, end: Sequence[float]) -> None:
        self._body, self._follower, self._town, self._end = body, follower, town, end
        self._steps_lost = 0
        self.goal_m = 0.0
        """How far along the present route the goal is."""
        self._locate_goal()

    def progress(self) -> tuple[float, bool]:
        """The distance to the goal along the route, and whether the vehicle is there."""
        follower = self._follower
        left_m, astray_m = self.goal_m - follower.along_m, abs(follower.offset_m) - LANE_REACH_M
        if -_OVERSHOOT_M < left_m <= ARRIVAL_M and astray_m <= 0:
            arrived = (self._body.heading / follower.route.headings[-1]).real >= _ALIGNED
            return (0.0 if arrived else abs(left_m)), arrived
        return abs(left_m) + max(astray_m, 0.0), False

    def replan_if_lost(self) -> None:
        """After a wrong turn or a missed goal, plan again from the lane that the vehicle is in."""
        follower, body = self._follower, self._body
        if abs(follower.offset_m) < _LOST_M and -_LOST_M < follower.along_m < self.goal_m + _LOST_M:
            self._steps_lost = 0
            return
        self._steps_lost += 1
        if self._steps_lost % _REPLAN_EVERY_STEPS != 1:
            return
        here = (*body.pose[:3], yaw_of(body.heading))
        node = self._town.nearest(here)[0]
        in_lane = abs(self._town.points[node] - body.point) < LANE_REACH_M
        facing = (self._town.headings[node] / body.heading).real >= _ALIGNED
        if in_lane and facing and (route := self._town.plan(here, self._end)):
            follower.follow(route)
            follower.update()
            self._locate_goal()

    def _locate_goal(self) -> None:
        route = self._follower.route
        self.goal_m = route.locate(complex(*self._end[:2]), len(route.points) - 1)[1]


class LaneCounter:
    """Counts, from the map, how often a vehicle's side crosses a lane's edge or its centre leaves the road.

    CARLA's lane sensor reports after the tick has returned, so its counts would depend on timing.
    """

    def __init__(self, body: Body, follower: Follower, town: RoadGraph) -> None:
        self._body, self._follower, self._map = body, follower, town.map
        self.offroad = self.otherlane = 0
        self.is_off_road = self.is_outside_lanes = False
        """The latter is the leaderboard's: well off the lanes, or in one of the opposite direction."""
        self._state = (True, True)  # Where it starts is not held against it.

    def update(self) -> None:
        off_road, over_edge, self.is_outside_lanes = self._look()
        self.is_off_road = off_road
        self.offroad += off_road and not self._state[0]
        self.otherlane += over_edge and not self._state[1]
        self._state = off_road, over_edge

    def _look(self) -> tuple[bool, bool, bool]:
        follower, body = self._follower, self._body
        route, index = follower.route, follower.index
        overhang_m = 0.0 if route.junctions[index] >= 0 else body.half_width_m
        # The map's own search takes as long as the rest of a step, and a vehicle on its route needs none.
        on_route = abs(follower.along_m - route.along_m[index]) < 1.0
        if on_route and abs(follower.offset_m) + overhang_m < route.half_widths_m[index]:
            return False, False, False
        waypoint = self._map.get_waypoint(carla.Location(*body.pose[:3]))
        lane = waypoint.transform
        local = (body.point - point_of(lane.location)) / heading_of(lane.rotation.yaw)
        edge_m = waypoint.lane_width / 2
        if waypoint.is_junction:  # It has no markings, and is paved between its lanes.
            return abs(local) > edge_m + LANE_REACH_M, False, self._beyond_lanes(abs(local) - edge_m)
        oncoming = (body.heading / heading_of(lane.rotation.yaw)).real < _ONCOMING
        outside = oncoming or self._beyond_lanes(abs(local) - edge_m)
        return abs(local) > edge_m + _KERB_M, abs(local.imag) + body.half_width_m > edge_m, outside

    def _beyond_lanes(self, beyond_driving_lane_m: float) -> bool:
        if beyond_driving_lane_m <= _OUTSIDE_M:
            return False
        here = carla.Location(*self._body.pose[:3])
        parking = self._map.get_waypoint(here, lane_type=carla.LaneType.Parking)
        return not parking or here.distance(parking.transform.location) > parking.lane_width / 2 + _OUTSIDE_M
