"""Where an OpenDRIVE town's traffic lights stand, which lanes they stop, and in which order they turn."""

from collections import defaultdict
from collections.abc import Iterator
from math import cos, radians
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import carla
import numpy as np

from simdeck.standins.carla.geometry import Footprint, Pose, Vector
from simdeck.standins.carla.rendering.meshes import Tag, Triangles, quads
from simdeck.standins.carla.towns.ground import Ground
from simdeck.standins.carla.towns.roads import LINE_LIFT_M, LINE_WHITE

_TRAFFIC_LIGHT = "1000001"
_ZONE_SETBACK_M = 3.0
_ZONE_HALF_LENGTH_M = 1.5
_STOP_LINE_M = 0.4
_SAME_WAY = 0.7  # The cosine between lanes that count as one approach.


class StopZone(NamedTuple):
    """The middle of the stretch of a lane in which a vehicle is at the light."""

    pose: Pose
    width_m: float

    def footprint(self) -> Footprint:
        return Footprint.at(self.pose, (_ZONE_HALF_LENGTH_M, self.width_m / 4, 1.5), 0.5)

    def stop_line(self) -> Triangles:
        near, far, side = _ZONE_HALF_LENGTH_M, _ZONE_HALF_LENGTH_M + _STOP_LINE_M, self.width_m / 2
        corners = ((near, -side), (far, -side), (far, side), (near, side))
        points = [self.pose.carry(Pose(x, y, LINE_LIFT_M))[:3] for x, y in corners]
        return quads(np.array([points]), Tag.ROAD_LINE, LINE_WHITE)


class Signal(NamedTuple):
    """A traffic light's place, and the lanes that it stops."""

    id: str
    pose: Pose
    """As in CARLA, x points across the lanes."""
    stop_zones: list[StopZone]
    overhead: bool
    """It hangs over a lane, and so has no pole."""

    def trigger_volume(self) -> tuple[Vector, Vector]:
        """The centre and extent of a box over the zones, from which the client finds the stop waypoints."""
        first = self.stop_zones[0]
        stop_zones = [
            each for each in self.stop_zones if cos(radians(each.pose.yaw - first.pose.yaw)) > _SAME_WAY
        ]
        offsets = np.array([each.pose[:3] for each in stop_zones]) - self.pose[:3]
        local = offsets @ np.transpose(self.pose.axes())
        x, y, z = ((local.min(axis=0) + local.max(axis=0)) / 2).tolist()
        return (x, y, z + 1.0), (float(np.ptp(local[:, 0])) / 2 + first.width_m / 4, _ZONE_HALF_LENGTH_M, 1.0)


Phases = list[list[Signal]]


def find_junctions(document: Element, town: Any, ground: Ground) -> list[Phases]:
    """For each junction, the sets of signals that are green together."""
    references = defaultdict(list)
    for landmark in town.get_all_landmarks_of_type(_TRAFFIC_LIGHT):
        references[landmark.id].append(landmark)
    found = (_signal(town, ground, references[name]) for name in sorted(references))
    signals = {signal.id: signal for signal in found if signal.stop_zones}
    controllers = {each.get("id"): each for each in document.iterfind("controller")}
    junctions = []
    for junction in document.iterfind("junction"):
        phases = []
        for entry in junction.iterfind("controller"):
            names = [each.get("signalId", "") for each in controllers.get(entry.get("id"), ())]
            phases.append([signals.pop(name) for name in names if name in signals])
        junctions.append([phase for phase in phases if phase])
    return [phases for phases in junctions if phases] + [[[signal]] for signal in signals.values()]


def _signal(town: Any, ground: Ground, references: list[Any]) -> Signal:
    lanes = {(each.road_id, each.lane_id): each for mark in references for each in _approaches(town, mark)}
    stop_zones = [StopZone(pose_of(lanes[key].transform), lanes[key].lane_width) for key in sorted(lanes)]
    at = references[0].transform.location
    lane_z, lane_yaw = (stop_zones[0].pose.z, stop_zones[0].pose.yaw) if stop_zones else (at.z, 0.0)
    pose = Pose(at.x, at.y, ground.under(at.x, at.y, lane_z)[0]).carry(Pose(yaw=lane_yaw + 90))
    lane = town.get_waypoint(carla.Location(*pose[:3]), project_to_road=False)
    return Signal(references[0].id, pose, stop_zones, lane is not None)


def _approaches(town: Any, landmark: Any) -> Iterator[Any]:
    """Waypoints a little before the lanes that a reference to a signal is valid for."""
    for bounds in landmark.get_lane_validities():
        for lane_id in range(min(bounds), max(bounds) + 1):
            waypoint = lane_id and town.get_waypoint_xodr(landmark.road_id, lane_id, landmark.s)
            if not waypoint or waypoint.lane_type != carla.LaneType.Driving:
                continue
            if waypoint.is_junction:  # Vehicles wait before the junction, wherever in it the reference is.
                waypoint = _entrance(waypoint)
            yield from waypoint.previous(_ZONE_SETBACK_M)[:1] or [waypoint]


def _entrance(waypoint: Any) -> Any:
    for _ in range(200):
        before = waypoint.previous(0.25)
        if not before or not before[0].is_junction:
            break
        waypoint = before[0]
    return waypoint


def pose_of(transform: Any) -> Pose:
    at, turn = transform.location, transform.rotation
    return Pose(at.x, at.y, at.z, (turn.pitch + 180) % 360 - 180, (turn.yaw + 180) % 360 - 180)
