"""Repairs one road's reference line and lanes for CARLA's reader. Errors complete "road N ..."."""

from xml.etree.ElementTree import Element

from numpy.polynomial import Polynomial

_SHAPES = ("line", "arc", "spiral", "poly3", "paramPoly3")
_STRAIGHT_M = 0.005  # CARLA finds an arc's points from its centre, in 32 bits, so a huge radius is noise.
_SAME_CURVATURE = 1e-9
_FARTHEST_M = 100_000
_MAX_LANES = 64
# CARLA routes only along `driving`.
_LANE_TYPES = dict.fromkeys(
    ("entry", "exit", "onRamp", "offRamp", "connectingRamp", "mwyEntry", "mwyExit", "slipLane"), "driving"
) | {"walking": "sidewalk"}

Profile = list[tuple[float, Polynomial]]
"""Cubics in the distance from the section's start, each with the distance from which it holds."""


def number(element: Element, name: str) -> float:
    return float(element.get(name, 0))


def repair_shapes(road: Element) -> None:
    road.attrib.setdefault("junction", "-1")
    plan, sections = road.find("planView"), road.findall("lanes/laneSection")
    if plan is None or not (
        kept := [each for each in plan.iterfind("geometry") if number(each, "length") > 0]
    ):
        raise ValueError("has no planView/geometry")
    plan[:] = kept
    for geometry in kept:
        _repair_geometry(geometry)
    if not number(road, "length") > 0:
        raise ValueError("has no length")
    if number(road, "length") > _FARTHEST_M:
        raise ValueError(f"is longer than the limit of {_FARTHEST_M // 1000} km")
    if not sections or min(number(each, "s") for each in sections) > _STRAIGHT_M:
        raise ValueError("has no lanes/laneSection at its start")
    if min(number(each, "s") for each in kept) > _STRAIGHT_M:
        raise ValueError("has no geometry at its start")
    for records in (kept, sections):
        min(records, key=lambda each: number(each, "s")).set("s", "0")
    for path, tag in (("elevationProfile", "elevation"), ("lanes", "laneOffset")):
        for parent in road.iterfind(path):
            _start_at_zero(parent, tag, "s", hold=tag == "elevation")
    for section in sections:
        _repair_section(section)
    for signal in road.iterfind("signals/*[@s]"):
        if not 0 <= number(signal, "s") <= number(road, "length"):
            signal.set("s", road.attrib["length"] if number(signal, "s") > 0 else "0")


def _repair_geometry(geometry: Element) -> None:
    shape = next((each for each in geometry if each.tag in _SHAPES), None)
    if shape is None:
        raise ValueError(f"has a geometry that is none of {', '.join(_SHAPES)}")
    if max(abs(number(geometry, name)) for name in ("x", "y", "length")) > _FARTHEST_M:
        raise ValueError(f"lies over {_FARTHEST_M // 1000} km from the origin; export it with an offset")
    if shape.tag == "spiral" and abs(number(shape, "curvEnd") - number(shape, "curvStart")) < _SAME_CURVATURE:
        shape = Element("arc", curvature=shape.get("curvStart", "0"))
    if (
        shape.tag == "arc"
        and abs(number(shape, "curvature")) * number(geometry, "length") ** 2 < 2 * _STRAIGHT_M
    ):
        shape = Element("line")
    geometry[:] = [shape]  # CARLA takes the first child for the shape.


def _start_at_zero(parent: Element, tag: str, key: str, hold: bool) -> None:
    """CARLA crashes where no record applies. Before the first, a value is 0, or is held at its start."""
    first = min(parent.iterfind(tag), key=lambda each: number(each, key), default=None)
    if first is not None and number(first, key) > 0:
        parent.insert(0, _record(tag, key, 0.0, Polynomial([number(first, "a") if hold else 0.0])))


def _repair_section(section: Element) -> None:
    if section.get("singleSide") == "true":
        raise ValueError("has a laneSection for a single side, which CARLA cannot read")
    if section.find("center/lane") is None:
        raise ValueError("has no lanes/laneSection/center/lane")
    for side, sign in (("left", 1), ("right", -1)):
        by_id = {lane.get("id"): lane for lane in section.iterfind(f"{side}/lane")}
        ids = [str(sign * rank) for rank in range(1, len(section.findall(f"{side}/lane")) + 1)]
        if set(ids) != set(by_id) or len(ids) > _MAX_LANES:
            raise ValueError(
                f"has {side} lanes that are not numbered {sign}, {2 * sign}, ... up to {_MAX_LANES}"
            )
        lanes = [by_id[each] for each in ids]
        for rank, lane in enumerate(lanes):
            if lane.get("type") in _LANE_TYPES:
                lane.set("type", _LANE_TYPES[lane.attrib["type"]])
            if lane.find("width") is None and lane.find("border") is not None:
                _widths_from_borders(lane, lanes[:rank], sign)
            _start_at_zero(lane, "width", "sOffset", hold=True)


def _widths_from_borders(lane: Element, inner_lanes: list[Element], sign: int) -> None:
    """A border is the lane's outer edge, from the road's axis. CARLA would give such a lane no width."""
    borders, widths = _profile(lane, "border"), [_profile(each, "width") for each in inner_lanes]
    if sign < 0 and borders[0][1](borders[0][0]) < 0:  # Some makers sign it, as a t coordinate.
        borders = [(start, -cubic) for start, cubic in borders]
    for start in sorted({start for profile in (borders, *widths) for start, _ in profile}):
        width = _in_force(borders, start) - sum(_in_force(each, start) for each in widths if each)
        lane.append(_record("width", "sOffset", start, width(Polynomial([start, 1]))))


def _profile(lane: Element, tag: str) -> Profile:
    records = [
        (number(each, "sOffset"), [number(each, key) for key in "abcd"]) for each in lane.iterfind(tag)
    ]
    return [(start, Polynomial(terms)(Polynomial([-start, 1]))) for start, terms in sorted(records)]


def _in_force(profile: Profile, at: float) -> Polynomial:
    return next((cubic for start, cubic in reversed(profile) if start <= at), profile[0][1])


def _record(tag: str, key: str, start: float, cubic: Polynomial) -> Element:
    terms = zip("abcd", [*cubic.coef.tolist(), 0.0, 0.0, 0.0], strict=False)
    return Element(tag, {key: repr(start)} | {name: repr(term) for name, term in terms})
