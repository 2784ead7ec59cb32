"""The table of bodies: cars and obstacles.

A body's own axes point right, forward and up. Its origin is its centre of mass, which MetaDrive puts
in the middle of the chassis' floor.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.physics.vectors import Axes
from simdeck.envs.metadrive.traffic.vehicles import Model
from simdeck.kernels import inner, kernel

Table = NDArray[Any]
Row = Any

ABSENT, CAR, BARRIER, POST, WRECK = range(5)
"""The kinds of body. A barrier is a fixed box, a post a fixed cylinder, and a wreck a fixed car.

MetaDrive fixes a body but leaves it its mass. So a hit gives it a velocity, with which it resists no further,
and it stays where it is: a car drives through a cone.

An absent row is skipped.
"""

_SHAPE = ("length_m", "width_m", "height_m", "reach_m")  # `reach_m` is the radius of a circle around it.
_MASS = ("mass_kg", "inverse_mass", "inverse_pitch_inertia", "inverse_roll_inertia", "inverse_yaw_inertia")
_WHEELS = ("front_axle_m", "rear_axle_m", "half_track_m", "hub_height_m", "tyre_radius_m", "tyre_friction")
_CONTROLS = ("steering_rad", "engine_force", "brake_impulse")
_POSE = ("x", "y", "z", "qw", "qx", "qy", "qz", "forward_x", "forward_y")
_MOTION = ("vx", "vy", "vz", "pitch_rate", "roll_rate", "yaw_rate")
# Panda3D reports a pose one frame late, and that is the pose that MetaDrive's drivers and sensors use.
_SHOWN = ("shown_x", "shown_y", "shown_heading", "shown_forward_x", "shown_forward_y")
_SHOWN_TILT = ("shown_qw", "shown_qx", "shown_qy", "shown_qz")

BODY = np.dtype(
    [
        *((name, "f8") for name in (*_POSE, *_MOTION, *_CONTROLS, *_SHAPE, *_MASS, *_WHEELS)),
        *((name, "f8") for name in (*_SHOWN, *_SHOWN_TILT)),
        ("steering_cos", "f8"),
        ("steering_sin", "f8"),
        # These two belong to the row and not to its body: they list the bodies in order along a line.
        ("sweep_m", "f8"),
        ("sweep_body", "i4"),
        ("kind", "i4"),
        ("still_frames", "i4"),
        ("hit_car", "?"),  # A contact sets these two, and their reader clears them.
        ("hit_obstacle", "?"),
    ],
    align=True,
)

# Kind, length, width, height and mass. A barrier lies across its lane.
_OBSTACLES = {
    "cone": (POST, 0.4, 0.4, 2.0, 2.0),
    "warning": (POST, 1.0, 1.0, 1.2, 1.0),
    "barrier": (BARRIER, 0.3, 2.0, 2.0, 10.0),
}


@cache
def car_body(model: Model) -> Table:
    """A read-only row to copy into a table, and then to `place`."""
    body = _body(CAR, model.length_m, model.width_m, model.height_m, model.mass_kg)
    width, length, height = model.width_m**2, model.length_m**2, model.height_m**2
    for axis, squares in (("pitch", length + height), ("roll", width + height), ("yaw", width + length)):
        body[f"inverse_{axis}_inertia"] = 12 / (model.mass_kg * squares)
    for field in ("front_axle_m", "rear_axle_m", "half_track_m", "tyre_radius_m", "tyre_friction"):
        body[field] = getattr(model, field)
    body["hub_height_m"] = model.tyre_radius_m - model.axle_drop_m
    body.flags.writeable = False
    return body


@cache
def obstacle_body(kind: str) -> Table:
    """As `car_body`, for a `cone`, `warning` or `barrier`."""
    body = _body(*_OBSTACLES[kind])
    squares = body["length_m"] ** 2 + body["width_m"] ** 2
    body["inverse_yaw_inertia"] = (16 if body["kind"] == POST else 12) / (body["mass_kg"] * squares)
    body.flags.writeable = False
    return body


def _body(kind: int, length_m: float, width_m: float, height_m: float, mass_kg: float) -> Table:
    body = np.zeros((), BODY)
    body["mass_kg"], body["inverse_mass"] = mass_kg, 1 / mass_kg
    body["kind"], body["length_m"], body["width_m"], body["height_m"] = kind, length_m, width_m, height_m
    body["reach_m"] = math.hypot(length_m, width_m) / 2
    return body


@kernel
def place(bodies: Table, number: int, x: float, y: float, z: float, heading: float) -> None:
    """Put a body down, level and at rest. MetaDrive starts a car with `z` at half its height."""
    body = bodies[number]
    body.x, body.y, body.z = x, y, z
    turn = (heading - math.pi / 2) / 2
    body.qw, body.qx, body.qy, body.qz = math.cos(turn), 0.0, 0.0, math.sin(turn)
    body.forward_x, body.forward_y = math.cos(heading), math.sin(heading)
    body.vx = body.vy = body.vz = body.pitch_rate = body.roll_rate = body.yaw_rate = 0.0
    body.still_frames, body.hit_car, body.hit_obstacle = 0, False, False
    show_pose(body)


@inner
def wreck(body: Row) -> None:
    """Fix a car where it is. As in MetaDrive, others still observe its velocity."""
    body.kind = WRECK


@inner
def is_car(body: Row) -> bool:
    """Whether others take it for a car."""
    return bool(body.kind == CAR or body.kind == WRECK)


@inner
def show_pose(body: Row) -> None:
    body.shown_x, body.shown_y = body.x, body.y
    body.shown_forward_x, body.shown_forward_y = body.forward_x, body.forward_y
    body.shown_heading = math.atan2(body.forward_y, body.forward_x)
    body.shown_qw, body.shown_qx, body.shown_qy, body.shown_qz = body.qw, body.qx, body.qy, body.qz


@inner
def axes_of(w: float, x: float, y: float, z: float) -> Axes:
    """The right, forward and up directions of a body with this quaternion."""
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )


@inner
def speed_kmh(body: Row) -> float:
    return 3.6 * math.sqrt(body.vx * body.vx + body.vy * body.vy)
