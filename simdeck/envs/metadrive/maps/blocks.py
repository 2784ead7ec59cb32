"""MetaDrive's blocks. Each function lays the roads of one into an empty `Layout`.

MetaDrive draws one number from 0 to 1 for a block, here `share`, and puts all of the block's parameters
at that share of their ranges.
"""

import math
from collections.abc import Sequence

import numpy as np

from simdeck.driving.roads.lanes import CLOSES, OPENS, Line
from simdeck.envs.metadrive.maps.layout import LaidRoad, Layout
from simdeck.envs.metadrive.maps.shapes import LEFT, RIGHT, Shape, Straight, bend, straight

_ENTRANCE_M = 10.0
_ARM_M = 35.0  # The roads that leave a junction or a roundabout.
_CORNER_RADIUS_M = 10.0
_RING_ENTRY_DEG = 60.0

_RAMP_RADIUS_M, _RAMP_DEG, _RAMP_SLOPE_M, _RAMP_END_M = 40.0, 10.0, 20.0, 15.0
_RAMP_SIN, _RAMP_COS = math.sin(math.radians(_RAMP_DEG)), math.cos(math.radians(_RAMP_DEG))
_RAMP_LENGTH_M = _RAMP_SIN * _RAMP_RADIUS_M * 2 + _RAMP_COS * _RAMP_SLOPE_M + _RAMP_END_M
_RAMP_OFFSET_M = (1 - _RAMP_COS) * _RAMP_RADIUS_M * 2 + _RAMP_SIN * _RAMP_SLOPE_M
_BEFORE_ON_RAMP_M, _AFTER_ON_RAMP_M, _AFTER_OFF_RAMP_M = 10.0, 20.0, 15.0


def first_block(lane_count: int, width_m: float, length_m: float) -> Layout:
    """The straight on which the ego starts. Its rightmost lane runs east from the origin."""
    layout = Layout("0I", LaidRoad("", "", [], []), lane_count, width_m)
    entrance = straight(0j, complex(_ENTRANCE_M))
    layout.two_way(">", ">>", entrance)
    road, _ = layout.two_way(">>", ">>>", entrance.continued(length_m - _ENTRANCE_M))
    layout.exits, layout.entrances = [road], [road]
    return layout


def straight_block(layout: Layout, share: float) -> None:
    lane = layout.approach.lanes[-1].continued(_between(40, 80, share))
    road, _ = layout.two_way(layout.approach.end, layout.node(0, 0), lane)
    layout.exits, layout.spawn_roads = [road], [road]


def curve(layout: Layout, share: float) -> None:
    turn = RIGHT if share >= 0.5 else LEFT
    radius_m, degrees, length_m = _between(25, 60, share), _between(45, 135, share), _between(40, 80, share)
    arc, after = bend(layout.approach.lanes[-1], turn, radius_m, degrees, length_m)
    first, _ = layout.two_way(layout.approach.end, layout.node(0, 0), arc)
    second, _ = layout.two_way(first.end, layout.node(0, 1), after)
    layout.exits, layout.spawn_roads = [second], [first, second]


def on_ramp(layout: Layout, share: float, eastward_taper: bool) -> None:
    extra_lane_m = taper_m = _between(20, 40, share)
    lane = layout.approach.lanes[-1].continued(_RAMP_LENGTH_M + _BEFORE_ON_RAMP_M)
    before = _beside_ramp(layout, layout.approach.end, layout.node(0, 0), lane)
    merging, _ = layout.two_way(before.end, layout.node(0, 1), wide := lane.continued(extra_lane_m + taper_m))
    after, _ = layout.two_way(merging.end, layout.node(0, 2), wide.continued(_AFTER_ON_RAMP_M), Line.SOLID)

    right_m = _RAMP_OFFSET_M + layout.width_m
    start = straight(lane.at(_BEFORE_ON_RAMP_M, right_m), lane.at(_BEFORE_ON_RAMP_M + _RAMP_END_M, right_m))
    first_bend, slope = bend(start, LEFT, _RAMP_RADIUS_M, _RAMP_DEG, _RAMP_SLOPE_M)
    second_bend, extra_lane = bend(slope, RIGHT, _RAMP_RADIUS_M, _RAMP_DEG, extra_lane_m)
    nodes = [*(layout.node(1, number) for number in range(4)), before.end]
    ramp = _ramp(layout, nodes, [start, first_bend, slope, second_bend])
    _widen(layout, merging, extra_lane)
    direction = 1 if eastward_taper else extra_lane.direction
    layout.tapers.append((straight(extra_lane.end, extra_lane.end + taper_m * direction), CLOSES))
    layout.exits, layout.entrances, layout.spawn_roads = [after], ramp[:1], [before, merging, *ramp]


