"""Painted lines and sidewalks, cut into the same straight pieces as MetaDrive's bodies for them."""

import math
from typing import NamedTuple

from simdeck.driving.physics.bodies import Body
from simdeck.driving.physics.contacts import Box, box_between, box_of, boxes_overlap, shown_box
from simdeck.driving.roads.lanes import Lane, Line, coordinates, point_on, right_edge
from simdeck.driving.sensors.rays import Directions, Fan, Ranges, cast
from simdeck.kernels import Table, inner

_ABSENT, _BROKEN, _KERB = Line.ABSENT.value, Line.BROKEN.value, Line.KERB.value
_LEFT, _RIGHT, _SIDEWALK = range(3)
_PIECE_M, _DASH_M, _HALF_LINE_M = 4.0, 2.0, 0.0375
_SIDEWALK_PIECE_M, _SIDEWALK_OUT_M, _HALF_SIDEWALK_M = 3.0, 1.2, 1.0
_SAG_M = 0.3  # No piece is further than this from its arc.


class Touches(NamedTuple):
    """What a body touches."""

    solid_line: bool
    broken_line: bool
    sidewalk: bool


@inner
def touched_lines(body: Body, lanes: Table[Lane], edge_m: float, with_broken: bool) -> Touches:
    """Look for lines and sidewalks under a body. There are none further than `edge_m` from either axis."""
    solid = broken = sidewalk = False
    for lane in lanes:
        if not _within(lane, body.x, body.y, body.reach_m):
            continue
        if not (with_broken or lane.left_line > _BROKEN or lane.right_line != _ABSENT):
            continue
        place = coordinates(lane, body.x, body.y)
        for side in range(2):
            kind = lane.right_line if side else lane.left_line
            if kind == _BROKEN:
                broken |= with_broken and _touches(lane, side, place, box_of(body), body.reach_m, edge_m)
            elif kind != _ABSENT:
                solid |= _touches(lane, side, place, box_of(body), body.reach_m, edge_m)
        if lane.right_line == _KERB:
            sidewalk |= _touches(
                lane, _SIDEWALK, place, shown_box(body), body.reach_m + _HALF_SIDEWALK_M, edge_m
            )
    return Touches(solid, broken, sidewalk)


@inner
def detect_lines(
    fan: Fan, rays: Directions, lanes: Table[Lane], edge_m: float, with_broken: bool, ranges: Ranges
) -> None:
    """Write the ranges of rays that meet solid lines, and perhaps broken ones."""
    ranges[:] = 1
    for lane in lanes:
        if _within(lane, fan.x, fan.y, fan.reach_m):
            for side in range(2):
                kind = lane.right_line if side else lane.left_line
                if kind != _ABSENT and (with_broken or kind != _BROKEN):
                    for number in range(math.ceil(lane.length_m / _PIECE_M)):
                        piece = _piece(lane, side, number)
                        if _is_built(piece, edge_m):
                            cast(fan, rays, piece, False, ranges)


@inner
def _within(lane: Lane, x: float, y: float, reach_m: float) -> bool:
    return (x - lane.middle_x) ** 2 + (y - lane.middle_y) ** 2 < (lane.reach_m + reach_m) ** 2


@inner
def _touches(
    lane: Lane, side: int, place: tuple[float, float], box: Box, reach_m: float, edge_m: float
) -> bool:
    """Whether a box, which is at `place` on the lane, overlaps a piece of one of its sides."""
    along_m, lateral_m = place
    if abs(lateral_m - _offset_m(lane, side, along_m)) > reach_m + _SAG_M:
        return False
    piece_m = _SIDEWALK_PIECE_M if side == _SIDEWALK else _PIECE_M
    span_m = 1.5 * reach_m  # On the inside of a bend, a metre covers more of the lane.
    last = min(math.floor((along_m + span_m) / piece_m), math.ceil(lane.length_m / piece_m) - 1)
    for number in range(max(math.floor((along_m - span_m) / piece_m), 0), last + 1):
        piece = _piece(lane, side, number)
        if _is_built(piece, edge_m) and boxes_overlap(box, piece):
            return True
    return False


@inner
def _offset_m(lane: Lane, side: int, along_m: float) -> float:
    if side == _LEFT:
        return -lane.width_m / 2
    return right_edge(lane, along_m) + (_SIDEWALK_OUT_M if side == _SIDEWALK else 0.0)


@inner
def _piece(lane: Lane, side: int, number: int) -> Box:
    if side == _SIDEWALK:
        start_m, length_m, half_width_m = number * _SIDEWALK_PIECE_M, _SIDEWALK_PIECE_M, _HALF_SIDEWALK_M
    else:
        broken = (lane.right_line if side else lane.left_line) == _BROKEN
        start_m, length_m, half_width_m = number * _PIECE_M, _DASH_M if broken else _PIECE_M, _HALF_LINE_M
    end_m = min(start_m + length_m, lane.length_m)
    start = point_on(lane, start_m, _offset_m(lane, side, start_m))
    return box_between(start, point_on(lane, end_m, _offset_m(lane, side, end_m)), half_width_m)


@inner
def _is_built(piece: Box, edge_m: float) -> bool:
    return piece.half_length_m > 1e-6 and max(abs(piece.x), abs(piece.y)) <= edge_m
