"""The top-down view: a mask for each kind of thing, centred on a vehicle that heads up the image.

Everything is drawn as a box, which is a row of `COLUMNS`.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.driving.route import Points, Polyline
from simdeck.driving.scene import Scene
from simdeck.kernels import inner, kernel

Boxes = NDArray[np.float64]
Image = NDArray[np.uint8]

COLUMNS = ("x", "y", "z", "cos", "sin", "half_length_m", "half_width_m", "channel", "value")
ROAD, LINES, ROUTE, LIGHT, VEHICLES, WALKERS = range(6)
"""The channels. For each earlier time, two more repeat the last two."""
FULL, BROKEN_LINE = 255, 160
LIGHT_VALUES = {"green": 85, "yellow": 170, "red": 255}
EGO_ROW_SHARE = 0.75

_OTHER_LEVEL_DIVISOR = 4
_LEVEL_M, _LEVEL_SLOPE = 3.0, 0.08
_CELL_M, _CELLS_PER_ROW = 16.0, 1 << 20
_SEAM_M = 0.2  # Boxes along a line overlap, so that a bend has no gaps.
_ROUTE_HALF_WIDTH_M, _LEAST_HALF_SIZE_M = 1.0, 0.5
_STOP_BAR_M = (0.75, 1.75)
_ROUTE_BEHIND, _HEIGHT_STRIDE = 16, 4  # In points of the route.
_MEMORY_MARGIN_M = 15.0


def strips(starts: Points, ends: Points, z: Any, half_width_m: Any, channel: int, value: Any = FULL) -> Boxes:
    """A box along each segment. The other arguments are numbers, or arrays with one for each."""
    middle, angle, half_m = (starts + ends) / 2, np.angle(ends - starts), np.abs(ends - starts) / 2
    columns = middle.real, middle.imag, z, np.cos(angle), np.sin(angle), half_m + _SEAM_M, half_width_m
    return np.column_stack(np.broadcast_arrays(*columns, channel, value)).astype(np.float64)


class RoadMap:
    """A town's lanes and lines as short boxes, sorted by place so that a view reads only those near it."""

    def __init__(self, boxes: Boxes) -> None:
        cells = boxes[:, 0] // _CELL_M * _CELLS_PER_ROW + boxes[:, 1] // _CELL_M
        order = np.argsort(cells, kind="stable")
        self._boxes, self._cells = boxes[order], cells[order]
        self._margin_m = np.hypot(boxes[:, 5], boxes[:, 6]).max(initial=0.0)

    def near(self, point: complex, radius_m: float) -> list[Boxes]:
        radius_m += self._margin_m
        rows = range(int((point.real - radius_m) // _CELL_M), int((point.real + radius_m) // _CELL_M) + 1)
        columns = (point.imag - radius_m) // _CELL_M, (point.imag + radius_m) // _CELL_M + 1
        ends = self._cells.searchsorted([row * _CELLS_PER_ROW + each for row in rows for each in columns])
        return [self._boxes[first:last] for first, last in ends.reshape(-1, 2).tolist()]


class TopDown:
    """Draws one vehicle's view at each step of one episode.

    What is on a bridge above the route, or under it, is drawn at a quarter of its value.

    Args:
        history_s: How long ago the earlier pictures of the road users are.
    """

    def __init__(self, width: int, height: int, pixels_per_m: float, history_s: Sequence[float] = ()) -> None:
        self._shape = height, width, WALKERS + 1 + 2 * len(history_s)
        self.space = spaces.Box(0, 255, self._shape, np.uint8)
        self._pixels_per_m, self._history_s = float(pixels_per_m), history_s
        self._radius_m = math.hypot(width, height) / 2 / pixels_per_m
        self._centre_ahead_m = (EGO_ROW_SHARE - 0.5) * height / pixels_per_m
        self._past: deque[tuple[float, Boxes]] = deque()
        self._route: Polyline | None = None
        self._route_boxes = np.empty((0, len(COLUMNS)))
        self._ego_half_size_m = 0.0, 0.0

    def draw(self, scene: Scene) -> Image:
        ego, route = scene.ego, scene.route
        if route is not self._route:
            ends, z = (route.array[:-1], route.array[1:]), route.heights_m[1:]
            self._route, self._route_boxes = route, strips(*ends, z, _ROUTE_HALF_WIDTH_M, ROUTE)
        first, last = route.index_at(scene.along_m), route.index_at(scene.along_m + 2 * self._radius_m)
        level = self._route_boxes[max(first - _ROUTE_BEHIND, 0) : last + 1 : _HEIGHT_STRIDE].copy()
        centre = ego.point + self._centre_ahead_m * ego.heading
        image, view = np.zeros(self._shape, np.uint8), (ego.point, ego.heading, self._pixels_per_m)
        for boxes in (*scene.roads().near(centre, self._radius_m), self._route_boxes[first : last + 1]):
            _paint(image, boxes, 0, level, view)
        if scene.light != "none":
            _paint(image, _stop_bar(scene), 0, level, view)
        for age, boxes in enumerate(self._road_users(scene, centre)):
            _paint(image, boxes, 2 * age, level, view)
        self._ego_half_size_m = ego.half_length_m, ego.half_width_m
        return image

    def picture(self, masks: Image) -> Image:
        """The masks in colour, with the ego in white."""
        picture = np.zeros((*masks.shape[:2], 3), np.uint8)
        layers = [(ROAD, (80, 80, 85)), (ROUTE, (110, 100, 190)), (LINES, (235, 235, 235))]
        for channel in range(masks.shape[2] - 2, VEHICLES, -2):
            layers += [(channel, (20, 70, 130)), (channel + 1, (130, 50, 110))]
        for channel, colour in (*layers, (VEHICLES, (40, 160, 255)), (WALKERS, (255, 90, 220))):
            drawn = masks[:, :, channel] > 0
            shade = np.maximum(masks[drawn, channel, None] / FULL, 0.45) * colour
            bright = masks[drawn, channel] > FULL // _OTHER_LEVEL_DIVISOR
            picture[drawn] = np.where(bright[:, None], shade, np.maximum(picture[drawn], shade))
        for name, colour in (("green", (0, 230, 60)), ("yellow", (255, 220, 0)), ("red", (255, 30, 30))):
            picture[masks[:, :, LIGHT] == LIGHT_VALUES[name]] = colour
        rows, columns = (max(1, round(each * self._pixels_per_m)) for each in self._ego_half_size_m)
        row, column = round(EGO_ROW_SHARE * masks.shape[0]), masks.shape[1] // 2
        picture[max(row - rows, 0) : row + rows, max(column - columns, 0) : column + columns] = 255
        return picture

    def _road_users(self, scene: Scene, centre: complex) -> list[Boxes]:
        """Their boxes now, and at each earlier time. Before the episode's start they stand still."""
        rows = [
            (
                *(each.point.real, each.point.imag, each.z, each.heading.real, each.heading.imag),
                *(max(each.half_length_m, _LEAST_HALF_SIZE_M), max(each.half_width_m, _LEAST_HALF_SIZE_M)),
                *(WALKERS if each.is_walker else VEHICLES, FULL),
            )
            for each in scene.near(centre, self._radius_m + _MEMORY_MARGIN_M)
            if each is not scene.ego
        ]
        past, now_s = self._past, scene.time_s + 1e-4  # Steps do not add up exactly.
        past.append((scene.time_s, np.array(rows, np.float64).reshape(-1, len(COLUMNS))))
        while len(past) > 1 and past[1][0] <= now_s - max(self._history_s, default=0.0):
            past.popleft()
        return [
            next((boxes for time_s, boxes in reversed(past) if time_s <= now_s - ago_s), past[0][1])
            for ago_s in (0.0, *self._history_s)
        ]


def _stop_bar(scene: Scene) -> Boxes:
    route, index = scene.route, scene.route.index_at(scene.stop_line_m)
    at, way = route.point_at(scene.stop_line_m), route.headings[index]
    place = at.real, at.imag, route.heights_m[index], way.real, way.imag
    return np.array([[*place, *_STOP_BAR_M, LIGHT, LIGHT_VALUES[scene.light]]], np.float64)


@inner
def _on_route_level(box: Boxes, route: Boxes) -> bool:
    nearest, rise_m = math.inf, 0.0
    for index in range(len(route)):
        squared = (route[index, 0] - box[0]) ** 2 + (route[index, 1] - box[1]) ** 2
        if squared < nearest:
            nearest, rise_m = squared, abs(route[index, 2] - box[2])
    return rise_m < _LEVEL_M + _LEVEL_SLOPE * math.sqrt(nearest)


@kernel
def _paint(
    image: Image, boxes: Boxes, shift: int, route: Boxes, view: tuple[complex, complex, float]
) -> None:
    """Fill the pixels whose centres are in each box. A box is at least a pixel wide. The brightest wins."""
    height, width = image.shape[0], image.shape[1]
    origin, unturn, scale = view[0], view[1].conjugate(), view[2]
    for index in range(len(boxes)):
        box = boxes[index]
        local, way = (complex(box[0], box[1]) - origin) * unturn * scale, complex(box[3], box[4]) * unturn
        length, breadth = max(box[5] * scale, 0.5), max(box[6] * scale, 0.5)
        middle_row, middle_column = EGO_ROW_SHARE * height - 0.5 - local.real, width / 2 - 0.5 + local.imag
        rows = length * abs(way.real) + breadth * abs(way.imag)
        columns = length * abs(way.imag) + breadth * abs(way.real)
        top, bottom = max(math.ceil(middle_row - rows), 0), min(math.floor(middle_row + rows), height - 1)
        left = max(math.ceil(middle_column - columns), 0)
        right = min(math.floor(middle_column + columns), width - 1)
        if top > bottom or left > right:
            continue
        channel = int(box[7]) + shift
        value = int(box[8]) if _on_route_level(box, route) else int(box[8]) // _OTHER_LEVEL_DIVISOR
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                ahead, aside = middle_row - row, column - middle_column
                along, across = ahead * way.real + aside * way.imag, aside * way.real - ahead * way.imag
                if abs(along) <= length and abs(across) <= breadth and image[row, column, channel] < value:
                    image[row, column, channel] = value
