"""The bird's-eye view: a mask for each kind of thing, centred on a road user that heads up the image."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.drawing.raster import Camera, fill_box
from simdeck.driving.physics.contacts import Box
from simdeck.driving.road_users import ABSENT, WALKER, RoadUser, squared
from simdeck.driving.roads.polyline import index_at, point_at
from simdeck.driving.task.progress import NO_SIGNAL, Progress, RoutePoint, direction_of, position_of, route_of
from simdeck.driving.task.views import Views
from simdeck.kernels import Array, Table, inlined, inner, kernel, new_table

ROAD, LINES, ROUTE, LIGHT, VEHICLES, WALKERS = range(6)
"""The channels. For each earlier time, two more repeat the last two."""
FULL, BROKEN_LINE = 255, 160
SIGNAL_VALUES = (0, 85, 170, 255, 255)
"""For each of `SIGNALS`."""
EGO_ROW_SHARE = 0.75
CELL_M, CELLS_PER_ROW = 8.0, 1 << 20

_OTHER_LEVEL_DIVISOR = 4
_LEVEL_M, _LEVEL_SLOPE = 3.0, 0.08
_SEAM_M = 0.2  # Strips along a line overlap, so that a bend has no gaps.
_LONGEST_STRIP_M, _STRAIGHT_M = 12.0, 0.06
_ROUTE_HALF_WIDTH_M, _LEAST_HALF_SIZE_M = 1.0, 0.5
_STOP_BAR_M = (0.75, 1.75)
_ROUTE_BEHIND, _HEIGHT_STRIDE = 16, 4  # In points of the route.


class Strip(Protocol):
    """A straight piece of a lane or of a line."""

    start: complex
    end: complex
    z: float
    half_width_m: float
    channel: int
    value: int


class RoadMap(NamedTuple):
    """A map's strips, sorted by the cells of their middles, so that a view reads only those near it."""

    strips: Table[Strip]
    cells: Array


class _Canvas(NamedTuple):
    """One view while it is drawn."""

    image: Array
    camera: Camera
    centre: complex
    radius_m: float
    level: Table[RoutePoint]
    """The part of the route whose height counts as the ground."""
    lowest_z: float
    highest_z: float


def strips(starts: Array, ends: Array, z: Any, half_width_m: Any, channel: int, value: Any = FULL) -> Any:
    """A strip from each start to its end. The other arguments are numbers, or arrays with one for each."""
    columns = {"start": starts, "end": ends, "z": z, "half_width_m": half_width_m, "value": value}
    return new_table(Strip, len(starts), channel=channel, **columns)[starts != ends]


def road_map(parts: Sequence[Any]) -> RoadMap:
    """The map of these tables of strips. Those that go straight on from each other become one."""
    joined: Any = np.concatenate(parts, dtype=parts[0].dtype)
    joined = joined[: _join_strips(joined)]
    cells = cells_of((joined["start"] + joined["end"]) / 2)
    order = np.argsort(cells, kind="stable")
    return RoadMap(joined[order], cells[order])


def cells_of(positions: Array) -> Array:
    """The number of each position's square of the map. Those of one x are in a row."""
    cells: Array = positions.real // CELL_M * CELLS_PER_ROW + positions.imag // CELL_M
    return cells


@inlined
def rows_near(position: complex, radius_m: float) -> range:
    """The rows of cells that a circle reaches into."""
    first, last = (position.real - radius_m) / CELL_M, (position.real + radius_m) / CELL_M
    return range(math.floor(first), math.floor(last) + 1)


@inner
def entries_near(cells: Array, row: int, position: complex, radius_m: float) -> range:
    """Of sorted cells, the places of those in one row that a circle may reach into."""
    first = row * CELLS_PER_ROW + math.floor((position.imag - radius_m) / CELL_M)
    last = row * CELLS_PER_ROW + math.floor((position.imag + radius_m) / CELL_M)
    return range(_count_below(cells, first), _count_below(cells, last + 1))