def off_ramp(layout: Layout, share: float, eastward_taper: bool) -> None:
    extra_lane_m = taper_m = _between(20, 40, share)
    lane = layout.approach.lanes[-1].continued(extra_lane_m + taper_m)
    parting, _ = layout.two_way(layout.approach.end, layout.node(0, 0), lane)
    after_m = _RAMP_LENGTH_M + _AFTER_OFF_RAMP_M
    after = _beside_ramp(layout, parting.end, layout.node(0, 1), lane.continued(after_m))

    corner = lane.at(0, layout.width_m)
    taper = straight(corner, corner + taper_m * (1 if eastward_taper else lane.direction))
    layout.tapers.append((taper, OPENS))
    _widen(layout, parting, extra_lane := straight(taper.end, lane.at(lane.length_m, layout.width_m)))
    first_bend, slope = bend(extra_lane, RIGHT, _RAMP_RADIUS_M, _RAMP_DEG, _RAMP_SLOPE_M)
    second_bend, end = bend(slope, LEFT, _RAMP_RADIUS_M, _RAMP_DEG, _RAMP_END_M)
    nodes = [parting.end, *(layout.node(1, number) for number in range(4))]
    ramp = _ramp(layout, nodes, [first_bend, slope, second_bend, end])
    layout.exits, layout.spawn_roads = [after], [parting, after, *ramp]


def intersection(layout: Layout, share: float, arm_m: float = _ARM_M, u_turns: bool = False) -> None:
    """Four arms, taken anticlockwise. From each, a road turns left, one crosses and one turns right."""
    count, width_m = layout.lane_count, layout.width_m
    leaving = [*(layout.node(arm, 0) for arm in range(3)), f"-{layout.approach.end}"]
    entering = layout.approach
    unpainted = layout.lines(Line.ABSENT, Line.ABSENT, Line.ABSENT)
    for arm in range(4):
        to_right, ahead, to_left = (leaving[(arm + turns) % 4] for turns in range(3))
        left_turn, _ = bend(entering.lanes[0], LEFT, _CORNER_RADIUS_M + count * width_m, 90, arm_m)
        layout.add(entering.end, to_left, layout.side_by_side(left_turn, width_m), unpainted)
        if u_turns:
            u_turn, _ = bend(entering.lanes[0], LEFT, width_m / 2, 180, arm_m)
            layout.add(entering.end, leaving[arm - 1], layout.side_by_side(u_turn, width_m), unpainted)
        across_m = 2 * _CORNER_RADIUS_M + (2 * count - 1) * width_m
        layout.add(entering.end, ahead, [lane.continued(across_m) for lane in entering.lanes], unpainted)
        right_turn, away = bend(entering.lanes[-1], RIGHT, _CORNER_RADIUS_M, 90, arm_m)
        layout.probe(right_turn, width_m / 2)
        layout.one_way(entering.end, to_right, right_turn, _kerb_only(layout), probed=False)
        if arm < 3:
            entering = _arm(layout, to_right, layout.node(arm, 1), away)


