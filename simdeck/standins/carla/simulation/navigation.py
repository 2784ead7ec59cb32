"""The inertial measurement unit and the satellite receiver. Neither has noise."""

from math import radians, tau
from typing import Any

import carla
import msgpack
import numpy as np

from simdeck.driving.physics.vectors import ZERO
from simdeck.standins.carla.protocol.wire import Stream
from simdeck.standins.carla.simulation.actors import Actor, Body
from simdeck.standins.carla.simulation.motion import GRAVITY_MS2


class Instrument(Actor):
    """Base class of the sensors that report a few numbers at every tick."""

    stream: Stream

    def reading(self, town_map: Any) -> bytes:
        raise NotImplementedError


class Imu(Instrument):
    """Gives its parent's acceleration and turning in its own frame, and its heading from north (-y)."""

    stream = Stream.IMU

    def reading(self, town_map: Any) -> bytes:
        pose, body = self.world_pose(), self.parent if isinstance(self.parent, Body) else None
        axes = np.array(pose.axes())
        push = axes @ np.add(body.acceleration if body else ZERO, (0.0, 0.0, GRAVITY_MS2))
        turn = axes[:, 2] * radians(body.yaw_rate_deg_s if body else 0.0)
        return bytes(msgpack.packb([push.tolist(), turn.tolist(), radians(pose.yaw + 90) % tau]))


class Gnss(Instrument):
    """Gives its place by the map's geographic reference."""

    stream = Stream.GNSS

    def reading(self, town_map: Any) -> bytes:
        place = town_map.transform_to_geolocation(carla.Location(*self.world_pose()[:3]))
        return bytes(msgpack.packb([place.latitude, place.longitude, place.altitude]))
