"""A recorded map's painted lines as straight pieces, listed by the cells of a grid."""

import math
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from simdeck.driving.physics.contacts import Box, boxes_overlap, half_extents, in_box_axes
from simdeck.driving.sensors.rays import Directions, Fan, Ranges, distance_to_box
from simdeck.kernels import Array, Table, inlined, inner, kernel, new_table

_CELL_M, _MOST_CELLS_PER_SIDE, _HALF_LINE_M = 8.0, 512, 0.0375


class Piece(Protocol):
    """A straight piece of line, of at most half a cell."""

    x: Annotated[float, "f4"]
    y: Annotated[float, "f4"]
    cos: Annotated[float, "f4"]
    sin: Annotated[float, "f4"]
    half_length_m: Annotated[float, "f4"]
    is_broken: bool


class Grid(Protocol):
    """Square cells, row after row from a corner."""

    x: float
    y: float
    cell_m: float
    side: int  # In cells.


class LineMap(NamedTuple):
    """Pieces in the order of their cells. One that lies in several cells is there for each."""

    grid: Table[Grid]
    cell_starts: Array
    pieces: Table[Piece]


def line_map(segments: Array, are_broken: Array) -> LineMap:
    """The map of some segments (n, 2, 2), none of which is a point."""
    corner = segments.min(axis=(0, 1), initial=0) - 1
    extent_m = (segments.max(axis=(0, 1), initial=0) + 1 - corner).max()
    cell_m = max(_CELL_M, extent_m / (_MOST_CELLS_PER_SIDE - 1))
    side = int(extent_m / cell_m) + 1
    low = ((segments.min(axis=1) - _HALF_LINE_M - corner) // cell_m).astype(int)
    high = ((segments.max(axis=1) + _HALF_LINE_M - corner) // cell_m).astype(int)
    cells = np.stack([y[:, 1] * side + x[:, 0] for x in (low, high) for y in (low, high)])
    cells, members = np.divmod(
        np.unique(cells * len(segments) + np.arange(len(segments))), max(len(segments), 1)
    )
    (x, y), (dx, dy) = segments[members].mean(axis=1).T, (segments[members, 1] - segments[members, 0]).T
    length_m = np.hypot(dx, dy)
    shapes = {"x": x, "y": y, "cos": dx / length_m, "sin": dy / length_m, "half_length_m": length_m / 2}
    return LineMap(
        new_table(Grid, x=corner[0], y=corner[1], cell_m=cell_m, side=side),
        cells.searchsorted(np.arange(side * side + 1)).astype(np.int32),
        new_table(Piece, len(members), is_broken=are_broken[members], **shapes),
    )


@inner
def touches_solid(lines: LineMap, box: Box, edge_m: float) -> bool:
    """Whether a box overlaps a solid line. Those further than `edge_m` from either axis do not count."""
    grid, (reach_x, reach_y) = lines.grid[0], half_extents(box, 1.0, 0.0)
    left, bottom = _cell(grid, box.x - reach_x, box.y - reach_y)
    right, top = _cell(grid, box.x + reach_x, box.y + reach_y)
    for row in range(bottom, top + 1):
        for column in range(left, right + 1):
            first, end = _rows_in(lines, column, row)
            for piece in lines.pieces[first:end]:
                if _counts(piece, edge_m, False) and boxes_overlap(box, _box(piece)):
                    return True
    return False


@kernel
def scan_lines(
    lines: LineMap, fan: Fan, rays: Directions, edge_m: float, with_broken: bool, ranges: Ranges
) -> None:
    """Write the range of each ray, which walks from cell to cell until it has hit a line."""
    grid = lines.grid[0]
    for ray in range(len(rays)):
        dx = rays[ray, 0] * fan.cos - rays[ray, 1] * fan.sin
        dy = rays[ray, 0] * fan.sin + rays[ray, 1] * fan.cos
        (column, row), hit_m, walked_m = _cell(grid, fan.x, fan.y), fan.reach_m, 0.0
        while walked_m < hit_m:
            first, end = _rows_in(lines, column, row)
            for piece in lines.pieces[first:end]:
                if _counts(piece, edge_m, with_broken):
                    box = _box(piece)
                    x, y = in_box_axes(box, fan.x, fan.y)
                    found_m = distance_to_box(
                        x, y, dx * box.cos + dy * box.sin, dy * box.cos - dx * box.sin, box
                    )
                    hit_m = found_m if 0 < found_m < hit_m else hit_m
            to_column_m = (grid.x + (column + (dx >= 0)) * grid.cell_m - fan.x) / (dx or 1e-12)
            to_row_m = (grid.y + (row + (dy >= 0)) * grid.cell_m - fan.y) / (dy or 1e-12)
            if to_column_m < to_row_m:
                column, walked_m = column + (1 if dx >= 0 else -1), to_column_m
            else:
                row, walked_m = row + (1 if dy >= 0 else -1), to_row_m
        ranges[ray] = hit_m / fan.reach_m


@inlined
def _cell(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The column and row of the cell that holds a point."""
    return math.floor((x - grid.x) / grid.cell_m), math.floor((y - grid.y) / grid.cell_m)


@inlined
def _rows_in(lines: LineMap, column: int, row: int) -> tuple[int, int]:
    """Where a cell's pieces start and end."""
    side = lines.grid[0].side
    if not (0 <= column < side and 0 <= row < side):
        return 0, 0
    return lines.cell_starts[row * side + column], lines.cell_starts[row * side + column + 1]


@inlined
def _counts(piece: Piece, edge_m: float, with_broken: bool) -> bool:
    """Whether a piece is of a wanted kind, and within `edge_m` of both axes."""
    return (with_broken or not piece.is_broken) and max(abs(piece.x), abs(piece.y)) <= edge_m


@inlined
def _box(piece: Piece) -> Box:
    one = 1.0  # Makes the piece's 32-bit floats wider.
    return Box(
        one * piece.x,
        one * piece.y,
        one * piece.cos,
        one * piece.sin,
        one * piece.half_length_m,
        _HALF_LINE_M,
    )
