"""The OpenDRIVE of DemoTown: three streets by three, with lights at five junctions and bends at the corners.

Places are complex numbers in OpenDRIVE's frame, whose y is the opposite of CARLA's.
"""

from cmath import phase
from collections.abc import Iterator
from itertools import count, permutations, product
from math import pi
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

NAME = "DemoTown"
STOREY_M = 3.5
_BLOCK_M = 80.0
_JUNCTION_M = 12.0  # From its middle to where the streets begin.
_BEND_RADIUS_M = 20.0
_LANES = (("driving", 3.5), ("shoulder", 0.5), ("sidewalk", 3.0))
_POLE_OFFSET_M = 4.3
_COMPASS = (1 + 0j, 1j, -1 + 0j, -1j)
_JUNCTIONS = {place: 100 + index for index, place in enumerate((0j, *(_BLOCK_M * way for way in _COMPASS)))}
_FIRST_TURN_ID = 200

Segment = tuple[float, float]  # Length and curvature.


class Arm(NamedTuple):
    """The end of a street at a junction."""

    road: Element
    contact: str
    outward: complex

    @property
    def incoming_lane(self) -> int:
        return 1 if self.contact == "start" else -1


def opendrive() -> str:
    root = Element("OpenDRIVE")
    header = _add(root, "header", revMajor=1, revMinor=4, name=NAME)
    _add(header, "geoReference").text = "+proj=tmerc +lat_0=0 +lon_0=0"
    arms: dict[complex, list[Arm]] = {place: [] for place in _JUNCTIONS}
    for road_id, (start, leaving, end, arriving, segments) in enumerate(_streets(), 1):
        road = _road(root, road_id, -1, start + _JUNCTION_M * leaving, leaving, segments)
        _add(road[0], "predecessor", elementType="junction", elementId=_JUNCTIONS[start])
        _add(road[0], "successor", elementType="junction", elementId=_JUNCTIONS[end])
        _street_lanes(road)
        arms[start].append(Arm(road, "start", leaving))
        arms[end].append(Arm(road, "end", -arriving))
    turn_ids = count(_FIRST_TURN_ID)
    junctions = [_junction(root, place, arms[place], turn_ids) for place in _JUNCTIONS]
    for junction, place in zip(junctions, _JUNCTIONS, strict=True):
        _signals(root, junction, arms[place])
    root.extend(junctions)
    return tostring(root, encoding="unicode")


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def _streets() -> Iterator[tuple[complex, complex, complex, complex, list[Segment]]]:
    """The junction and heading at each street's start and end, and its shape."""
    straight = (_BLOCK_M - _JUNCTION_M - _BEND_RADIUS_M, 0.0)
    bend = (_BEND_RADIUS_M * pi / 2, 1 / _BEND_RADIUS_M)
    for way in _COMPASS:
        yield 0j, way, _BLOCK_M * way, way, [(_BLOCK_M - 2 * _JUNCTION_M, 0.0)]
        yield _BLOCK_M * way, way * 1j, _BLOCK_M * way * 1j, -way, [straight, bend, straight]


def _road(
    root: Element, road_id: int, junction_id: int, place: complex, way: complex, segments: list[Segment]
) -> Element:
    """A road whose first child is its link. Every arc is a quarter turn."""
    length = sum(each for each, _ in segments)
    road = _add(root, "road", name=f"Road {road_id}", length=length, id=road_id, junction=junction_id)
    _add(road, "link")
    _add(_add(road, "type", s=0, type="town"), "speed", max=30, unit="km/h")
    plan, s = _add(road, "planView"), 0.0
    for length, curvature in segments:
        geometry = _add(plan, "geometry", s=s, x=place.real, y=place.imag, hdg=phase(way), length=length)
        if curvature:
            _add(geometry, "arc", curvature=curvature)
            turned = way * (1j if curvature > 0 else -1j)
            place, way = place + (way + turned) / abs(curvature), turned
        else:
            _add(geometry, "line")
            place += way * length
        s += length
    _add(_add(road, "elevationProfile"), "elevation", s=0, a=0, b=0, c=0, d=0)
    return road


def _section(road: Element) -> Element:
    lanes = _add(road, "lanes")
    _add(lanes, "laneOffset", s=0, a=0, b=0, c=0, d=0)
    return _add(lanes, "laneSection", s=0)


