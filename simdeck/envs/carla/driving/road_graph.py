"""A town's driving lanes as a graph with a node every metre, and the route planner on it."""

import heapq
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import carla
import numpy as np
from scipy.spatial import KDTree

from simdeck.envs.carla.opendrive.files import MAX_BYTES, find_town_file, town_text
from simdeck.envs.carla.towns.cache import cached_survey
from simdeck.envs.carla.towns.lanes import direction_of
from simdeck.envs.carla.towns.tables import SPACING_M, Survey
from simdeck.kernels import Array
from simdeck.stored import read_limited

_SAME_PLACE_M = 0.7
_SAME_LEVEL_M = 3.0
_ALIGNED = math.cos(math.radians(60))
_NEXT_LANE_M, _MISS_COST = 4.5, 10.0
_NO_STATE = (-1, -1)

Place = Sequence[float]
"""x, y, z and perhaps a yaw, as CARLA has them."""
State = tuple[int, int]
"""In the planner: how many of the places on the way have been passed, and the node."""


class Plan(NamedTuple):
    """The nodes that a route passes. Where one does not follow the other, it changes lane."""

    nodes: Array
    length_m: float


def position_at(place: Place) -> complex:
    """A place on the world's axes."""
    return complex(place[0], -place[1])


def yaw_of(direction: complex) -> float:
    """CARLA's yaw in degrees, for a direction on the world's axes."""
    return math.degrees(math.atan2(0 - direction.imag, direction.real))


class RoadGraph:
    """A town's tables, and the searches in them that set an episode up.

    Args:
        source: A `carla.Map`, or its survey.
    """

    def __init__(self, source: Any) -> None:
        is_read = isinstance(source, Survey)
        self.survey: Survey = (
            source if is_read else cached_survey(source.to_opendrive().encode(), lambda: source)
        )
        self.town, self.nodes = self.survey.town, self.survey.town.nodes
        self.positions, self.directions = self.nodes["position"].copy(), self.nodes["direction"].copy()
        self.heights = self.nodes["z"].copy()
        self.cached_plan = lru_cache(maxsize=1024)(self.plan)
        self.cached_nearest = lru_cache(maxsize=1024)(self.nearest)

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadGraph, (self.survey,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RoadGraph":
        return self  # Nothing writes to it.

    def nearest(self, place: Place) -> list[int]:
        """The nearest node of each lane at a place, the best first. In a junction several overlap.

        With a yaw, lanes that run that way are preferred.
        """
        distances = np.abs(self.positions - position_at(place))
        near = np.flatnonzero(distances < distances.min() + _SAME_LEVEL_M)
        rises = np.abs(self.heights[near] - place[2])
        near = near[rises < rises.min() + _SAME_LEVEL_M]  # On the bridge or under it.
        if len(place) > 3:
            aligned = (self.directions[near] / direction_of(place[3])).real > _ALIGNED
            near = near[aligned] if aligned.any() else near
        near = near[distances[near] < distances[near].min() + _SAME_PLACE_M]
        by_lane: dict[int, int] = {}
        for node in near[np.argsort(distances[near], kind="stable")].tolist():
            by_lane.setdefault(self.nodes["lane"].item(node), node)
        return list(by_lane.values())

    def place_of(self, node: int) -> tuple[float, ...]:
        """Where a node is, with its lane's yaw."""
        position = self.positions.item(node)
        return position.real, 0 - position.imag, self.heights.item(node), yaw_of(self.directions.item(node))

    def surface(self, node: int, position: complex, direction: complex) -> tuple[float, float]:
        """The road's height at a position near a node, and the pitch of a vehicle that heads that way."""
        lane, slope = self.directions.item(node), self.nodes["slope"].item(node)
        ahead_m = max(-SPACING_M, min(SPACING_M, ((position - self.positions.item(node)) / lane).real))
        pitch = math.degrees(math.atan(slope * (direction / lane).real))
        return self.heights.item(node) + slope * ahead_m, pitch

    def plan(self, start: Place, end: Place, via: Sequence[Place] = ()) -> Plan | None:
        """The shortest route through each of `via` by A*, or None if the lanes allow none."""
        (positions, ways), goals = self._lists, self.nearest(end)
        stages = [*map(self._near_with_tolls, via), dict.fromkeys(goals, 0.0)]
        targets = [*map(position_at, via), positions[goals[0]]]
        legs_m = [abs(second - first) for first, second in pairwise(targets)]
        beyond_m = [*np.cumsum(legs_m[::-1])[::-1].tolist(), 0.0]
        frontier: list[tuple[float, float, State, State]] = []
        came_from: dict[State, State] = {}

        def push(cost: float, stage: int, node: int, previous: State) -> None:
            estimate = cost + abs(positions[node] - targets[stage]) + beyond_m[stage]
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
                    nodes = np.array(_nodes_to(state, came_from), np.int32)
                    return Plan(nodes, float(np.abs(np.diff(self.positions[nodes])).sum()))
                push(cost + stages[stage][node], stage + 1, node, state)
            for following, toll_m in ways[node]:
                push(cost + abs(positions[following] - positions[node]) + toll_m, stage, following, state)
        return None

    @cached_property
    def tree(self) -> KDTree:
        """Of the nodes' positions."""
        return KDTree(np.column_stack([self.positions.real, self.positions.imag]))

    @cached_property
    def _lists(self) -> tuple[list[complex], list[list[tuple[int, float]]]]:
        """Each node's position, and the nodes that it leads to with their tolls. Python is quick on lists."""
        successors = [(node, 0.0) for node in self.town.successors.tolist()]
        spans = self.nodes[["first_successor", "successor_count"]].tolist()
        ways = [successors[first : first + count] for first, count in spans]
        for node, landing, toll_m in self.survey.lane_changes[["node", "landing", "toll_m"]].tolist():
            ways[node].append((landing, toll_m))
        return self.positions.tolist(), ways

    def _near_with_tolls(self, place: Place) -> dict[int, float]:
        """The nodes that count as passing a place. Those of the next lane do too, at a cost."""
        nearest = self.nearest(place)
        best = nearest[0]
        distances = np.abs(self.positions - self.positions[best])
        near = (distances < _NEXT_LANE_M) & (np.abs(self.heights - self.heights[best]) < _SAME_LEVEL_M)
        near &= (self.directions / self.directions[best]).real > _ALIGNED
        tolls = {node: _MISS_COST * float(distances[node]) for node in np.flatnonzero(near).tolist()}
        return tolls | dict.fromkeys(nearest, 0.0)


def town_from_file(maps_dir: Path | None, name: str) -> RoadGraph:
    """DemoTown, or a town of `maps_dir`. All the envs of a process get the same object."""
    file = find_town_file(maps_dir, name)
    return _town_from_file(
        maps_dir if file else None, name, file and (file.stat().st_mtime_ns, file.stat().st_size)
    )


@lru_cache(maxsize=16)
def _town_from_file(maps_dir: Path | None, name: str, _version: object) -> RoadGraph:
    file = find_town_file(maps_dir, name)
    source = b"" if file is None else read_limited(file, MAX_BYTES)
    return RoadGraph(cached_survey(source, lambda: carla.Map(name, town_text(maps_dir, name)), file is None))


def _nodes_to(state: State, came_from: dict[State, State]) -> list[int]:
    nodes = []
    while state != _NO_STATE:
        nodes.append(state[1])
        state = came_from[state]
    return [node for node, _ in groupby(reversed(nodes))]
