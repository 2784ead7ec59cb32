"""Reads a town's tables through CARLA's own reader, which needs no server."""

from collections.abc import Iterator
from itertools import groupby, pairwise, permutations
from typing import Any
from xml.etree import ElementTree

import carla
import numpy as np

from simdeck.driving.road_users import OBSTACLE, RoadUser
from simdeck.driving.roads.conflicts import MOST_LANES_IN_BLOCK, Zone, mark_conflict
from simdeck.driving.task.birds_eye import BROKEN_LINE, FULL, LINES, ROAD, RoadMap, cells_of, road_map, strips
from simdeck.driving.task.progress import NO_LIGHT, SIGN
from simdeck.envs.carla.opendrive import demo_town
from simdeck.envs.carla.opendrive.shapes import number
from simdeck.envs.carla.towns.geography import geography_terms
from simdeck.envs.carla.towns.lanes import Lanes, direction_of, position_of
from simdeck.envs.carla.towns.signals import POLE_EXTENT, Signal, find_lights, find_stop_signs
from simdeck.envs.carla.towns.tables import NONE, Light, Paving, Survey, Town
from simdeck.errors import ConfigError
from simdeck.kernels import Array, new_table, table_of

_MAX_SETBACK_M = 40
_CONFLICT_M = 3.2  # Closer than this, two vehicles on different paths could touch.
_PAVING_M = 2.0
_LONGEST_LINK_M = 6.0


def survey(reader: Any, with_buildings: bool) -> Survey:
    """The tables of a `carla.Map`. Only DemoTown on the stand-in and on `native` has buildings."""
    document, lanes = ElementTree.fromstring(reader.to_opendrive()), Lanes(reader)
    nodes, zones = lanes.nodes, _zones(lanes)
    signals, lights = _lights(document, reader)
    for sign in find_stop_signs(reader):
        _add_stop_lines(lanes, sign, SIGN)
    for light, signal in enumerate(signals):
        _add_stop_lines(lanes, signal, light)
    cells = cells_of(nodes["position"])
    order = np.argsort(cells, kind="stable")
    pavements, fixtures = _pavements(document, reader), _fixtures(signals, with_buildings)
    town = Town(nodes, lanes.successors, zones, lights, pavements, fixtures, cells[order], order)
    light_ids = np.array([signal.id for signal in signals], str)
    return Survey(
        town, _road_map(lanes), lanes.lane_changes, light_ids, _geography(reader, nodes["position"])
    )


def _zones(lanes: Lanes) -> Any:
    """A zone for each way through a junction. Cars wait before the junction, wherever in it they conflict."""
    nodes, ways = lanes.nodes, lanes.ways_through_junctions()
    zones = new_table(Zone, len(ways))
    entries = {each: node for node, onward in enumerate(lanes.onward) for each in onward}
    paths = [np.column_stack([nodes["position"][way].real, nodes["position"][way].imag]) for way in ways]
    for zone, way in enumerate(ways):
        nodes["zone"][way], nodes["zone_m"][way] = zone, np.arange(1, len(way) + 1)
    for _, members in groupby(range(len(ways)), lambda zone: nodes["junction"][ways[zone][0]]):
        block = list(members)
        if len(block) > MOST_LANES_IN_BLOCK:
            raise ConfigError(f"a junction has {len(block)} lanes, and the limit is {MOST_LANES_IN_BLOCK}")
        zones["first_in_block"][block] = block[0]
        for zone, other in permutations(block, 2):
            first, second = ways[zone], ways[other]
            in_file = entries.get(first[0], first[0]) in (entries.get(second[0]), second[-1])
            in_file |= entries.get(second[0]) == first[-1]
            on_a_bridge = abs(nodes["z"][first].mean() - nodes["z"][second].mean()) > _CONFLICT_M
            if not in_file and not on_a_bridge:
                mark_conflict(zones, zone, other, paths[zone], paths[other], 1.0, _CONFLICT_M)
    zones["enter_m"] = 0
    return zones


def _lights(document: ElementTree.Element, reader: Any) -> tuple[list[Signal], Any]:
    signals, rows = [], []
    for junction, phases in enumerate(find_lights(document, reader)):
        for phase, members in enumerate(phases):
            for signal in members:
                foot, direction = signal.location, direction_of(signal.stops[0].transform.rotation.yaw)
                signals.append(signal)
                rows.append((position_of(foot), direction, foot.z, junction, phase, len(phases)))
    return signals, table_of(Light, rows)