def _lane(side: Element, lane_id: int, mark: str = "none", colour: str = "white") -> Element:
    """A lane whose first child is its link."""
    kind, width_m = _LANES[abs(lane_id) - 1] if lane_id else ("none", 0.0)
    lane = _add(side, "lane", id=lane_id, type=kind, level="false")
    _add(lane, "link")
    if lane_id:
        _add(lane, "width", sOffset=0, a=width_m, b=0, c=0, d=0)
    _add(
        lane,
        "roadMark",
        sOffset=0,
        type=mark,
        material="standard",
        color=colour,
        width=0.2,
        laneChange="none",
    )
    return lane


def _street_lanes(road: Element) -> None:
    section = _section(road)
    left, centre, right = (_add(section, side) for side in ("left", "center", "right"))
    _lane(centre, 0, "broken", "yellow")
    for side, lane_ids in ((left, (3, 2, 1)), (right, (-1, -2, -3))):
        for lane_id in lane_ids:
            _lane(side, lane_id, "solid" if abs(lane_id) == 1 else "none")


def _junction(root: Element, place: complex, arms: list[Arm], turn_ids: Iterator[int]) -> Element:
    junction = Element("junction", id=str(_JUNCTIONS[place]), name=f"Junction {_JUNCTIONS[place]}")
    ways = {arm.outward for arm in arms}
    for index, (source, target) in enumerate(permutations(arms, 2)):
        way, turn_id = -source.outward, next(turn_ids)
        side = (target.outward / way).imag  # 1 for a left turn, -1 for a right turn.
        segment = (_JUNCTION_M * pi / 2, side / _JUNCTION_M) if side else (2 * _JUNCTION_M, 0.0)
        road = _road(root, turn_id, _JUNCTIONS[place], place - _JUNCTION_M * way, way, [segment])
        for end, arm in (("predecessor", source), ("successor", target)):
            _add(road[0], end, elementType="road", elementId=arm.road.get("id"), contactPoint=arm.contact)
        roads = {"incomingRoad": source.road.get("id"), "connectingRoad": turn_id}
        connection = _add(junction, "connection", id=index, **roads, contactPoint="start")
        section = _section(road)
        _lane(_add(section, "center"), 0)
        right = _add(section, "right")
        along_the_kerb = side < 0 or (side == 0 and way * -1j not in ways)
        for rank in range(1, len(_LANES) + 1 if along_the_kerb else 2):
            link = _lane(right, -rank)[0]
            _add(link, "predecessor", id=rank * source.incoming_lane)
            _add(link, "successor", id=-rank * target.incoming_lane)
            _add(connection, "laneLink", **{"from": rank * source.incoming_lane, "to": -rank})
    return junction


def buildings() -> list[tuple[float, float, tuple[float, float, float]]]:
    """The x, y and half sizes of those that the stand-in and `native` add, which no OpenDRIVE file can hold.

    There are four to a block, but for the corners with a bend, and a row along each outer street.
    """
    inner = [(x, y) for x, y in product((-56, -24, 24, 56), repeat=2) if abs(x) + abs(y) < 112]
    outer = [place for a, b in product((-48, -16, 16, 48), (-102, 102)) for place in ((a, b), (b, a))]
    return [(x, y, (10.0, 10.0, (2 + n * 5 % 3) * STOREY_M / 2)) for n, (x, y) in enumerate(inner + outer)]


def _signals(root: Element, junction: Element, arms: list[Arm]) -> None:
    """A light at the driver's right on each arm. The streets along x have the first green."""
    for sequence in (0, 1):
        controller_id = f"{junction.get('id')}{sequence}"
        controller = _add(root, "controller", name=controller_id, id=controller_id, sequence=sequence)
        _add(junction, "controller", id=controller_id, type=0, sequence=sequence)
        for index, arm in enumerate(arms):
            if abs(arm.outward.imag) == sequence:
                signal_id = f"{junction.get('id')}{sequence}{index}"
                _add(controller, "control", signalId=signal_id, type="")
                _signal(arm, signal_id)


def _signal(arm: Arm, signal_id: str) -> None:
    lane = arm.incoming_lane
    signals = arm.road.find("signals")
    signal = _add(
        _add(arm.road, "signals") if signals is None else signals,
        "signal",
        name="Signal_3Light_Post01",
        id=signal_id,
        s=0.01 if lane > 0 else float(arm.road.attrib["length"]) - 0.01,
        t=lane * _POLE_OFFSET_M,
        zOffset=0,
        orientation="-" if lane > 0 else "+",
        dynamic="yes",
        country="OpenDRIVE",
        type=1000001,
        subtype=-1,
    )
    _add(signal, "validity", fromLane=lane, toLane=lane)
