"""The byte layouts of CARLA 0.9.16's streams: little-endian and packed."""

from enum import IntEnum
from struct import Struct

from simdeck.standins.carla.geometry import Pose

VERSION = "0.9.16"
WORLD_STREAM_ID = 1  # A sensor's stream has the id of its actor.


class Stream(IntEnum):
    """Positions in the client's list of sensors, which differs between versions."""

    COLLISION = 0
    DEPTH = 1
    GNSS = 4
    IMU = 5
    LIDAR = 11
    RGB = 13
    SEMANTIC = 14
    WORLD = 17


STREAM_ID = Struct("<I")
# Episode, wall time, step, map origin, whether the map has changed.
WORLD_HEADER = Struct("<Qdf3iI")
# Id, 1 for active, pose, velocity, angular velocity, acceleration, and one of the next three.
ACTOR_STATE = Struct("<IB15f54s")
# Control, speed limit in km/h, the light's colour, whether at a light, the light's id, failure.
VEHICLE_STATE = Struct("<3f3?ifB?IB")
# Direction, speed, jump.
WALKER_STATE = Struct("<4f?")
# Signal id, green, yellow, red and elapsed seconds, pole index, frozen, colour.
LIGHT_STATE = Struct("<32s4fI?B")
# Width, height, field of view.
IMAGE_HEADER = Struct("<IIf")

_MESSAGE_HEADER = Struct("<IQQd6f")
_TOKEN = Struct("<IHBB16x")
_TCP, _HOST_OF_THE_CLIENT = 1, 0


def message(kind: Stream, frame: int, time_s: float, pose: Pose, payload: bytes) -> bytes:
    length = _MESSAGE_HEADER.size - STREAM_ID.size + len(payload)
    return _MESSAGE_HEADER.pack(length, kind, frame, time_s, *pose) + payload


def token(stream_id: int, port: int) -> bytes:
    """Tells a client where to subscribe."""
    return _TOKEN.pack(stream_id, port, _TCP, _HOST_OF_THE_CLIENT)
