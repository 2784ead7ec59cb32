"""Triangles with a colour and a semantic tag, and the placed pieces of them that a camera draws."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.vectors import Vector
from simdeck.standins.carla.geometry import Pose

Floats = NDArray[np.float64]
Rgb = tuple[int, int, int]


class Tag(IntEnum):
    """CARLA's semantic tags."""

    ROAD = 1
    SIDEWALK = 2
    BUILDING = 3
    POLE = 6
    TRAFFIC_LIGHT = 7
    TERRAIN = 10
    SKY = 11
    PEDESTRIAN = 12
    RIDER = 13
    CAR = 14
    TRUCK = 15
    MOTORCYCLE = 18
    BICYCLE = 19
    ROAD_LINE = 24


TRIANGLE = np.dtype(
    [
        ("corners", np.float32, (3, 3)),
        ("ink", np.uint32),  # Tag, red, green, blue, from the highest byte down.
        ("painted", np.bool_),  # The piece's paint multiplies the ink's colour.
        ("solid", np.bool_),  # Part of a closed body, so that its back is never seen.
    ],
    align=True,
)
PIECE = np.dtype(
    [
        ("first", np.int64),
        ("last", np.int64),
        ("radius_m", np.float64),
        ("visible_m", np.float64),
        ("paint", np.int64),
        *((name, np.float64) for name in Pose._fields),
    ]
)
Triangles = NDArray[np.void]
WHITE: Rgb = (255, 255, 255)
_CHUNK_M = 24.0
_SHADES = (0.82, 0.68, 1.0)  # Of the faces across x, y and z, so that a box's edges show.


class Scenery(NamedTuple):
    """Triangles, and the pieces that place ranges of them in the world."""

    triangles: Triangles
    pieces: NDArray[np.void]


def ink(tag: int, colour: Iterable[float]) -> int:
    """A semantic tag and a colour, packed into one number."""
    red, green, blue = (int(each) for each in colour)
    return tag << 24 | red << 16 | green << 8 | blue


def quads(corners: Floats, tag: Tag, colour: Iterable[float]) -> Triangles:
    """Two triangles for each of the (n, 4, 3) quadrilaterals."""
    triangles = np.zeros(2 * len(corners), TRIANGLE)
    triangles["corners"] = corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
    triangles["ink"] = ink(tag, colour)
    return triangles


def strip(left: Floats, right: Floats) -> Floats:
    """The quadrilaterals between two lines of as many points."""
    return np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)


def _cube_faces() -> Floats:
    faces = np.zeros((6, 4, 3))
    for face, (axis, side) in zip(faces, product(range(3), (-1, 1)), strict=True):
        face[:, axis] = side
        face[:, (axis + 1) % 3] = (-1, 1, 1, -1)[::side]
        face[:, (axis + 2) % 3] = (-1, -1, 1, 1)[::side]
    return faces


_CUBE = _cube_faces()


def box(centre: Vector, extent: Vector, tag: Tag, colour: Rgb | None = None) -> Triangles:
    """With no `colour`, the box takes the paint of the piece that it is drawn in."""
    triangles = quads(_CUBE * extent + centre, tag, WHITE)
    inks = [ink(tag, (shade * each for each in colour or WHITE)) for shade in _SHADES]
    triangles["ink"] = np.repeat(inks, 4)
    triangles["painted"], triangles["solid"] = colour is None, True
    return triangles


def joined(parts: Iterable[Triangles]) -> Triangles:
    # np.concatenate compares the fields of every pair of parts, which takes far longer.
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), TRIANGLE)


def chunked(layers: Iterable[tuple[Triangles, float]]) -> Scenery:
    """Split each (triangles, metres within which they show) by place, so that a camera can skip most."""
    chunks, pieces, count = [], [], 0
    for triangles, visible_m in layers:
        if not len(triangles):
            continue
        cells = np.floor(triangles["corners"].mean(axis=1)[:, :2] / _CHUNK_M)
        order = np.lexsort(cells.T)
        borders = np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1)) + 1
        for chunk in np.split(triangles[order], borders):
            corners = chunk["corners"]
            centre = np.round((corners.min(axis=(0, 1)) + corners.max(axis=(0, 1))) / 2)
            corners -= centre
            radius_m = np.linalg.norm(corners, axis=2).max()
            pieces.append((count, count + len(chunk), radius_m, visible_m, 0, *Pose(*centre)))
            chunks.append(chunk)
            count += len(chunk)
    return Scenery(joined(chunks), np.array(pieces, PIECE))
