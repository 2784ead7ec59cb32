"""Poses in CARLA's frame: metres, degrees, x forward, y right, z up."""

from cmath import rect
from math import asin, atan2, cos, degrees, radians, sin
from typing import Any, NamedTuple

from simdeck.driving.physics.vectors import Vector
from simdeck.driving.road_users import CAR, RoadUser
from simdeck.kernels import new_table
from simdeck.standins.carla import RefusedError

_LARGEST = 1e9  # Sums of these still fit the protocol's 32-bit floats.


def checked(*values: float) -> tuple[float, ...]:
    for value in values:
        if not abs(value) < _LARGEST:  # NaN too.
            raise RefusedError(f"expected finite numbers below {_LARGEST:g}, not {values}")
    return values


class Pose(NamedTuple):
    """A position in metres and a rotation in degrees."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    roll: float = 0.0

    def axes(self) -> tuple[Vector, Vector, Vector]:
        """The unit vectors forward, right and up."""
        cp, sp = cos(radians(self.pitch)), sin(radians(self.pitch))
        cy, sy = cos(radians(self.yaw)), sin(radians(self.yaw))
        cr, sr = cos(radians(self.roll)), sin(radians(self.roll))
        return (
            (cp * cy, cp * sy, sp),
            (cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, -cp * sr),
            (-cy * sp * cr - sy * sr, -sy * sp * cr + cy * sr, cp * cr),
        )

    def carry(self, local: "Pose") -> "Pose":
        """Where something is that has the pose `local` relative to this one."""
        if not (self.pitch or self.roll):
            c, s = cos(radians(self.yaw)), sin(radians(self.yaw))
            x, y = self.x + c * local.x - s * local.y, self.y + s * local.x + c * local.y
            return Pose(x, y, self.z + local.z, local.pitch, wrapped(self.yaw + local.yaw), local.roll)
        axes = self.axes()
        x, y, z = _combine(axes, local[:3])
        forward, right, up = (_combine(axes, axis) for axis in local.axes())
        pitch = degrees(asin(max(-1.0, min(1.0, forward[2]))))
        yaw, roll = degrees(atan2(forward[1], forward[0])), degrees(atan2(-right[2], up[2]))
        return Pose(self.x + x, self.y + y, self.z + z, pitch, yaw, roll)


def _combine(axes: tuple[Vector, Vector, Vector], weights: Vector) -> Vector:
    (f, r, u), (a, b, c) = axes, weights
    return a * f[0] + b * r[0] + c * u[0], a * f[1] + b * r[1] + c * u[1], a * f[2] + b * r[2] + c * u[2]


def wrapped(angle_deg: float) -> float:
    return angle_deg if -180 <= angle_deg <= 180 else (angle_deg + 180) % 360 - 180


def solid(pose: Pose, extent: Vector, bottom: float) -> Any:
    """An upright box as a `RoadUser`, whose y points the other way."""
    place = {"position": complex(pose.x, -pose.y), "direction": rect(1.0, -radians(pose.yaw)), "z": bottom}
    size = {"half_length_m": extent[0], "half_width_m": extent[1], "height_m": 2 * extent[2]}
    return new_table(RoadUser, kind=CAR, **place, **size)[0]
