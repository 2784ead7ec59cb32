"""A town's traffic lights as a server has them: each with a pose, stop lines and a trigger volume."""

from math import cos, radians
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from simdeck.driving.physics.vectors import Vector
from simdeck.envs.carla.towns import signals
from simdeck.standins.carla.geometry import Pose, solid, wrapped
from simdeck.standins.carla.rendering.meshes import Tag, Triangles, quads
from simdeck.standins.carla.towns.ground import Ground
from simdeck.standins.carla.towns.roads import LINE_LIFT_M, LINE_WHITE

_ZONE_HALF_LENGTH_M = 1.5
_STOP_LINE_M = 0.4
_SAME_WAY = 0.7  # The cosine between lanes that count as one approach.


class StopZone(NamedTuple):
    """The middle of the stretch of a lane in which a vehicle is at the light."""

    pose: Pose
    width_m: float

    def solid(self) -> Any:
        return solid(self.pose, (_ZONE_HALF_LENGTH_M, self.width_m / 4, 1.5), self.pose.z - 1)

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
    junctions = signals.find_lights(document, town)
    return [[[_signal(each, ground) for each in phase] for phase in phases] for phases in junctions]


def _signal(light: signals.Signal, ground: Ground) -> Signal:
    stop_zones = [StopZone(pose_of(each.transform), each.lane_width) for each in light.stops]
    at = light.location
    pose = Pose(at.x, at.y, ground.under(at.x, at.y, at.z)[0], yaw=wrapped(stop_zones[0].pose.yaw + 90))
    return Signal(light.id, pose, stop_zones, light.overhead)


def pose_of(transform: Any) -> Pose:
    at, turn = transform.location, transform.rotation
    return Pose(at.x, at.y, at.z, (turn.pitch + 180) % 360 - 180, (turn.yaw + 180) % 360 - 180)
