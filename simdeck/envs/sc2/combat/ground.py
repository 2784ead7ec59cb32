"""The ground of a battle: where a unit can stand, and its way round walls."""

import math
from typing import NamedTuple

import numpy as np

from simdeck.kernels import Array, inlined, inner

GROUND, CLIFF, SKY = 1, 2, 4
"""The flags of a cell."""
_ALL_AROUND = 3
"""A flag that is shifted by this holds for the eight cells around too."""
_CLEARANCE = 0.3125  # From a unit's centre to a wall, as recorded of a marine.
_UNKNOWN, _STRAIGHT = 0, 1
_FIRST_CELL = 2
_SIDE_COST, _CORNER_COST = 5, 7


class Terrain(NamedTuple):
    """A map's cells, and the ways between them that have been asked for. Cell n is at `divmod(n, height)`."""

    cells: Array
    """Flags, by x and then y. The outermost cells have none."""
    distances: Array
    """For each goal, 1 more than each cell's distance from it on foot; 0 where that is not known."""
    waypoints: Array
    """For each goal and each start, the cell to head for. It is empty if the ground is one rectangle."""
    queue: Array

    @classmethod
    def of(cls, flags: Array) -> "Terrain":
        cells = np.pad(flags[1:-1, 1:-1], 1).astype(np.uint8, order="C")
        around = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1), (3, 3))
        cells |= np.bitwise_and.reduce(around, axis=(2, 3)) << _ALL_AROUND
        walkable = (cells & GROUND) > 0
        is_rectangle = walkable.sum() == walkable.any(0).sum() * walkable.any(1).sum() and all(
            np.count_nonzero(np.diff(walkable.any(axis))) == 2 for axis in (0, 1)
        )
        count = 0 if is_rectangle else cells.size
        tables = (np.zeros((count, count), np.uint16) for _ in range(2))
        return cls(cells, next(tables), next(tables), np.zeros(8 * count, np.int32))


@inlined
def can_enter(cells: Array, passes: int, point: complex) -> bool:
    """Whether a point is on the map, in a cell with one of the flags in `passes`."""
    inside = 0 <= point.real < cells.shape[0] and 0 <= point.imag < cells.shape[1]
    return inside and (cells[int(point.real), int(point.imag)] & passes) != 0


@inlined
def moved(cells: Array, passes: int, start: complex, stride: complex) -> complex:
    """Where a stride of less than a cell ends. A unit slides along a wall."""
    end = start + stride
    if cells[int(end.real), int(end.imag)] & (passes << _ALL_AROUND):
        return end
    return clear_of_walls(cells, passes, end) if can_enter(cells, passes, end) else start


@inner
def clear_of_walls(cells: Array, passes: int, point: complex) -> complex:
    """The nearest place to a point on an open cell that is not too close to a closed one."""
    column, row = int(point.real), int(point.imag)
    x, y = point.real, point.imag
    right, up = (1 if x - column > 0.5 else -1), (1 if y - row > 0.5 else -1)
    edge_x, edge_y = column + (right > 0), row + (up > 0)
    if not cells[column + right, row] & passes and abs(x - edge_x) < _CLEARANCE:
        x = edge_x - right * _CLEARANCE
    if not cells[column, row + up] & passes and abs(y - edge_y) < _CLEARANCE:
        y = edge_y - up * _CLEARANCE
    apart = math.sqrt((x - edge_x) ** 2 + (y - edge_y) ** 2)
    if not cells[column + right, row + up] & passes and 0 < apart < _CLEARANCE:
        x, y = edge_x + (x - edge_x) * _CLEARANCE / apart, edge_y + (y - edge_y) * _CLEARANCE / apart
    return complex(x, y)


@inlined
def waypoint(terrain: Terrain, start: complex, goal: complex) -> complex:
    """What a unit on foot heads for: the goal, or else the farthest cell in sight on the shortest way."""
    if len(terrain.waypoints) == 0 or not can_enter(terrain.cells, GROUND, goal):
        return goal
    height = terrain.cells.shape[1]
    here, there = int(start.real) * height + int(start.imag), int(goal.real) * height + int(goal.imag)
    if terrain.waypoints[there, here] == _UNKNOWN:
        terrain.waypoints[there, here] = _find_waypoint(terrain, here, there)
    found = terrain.waypoints[there, here]
    return goal if found == _STRAIGHT else _middle(found - _FIRST_CELL, height)


@inner
def _middle(cell: int, height: int) -> complex:
    return complex(cell // height + 0.5, cell % height + 0.5)


@inner
def _find_waypoint(terrain: Terrain, here: int, there: int) -> int:
    cells, distances = terrain.cells, terrain.distances[there]
    if _is_in_sight(cells, here, there):
        return _STRAIGHT
    if distances[there] == 0:
        _measure_distances(cells, distances, terrain.queue, there)
    if distances[here] == 0:  # There is no way.
        return _STRAIGHT
    farthest = _downhill(cells, distances, here)
    while farthest != there and _is_in_sight(cells, here, _downhill(cells, distances, farthest)):
        farthest = _downhill(cells, distances, farthest)
    return _FIRST_CELL + farthest


@inner
def _is_in_sight(cells: Array, here: int, there: int) -> bool:
    """Whether a unit can walk straight from the middle of one cell to that of the other."""
    start, end = _middle(here, cells.shape[1]), _middle(there, cells.shape[1])
    count = int(4 * abs(end - start)) + 1
    for step in range(count):
        for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
            if not can_enter(cells, GROUND, start + (end - start) * (step / count) + corner * _CLEARANCE):
                return False
    return True


@inner
def _step_cost(cells: Array, cell: int, right: int, up: int) -> int:
    """0 for a step that cannot be taken, such as one that cuts a corner."""
    x, y = divmod(cell, cells.shape[1])
    is_open = cells[x + right, y + up] & cells[x + right, y] & cells[x, y + up] & GROUND
    if not is_open or right == up == 0:
        return 0
    return _CORNER_COST if right and up else _SIDE_COST


@inner
def _measure_distances(cells: Array, distances: Array, queue: Array, goal: int) -> None:
    """By Bellman and Ford's method, with a ring of the cells whose distance has changed."""
    distances[goal], queue[0], first, end = 1, goal, 0, 1
    while first < end:
        cell, first = queue[first % len(queue)], first + 1
        for right in range(-1, 2):
            for up in range(-1, 2):
                cost, other = _step_cost(cells, cell, right, up), cell + right * cells.shape[1] + up
                if cost and (distances[other] == 0 or distances[cell] + cost < distances[other]):
                    distances[other], queue[end % len(queue)], end = distances[cell] + cost, other, end + 1


@inner
def _downhill(cells: Array, distances: Array, cell: int) -> int:
    """The next cell on a shortest way."""
    for right in range(-1, 2):
        for up in range(-1, 2):
            cost, other = _step_cost(cells, cell, right, up), cell + right * cells.shape[1] + up
            if cost and distances[other] + cost == distances[cell]:
                return other  # type: ignore[no-any-return]
    return cell
