"""The table of bodies: cars, people and obstacles.

A body's own axes point right, forward and up. Its origin is its centre of mass, which MetaDrive puts
in the middle of the chassis' floor.
"""

import math
from typing import Annotated, Any, Protocol

from simdeck.driving.physics.models import MODELS, Model
from simdeck.driving.physics.vectors import Axes
from simdeck.kernels import Array, inlined, inner, kernel, new_table, table_of

ABSENT, CAR, BARRIER, POST, WRECK, SCRIPTED_CAR, WALKER, CYCLIST = range(8)
"""The kinds of body. An absent row is skipped. The last three have no wheels, and glide at their velocity.

A barrier is a fixed box, a post a fixed cylinder, and a wreck a fixed car. MetaDrive fixes a body but leaves
it its mass. So a hit gives it a velocity, with which it resists no further: a car drives through a cone.
"""


class Body(Protocol):
    """A rigid body. The `shown` pose is a frame old, as Panda3D reports it to drivers and sensors."""

    x: float
    y: float
    z: float
    qw: float
    qx: float
    qy: float
    qz: float
    forward_x: float
    forward_y: float
    vx: float
    vy: float
    vz: float
    speed_kmh: float
    pitch_rate: float
    roll_rate: float
    yaw_rate: float
    steering_rad: float
    steering_cos: float
    steering_sin: float
    engine_force: float
    brake_impulse: float
    length_m: float
    width_m: float
    height_m: float
    reach_m: float  # The radius of a circle around it.
    mass_kg: float
    inverse_mass: float
    inverse_pitch_inertia: float
    inverse_roll_inertia: float
    inverse_yaw_inertia: float
    front_axle_m: float
    rear_axle_m: float
    half_track_m: float
    hub_height_m: float
    tyre_radius_m: float
    tyre_friction: float
    shown_x: float
    shown_y: float
    shown_heading: float
    shown_forward_x: float
    shown_forward_y: float
    shown_qw: float
    shown_qx: float
    shown_qy: float
    shown_qz: float
    # These two belong to the row and not to its body: they list the bodies in order along a line.
    sweep_m: float
    sweep_body: int
    kind: int
    still_frames: int
    # A contact sets these, and their reader clears them.
    hit_car: bool
    hit_obstacle: bool
    hit_human: bool
    ground_corners: int  # A bit for each corner of the chassis' floor that Bullet keeps a contact for.
    ground_contacts: Annotated[Array, "f8", (4, 5)]  # Its impulses up and along x and y, and its x and y.


# Kind, length, width, height and mass. A barrier lies across its lane.
_WHEELLESS = {
    "cone": (POST, 0.4, 0.4, 2.0, 2.0),
    "warning": (POST, 1.0, 1.0, 1.2, 1.0),
    "barrier": (BARRIER, 0.3, 2.0, 2.0, 10.0),
    "pedestrian": (WALKER, 0.7, 0.7, 1.75, 70.0),
    "cyclist": (CYCLIST, 1.75, 0.4, 1.75, 80.0),
}


def _car(model: Model) -> Any:
    body = _body(CAR, model.length_m, model.width_m, model.height_m, model.mass_kg)
    width, length, height = model.width_m**2, model.length_m**2, model.height_m**2
    for axis, squares in (("pitch", length + height), ("roll", width + height)):
        body[f"inverse_{axis}_inertia"] = 12 / (model.mass_kg * squares)
    for field in ("front_axle_m", "rear_axle_m", "half_track_m", "tyre_radius_m", "tyre_friction"):
        body[field] = getattr(model, field)
    body["hub_height_m"] = model.tyre_radius_m - model.axle_drop_m
    return body


def _body(kind: int, length_m: float, width_m: float, height_m: float, mass_kg: float) -> Any:
    body = new_table(Body, kind=kind, length_m=length_m, width_m=width_m, height_m=height_m, mass_kg=mass_kg)
    body["inverse_mass"], body["reach_m"] = 1 / mass_kg, math.hypot(length_m, width_m) / 2
    body["inverse_yaw_inertia"] = (16 if kind in (POST, WALKER) else 12) / (
        mass_kg * (length_m**2 + width_m**2)
    )
    return body


MODEL_NAMES = (*(model.name for model in MODELS), *_WHEELLESS)
MODEL_BODIES = table_of(Body, [*map(_car, MODELS), *(_body(*each) for each in _WHEELLESS.values())]).ravel()
"""For each of `MODEL_NAMES`, a row to copy into a table, and then to `place`."""


@kernel
def place(body: Body, x: float, y: float, z: float, heading: float) -> None:
    """Put a body down, level and at rest. MetaDrive starts a car with `z` at half its height."""
    body.x, body.y, body.z = x, y, z
    turn = (heading - math.pi / 2) / 2
    body.qw, body.qx, body.qy, body.qz = math.cos(turn), 0.0, 0.0, math.sin(turn)
    body.forward_x, body.forward_y = math.cos(heading), math.sin(heading)
    body.vx = body.vy = body.vz = body.speed_kmh = body.pitch_rate = body.roll_rate = body.yaw_rate = 0.0
    body.still_frames = body.ground_corners = 0
    body.hit_car = body.hit_obstacle = body.hit_human = False
    show_pose(body)


@inner
def is_car(body: Body) -> bool:
    """Whether others take it for a car."""
    return body.kind == CAR or body.kind == WRECK or body.kind == SCRIPTED_CAR


@inner
def is_round(body: Body) -> bool:
    """Whether it is a cylinder, and not a box."""
    return body.kind == POST or body.kind == WALKER


@inlined
def velocity_of(body: Body) -> tuple[float, float]:
    """How it really moves. A wreck or an obstacle stays where it is, whatever velocity it was left with."""
    return (body.vx, body.vy) if body.kind == CAR or body.kind >= SCRIPTED_CAR else (0.0, 0.0)


@inlined
def forward_speed(body: Body) -> float:
    """In m/s, and negative in reverse."""
    return body.vx * body.shown_forward_x + body.vy * body.shown_forward_y


@inner
def show_pose(body: Body) -> None:
    """Let drivers and sensors see the present pose."""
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
