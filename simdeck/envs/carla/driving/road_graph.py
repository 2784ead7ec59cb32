"""A town's driving lanes as a graph with a node every metre, and the route planner on it."""

import cmath
import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

import carla
import numpy as np

from simdeck.envs.carla.driving.route import Route
from simdeck.errors import ConfigError

if TYPE_CHECKING:
    from simdeck.driving.topdown import RoadMap

_SPACING_M = 1.0
_MIN_GAP_M = 0.3
_LINK_PROBE_M, _LINK_PROBES = 0.251, 12
_LANE_CHANGE_COSTS_M = {12: 15.0, 6: 25.0, 3: 40.0}  # By its length in nodes. A short one is the last resort.
_SAME_PLACE_M = 0.7
_SAME_LEVEL_M = 3.0
_ALIGNED = math.cos(math.radians(60))

_CLEAR_NODES = 8
_NEXT_LANE_M, _MISS_COST = 4.5, 10.0
_NO_STATE = (-1, -1)

State = tuple[int, int]
"""In the planner: how many of the places on the way have been passed, and the node."""
LaneKey = tuple[int, int, int]


def heading_of(yaw: float) -> complex:
    return cmath.rect(1.0, math.radians(yaw))


def yaw_of(heading: complex) -> float:
    return math.degrees(cmath.phase(heading))


def point_of(location: Any) -> complex:
    return complex(location.x, location.y)


