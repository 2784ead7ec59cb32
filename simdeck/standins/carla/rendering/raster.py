"""A depth-buffered triangle rasteriser.

A point projects to (column * depth, row * depth, depth). In those coordinates the three edges of a
triangle and its inverse depth are all linear in the pixel, so nothing is clipped behind the camera.
"""

from math import ceil, cos, floor, radians, sin, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.vectors import Axes, Vector, cross, dot, to_local
from simdeck.kernels import kernel
from simdeck.standins.carla.rendering.meshes import Tag, Triangles

Inks = NDArray[np.uint32]
Nearness = NDArray[np.float32]  # One over the depth along the camera's axis.

FAR_M = 1000.0  # The depth that CARLA's images encode as white.
_OPAQUE = 0xFF000000
_ROAD, _SKY, _TRAFFIC_LIGHT = int(Tag.ROAD), int(Tag.SKY), int(Tag.TRAFFIC_LIGHT)


@kernel
def turned(projection: Axes, piece: Any) -> Axes:
    """The projection of a piece's own coordinates; the axes are those of `Pose.axes`."""
    cp, sp = cos(radians(piece.pitch)), sin(radians(piece.pitch))
    cy, sy = cos(radians(piece.yaw)), sin(radians(piece.yaw))
    cr, sr = cos(radians(piece.roll)), sin(radians(piece.roll))
    right = (cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, -cp * sr)
    forward = (cp * cy, cp * sy, sp)
    axes = (forward, right, cross(forward, right))
    return to_local(axes, projection[0]), to_local(axes, projection[1]), to_local(axes, projection[2])


@kernel
def _narrowed(first: float, last: float, edge: Vector, row: int) -> tuple[float, float]:
    """The part of a row's columns that is on the inner side of an edge."""
    rest = edge[1] * row + edge[2]
    if edge[0] > 0:
        return max(first, -rest / edge[0]), last
    if edge[0] < 0:
        return first, min(last, -rest / edge[0])
    return first, last if rest >= 0 else -1.0


@kernel
def _rows(a: Vector, b: Vector, c: Vector, height: int, width: int) -> tuple[int, int]:
    """The range of rows in which a triangle may cover a pixel's centre."""
    right = width - 1.0
    if max(a[0], b[0], c[0]) < 0 or min(a[0] - right * a[2], b[0] - right * b[2], c[0] - right * c[2]) > 0:
        return 0, 0
    if min(a[2], b[2], c[2]) <= 0:
        return 0, height if max(a[2], b[2], c[2]) > 0 else 0
    rows = a[1] / a[2], b[1] / b[2], c[1] / c[2]
    top, bottom = min(rows[0], rows[1], rows[2]), max(rows[0], rows[1], rows[2])
    return ceil(min(max(top, 0.0), height)), floor(max(min(bottom, height - 1.0), -1.0)) + 1


@kernel
def _fill(
    inks: Inks,
    nearness: Nearness,
    rows: tuple[int, int],
    a: Vector,
    b: Vector,
    c: Vector,
    ink: int,
    solid: bool,
) -> None:
    """Draw a projected triangle where it is the nearest so far. The back of a solid one is not drawn."""
    width = inks.shape[1]
    volume = dot(a, cross(b, c))
    if volume == 0 or (solid and volume < 0):
        return
    if volume < 0:
        b, c, volume = c, b, -volume
    p, q, r = cross(b, c), cross(c, a), cross(a, b)
    per_column = (p[0] + q[0] + r[0]) / volume
    per_row, at_origin = (p[1] + q[1] + r[1]) / volume, (p[2] + q[2] + r[2]) / volume
    for row in range(rows[0], rows[1]):
        first, last = _narrowed(0.0, width - 1.0, p, row)
        first, last = _narrowed(first, last, q, row)
        first, last = _narrowed(first, last, r, row)
        if first <= last:
            for column in range(ceil(first), floor(last) + 1):
                near = per_column * column + per_row * row + at_origin
                if near > nearness[row, column]:
                    nearness[row, column], inks[row, column] = near, ink