def t_junction(layout: Layout, share: float) -> None:
    """An intersection without one of its arms, which must have room all the same."""
    intersection(layout, share)
    arm = int(3 * share)
    closed = {layout.exits.pop(arm).start, layout.entrances.pop(arm).end}
    layout.roads = [road for road in layout.roads if not {road.start, road.end} & closed]
    entering = [*(f"-{layout.node(each, 0)}" for each in range(3)), layout.approach.end][arm - 1]
    for road in layout.roads:
        if road.start == entering and isinstance(road.lanes[0], Straight):
            road.lines = _kerb_only(layout)


def roundabout(
    layout: Layout, share: float, arm_m: float = _ARM_M, entry_deg: float = _RING_ENTRY_DEG
) -> None:
    """Four quarters, each with a way in, a piece of ring, a way out, and the ring past that arm."""
    entry_radius_m = _between(5, 15, share)
    both_ways_m = (layout.lane_count * 2 - 1) * layout.width_m
    ring_radius_m = both_ways_m + _between(15, 45, share)
    past_radius_m = (both_ways_m / 2 + entry_radius_m) / math.cos(math.radians(entry_deg))
    past_lines = layout.lines(right=Line.BROKEN if layout.lane_count > 1 else Line.ABSENT)
    entering = layout.approach
    for arm in range(4):
        joined, parted = layout.node(arm, 0), layout.node(arm, 1)
        way_in, tangent = bend(entering.lanes[-1], RIGHT, entry_radius_m, entry_deg, 10)
        layout.one_way(entering.end, joined, way_in, _kerb_only(layout))
        ring, tangent = bend(tangent.lead_in(5), LEFT, ring_radius_m, 2 * entry_deg - 90, 10)
        layout.spawn_roads.append(layout.one_way(joined, parted, ring))
        way_out, away = bend(tangent.lead_in(5), RIGHT, entry_radius_m, entry_deg, arm_m)
        outside = layout.node(arm, 2) if arm < 3 else f"-{layout.approach.end}"
        layout.one_way(parted, outside, way_out, _kerb_only(layout))
        past, _ = bend(tangent.lead_in(6), LEFT, past_radius_m - entry_radius_m, 180 - 2 * entry_deg, 5)
        layout.one_way(parted, layout.node((arm + 1) % 4, 0), past, past_lines, probed=False)
        if arm < 3:
            entering = _arm(layout, outside, layout.node(arm, 3), away)


def _between(low: float, high: float, share: float) -> float:
    return float(np.float32(low + (high - low) * share))


def _kerb_only(layout: Layout) -> list[Line]:
    return layout.lines(Line.ABSENT, Line.ABSENT)


def _arm(layout: Layout, start: str, end: str, rightmost: Straight) -> LaidRoad:
    """Add an arm of a junction, and return its incoming road."""
    outgoing, incoming = layout.two_way(start, end, rightmost)
    layout.exits.append(outgoing)
    layout.entrances.append(incoming)
    return incoming


def _beside_ramp(layout: Layout, start: str, end: str, rightmost: Straight) -> LaidRoad:
    road, oncoming = layout.two_way(start, end, rightmost, Line.SOLID)
    if layout.lane_count == 1:
        oncoming.lines[0] = Line.ABSENT
    return road


def _ramp(layout: Layout, nodes: Sequence[str], lanes: Sequence[Shape]) -> list[LaidRoad]:
    roads = []
    for start, end, lane in zip(nodes[:-1], nodes[1:], lanes, strict=True):
        _probe_ramp(layout, lane)
        roads.append(layout.add(start, end, [lane], [Line.SOLID, Line.SOLID]))
    return roads


def _widen(layout: Layout, road: LaidRoad, lane: Straight) -> None:
    _probe_ramp(layout, lane)
    road.lanes.append(lane)
    road.lines[-1:] = Line.BROKEN, Line.SOLID


def _probe_ramp(layout: Layout, lane: Shape) -> None:
    layout.probe(lane, 0.95 * layout.width_m / 2)
