"""Rewrites valid OpenDRIVE that CARLA's reader misreads, and refuses what would crash it.

That reader takes ids for 32-bit numbers, follows links without checking them, divides by curvatures, and
knows few of the standard's optional elements. It runs in both the server and the client.
"""

import math
from collections.abc import Iterator
from itertools import count
from xml.etree.ElementTree import Element, SubElement, tostring

from simdeck.envs.carla.opendrive.links import repair_links, runs_forward
from simdeck.envs.carla.opendrive.shapes import repair_shapes

_LARGEST_ID = 2**31 - 1
_MAX_TOTAL_ROAD_KM = 2000
_NUMBERS = {"s", "t", "x", "y", "hdg", "length", "sOffset", "curvature", "curvStart", "curvEnd", *"abcd"}
_NUMBERS |= {letter + axis for letter in "abcd" for axis in "UV"}
_MEASURED = ("planView", "elevationProfile", "lanes")


def prepare(document: Element) -> str:
    """Repair a document in place, and return its text.

    Raises:
        ValueError: If CARLA cannot use it. The message names the road.
    """
    roads = document.findall("road")
    if document.tag != "OpenDRIVE" or not roads:
        raise ValueError("it has no roads")
    for road in roads:
        try:
            _check_numbers(road)
            repair_shapes(road)
        except ValueError as error:
            raise ValueError(f"road {road.get('id')} {error}") from None
    if sum(float(road.attrib["length"]) for road in roads) > 1000 * _MAX_TOTAL_ROAD_KM:
        raise ValueError(f"its roads are longer than the limit of {_MAX_TOTAL_ROAD_KM} km in all")
    repair_links(document)
    _drop_dangling_signals(document)
    for road in roads:
        _spell_out_validities(road)
    _renumber(document)
    return tostring(document, encoding="unicode")


def _check_numbers(road: Element) -> None:
    """Each attribute that the geometry is computed from must be a finite number."""
    parts = [each for part in _MEASURED for found in road.iterfind(part) for each in found.iter()]
    for element in (road, *parts, *road.iterfind("signals/*")):
        for name in _NUMBERS.intersection(element.keys()):
            try:
                finite = math.isfinite(float(element.attrib[name]))
            except ValueError:
                finite = False
            if not finite:
                raise ValueError(f"has {element.tag} {name}={element.get(name)!r}, not a finite number")


def _drop_dangling_signals(document: Element) -> None:
    """Files that were cut from a larger map refer to signals and controllers that are gone."""
    signals = {each.get("id") for each in document.iterfind("road/signals/signal")}
    controllers = {each.get("id") for each in document.iterfind("controller")}
    for path, tag, key, known in (
        ("road/signals", "signalReference", "id", signals),
        ("controller", "control", "signalId", signals),
        ("junction", "controller", "id", controllers),
    ):
        for parent in document.iterfind(path):
            parent[:] = [each for each in parent if each.tag != tag or each.get(key) in known]


def _spell_out_validities(road: Element) -> None:
    """A signal with no `validity` holds for the lanes that run its way. CARLA's reader leaves them out."""
    lanes = [lane for lane in road.iterfind("lanes/laneSection/*/lane") if lane.get("id") != "0"]
    for signal in (*road.iterfind("signals/signal"), *road.iterfind("signals/signalReference")):
        if signal.find("validity") is not None:
            continue
        ways = {"+": [True], "-": [False]}.get(signal.get("orientation", ""), [True, False])
        for name in sorted({lane.attrib["id"] for lane in lanes if runs_forward(road, lane) in ways}):
            SubElement(signal, "validity", fromLane=name, toLane=name)


def _renumber(document: Element) -> None:
    """An id may be any text, and a road and a junction may share one. CARLA needs distinct numbers."""
    mentions = {kind: list(_mentions(document, kind)) for kind in ("road", "junction")}
    taken = {element.get(key) for found in mentions.values() for element, key in found}
    free = (name for number in count(1) if (name := str(number)) not in taken)
    used: set[str] = set()
    for kind, found in mentions.items():
        names = [each.get("id", "") for each in document.iterfind(kind)]
        new = {name: next(free) for name in names if name in used or not _is_small_number(name)}
        used.update(names)
        for element, key in found:
            if (old := element.get(key, "")) in new:
                element.set(key, new[old])


def _is_small_number(name: str) -> bool:
    return name.isdecimal() and len(name) <= 10 and str(int(name)) == name and int(name) <= _LARGEST_ID


def _mentions(document: Element, kind: str) -> Iterator[tuple[Element, str]]:
    """Each element and attribute that holds the id of a road, or of a junction."""
    yield from ((each, "id") for each in document.iterfind(kind))
    yield from ((each, "elementId") for each in document.iterfind(f"road/link/*[@elementType='{kind}']"))
    if kind == "junction":
        yield from ((each, "junction") for each in document.iterfind("road"))
        return
    for connection in document.iterfind("junction/connection"):
        yield from ((connection, "incomingRoad"), (connection, "connectingRoad"))