@kernel
def _in_view(projection: Axes, centre: Vector, radius: float, height: int, width: int) -> bool:
    """Whether a ball reaches inside the planes through the camera and the image's borders."""
    depth = projection[2]
    for axis, size in ((0, width), (1, height)):
        for border, side in ((-1.0, 1.0), (float(size), -1.0)):
            row = projection[axis]
            normal = (row[0] - border * depth[0], row[1] - border * depth[1], row[2] - border * depth[2])
            if side * dot(normal, centre) < -radius * sqrt(dot(normal, normal)):
                return False
    return True


@kernel
def project(projection: Axes, origin: Vector, corner: Any) -> Vector:
    """A corner of a piece whose own origin projects to `origin`."""
    return (
        dot(projection[0], corner) + origin[0],
        dot(projection[1], corner) + origin[1],
        dot(projection[2], corner) + origin[2],
    )


@kernel
def _painted(ink: int, paint: int) -> int:
    """An ink with each colour multiplied by the paint's."""
    result = ink & _OPAQUE
    for shift in (0, 8, 16):
        result |= (ink >> shift & 255) * (paint >> shift & 255) // 255 << shift
    return result


@kernel
def draw(
    inks: Inks, nearness: Nearness, projection: Axes, eye: Vector, triangles: Triangles, pieces: Triangles
) -> None:
    """Draw the triangles of each piece that is in view from `eye`."""
    height, width = inks.shape
    for piece in pieces:
        centre = (piece.x - eye[0], piece.y - eye[1], piece.z - eye[2])
        if dot(centre, centre) > (piece.visible_m + piece.radius_m) ** 2:
            continue
        if not _in_view(projection, centre, piece.radius_m, height, width):
            continue
        own_projection, origin = turned(projection, piece), to_local(projection, centre)
        for index in range(piece.first, piece.last):
            triangle = triangles[index]
            a = project(own_projection, origin, triangle.corners[0])
            b = project(own_projection, origin, triangle.corners[1])
            c = project(own_projection, origin, triangle.corners[2])
            rows = _rows(a, b, c, height, width)
            if rows[0] < rows[1]:  # Most triangles of a town fall between two rows.
                ink = _painted(triangle.ink, piece.paint) if triangle.painted else triangle.ink
                _fill(inks, nearness, rows, a, b, c, ink, triangle.solid)


@kernel
def clear(inks: Inks, nearness: Nearness, plain: Vector, plain_ink: int) -> None:
    """Sky, and an endless plain whose nearness is `plain` times (column, row, 1)."""
    height, width = inks.shape
    for row in range(height):
        for column in range(width):
            near = plain[0] * column + plain[1] * row + plain[2]
            nearness[row, column] = max(near, 1 / FAR_M)
            inks[row, column] = plain_ink if near > 1 / FAR_M else _SKY << 24


@kernel
def encode_colour(
    inks: Inks, nearness: Nearness, sunlight: Vector, sky: Vector, haze_m: float, road_gain: float
) -> None:
    """Turn inks into BGRA in place. Half of what lies `haze_m` away is lost in the colour of the sky."""
    height, width = inks.shape
    for row in range(height):
        for column in range(width):
            ink = inks[row, column]
            tag = ink >> 24
            clarity = 0.0 if tag == _SKY else 1 - 1 / (1 + haze_m * nearness[row, column])
            gain = clarity * road_gain if tag == _ROAD else clarity
            red = (ink >> 16 & 255) * sunlight[0] * gain + sky[0] * (1 - clarity)
            green = (ink >> 8 & 255) * sunlight[1] * gain + sky[1] * (1 - clarity)
            blue = (ink & 255) * sunlight[2] * gain + sky[2] * (1 - clarity)
            lit = np.int32(red) << 16 | np.int32(green) << 8 | np.int32(blue)
            inks[row, column] = _OPAQUE | (ink if tag == _TRAFFIC_LIGHT else lit)


@kernel
def encode_depth(inks: Inks, nearness: Nearness) -> None:
    """CARLA's 24-bit depth, with its lowest byte in red."""
    height, width = inks.shape
    for row in range(height):
        for column in range(width):
            code = min(int(0xFFFFFF / (FAR_M * nearness[row, column]) + 1), 0xFFFFFF)
            inks[row, column] = _OPAQUE | (code & 255) << 16 | code & 0xFF00 | code >> 16


def encode_tags(inks: Inks) -> None:
    """The tag goes into red."""
    inks >>= 24
    inks <<= 16
    inks |= _OPAQUE
