"""Painted lines and sidewalks, cut into the same straight pieces as MetaDrive's bodies for them."""

import math

from simdeck.envs.metadrive.continuous.native.lanes import right_edge
from simdeck.envs.metadrive.continuous.native.rays import Directions, Fan, cast
from simdeck.envs.metadrive.continuous.observations import Observation
from simdeck.envs.metadrive.maps.network import Line, Row, Table, coordinates, point_on
from simdeck.envs.metadrive.physics.contacts import Box, box_of, boxes_overlap
from simdeck.kernels import inner

_ABSENT, _BROKEN, _KERB = Line.ABSENT.value, Line.BROKEN.value, Line.KERB.value
_LEFT, _RIGHT, _SIDEWALK = range(3)
_PIECE_M, _DASH_M, _HALF_LINE_M = 4.0, 2.0, 0.0375
_SIDEWALK_PIECE_M, _SIDEWALK_OUT_M, _HALF_SIDEWALK_M = 3.0, 1.2, 1.0
_SAG_M = 0.3  # No piece is further than this from its arc.


@inner
def note_lines(ego: Row, body: Row, lanes: Table, with_broken: bool) -> None:
    """Set which kinds of line the body touches, and whether a sidewalk."""
    ego.on_solid_line = ego.on_broken_line = ego.crash_sidewalk = False
    now = box_of(body)
    shown = body.shown_x, body.shown_y, body.shown_forward_x, body.shown_forward_y, now[4], now[5]
    for lane in lanes:
        if not _within(lane, body.x, body.y, body.reach_m):
            continue
        solid_left = lane.left_line != _ABSENT and lane.left_line != _BROKEN
        if not (with_broken or solid_left or lane.right_line != _ABSENT):
            continue
        place = coordinates(lane, body.x, body.y)
        for side in range(2):
            kind = lane.right_line if side else lane.left_line
            if kind == _BROKEN:
                ego.on_broken_line |= with_broken and _touches(lane, side, place, now, body.reach_m)
            elif kind != _ABSENT:
                ego.on_solid_line |= _touches(lane, side, place, now, body.reach_m)
        if lane.right_line == _KERB:
            ego.crash_sidewalk |= _touches(lane, _SIDEWALK, place, shown, body.reach_m + _HALF_SIDEWALK_M)


@inner
def detect_lines(fan: Fan, rays: Directions, lanes: Table, with_broken: bool, ranges: Observation) -> None:
    ranges[:] = 1
    for lane in lanes:
        if _within(lane, fan[0], fan[1], fan[4]):
            for side in range(2):
                kind = lane.right_line if side else lane.left_line
                if kind != _ABSENT and (with_broken or kind != _BROKEN):
                    for number in range(math.ceil(lane.length_m / _PIECE_M)):
                        piece = _piece(lane, side, number)
                        if _is_built(piece, lane):
                            cast(fan, rays, piece, False, ranges)


@inner
def _within(lane: Row, x: float, y: float, reach_m: float) -> bool:
    return bool((x - lane.middle_x) ** 2 + (y - lane.middle_y) ** 2 < (lane.reach_m + reach_m) ** 2)


@inner
def _touches(lane: Row, side: int, place: tuple[float, float], box: Box, reach_m: float) -> bool:
    along_m, lateral_m = place
    if abs(lateral_m - _offset_m(lane, side, along_m)) > reach_m + _SAG_M:
        return False
    piece_m = _SIDEWALK_PIECE_M if side == _SIDEWALK else _PIECE_M
    span_m = 1.5 * reach_m  # On the inside of a bend, a metre covers more of the lane.
    last = min(math.floor((along_m + span_m) / piece_m), math.ceil(lane.length_m / piece_m) - 1)
    for number in range(max(math.floor((along_m - span_m) / piece_m), 0), last + 1):
        piece = _piece(lane, side, number)
        if _is_built(piece, lane) and boxes_overlap(box, piece):
            return True
    return False


@inner
def _offset_m(lane: Row, side: int, along_m: float) -> float:
    if side == _LEFT:
        return float(-lane.width_m / 2)
    return right_edge(lane, along_m) + (_SIDEWALK_OUT_M if side == _SIDEWALK else 0.0)


@inner
def _piece(lane: Row, side: int, number: int) -> Box:
    if side == _SIDEWALK:
        start_m, length_m, half_width_m = number * _SIDEWALK_PIECE_M, _SIDEWALK_PIECE_M, _HALF_SIDEWALK_M
    else:
        broken = (lane.right_line if side else lane.left_line) == _BROKEN
        start_m, length_m, half_width_m = number * _PIECE_M, _DASH_M if broken else _PIECE_M, _HALF_LINE_M
    end_m = min(start_m + length_m, lane.length_m)
    x0, y0 = point_on(lane, start_m, _offset_m(lane, side, start_m))
    x1, y1 = point_on(lane, end_m, _offset_m(lane, side, end_m))
    chord_m = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
    per_m = 1 / max(chord_m, 1e-9)
    return (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) * per_m, (y1 - y0) * per_m, chord_m / 2, half_width_m


@inner
def _is_built(piece: Box, lane: Row) -> bool:
    return bool(piece[4] > 1e-6 and max(abs(piece[0]), abs(piece[1])) <= lane.edge_m)