class RoadGraph:
    """A town's driving lanes as a directed graph. It is built from a `carla.Map`, which needs no server."""

    def __init__(self, carla_map: Any) -> None:
        self.map = carla_map
        self._waypoints: list[Any] = []
        self._lanes: dict[LaneKey, range] = {}
        for key, waypoints in _sample_lanes(carla_map):
            self._lanes[key] = range(len(self._waypoints), len(self._waypoints) + len(waypoints))
            self._waypoints += waypoints
        poses = [waypoint.transform for waypoint in self._waypoints]
        self.points = np.array([point_of(pose.location) for pose in poses], complex)
        self.headings = np.array([heading_of(pose.rotation.yaw) for pose in poses], complex)
        self.heights = np.array([pose.location.z for pose in poses])
        self._pitches = [pose.rotation.pitch for pose in poses]
        if not (finite := np.isfinite(self.points + self.headings + self.heights)).all():
            road = self._waypoints[int(finite.argmin())].road_id
            raise ConfigError(f"{carla_map.name}: road {road} has a shape for which CARLA gives no points")
        self.junctions = [each.junction_id if each.is_junction else -1 for each in self._waypoints]
        self._half_widths_m = [waypoint.lane_width / 2 for waypoint in self._waypoints]
        self._point_list: list[complex] = self.points.tolist()
        self.successors = [[node + 1] for node in range(len(poses))]
        self._changes: dict[int, list[tuple[int, float]]] = {}
        for lane in self._lanes.values():
            self.successors[lane[-1]] = self._lanes_after(lane[-1])
        for lane in self._lanes.values():
            self._add_lane_changes(lane)

    def nearest(self, place: Sequence[float]) -> list[int]:
        """The nearest node of each lane at `[x, y, z]`, the best first. In a junction several overlap.

        A fourth number is a yaw, and lanes that run that way are preferred.
        """
        distances = np.abs(self.points - complex(place[0], place[1]))
        near = np.flatnonzero(distances < distances.min() + _SAME_LEVEL_M)
        rises = np.abs(self.heights[near] - place[2])
        near = near[rises < rises.min() + _SAME_LEVEL_M]  # On the bridge or under it.
        if len(place) > 3 and (aligned := (self.headings[near] / heading_of(place[3])).real > _ALIGNED).any():
            near = near[aligned]
        near = near[distances[near] < distances[near].min() + _SAME_PLACE_M]
        by_lane: dict[LaneKey, int] = {}
        for node in near[np.argsort(distances[near], kind="stable")].tolist():
            by_lane.setdefault(_lane_key(self._waypoints[node]), node)
        return list(by_lane.values())

    def surface(self, node: int, point: complex, yaw: float) -> tuple[float, float]:
        """The road's height at a point near a node, and the pitch of a vehicle with that yaw."""
        slope = math.tan(math.radians(self._pitches[node]))
        ahead_m = max(-_SPACING_M, min(_SPACING_M, ((point - self.points[node]) / self.headings[node]).real))
        facing = (heading_of(yaw) / self.headings[node]).real
        return self.heights[node] + slope * ahead_m, math.degrees(math.atan(slope * facing))

    def plan(
        self, start: Sequence[float], end: Sequence[float], via: Sequence[Sequence[float]] = ()
    ) -> Route | None:
        """The shortest route through each of `via` by A*, or None if the lanes allow none."""
        points, goals = self._point_list, self.nearest(end)
        stages = [*map(self._near_with_tolls, via), dict.fromkeys(goals, 0.0)]
        targets = [*(complex(*place[:2]) for place in via), points[goals[0]]]
        legs_m = [abs(second - first) for first, second in pairwise(targets)]
        beyond_m = [*np.cumsum(legs_m[::-1])[::-1].tolist(), 0.0]
        frontier: list[tuple[float, float, State, State]] = []
        came_from: dict[State, State] = {}

        def push(cost: float, stage: int, node: int, previous: State) -> None:
            estimate = cost + abs(points[node] - targets[stage]) + beyond_m[stage]
            heapq.heappush(frontier, (estimate, cost, (stage, node), previous))

        for node in self.nearest(start):
            push(0.0, 0, node, _NO_STATE)
        farthest = 0
        while frontier:
            _, cost, state, previous = heapq.heappop(frontier)
            stage, node = state
            if state in came_from or stage < farthest - 1:  # Or each detour would reopen all earlier legs.
                continue
            came_from[state], farthest = previous, max(farthest, stage)
            if node in stages[stage]:
                if stage == len(via):
                    return self.route(_nodes_to(state, came_from))
                push(cost + stages[stage][node], stage + 1, node, state)
            onward = [(following, 0.0) for following in self.successors[node]]
            for following, toll in (*onward, *self._changes.get(node, ())):
                push(cost + abs(points[following] - points[node]) + toll, stage, following, state)
        return None

    def is_clear(self, node: int, rng: np.random.Generator) -> bool:
        """Whether a vehicle at a node is well away from any junction."""
        around = self.junctions[max(node - _CLEAR_NODES, 0) : node + _CLEAR_NODES]
        return max(around) < 0 and all(
            self.junctions[each] < 0 for each in self.wander([node], _CLEAR_NODES, rng)
        )

    @cached_property
    def road_map(self) -> "RoadMap":
        """The lanes and their lines, for the bird's-eye view."""
        from simdeck.driving.topdown import BROKEN_LINE, FULL, LINES, ROAD, RoadMap, strips

        pairs = np.array([(node, each) for node, onward in enumerate(self.successors) for each in onward])
        first, second = pairs[np.abs(np.diff(self.points[pairs])[:, 0]) < 2 * _LINK_PROBE_M * _LINK_PROBES].T
        half_m = np.array(self._half_widths_m)
        boxes = [strips(self.points[first], self.points[second], self.heights[first], half_m[first], ROAD)]
        marked = np.array(self.junctions)[first] < 0
        first, second = first[marked], second[marked]
        for side, name in ((-1j, "left_lane_marking"), (1j, "right_lane_marking")):
            edge = self.points + side * self.headings * half_m
            marks = (getattr(self._waypoints[node], name) for node in first.tolist())
            values = [
                BROKEN_LINE if mark and mark.type == carla.LaneMarkingType.Broken else FULL for mark in marks
            ]
            boxes.append(strips(edge[first], edge[second], self.heights[first], 0.0, LINES, values))
        return RoadMap(np.concatenate(boxes))

    def _near_with_tolls(self, place: Sequence[float]) -> dict[int, float]:
        """The nodes that count as passing a place. Those of the next lane do too, at a cost."""
        best = self.nearest(place)[0]
        distances = np.abs(self.points - self.points[best])
        near = (distances < _NEXT_LANE_M) & (np.abs(self.heights - self.heights[best]) < _SAME_LEVEL_M)
        near &= (self.headings / self.headings[best]).real > _ALIGNED
        tolls = {node: _MISS_COST * float(distances[node]) for node in np.flatnonzero(near).tolist()}
        return tolls | dict.fromkeys(self.nearest(place), 0.0)

    def wander(self, nodes: Sequence[int], count: int, rng: np.random.Generator) -> list[int]:
        """`nodes` and up to `count` more, with a random turn at each junction."""
        path = list(nodes)
        for _ in range(count):
            options = self.successors[path[-1]]
            if not options:
                break
            path.append(options[rng.integers(len(options))] if len(options) > 1 else options[0])
        return path

    def route(self, nodes: Sequence[int]) -> Route:
        points = self._point_list
        rows = [(nodes[0], points[nodes[0]], self._half_widths_m[nodes[0]])]
        for previous, node in pairwise(nodes):
            if node not in self.successors[previous]:  # A lane change, which cuts across.
                count = round(abs(points[node] - points[previous]) / _SPACING_M)
                across = np.linspace(points[previous], points[node], count + 1)[1:-1]
                rows += [(previous, point, 0.0) for point in across]
            if abs(points[node] - rows[-1][1]) > _MIN_GAP_M:
                rows.append((node, points[node], self._half_widths_m[node]))
        if len(rows) == 1:
            rows.append((rows[0][0], rows[0][1] + _MIN_GAP_M * self.headings[nodes[0]], rows[0][2]))
        kept, line, half_widths_m = zip(*rows, strict=True)
        return Route(
            kept,
            np.array(line),
            self.heights[list(kept)],
            half_widths_m,
            [self.junctions[node] for node in kept],
        )

    def node_of(self, waypoint: Any) -> int | None:
        lane = self._lanes.get(_lane_key(waypoint))
        if lane is None:
            return None
        distances = np.abs(self.points[lane.start : lane.stop] - point_of(waypoint.transform.location))
        return lane.start + int(distances.argmin())

    def _lanes_after(self, last: int) -> list[int]:
        """Each branch is followed by itself, past any lane that is too short to have a node."""
        own, firsts, branches = _lane_key(self._waypoints[last]), set(), [self._waypoints[last]]
        for _ in range(_LINK_PROBES):
            reached = [each for branch in branches for each in branch.next(_LINK_PROBE_M)]
            keys = {_lane_key(each) for each in reached} & self._lanes.keys() - {own}
            firsts |= {self._lanes[key].start for key in keys}
            branches = list(
                {_lane_key(each): each for each in reached if _lane_key(each) not in keys}.values()
            )
        # Some maps link a lane to one that runs against it.
        return sorted(node for node in firsts if (self.headings[node] / self.headings[last]).real > 0)

    def _add_lane_changes(self, lane: range) -> None:
        if self.junctions[lane.start] >= 0:
            return
        sides = (carla.LaneChange.Left, "get_left_lane"), (carla.LaneChange.Right, "get_right_lane")
        for side, neighbour_of in sides:
            if not any(self._waypoints[node].lane_change & side for node in lane):
                continue
            for node in lane[::2]:
                waypoint = self._waypoints[node]
                neighbour = getattr(waypoint, neighbour_of)()
                if neighbour is None or neighbour.lane_id * waypoint.lane_id < 0:
                    continue
                landing = self.node_of(neighbour)
                solid_m = 0 if waypoint.lane_change & side else 60
                for count in range(1, max(_LANE_CHANGE_COSTS_M) + 1):
                    if landing is None or len(self.successors[landing]) != 1:
                        break
                    landing = self.successors[landing][0]
                    if count in _LANE_CHANGE_COSTS_M and self.junctions[landing] < 0:
                        self._changes.setdefault(node, []).append(
                            (landing, _LANE_CHANGE_COSTS_M[count] + solid_m)
                        )


def _nodes_to(state: State, came_from: dict[State, State]) -> list[int]:
    nodes = []
    while state != _NO_STATE:
        nodes.append(state[1])
        state = came_from[state]
    return [node for node, _ in groupby(reversed(nodes))]


def _lane_key(waypoint: Any) -> LaneKey:
    return waypoint.road_id, waypoint.section_id, waypoint.lane_id


def _sample_lanes(carla_map: Any) -> Iterator[tuple[LaneKey, list[Any]]]:
    """Each lane's waypoints in the direction of travel, in an order that is the same in every process."""
    lanes: dict[LaneKey, list[Any]] = {}
    for waypoint in carla_map.generate_waypoints(_SPACING_M):
        lanes.setdefault(_lane_key(waypoint), []).append(waypoint)
    for key in sorted(lanes):
        waypoints = sorted(lanes[key], key=lambda waypoint: waypoint.s)
        first, second = waypoints[0].transform, waypoints[min(1, len(waypoints) - 1)].transform
        step = point_of(second.location) - point_of(first.location)
        yield key, waypoints if (step / heading_of(first.rotation.yaw)).real >= 0 else waypoints[::-1]