@inlined
def _count_below(cells: Array, cell: int) -> int:
    """How many of the sorted `cells` are less than `cell`."""
    low, high = 0, len(cells)
    while low < high:
        middle = (low + high) // 2
        if cells[middle] < cell:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def draw_views(
    images: Array,
    views: Views,
    roads: RoadMap,
    past: Array,
    earlier: Array,
    active: Mask,
    pixels_per_m: float,
) -> None:
    """Draw each active world's image. What is above the route, or under it, has a quarter of its value.

    Args:
        past: For each world, copies of its road users from earlier steps.
        earlier: For each world, which of those copies the further pairs of channels show.
    """
    for world in range(len(active)):
        if active[world]:
            progress, users = views.progress[world], views.users[world]
            route = route_of(progress, views.points[world])
            canvas = _canvas(images[world], users[views.ego], progress, route, pixels_per_m)
            _draw_roads(canvas, roads)
            _draw_route(canvas, progress, route)
            _draw_users(canvas, users, views.ego, VEHICLES)
            for age in range(earlier.shape[1]):
                _draw_users(canvas, past[world, earlier[world, age]], views.ego, VEHICLES + 2 + 2 * age)


def coloured(masks: Array, ego_half_size_px: tuple[float, float]) -> Array:
    """One view's masks as a colour picture, with the ego in white."""
    picture = np.zeros((*masks.shape[:2], 3), np.uint8)
    layers = [(ROAD, (80, 80, 85)), (ROUTE, (110, 100, 190)), (LINES, (235, 235, 235))]
    for channel in range(masks.shape[2] - 2, VEHICLES, -2):
        layers += [(channel, (20, 70, 130)), (channel + 1, (130, 50, 110))]
    for channel, colour in (*layers, (VEHICLES, (40, 160, 255)), (WALKERS, (255, 90, 220))):
        drawn = masks[:, :, channel] > 0
        shade = np.maximum(masks[drawn, channel, None] / FULL, 0.45) * colour
        bright = masks[drawn, channel] > FULL // _OTHER_LEVEL_DIVISOR
        picture[drawn] = np.where(bright[:, None], shade, np.maximum(picture[drawn], shade))
    for value, colour in zip(SIGNAL_VALUES[1:], ((0, 230, 60), (255, 220, 0), (255, 30, 30)), strict=False):
        picture[masks[:, :, LIGHT] == value] = colour
    rows, columns = (max(1, round(each)) for each in ego_half_size_px)
    row, column = round(EGO_ROW_SHARE * masks.shape[0]), masks.shape[1] // 2
    picture[max(row - rows, 0) : row + rows, max(column - columns, 0) : column + columns] = 255
    return picture


@kernel
def _join_strips(pieces: Table[Strip]) -> int:
    """Joins them in place, and returns how many are left."""
    count, first_step = 0, 0j
    for number in range(len(pieces)):
        piece, last = pieces[number], pieces[max(count - 1, 0)]
        alike = (piece.start, piece.channel, piece.value) == (last.end, last.channel, last.value)
        alike &= abs(piece.half_width_m - last.half_width_m) < _STRAIGHT_M and abs(piece.z - last.z) < 1
        if count and alike and _goes_straight_on(first_step, piece.end - last.start):
            last.end = piece.end
        else:
            pieces[count], first_step, count = piece, piece.end - piece.start, count + 1
    return count


@inlined
def _goes_straight_on(first_step: complex, whole: complex) -> bool:
    """Whether the whole of a line is short enough for a strip, and keeps the direction of its first step."""
    aside = (whole * first_step.conjugate()).imag
    return squared(whole) < _LONGEST_STRIP_M**2 and aside**2 < (4 * _STRAIGHT_M) ** 2 * squared(first_step)


@inner
def _canvas(
    image: Array, ego: RoadUser, progress: Progress, route: Table[RoutePoint], pixels_per_m: float
) -> _Canvas:
    height, width = image.shape[0], image.shape[1]
    image.reshape(-1)[:] = 0
    place = ego.position.real, ego.position.imag, ego.direction.real, ego.direction.imag
    camera = Camera(*place, pixels_per_m, width / 2 - 0.5, EGO_ROW_SHARE * height - 0.5)
    centre = ego.position + ego.direction * ((EGO_ROW_SHARE - 0.5) * height / pixels_per_m)
    radius_m = math.hypot(width, height) / 2 / pixels_per_m
    last = index_at(route, progress.along_m + 2 * radius_m)
    level = route[max(min(progress.index, last) - _ROUTE_BEHIND, 0) : last + 1]
    lowest_z, highest_z = math.inf, -math.inf
    for point in level:
        lowest_z, highest_z = min(lowest_z, point.z), max(highest_z, point.z)
    return _Canvas(image, camera, centre, radius_m, level, lowest_z, highest_z)


