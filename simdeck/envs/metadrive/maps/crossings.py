"""MetaDrive's test of whether a new block runs over an earlier one.

It compares lanes only where the boxes around their roads overlap. Those boxes miss parts of some bends,
which decides where blocks may go, so they are reproduced as they are.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.driving.roads.lanes import coordinates, point_on
from simdeck.envs.metadrive.maps.shapes import NUMBERS, Shape
from simdeck.kernels import Array, inner, kernel

_FIELDS = (*NUMBERS, "width_m", "cos", "sin", "x_min", "x_max", "y_min", "y_max", "probe_right_m", "is_taper")
_OUTLINE = np.dtype([(name, "f8") for name in _FIELDS])
_QUARTER_TURN = math.pi / 2
_BOX_INSET_M, _BOX_MARGIN_M = 0.1, 3.0


def outlines(roads: Sequence[Sequence[Shape]], width_m: float) -> Array:
    """A table of the roads' lanes, each with the box around its road."""
    rows = [lane.numbers() for road in roads for lane in road]
    columns = np.zeros((len(rows), len(_FIELDS)))
    columns[:, : len(NUMBERS)] = rows
    table = columns.view(_OUTLINE)[:, 0]
    _add_boxes(table, np.array([len(road) for road in roads]), width_m)
    return table


@kernel
def run_over(probes: Array, lanes: Array) -> bool:
    """Whether a line beside one of `probes`, sampled every metre, lies on one of `lanes`."""
    for lane in lanes:
        # MetaDrive finds no point on a lane of negative radius.
        if lane.is_taper or lane.curvature * (lane.end_phase - lane.start_phase) < 0:
            continue
        for probe in probes:
            if lane.x_min > probe.x_max or probe.x_min > lane.x_max:
                continue
            if lane.y_min > probe.y_max or probe.y_min > lane.y_max:
                continue
            for metre in range(1, int(probe.length_m)):
                x, y = point_on(probe, float(metre), probe.probe_right_m)
                along_m, right_m = coordinates(lane, x, y)
                if abs(right_m) <= lane.width_m / 2 and 0 <= along_m <= lane.length_m:
                    return True
    return False


@kernel
def distance_from_origin_m(lanes: Array) -> float:
    """To the box around all of these lanes."""
    x_min, x_max, y_min, y_max = math.inf, -math.inf, math.inf, -math.inf
    for lane in lanes:
        x_min, x_max = min(x_min, lane.x_min), max(x_max, lane.x_max)
        y_min, y_max = min(y_min, lane.y_min), max(y_max, lane.y_max)
    return math.hypot(max(x_min, -x_max, 0.0), max(y_min, -y_max, 0.0))


@kernel
def _add_boxes(lanes: Array, lane_counts: Array, width_m: float) -> None:
    """Give each lane its width, its direction, and the bounding box of its road."""
    for lane in lanes:
        lane.width_m, lane.cos, lane.sin = width_m, math.cos(lane.heading), math.sin(lane.heading)
    first, reach_m = 0, width_m / 2 + _BOX_MARGIN_M
    for count in lane_counts:
        box = lanes[first]
        box.x_min, box.x_max, box.y_min, box.y_max = math.inf, -math.inf, math.inf, -math.inf
        _enclose_edge(box, lanes[first], -reach_m)
        _enclose_edge(box, lanes[first + count - 1], reach_m)
        for lane in lanes[first : first + count]:
            lane.x_min, lane.x_max, lane.y_min, lane.y_max = box.x_min, box.x_max, box.y_min, box.y_max
        first += count


@inner
def _enclose_edge(box: Any, lane: Any, right_m: float) -> None:
    _enclose(box, point_on(lane, _BOX_INSET_M, right_m))
    _enclose(box, point_on(lane, lane.length_m - _BOX_INSET_M, right_m))
    if lane.curvature != 0:
        turn = 1 if lane.end_phase > lane.start_phase else -1
        first = lane.start_phase // _QUARTER_TURN * _QUARTER_TURN + (turn < 0) * _QUARTER_TURN
        for quarter in range(4):
            phase = first + quarter * _QUARTER_TURN * turn
            if turn * phase <= turn * lane.end_phase:
                _enclose(box, point_on(lane, (phase - lane.start_phase) / lane.curvature, -right_m))


@inner
def _enclose(box: Any, point: tuple[float, float]) -> None:
    box.x_min, box.x_max = min(box.x_min, point[0]), max(box.x_max, point[0])
    box.y_min, box.y_max = min(box.y_min, point[1]), max(box.y_max, point[1])
