"""Reads a town's driving lanes as nodes a metre apart, with their links and the lane changes between them."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import carla
import numpy as np

from simdeck.driving.task.progress import NO_LIGHT
from simdeck.envs.carla.towns.tables import NONE, SPACING_M, LaneChange, Node
from simdeck.errors import ConfigError
from simdeck.kernels import new_table, table_of

_LINK_PROBE_M, _LINK_PROBES = 0.251, 12
_LANE_CHANGE_TOLLS_M = {12: 15.0, 6: 25.0, 3: 40.0}  # By its length in nodes. A short one is a last resort.
_SOLID_LINE_TOLL_M = 60.0
_CLEAR_NODES = 8
_MOST_LANES = 16

LaneKey = tuple[int, int, int]


def position_of(location: Any) -> complex:
    """One of CARLA's locations on the world's axes, whose y points the other way."""
    return complex(location.x, -location.y)


def direction_of(yaw_deg: float) -> complex:
    """One of CARLA's yaws as a direction on the world's axes."""
    return cmath.rect(1.0, -math.radians(yaw_deg))


class Lanes:
    """The tables `nodes`, `successors` and `lane_changes` of a `carla.Map`, which needs no server."""

    def __init__(self, carla_map: Any) -> None:
        self._waypoints: list[Any] = []
        self._lanes: dict[LaneKey, range] = {}
        for key, waypoints in _sample_lanes(carla_map):
            self._lanes[key] = range(len(self._waypoints), len(self._waypoints) + len(waypoints))
            self._waypoints += waypoints
        self.nodes = self._nodes(carla_map.name)
        self.onward = [[node + 1] for node in range(len(self.nodes))]
        """Each node's successors."""
        for lane in self._lanes.values():
            self.onward[lane[-1]] = self._lanes_after(lane[-1])
        counts = np.array([len(each) for each in self.onward])
        self.nodes["first_successor"], self.nodes["successor_count"] = counts.cumsum() - counts, counts
        self.successors = np.array([node for each in self.onward for node in each], np.int32)
        self._mark_clear_nodes()
        changes = [change for lane in self._lanes.values() for change in self._lane_changes(lane)]
        self.lane_changes = table_of(LaneChange, changes)

    def node_of(self, waypoint: Any) -> int:
        """The nearest node of a waypoint's lane, or `NONE`."""
        lane = self._lanes.get(_lane_key(waypoint)) if waypoint else None
        if lane is None:
            return NONE
        positions = self.nodes["position"][lane.start : lane.stop]
        return lane.start + int(np.abs(positions - position_of(waypoint.transform.location)).argmin())

    def _nodes(self, town: str) -> Any:
        waypoints, nodes = self._waypoints, new_table(Node, len(self._waypoints), light=NO_LIGHT, zone=NONE)
        poses = [waypoint.transform for waypoint in waypoints]
        nodes["position"] = [position_of(pose.location) for pose in poses]
        nodes["direction"] = [direction_of(pose.rotation.yaw) for pose in poses]
        nodes["z"] = [pose.location.z for pose in poses]
        if not (finite := np.isfinite(nodes["position"] + nodes["direction"] + nodes["z"])).all():
            road = waypoints[int(finite.argmin())].road_id
            raise ConfigError(f"{town}: road {road} has a shape for which CARLA gives no points")
        nodes["slope"] = np.tan(np.radians([pose.rotation.pitch for pose in poses]))
        nodes["half_width_m"] = [waypoint.lane_width / 2 for waypoint in waypoints]
        for side in ("left", "right"):
            edges_m = np.array([_edges_m(waypoint, side) for waypoint in waypoints]).reshape(-1, 2)
            nodes[f"{side}_m"], nodes[f"parking_{side}_m"] = edges_m.T
        nodes["junction"] = [each.junction_id if each.is_junction else NONE for each in waypoints]
        nodes["has_left_lane"] = [_runs_alike(each, each.get_left_lane()) for each in waypoints]
        nodes["broken_left"] = [_is_broken(each.left_lane_marking) for each in waypoints]
        nodes["broken_right"] = [_is_broken(each.right_lane_marking) for each in waypoints]
        for number, lane in enumerate(self._lanes.values()):
            nodes["lane"][lane.start : lane.stop] = number
        return nodes

    def ways_through_junctions(self) -> list[list[int]]:
        """The nodes of each lane in a junction, over all its sections, sorted by junction."""
        ways: dict[tuple[int, int, int], list[int]] = {}
        for (road, _, lane_id), lane in self._lanes.items():
            if (junction := int(self.nodes["junction"][lane.start])) != NONE:
                way = ways.setdefault((junction, road, lane_id), [])
                runs_back = bool(way) and way[0] in self.onward[lane[-1]]
                way[:] = [*lane, *way] if runs_back else [*way, *lane]
        return [ways[key] for key in sorted(ways)]

    def _lanes_after(self, last: int) -> list[int]:
        """Each branch is followed by itself, past any lane that is too short to have a node."""
        branches, firsts = [self._waypoints[last]], set()
        own = _lane_key(branches[0])
        for _ in range(_LINK_PROBES):
            reached = {_lane_key(each): each for branch in branches for each in branch.next(_LINK_PROBE_M)}
            found = [key for key in reached if key in self._lanes and key != own]
            firsts |= {self._lanes[key].start for key in found}
            branches = [waypoint for key, waypoint in reached.items() if key not in found]
        # Some maps link a lane to one that runs against it.
        directions = self.nodes["direction"]
        return sorted(node for node in firsts if (directions[node] / directions[last]).real > 0)

    def _mark_clear_nodes(self) -> None:
        near = self.nodes["junction"] != NONE
        froms = np.repeat(np.arange(len(near)), self.nodes["successor_count"])
        for _ in range(_CLEAR_NODES):
            touching = near[froms] | near[self.successors]
            near[froms[touching]] = near[self.successors[touching]] = True
        self.nodes["is_clear"] = ~near

    def _lane_changes(self, lane: range) -> Iterator[tuple[int, int, float]]:
        """As for CARLA's planner, a lane that may be left anywhere may be left everywhere: here at a toll."""
        if self.nodes["junction"][lane.start] != NONE:
            return
        for side, flag in (("left", carla.LaneChange.Left), ("right", carla.LaneChange.Right)):
            allowed = {node: self._waypoints[node].lane_change & flag for node in lane}
            if not any(allowed.values()):
                continue
            for node in lane[::2]:
                waypoint = self._waypoints[node]
                beside = getattr(waypoint, f"get_{side}_lane")()
                if _runs_alike(waypoint, beside) and self.node_of(beside) != NONE:
                    for landing, toll_m in self._landings(self.node_of(beside)):
                        yield node, landing, toll_m + (0 if allowed[node] else _SOLID_LINE_TOLL_M)

    def _landings(self, node: int) -> Iterator[tuple[int, float]]:
        for count in range(1, max(_LANE_CHANGE_TOLLS_M) + 1):
            if len(self.onward[node]) != 1:
                return
            node = self.onward[node][0]
            if self.nodes["junction"][node] != NONE:
                return
            if count in _LANE_CHANGE_TOLLS_M:
                yield node, _LANE_CHANGE_TOLLS_M[count]


