"""The surface that bodies stand on: the roads, and banks of grass that rise to meet them."""

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.vectors import Vector
from simdeck.kernels import kernel
from simdeck.standins.carla.rendering.meshes import Floats, Rgb, Tag, Triangles, joined, quads

GRASS: Rgb = (96, 140, 72)
_CELL_M = 5.0
_BANK_SLOPE = 0.4
_GRASS_BELOW_ROAD_M = 0.06
_FLAT_M = 0.05
_CLIMB_M = 2.0  # A surface higher than this above a body's feet is a bridge.


class Ground:
    """The height and slope of a town's surface at any point."""

    def __init__(self, roads: Triangles) -> None:
        corners = roads["corners"].astype(np.float64)
        lowest, self._highest = float(corners[..., 2].min()), float(corners[..., 2].max())
        self.flat = self._highest - lowest < _FLAT_M
        self.plain_z = lowest - _GRASS_BELOW_ROAD_M
        self.banks = joined([])
        if self.flat:
            return
        margin_m = (self._highest - lowest) / _BANK_SLOPE + 2 * _CELL_M
        self._origin = corners[..., :2].min(axis=(0, 1)) - margin_m
        size = corners[..., :2].max(axis=(0, 1)) + margin_m - self._origin
        self._shape = tuple((size // _CELL_M).astype(int) + 1)
        self.banks = self._banks(corners)
        self._corners = np.concatenate([corners, self.banks["corners"]])
        cells, members = self._cells(self._corners)
        order = np.argsort(cells, kind="stable")
        self._members = members[order]
        self._starts = np.searchsorted(cells[order], np.arange(self._shape[0] * self._shape[1] + 1))
        self._origin_x, self._origin_y = self._origin.tolist()

    def under(self, x: float, y: float, z: float) -> Vector:
        """The height, and the slopes along x and y, of what carries a body with its feet at `z`."""
        if self.flat:
            return self._highest, 0.0, 0.0
        row, column = int((x - self._origin_x) // _CELL_M), int((y - self._origin_y) // _CELL_M)
        if not (0 <= row < self._shape[0] and 0 <= column < self._shape[1]):
            return self.plain_z, 0.0, 0.0
        cell = row * self._shape[1] + column
        members = self._members[self._starts[cell] : self._starts[cell + 1]]
        return surface(self._corners, members, x, y, z, self.plain_z)

    def _cells(self, corners: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Pairs of a cell and a triangle whose bounding rectangle reaches into it."""
        low = ((corners[..., :2].min(axis=1) - self._origin) // _CELL_M).astype(np.int64)
        high = ((corners[..., :2].max(axis=1) - self._origin) // _CELL_M).astype(np.int64)
        sizes = np.minimum(high, np.subtract(self._shape, 1)) - low + 1
        counts = sizes.prod(axis=1)
        members = np.repeat(np.arange(len(corners)), counts)
        rank = np.arange(len(members)) - np.repeat(counts.cumsum() - counts, counts)
        rows, columns = np.divmod(rank, sizes[members, 1])
        return (low[members, 0] + rows) * self._shape[1] + low[members, 1] + columns, members

    def _banks(self, corners: Floats) -> Triangles:
        """A grid of heights that stays just under the lowest road nearby, and falls away from it."""
        cells, members = self._cells(corners)
        lowest = np.full(self._shape, np.inf)
        np.minimum.at(lowest.reshape(-1), cells, corners[members, :, 2].min(axis=1) - _GRASS_BELOW_ROAD_M)
        ceiling = _around_cells(np.pad(lowest, 1, constant_values=np.inf)).min(axis=2)
        heights = np.where(np.isfinite(ceiling), ceiling, self.plain_z)
        fall_m = _BANK_SLOPE * _CELL_M
        for _ in range(int((self._highest - self.plain_z) / fall_m)):
            nearby = [np.roll(heights, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
            heights = np.minimum(np.maximum(heights, np.max(nearby, axis=0) - fall_m), ceiling)
        x, y = np.indices(heights.shape) * _CELL_M + self._origin[:, None, None]
        squares = _around_cells(np.stack([x, y, heights], axis=2)).reshape(-1, 4, 3)
        return quads(squares[squares[..., 2].max(axis=1) > self.plain_z + _FLAT_M], Tag.TERRAIN, GRASS)


def _around_cells(grid: Floats) -> Floats:
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)


@kernel
def _plane(corners: Floats, index: int, x: float, y: float) -> Vector:
    """A triangle's height and slopes at a point; the height is NaN outside it."""
    ax, ay, az = corners[index, 0, 0], corners[index, 0, 1], corners[index, 0, 2]
    bx, by, bz = corners[index, 1, 0] - ax, corners[index, 1, 1] - ay, corners[index, 1, 2] - az
    cx, cy, cz = corners[index, 2, 0] - ax, corners[index, 2, 1] - ay, corners[index, 2, 2] - az
    area = bx * cy - by * cx
    b, c = ((x - ax) * cy - (y - ay) * cx) / area, (bx * (y - ay) - by * (x - ax)) / area
    seam = 1e-4  # A point on the border of two triangles must be in at least one.
    if not (abs(area) > 1e-3 and b >= -seam and c >= -seam and b + c <= 1 + seam):
        return np.nan, 0.0, 0.0
    return az + b * bz + c * cz, (bz * cy - cz * by) / area, (cz * bx - bz * cx) / area


@kernel
def surface(
    corners: Floats, members: NDArray[np.int64], x: float, y: float, z: float, plain_z: float
) -> Vector:
    """The highest of these triangles that a body can climb on; one below all of them rises to the lowest."""
    lowest = np.inf
    for index in members:
        height = _plane(corners, index, x, y)[0]
        if height < lowest:
            lowest = height
    best = (plain_z, 0.0, 0.0)
    for index in members:
        plane = _plane(corners, index, x, y)
        if best[0] < plane[0] <= max(z, lowest) + _CLIMB_M:
            best = plane
    return best
