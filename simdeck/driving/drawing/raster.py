"""The rasteriser of every view from above. A plane holds greys, or colours packed in 32 bits."""

import math
from typing import NamedTuple

import numpy as np

from simdeck.driving.physics.contacts import Box
from simdeck.kernels import Array, Number, inlined, inner, kernel

Pixel = tuple[float, float]
"""A column and a row. Whole numbers are the centres of pixels."""
Corners = tuple[Pixel, Pixel, Pixel, Pixel]


class Camera(NamedTuple):
    """The place that is shown at one pixel, and the direction that points up the image."""

    x: float
    y: float
    cos: float
    sin: float
    pixels_per_m: float
    column: float
    row: float


@inlined
def on_screen(camera: Camera, x: float, y: float) -> Pixel:
    """The pixel of a place."""
    dx, dy = (x - camera.x) * camera.pixels_per_m, (y - camera.y) * camera.pixels_per_m
    return camera.column + dx * camera.sin - dy * camera.cos, camera.row - dx * camera.cos - dy * camera.sin


@inner
def corners_of(camera: Camera, box: Box) -> Corners:
    """The pixels of a box's corners, from its front left one round by the front."""
    long_x, long_y = box.cos * box.half_length_m, box.sin * box.half_length_m
    left_x, left_y = -box.sin * box.half_width_m, box.cos * box.half_width_m
    return (
        on_screen(camera, box.x + long_x + left_x, box.y + long_y + left_y),
        on_screen(camera, box.x + long_x - left_x, box.y + long_y - left_y),
        on_screen(camera, box.x - long_x - left_x, box.y - long_y - left_y),
        on_screen(camera, box.x - long_x + left_x, box.y - long_y + left_y),
    )


@kernel
def fill_quads(plane: Array, camera: Camera, quads: Array, value: int) -> None:
    """Fill convex quadrilaterals of the map: (n, 4, 2)."""
    for quad in quads:
        first, second = on_screen(camera, quad[0, 0], quad[0, 1]), on_screen(camera, quad[1, 0], quad[1, 1])
        third, fourth = on_screen(camera, quad[2, 0], quad[2, 1]), on_screen(camera, quad[3, 0], quad[3, 1])
        fill_convex(plane, (first, second, third, fourth), value)


@kernel
def draw_segments(plane: Array, camera: Camera, segments: Array, value: int) -> None:
    """Draw segments of the map: (n, 2, 2)."""
    for ends in segments:
        draw_line(
            plane, on_screen(camera, ends[0, 0], ends[0, 1]), on_screen(camera, ends[1, 0], ends[1, 1]), value
        )


@inner
def fill_convex(plane: Array, corners: Corners, value: int) -> None:
    """Fill the pixels that a convex quadrilateral covers or passes through."""
    columns = corners[0][0], corners[1][0], corners[2][0], corners[3][0]
    rows = corners[0][1], corners[1][1], corners[2][1], corners[3][1]
    top, bottom = min(rows), max(rows)
    if max(columns) < 0 or min(columns) > plane.shape[1]:
        return
    for row in range(max(math.floor(top + 0.5), 0), min(math.floor(bottom + 0.5) + 1, len(plane))):
        y, left, right = min(max(row, top), bottom), math.inf, -math.inf
        for edge in range(4):
            (x0, y0), (x1, y1) = corners[edge], corners[(edge + 1) % 4]
            if y0 != y1 and min(y0, y1) <= y <= max(y0, y1):
                x = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                left, right = min(left, x), max(right, x)
        if left <= right and right > 0:
            plane[row, max(math.floor(left + 0.5), 0) : math.floor(right + 0.5) + 1] = value


@inner
def fill_box(plane: Array, camera: Camera, box: Box, value: int) -> None:
    """Fill the pixels whose centres are in a box, which is taken to be at least a pixel wide."""
    column, row = on_screen(camera, box.x, box.y)
    length = max(box.half_length_m * camera.pixels_per_m, 0.5)
    width = max(box.half_width_m * camera.pixels_per_m, 0.5)
    right, down = box.cos * camera.sin - box.sin * camera.cos, -box.cos * camera.cos - box.sin * camera.sin
    rows, columns = length * abs(down) + width * abs(right), length * abs(right) + width * abs(down)
    if column + columns < 0 or column - columns > plane.shape[1]:
        return
    # A row meets the band between each pair of sides in a span, whose middle moves with the row.
    right, down = right or 1e-9, down or 1e-9
    along_slope, along_half = -down / right, length / abs(right)
    across_slope, across_half = right / down, width / abs(down)
    for y in range(max(math.ceil(row - rows), 0), min(math.floor(row + rows) + 1, len(plane))):
        along, across = column + along_slope * (y - row), column + across_slope * (y - row)
        first = max(along - along_half, across - across_half, 0.0)
        last = min(along + along_half, across + across_half, plane.shape[1] - 1.0)
        for x in range(math.ceil(first), math.floor(last) + 1):
            plane[y, x] = value


@inner
def draw_line(plane: Array, start: Pixel, end: Pixel, value: int) -> None:
    """A smooth line, one pixel wide."""
    steep = abs(end[1] - start[1]) > abs(end[0] - start[0])
    (u0, v0), (u1, v1) = ((start[1], start[0]), (end[1], end[0])) if steep else (start, end)
    length, breadth = (plane.shape[0], plane.shape[1]) if steep else (plane.shape[1], plane.shape[0])
    if u0 == u1 or max(v0, v1) < -2 or min(v0, v1) > breadth + 1:
        return
    slope = (v1 - v0) / (u1 - u0)
    for u in range(max(math.floor(min(u0, u1) + 0.5), 0), min(math.floor(max(u0, u1) + 0.5) + 1, length)):
        middle = v0 + (u - u0) * slope
        nearest = math.floor(middle + 0.5)
        for v in range(max(nearest - 1, 0), min(nearest + 2, breadth)):
            row, column = (u, v) if steep else (v, u)
            cover = min(max(1.14 - 0.92 * abs(v - middle), 0.0), 0.91)  # The profile of OpenCV's lines.
            plane[row, column] = _mixed(np.int64(plane[row, column]), value, int(256 * cover))


@inlined
def _mixed(under: Number, over: int, weight: int) -> Number:
    """Each of three bytes of `under`, moved so many 256ths of the way to that of `over`."""
    outer = (under & 0xFF00FF) * (256 - weight) + (over & 0xFF00FF) * weight + 0x800080
    middle = (under & 0x00FF00) * (256 - weight) + (over & 0x00FF00) * weight + 0x008000
    return (outer >> 8 & 0xFF00FF) | (middle >> 8 & 0x00FF00)