def _edges_m(waypoint: Any, side: str) -> tuple[float, float]:
    """How far to one side the driving lanes reach, and the parking lanes beyond them."""
    reach_m = driving_m = parking_m = waypoint.lane_width / 2
    lane = waypoint
    for _ in range(_MOST_LANES):
        # Each lane's sides are those of its own traffic.
        is_left = (side == "left") == (lane.lane_id * waypoint.lane_id > 0)
        lane = lane.get_left_lane() if is_left else lane.get_right_lane()
        if lane is None:
            break
        if lane.lane_type == carla.LaneType.Driving and reach_m == driving_m:
            driving_m = parking_m = reach_m + lane.lane_width
        elif lane.lane_type == carla.LaneType.Parking:
            parking_m = reach_m + lane.lane_width
        elif lane.lane_type != carla.LaneType.Shoulder:
            break
        reach_m += lane.lane_width
    return driving_m, parking_m


def _runs_alike(waypoint: Any, other: Any) -> bool:
    return bool(other) and other.lane_type == carla.LaneType.Driving and other.lane_id * waypoint.lane_id > 0


def _is_broken(marking: Any) -> bool:
    return bool(marking) and marking.type == carla.LaneMarkingType.Broken


def _lane_key(waypoint: Any) -> LaneKey:
    return waypoint.road_id, waypoint.section_id, waypoint.lane_id


def _sample_lanes(carla_map: Any) -> Iterator[tuple[LaneKey, list[Any]]]:
    """Each lane's waypoints in the direction of travel, in an order that is the same in every process."""
    lanes: dict[LaneKey, list[Any]] = {}
    for waypoint in carla_map.generate_waypoints(SPACING_M):
        lanes.setdefault(_lane_key(waypoint), []).append(waypoint)
    for key in sorted(lanes):
        waypoints = sorted(lanes[key], key=lambda waypoint: waypoint.s)
        first, second = waypoints[0].transform, waypoints[min(1, len(waypoints) - 1)].transform
        step = position_of(second.location) - position_of(first.location)
        yield key, waypoints if (step / direction_of(first.rotation.yaw)).real >= 0 else waypoints[::-1]
