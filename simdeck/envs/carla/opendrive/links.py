"""Repairs the links between roads and between lanes for CARLA's reader."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement

_ENDS = {"predecessor": 0, "successor": -1}
_CONTACTS = {"start": "predecessor", "end": "successor"}

Roads = dict[str | None, Element]


def repair_links(document: Element) -> None:
    roads: Roads = {}
    for road in document.iterfind("road"):
        if roads.setdefault(road.get("id"), road) is not road:
            raise ValueError(f"road {road.get('id')} is defined twice")
    junctions = {each.get("id") for each in document.iterfind("junction")}
    for link in document.iterfind("road/link"):
        for end in list(link):
            name = end.get("elementId")
            kind = end.attrib.setdefault("elementType", "road" if name in roads else "junction")
            if name not in (roads if kind == "road" else junctions):
                link.remove(end)
    for junction in document.findall("junction"):
        for connection in junction.findall("connection"):
            onward = connection.get("connectingRoad", connection.get("linkedRoad"))
            if connection.get("incomingRoad") not in roads or onward not in roads:
                junction.remove(connection)
        if junction.find("connection[@linkedRoad]") is not None:
            _link_directly(junction, roads)
            document.remove(junction)
            continue
        for connection in junction.iterfind("connection"):
            _copy_lane_links(connection, roads)
    for road in roads.values():
        _drop_dangling_lane_links(road, roads)


def _link_directly(junction: Element, roads: Roads) -> None:
    """OpenDRIVE 1.7's direct junction has no roads of its own. Where nothing forks, it is a plain link."""
    partners: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for connection in junction.iterfind("connection[@linkedRoad]"):
        incoming, linked = connection.attrib["incomingRoad"], connection.attrib["linkedRoad"]
        ends = [each.tag for each in roads[incoming].iterfind("link/*") if _leads_to(each, junction)]
        if not ends:
            continue
        near = (incoming, ends[0])
        far = (linked, _CONTACTS.get(connection.get("contactPoint", ""), "predecessor"))
        partners[near].add(far)
        partners[far].add(near)
        for lanes in connection.iterfind("laneLink"):
            _link_lane(roads[incoming], near[1], lanes.get("from"), lanes.get("to"))
            _link_lane(roads[linked], far[1], lanes.get("to"), lanes.get("from"))
    for (name, end), others in partners.items():
        if len(others) > 1:
            raise ValueError(
                f"road {name} forks in the direct junction {junction.get('id')}, which CARLA cannot read; "
                "export the map as OpenDRIVE 1.6 or older"
            )
        [(other, other_end)] = others
        contact = "start" if other_end == "predecessor" else "end"
        _child(_child(roads[name], "link"), end).attrib = {
            "elementType": "road",
            "elementId": other,
            "contactPoint": contact,
        }


def _leads_to(end: Element, junction: Element) -> bool:
    return end.get("elementType") == "junction" and end.get("elementId") == junction.get("id")


def _copy_lane_links(connection: Element, roads: Roads) -> None:
    """CARLA ignores a junction's `laneLink`, and reads only the connecting road's own links."""
    road, end = roads[connection.get("connectingRoad")], _CONTACTS.get(connection.get("contactPoint", ""))
    if end is None:
        return
    link = _child(_child(road, "link"), end)
    if not link.attrib:
        link.attrib = {"elementType": "road", "elementId": connection.attrib["incomingRoad"]}
    if link.get("elementId") == connection.get("incomingRoad"):
        for lanes in connection.iterfind("laneLink"):
            _link_lane(road, end, lanes.get("to"), lanes.get("from"))


def _link_lane(road: Element, end: str, lane_id: str | None, other_id: str | None) -> None:
    for lane in road.findall("lanes/laneSection")[_ENDS[end]].iterfind("*/lane"):
        if lane.get("id") == lane_id and other_id and lane.find(f"link/{end}") is None:
            SubElement(_child(lane, "link"), end, id=other_id)


def _drop_dangling_lane_links(road: Element, roads: Roads) -> None:
    """CARLA follows a lane's link in its direction of travel, and crashes if that lane is missing."""
    sections = road.findall("lanes/laneSection")
    for index, section in enumerate(sections):
        for lane in section.iterfind("*/lane[link]"):
            end, following = (
                ("successor", index + 1) if runs_forward(road, lane) else ("predecessor", index - 1)
            )
            link, onward = lane.find(f"link/{end}"), road.find(f"link/{end}")
            if link is None:
                continue
            if 0 <= following < len(sections):
                lanes = sections[following].findall("*/lane")
            elif onward is None:
                lanes = []
            elif onward.get("elementType") == "road":
                other = roads[onward.get("elementId")]
                lanes = other.findall("lanes/laneSection")[0 if runs_forward(other, link) else -1].findall(
                    "*/lane"
                )
            else:
                continue
            if all(each.get("id") != link.get("id") for each in lanes):
                _child(lane, "link").remove(link)


def runs_forward(road: Element, lane: Element) -> bool:
    return lane.get("id", "").startswith("-") != (road.get("rule") == "LHT")


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found
