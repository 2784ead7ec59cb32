"""The lanes and markings of an OpenDRIVE town as triangles. CARLA's own reader gives the geometry."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from simdeck.envs.carla.opendrive.shapes import number
from simdeck.standins.carla.rendering.meshes import Floats, Rgb, Tag, Triangles, joined, quads, strip

LINE_WHITE: Rgb = (238, 238, 232)
LINE_LIFT_M = 0.02
_LINE_YELLOW: Rgb = (240, 200, 50)
_LINE_WIDTH_M = 0.2
_DASH_M = 3.0
_SAMPLE_M, _JUNCTION_SAMPLE_M = 2.0, 1.0
_LONGEST_RUN = 8  # Samples that one quadrilateral may span.
_BEND_M = 0.01
_END_M = 1e-4  # CARLA has no waypoint at the very end of a section.
_NARROWEST_M = 0.02
_OVERLAP_M = 0.05


class Paving(NamedTuple):
    """How one type of lane is drawn."""

    tag: Tag
    colour: Rgb
    sunk_m: float
    """Where lanes overlap, as they do in junctions, the one that is sunk least shows."""


_ASPHALT = Paving(Tag.ROAD, (74, 74, 80), 0.0)
_VERGE = Paving(Tag.ROAD, (92, 92, 96), 0.015)
_PAVING = {
    "driving": _ASPHALT,
    "bidirectional": _ASPHALT,
    "sidewalk": Paving(Tag.SIDEWALK, (176, 170, 160), 0.03),
    "median": Paving(Tag.SIDEWALK, (150, 150, 140), 0.03),
}


class Edges(NamedTuple):
    """A lane's borders at distances `s` along its road; `outer` is the one further from the road's axis."""

    s: Floats
    inner: Floats
    outer: Floats
    outward: Floats


def pave(document: Element, town: Any) -> tuple[Triangles, Triangles]:
    """The lanes, and their markings."""
    lanes: list[Triangles] = []
    lines: list[Triangles] = []
    for road in document.iterfind("road"):
        for section, start, end in _spans(road.findall("lanes/laneSection"), "s", 0, number(road, "length")):
            centre = section.find("center/lane")
            for lane in (*section.iterfind("right/lane"), *section.iterfind("left/lane")):
                edges = _edges(town, road, int(lane.attrib["id"]), start, end)
                if edges is None:
                    continue
                lanes.append(_surface(edges, _PAVING.get(lane.get("type", ""), _VERGE)))
                lines.extend(_markings(lane, edges.s, edges.outer, edges.outward))
                if centre is not None and lane.attrib["id"] in ("1", "-1"):
                    to_right = edges.outward * -int(lane.attrib["id"])
                    lines.extend(_markings(centre, edges.s, edges.inner, to_right))
                    centre = None
    return joined(lanes), joined(lines)


def _spans(
    items: list[Element], name: str, first: float, last: float
) -> Iterator[tuple[Element, float, float]]:
    """Each item holds from its own offset to that of the next."""
    borders = [*(min(first + number(item, name), last) for item in items), last]
    for item, (start, end) in zip(items, pairwise(borders), strict=True):
        if end - start > 4 * _END_M:
            yield item, start, end


def _edges(town: Any, road: Element, lane_id: int, start: float, end: float) -> Edges | None:
    spacing_m = _SAMPLE_M if road.get("junction", "-1") == "-1" else _JUNCTION_SAMPLE_M
    road_id, count = int(road.attrib["id"]), int((end - start) / spacing_m) + 1
    rows = []
    for index in range(count + 1):
        s = start + _END_M + (end - start - 2 * _END_M) * index / count
        if waypoint := town.get_waypoint_xodr(road_id, lane_id, s):
            transform = waypoint.transform
            at, right = transform.location, transform.get_right_vector()
            rows.append((s, waypoint.lane_width, at.x, at.y, at.z, right.x, right.y, 0.0))
    if len(rows) < 2:
        return None
    table = np.array(rows)
    if not np.isfinite(table).all():
        raise ValueError(f"road {road_id} has a shape for which CARLA's reader gives no points")
    # A waypoint faces the way its traffic goes, which has the road's axis on the driver's side.
    outward = table[:, 5:] * (-1 if road.get("rule") == "LHT" else 1)
    half = outward * table[:, 1:2] / 2
    inner, outer = table[:, 2:5] - half, table[:, 2:5] + half
    bends = np.abs(np.diff(np.hstack([inner, outer]), 2, axis=0)).max(axis=1, initial=0)
    kept = _corners(bends.tolist())
    return Edges(table[kept, 0], inner[kept], outer[kept], outward[kept])


def _corners(bends: list[float]) -> list[int]:
    """The samples to keep, given how much the lane bends at each but the first and last."""
    kept, bent = [0], 0.0
    for index, bend in enumerate(bends, 1):
        bent += bend
        run = index - kept[-1]
        if bent * run > 4 * _BEND_M or run == _LONGEST_RUN:
            kept.append(index)
            bent = 0.0
    return [*kept, len(bends) + 1]


def _surface(edges: Edges, paving: Paving) -> Triangles:
    wide = np.abs(edges.outer - edges.inner).max(axis=1) > _NARROWEST_M
    corners = strip(_lengthened(edges.inner), _lengthened(edges.outer))[wide[:-1] | wide[1:]]
    return quads(corners - (0, 0, paving.sunk_m), paving.tag, paving.colour)


def _lengthened(border: Floats) -> Floats:
    """Lanes overlap a little where they meet, or the grass would show through the cracks."""
    steps = border[[0, -1]] - border[[1, -2]]
    longer = border.copy()
    longer[[0, -1]] += steps * _OVERLAP_M / np.linalg.norm(steps, axis=1, keepdims=True).clip(_OVERLAP_M)
    return longer


def _markings(lane: Element, s: Floats, border: Floats, outward: Floats) -> Iterator[Triangles]:
    for mark, start, end in _spans(lane.findall("roadMark"), "sOffset", s[0], s[-1]):
        strokes = [each for each in mark.get("type", "").split() if each in ("solid", "broken")]
        colour = _LINE_YELLOW if mark.get("color") == "yellow" else LINE_WHITE
        for index, stroke in enumerate(strokes):
            cuts = np.concatenate([[start, end], s[(start < s) & (s < end)]])
            if stroke == "broken":
                cuts = np.concatenate([cuts, np.arange(start // _DASH_M + 1, end / _DASH_M) * _DASH_M])
            cuts.sort()
            middle, across = _along(cuts, s, border), _along(cuts, s, outward) * _LINE_WIDTH_M
            middle += across * 1.6 * (index - (len(strokes) - 1) / 2) + (0, 0, LINE_LIFT_M)
            corners = strip(middle - across / 2, middle + across / 2)
            if stroke == "broken":
                corners = corners[(cuts[:-1] + cuts[1:]) / 2 // _DASH_M % 2 == 0]
            yield quads(corners, Tag.ROAD_LINE, colour)


def _along(wanted: Floats, s: Floats, points: Floats) -> Floats:
    return np.column_stack([np.interp(wanted, s, column) for column in points.T])