def _add_stop_lines(lanes: Lanes, signal: Signal, light: int) -> None:
    """Note the signal at the last node before its junction, in each lane that it stops."""
    nodes = lanes.nodes
    for node in map(lanes.node_of, signal.stops):
        for setback_m in range(_MAX_SETBACK_M):
            if node == NONE or not lanes.onward[node] or nodes["junction"][node] != NONE:
                break
            following = lanes.onward[node][0]
            if nodes["junction"][following] != NONE:
                # A signal may reach into a lane that leaves its junction, so the nearest wins.
                if nodes["light"][node] == NO_LIGHT or setback_m <= nodes["setback_m"][node]:
                    nodes["light"][node], nodes["setback_m"][node] = light, setback_m
                break
            node = following


def _pavements(document: ElementTree.Element, reader: Any) -> Any:
    rows: list[tuple[Any, ...]] = []
    for waypoints in _sidewalks(document, reader):
        places = [waypoint.transform.location for waypoint in waypoints]
        positions = np.array([position_of(place) for place in places])
        if len(places) > 2 and (np.abs(np.diff(positions)) > _PAVING_M / 4).all():
            directions, ends = np.gradient(positions), (len(rows), len(rows) + len(places) - 1)
            for position, direction, place in zip(positions, directions, places, strict=True):
                rows.append((position, direction / abs(direction), place.z, *ends))
    return table_of(Paving, rows)


def _sidewalks(document: ElementTree.Element, reader: Any) -> Iterator[list[Any]]:
    for road in document.iterfind("road"):
        sections = road.findall("lanes/laneSection") if road.get("junction", "-1") == "-1" else []
        borders = [*(number(section, "s") for section in sections), number(road, "length")]
        for section, (start, end) in zip(sections, pairwise(borders), strict=True):
            for lane in section.iterfind("*/lane[@type='sidewalk']"):
                ids = int(road.attrib["id"]), int(lane.attrib["id"])
                found = (reader.get_waypoint_xodr(*ids, s) for s in np.arange(start + 0.5, end, _PAVING_M))
                yield [waypoint for waypoint in found if waypoint and waypoint.lane_width > 1]


def _fixtures(signals: list[Signal], with_buildings: bool) -> Any:
    boxes = [
        (position_of(each.location), each.location.z, *POLE_EXTENT) for each in signals if not each.overhead
    ]
    if with_buildings:
        boxes += [(complex(x, -y), 0.0, *extent) for x, y, extent in demo_town.buildings()]
    fixtures = new_table(RoadUser, len(boxes), direction=1, kind=OBSTACLE)
    fixtures[["position", "z", "half_length_m", "half_width_m", "height_m"]] = boxes or 0
    fixtures["height_m"] *= 2
    return fixtures


def _road_map(lanes: Lanes) -> RoadMap:
    """The lanes and their lines, for the bird's-eye view."""
    nodes = lanes.nodes
    first, second = np.repeat(np.arange(len(nodes)), nodes["successor_count"]), lanes.successors
    middle, z, half_m = nodes["position"], nodes["z"], nodes["half_width_m"]
    linked = np.abs(middle[first] - middle[second]) < _LONGEST_LINK_M
    first, second = first[linked], second[linked]
    boxes = [strips(middle[first], middle[second], z[first], half_m[first], ROAD)]
    marked = nodes["junction"][first] == NONE
    first, second = first[marked], second[marked]
    for side, broken in ((1j, nodes["broken_left"]), (-1j, nodes["broken_right"])):
        edge, values = middle + side * nodes["direction"] * half_m, np.where(broken[first], BROKEN_LINE, FULL)
        boxes.append(strips(edge[first], edge[second], z[first], 0.0, LINES, values))
    return road_map(boxes)


def _geography(reader: Any, positions: Array) -> Array:
    """A fit to the reader's own projection, over the town and a kilometre around it."""
    xs, ys = (
        np.linspace(each.min() - 1000, each.max() + 1000, 7) for each in (positions.real, positions.imag)
    )
    grid = (xs[:, None] + 1j * ys).ravel().astype(np.complex64).astype(complex)
    places = [reader.transform_to_geolocation(carla.Location(each.real, -each.imag)) for each in grid]
    degrees = [(place.latitude, place.longitude) for place in places]
    fit: Array = np.linalg.lstsq(geography_terms(grid), np.array(degrees), rcond=None)[0]
    return fit
