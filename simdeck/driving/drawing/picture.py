"""The colour picture from above that the driving envs render."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from simdeck.driving.drawing.raster import (
    Camera,
    corners_of,
    draw_line,
    draw_segments,
    fill_convex,
    fill_quads,
)
from simdeck.driving.physics.bodies import ABSENT, CYCLIST, WALKER, Body
from simdeck.driving.physics.contacts import Box, shown_box
from simdeck.driving.sensors.rays import directions, scan_bodies
from simdeck.driving.world import CONTROLLED, EGO, PARKED, SCRIPTED
from simdeck.kernels import Array, Table, inner, kernel

Image = NDArray[np.uint8]
Layer = tuple[Array, tuple[int, int, int]]
"""Quadrilaterals (n, 4, 2) or segments (n, 2, 2) of the map, and their red, green and blue."""

SIZE_PX, RANGE_M = 512, 50.0
ASPHALT, ROUTE, WHITE, YELLOW = (66, 68, 74), (92, 96, 106), (232, 232, 232), (250, 200, 40)
RED, GREEN = (255, 50, 50), (70, 220, 110)
_GRASS, _RAY = (58, 84, 56), (150, 130, 90)
_TRAFFIC, _OBSTACLE, _HUMAN, _HAZARD = (100, 200, 255), (250, 120, 50), (255, 110, 220), (190, 130, 255)
_MARGIN_M, _CRASH_RING_M = 4.0, 4.5
_HALF_STOP_BAR_M = 1.6
_LEAST_HALF_SIZE_M = 0.35  # Cones and cyclists are drawn larger than they are, to be seen.
_MIDDLE_PX = (SIZE_PX - 1) / 2


class Painter:
    """Draws one episode: its map's layers, and on them the bodies at each call.

    Args:
        lidar: The number of the ego's rays and their reach. Those that hit are drawn.
    """

    def __init__(self, layers: Sequence[Layer], lidar: tuple[int, float] = (0, 0.0)) -> None:
        self._layers, self._rays, self._reach_m = layers, directions(lidar[0]), lidar[1]
        self._trail: list[tuple[float, float]] = []
        self._whole_map: tuple[Camera, Array] | None = None

    def picture(self, bodies: Table[Body], roles: Array, crashed: bool, more: Sequence[Layer] = ()) -> Image:
        """With the ego in the middle and heading up, its trail, its rays, and a ring if it has crashed."""
        x, y, cos, sin = bodies[["shown_x", "shown_y", "shown_forward_x", "shown_forward_y"]].item(EGO)
        if self._trail[-1:] != [(x, y)]:
            self._trail.append((x, y))
        camera = Camera(x, y, cos, sin, SIZE_PX / (2 * RANGE_M), _MIDDLE_PX, _MIDDLE_PX)
        own = (self._hits(bodies, camera), _RAY), (segments_of(np.array(self._trail[-300:])), GREEN)
        image = _with_bodies(_ground(camera, (*self._layers, *more, *own)), camera, bodies, roles)
        if crashed:
            radius_px = round(_CRASH_RING_M * camera.pixels_per_m)
            cv2.circle(image, (SIZE_PX // 2, SIZE_PX // 2), radius_px, RED, 3, cv2.LINE_AA)
        return image

    def overview(self, bodies: Table[Body], roles: Array) -> Image:
        """The whole of the first layer, with north up."""
        if self._whole_map is None:
            low, high = self._layers[0][0].min(axis=(0, 1)), self._layers[0][0].max(axis=(0, 1))
            (x, y), side_m = (low + high) / 2, (high - low).max() + 2 * _MARGIN_M
            camera = Camera(x, y, 0.0, 1.0, SIZE_PX / side_m, _MIDDLE_PX, _MIDDLE_PX)
            self._whole_map = camera, _ground(camera, self._layers)
        camera, plane = self._whole_map
        return _with_bodies(plane.copy(), camera, bodies, roles)

    def _hits(self, bodies: Table[Body], ego: Camera) -> Any:
        """A segment from the ego to each point that its lidar hits."""
        ranges = np.empty(len(self._rays), np.float32)
        scan_bodies(bodies, EGO, self._rays, self._reach_m, ranges)
        reached = (self._rays * ranges[:, None] * self._reach_m)[ranges < 1]
        offsets = reached @ [[ego.cos, ego.sin], [-ego.sin, ego.cos]]
        return np.stack([0 * offsets, offsets], axis=1) + np.array([ego.x, ego.y])


def segments_of(points: Array) -> Array:
    """The segments between rows of x and y."""
    return np.stack([points[:-1], points[1:]], axis=1)


def stop_bars(lines: Any) -> Any:
    """A quadrilateral across the lane for each row of a table of x, y, cos and sin."""
    ahead = np.column_stack([lines["cos"], lines["sin"]])[:, None] * [[0.35], [0.35], [-0.35], [-0.35]]
    left = (np.array([-lines["sin"], lines["cos"]]) * _HALF_STOP_BAR_M).T[:, None] * [[1], [-1], [-1], [1]]
    return np.column_stack([lines["x"], lines["y"]])[:, None] + ahead + left


def _ground(camera: Camera, layers: Sequence[Layer]) -> Array:
    plane = np.empty((SIZE_PX, SIZE_PX), np.uint32)
    plane.fill(_packed(_GRASS))
    for shapes, colour in layers:
        draw = fill_quads if shapes.shape[1] == 4 else draw_segments
        draw(plane, camera, shapes, _packed(colour))
    return plane


def _with_bodies(plane: Array, camera: Camera, bodies: Table[Body], roles: Array) -> Image:
    _draw_bodies(plane, camera, bodies, np.ascontiguousarray(roles))
    return np.asarray(cv2.cvtColor(plane.view(np.uint8).reshape(SIZE_PX, SIZE_PX, 4), cv2.COLOR_RGBA2RGB))


@kernel
def _draw_bodies(plane: Array, camera: Camera, bodies: Table[Body], roles: Array) -> None:
    """Draw each body in the colour of its role, with the controlled cars on top."""
    for number in range(len(bodies) - 1, -1, -1):
        body, colour = bodies[number], _TRAFFIC
        if body.kind == ABSENT:
            continue
        if roles[number] == CONTROLLED:
            colour = GREEN
        elif body.kind >= WALKER:
            colour = _HUMAN
        elif roles[number] == PARKED:
            colour = _OBSTACLE
        elif roles[number] == SCRIPTED:
            colour = _HAZARD
        x, y, cos, sin, half_length_m, half_width_m = shown_box(body)
        if body.kind == CYCLIST:  # A replayed one's box lies across its heading.
            half_length_m, half_width_m = max(half_length_m, half_width_m), 0.0
        box = Box(
            x, y, cos, sin, max(half_length_m, _LEAST_HALF_SIZE_M), max(half_width_m, _LEAST_HALF_SIZE_M)
        )
        corners = corners_of(camera, box)
        fill_convex(plane, corners, _packed(colour))
        for edge in range(4):
            draw_line(plane, corners[edge - 1], corners[edge], _packed(colour))


@inner
def _packed(colour: tuple[int, int, int]) -> int:
    return colour[0] | colour[1] << 8 | colour[2] << 16
