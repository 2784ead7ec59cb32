"""Which lanes lie under a point.

MetaDrive finds a car's lane by casting a ray at each lane's convex hull. On a bend that hull takes in
the ground inside the arc, and it overhangs both ends, so the same hull is used here.
"""

import math

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.lanes import NONE, Lane, coordinates, direction_at, point_on, right_edge
from simdeck.kernels import Table, inner

_HULL_MARGIN_M, _ARC_OVERHANG_M = 0.04, 1.0
_BEYOND_EDGE_M = 3.0  # Past the sidewalk and the overhangs.


@inner
def fit_hull(lane: Lane) -> None:
    """The hull ends at the lane's tip, a whole number of metres along it. A chord closes an arc's."""
    lane.middle_x, lane.middle_y = point_on(lane, lane.length_m / 2, 0.0)
    lane.reach_m = (lane.length_m + lane.width_m) / 2 + _BEYOND_EDGE_M
    tip_m = float(math.ceil(lane.length_m))
    turn = lane.curvature * tip_m
    lane.tip_x, lane.tip_y = point_on(lane, tip_m, 0.0)
    lane.tip_cos, lane.tip_sin = math.cos(lane.heading + turn), math.sin(lane.heading + turn)
    lane.overhang_m = _HULL_MARGIN_M
    if turn == 0:
        return
    lane.overhang_m += _ARC_OVERHANG_M if abs(turn) < math.pi else math.inf
    outwards, middle_heading = math.copysign(1.0, turn), lane.heading + turn / 2
    lane.chord_x, lane.chord_y = outwards * math.sin(middle_heading), -outwards * math.cos(middle_heading)
    corner_m = lane.width_m / 2 * abs(math.cos(turn / 2)) + _ARC_OVERHANG_M * abs(math.sin(turn / 2))
    lane.chord_m = lane.x * lane.chord_x + lane.y * lane.chord_y - corner_m - _HULL_MARGIN_M


@inner
def _in_hull(lane: Lane, x: float, y: float) -> bool:
    dx, dy = x - lane.x, y - lane.y
    ahead_m, right_m = dx * lane.cos + dy * lane.sin, dx * lane.sin - dy * lane.cos
    outside_m = max(-ahead_m, (x - lane.tip_x) * lane.tip_cos + (y - lane.tip_y) * lane.tip_sin)
    if outside_m > lane.overhang_m:
        return False
    if lane.curvature == 0:
        right_edge_m = right_edge(lane, ahead_m)
        return -lane.width_m / 2 - _HULL_MARGIN_M <= right_m <= right_edge_m + _HULL_MARGIN_M
    if x * lane.chord_x + y * lane.chord_y < lane.chord_m:
        return False
    radius_m = 1 / lane.curvature
    outer_m = abs(radius_m) + lane.width_m / 2 + _HULL_MARGIN_M
    overhang_m = min(max(outside_m, 0.0), _ARC_OVERHANG_M) if lane.overhang_m < math.inf else 0.0
    return ahead_m**2 + (right_m + radius_m) ** 2 <= outer_m**2 + overhang_m**2


@inner
def nearest_lane(lanes: Table[Lane], first: int, count: int, body: Body) -> tuple[int, bool, float, float]:
    """Among some lanes, the nearest that is under the body and runs its way, or NONE.

    Also whether any is under it at all, and the body's coordinates on that nearest one.
    """
    x, y = body.shown_x, body.shown_y
    best, best_m, covered, along_m, lateral_m = NONE, math.inf, False, 0.0, 0.0
    for number in range(first, first + count):
        lane = lanes[number]
        if _in_hull(lane, x, y):
            covered = True
            along_x, along_y = direction_at(lane, x, y)
            if along_x * body.shown_forward_x + along_y * body.shown_forward_y > 0:
                along, lateral = coordinates(lane, x, y)
                distance_m = abs(lateral) + max(along - lane.length_m, 0.0) + max(-along, 0.0)
                if distance_m < best_m:
                    best, best_m, along_m, lateral_m = number, distance_m, along, lateral
    return best, covered, along_m, lateral_m