@inner
def _draw_roads(canvas: _Canvas, roads: RoadMap) -> None:
    """The faint first, so that the brightest wins."""
    reach_m, has_faint = canvas.radius_m + _LONGEST_STRIP_M / 2, False
    for is_second_pass in (False, True):
        for row in rows_near(canvas.centre, reach_m):
            for number in entries_near(roads.cells, row, canvas.centre, reach_m):
                strip = roads.strips[number]
                is_level = _is_level(canvas, strip.start, strip.z)
                has_faint |= not is_level
                if is_level or not is_second_pass:
                    value = strip.value if is_level else strip.value // _OTHER_LEVEL_DIVISOR
                    _draw_strip(canvas, strip.start, strip.end, strip.half_width_m, strip.channel, value)
        if not has_faint:
            return


@inner
def _draw_route(canvas: _Canvas, progress: Progress, route: Table[RoutePoint]) -> None:
    first = index_at(route, progress.along_m)
    last = min(index_at(route, progress.along_m + 2 * canvas.radius_m) + 1, len(route) - 1)
    for index in range(first + 1, last + 1):
        start, end = position_of(route[first]), position_of(route[index])
        further = position_of(route[min(index + 1, last)]) - start
        if index == last or not _goes_straight_on(direction_of(route[first]), further):
            _draw_strip(canvas, start, end, _ROUTE_HALF_WIDTH_M, ROUTE, FULL)
            first = index
    if progress.signal != NO_SIGNAL:
        x, y = point_at(route, progress.stop_line_m)
        point = route[index_at(route, progress.stop_line_m)]
        _fill(canvas, Box(x, y, point.cos, point.sin, *_STOP_BAR_M), LIGHT, SIGNAL_VALUES[progress.signal])


@inner
def _draw_users(canvas: _Canvas, users: Table[RoadUser], ego: int, channel: int) -> None:
    for number in range(len(users)):
        user = users[number]
        is_near = squared(user.position - canvas.centre) < (canvas.radius_m + user.half_length_m) ** 2
        if is_near and number != ego and user.kind != ABSENT:
            place = user.position.real, user.position.imag, user.direction.real, user.direction.imag
            size = max(user.half_length_m, _LEAST_HALF_SIZE_M), max(user.half_width_m, _LEAST_HALF_SIZE_M)
            value = FULL if _is_level(canvas, user.position, user.z) else FULL // _OTHER_LEVEL_DIVISOR
            _fill(canvas, Box(*(place + size)), channel + (user.kind == WALKER), value)


@inlined
def _is_level(canvas: _Canvas, position: complex, z: float) -> bool:
    """Whether a place is about as high as the nearest part of the route."""
    if canvas.highest_z - _LEVEL_M < z < canvas.lowest_z + _LEVEL_M:
        return True
    nearest, rise_m = math.inf, 0.0
    for index in range(0, len(canvas.level), _HEIGHT_STRIDE):
        point = canvas.level[index]
        square = squared(position_of(point) - position)
        if square < nearest:
            nearest, rise_m = square, abs(point.z - z)
    return rise_m < _LEVEL_M + _LEVEL_SLOPE * math.sqrt(nearest)


@inlined
def _draw_strip(
    canvas: _Canvas, start: complex, end: complex, half_width_m: float, channel: int, value: int
) -> None:
    """Fill a straight band between two points, if it can be in the picture."""
    middle, length_m = (start + end) * 0.5, math.sqrt(squared(end - start))
    if squared(middle - canvas.centre) < (canvas.radius_m + length_m / 2 + half_width_m) ** 2:
        way = (end - start) * (1 / length_m)
        box = Box(middle.real, middle.imag, way.real, way.imag, length_m / 2 + _SEAM_M, half_width_m)
        _fill(canvas, box, channel, value)


@inlined
def _fill(canvas: _Canvas, box: Box, channel: int, value: int) -> None:
    fill_box(canvas.image[:, :, channel], canvas.camera, box, value)
