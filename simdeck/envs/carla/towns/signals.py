"""Where a town's traffic lights and stop signs stand, which lanes they stop, and the lights' order."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import carla

POLE_EXTENT = (0.1, 0.1, 1.2)
"""Its half sizes."""
GREEN_S, YELLOW_S, ALL_RED_S = 10.0, 3.0, 2.0
"""How long a phase takes, as in CARLA."""

_TRAFFIC_LIGHT, _STOP_SIGN = "1000001", "206"
_SETBACK_M = 3.0


class Signal(NamedTuple):
    """A traffic light or a stop sign, in CARLA's own terms."""

    id: str
    location: Any
    """Of its foot."""
    stops: list[Any]
    """A waypoint in each lane where a vehicle waits for it."""
    overhead: bool
    """It hangs over a lane, and so has no pole."""


Phases = list[list[Signal]]


def find_lights(document: Element, reader: Any) -> list[Phases]:
    """For each junction, the sets of lights that are green together."""
    signals = _signals(reader, _TRAFFIC_LIGHT)
    controllers = {each.get("id"): each for each in document.iterfind("controller")}
    junctions = []
    for junction in document.iterfind("junction"):
        phases = []
        for entry in junction.iterfind("controller"):
            names = [each.get("signalId", "") for each in controllers.get(entry.get("id"), ())]
            phases.append([signals.pop(name) for name in names if name in signals])
        junctions.append([phase for phase in phases if phase])
    return [phases for phases in junctions if phases] + [[[signal]] for signal in signals.values()]


def find_stop_signs(reader: Any) -> list[Signal]:
    """The signs that hold for some lane. A STOP that is only painted on the road holds for none."""
    return list(_signals(reader, _STOP_SIGN).values())


def _signals(reader: Any, kind: str) -> dict[str, Signal]:
    references = defaultdict(list)
    for landmark in reader.get_all_landmarks_of_type(kind):
        references[landmark.id].append(landmark)
    signals = {}
    for name, marks in sorted(references.items()):
        lanes = {(each.road_id, each.lane_id): each for mark in marks for each in _approaches(reader, mark)}
        if stops := [lanes[key] for key in sorted(lanes)]:
            at = marks[0].transform.location
            foot = carla.Location(at.x, at.y, stops[0].transform.location.z)
            signals[name] = Signal(name, foot, stops, bool(reader.get_waypoint(foot, project_to_road=False)))
    return signals


def _approaches(reader: Any, landmark: Any) -> Iterator[Any]:
    """Waypoints a little before the lanes that a reference to a signal is valid for."""
    for bounds in landmark.get_lane_validities():
        for lane_id in range(min(bounds), max(bounds) + 1):
            waypoint = lane_id and reader.get_waypoint_xodr(landmark.road_id, lane_id, landmark.s)
            if not waypoint or waypoint.lane_type != carla.LaneType.Driving:
                continue
            if waypoint.is_junction:  # Vehicles wait before the junction, wherever in it the reference is.
                waypoint = _entrance(waypoint)
            yield from waypoint.previous(_SETBACK_M)[:1] or [waypoint]


def _entrance(waypoint: Any) -> Any:
    for _ in range(200):
        before = waypoint.previous(0.25)
        if not before or not before[0].is_junction:
            break
        waypoint = before[0]
    return waypoint
