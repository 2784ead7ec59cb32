"""Poses and footprints in CARLA's frame: metres, degrees, x forward, y right, z up."""

from math import asin, atan2, cos, degrees, hypot, radians, sin
from typing import NamedTuple

from simdeck.standins.carla import RefusedError

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)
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


class Footprint(NamedTuple):
    """An upright box, seen from above, with the heights between which it is solid."""

    x: float
    y: float
    cos_yaw: float
    sin_yaw: float
    half_length: float
    half_width: float
    bottom: float
    top: float

    @classmethod
    def at(cls, pose: Pose, extent: Vector, centre_z: float) -> "Footprint":
        yaw, z = radians(pose.yaw), pose.z + centre_z
        return cls(pose.x, pose.y, cos(yaw), sin(yaw), extent[0], extent[1], z - extent[2], z + extent[2])

    def circle(self, margin_m: float = 0.0) -> Vector:
        """The centre and radius of a circle around it."""
        return self.x, self.y, hypot(self.half_length, self.half_width) + margin_m


def overlap(a: Footprint, b: Footprint) -> Vector | None:
    """The shortest way for `a` out of `b`, as (direction x, direction y, metres); None if they are apart."""
    ax, ay, ac, as_, a_length, a_width, a_bottom, a_top = a
    bx, by, bc, bs, b_length, b_width, b_bottom, b_top = b
    if a_bottom >= b_top or b_bottom >= a_top:
        return None
    along, across = abs(ac * bc + as_ * bs), abs(ac * bs - as_ * bc)
    shortest = None
    for ux, uy, reach in (
        (bc, bs, b_length + a_length * along + a_width * across),
        (-bs, bc, b_width + a_length * across + a_width * along),
        (ac, as_, a_length + b_length * along + b_width * across),
        (-as_, ac, a_width + b_length * across + b_width * along),
    ):
        apart = (ax - bx) * ux + (ay - by) * uy
        depth = reach - abs(apart)
        if depth <= 0:
            return None
        if shortest is None or depth < shortest[2]:
            shortest = (ux, uy, depth) if apart >= 0 else (-ux, -uy, depth)
    return shortest
