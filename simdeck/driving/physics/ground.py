"""A chassis that scrapes the ground, as it does when a car is dropped or starts on its belly.

Bullet finds only the lowest corner in a frame, and keeps a contact until it has lifted or slid away. Its
friction lasts that long, even with nothing pressing on it, so a slow car is held back more than a fast one.
"""

import math

from simdeck.driving.physics.bodies import Body, axes_of
from simdeck.driving.physics.vectors import Axes, Vector, cross, dot, plus, scaled, times, to_local, to_world
from simdeck.kernels import inlined, inner

PUSH_OUT = 0.2  # The share of an overlap that Bullet's contacts undo in a frame.
_FRICTION, _WARM_START, _PASSES = 0.45, 0.85, 10
_SETTLED_M_S = 1e-5
_BREAKING_SHARE = 0.02  # Of a body's size: a contact that has moved this far is dropped.
_UP, _ALONG_X, _ALONG_Y, _AT_X, _AT_Y = range(5)


@inlined
def stopping_impulse(
    car: Body, inverse_inertia: Vector, motion: tuple[Vector, Vector], arm: Vector, direction: Vector
) -> float:
    """The impulse at `arm` that would stop that point of the car from moving in `direction`."""
    lever = cross(arm, direction)
    speed_m_s = dot(motion[0], direction) + dot(motion[1], lever)
    impulse: float = -1.0 * speed_m_s / (car.inverse_mass + dot(lever, times(lever, inverse_inertia)))
    return impulse


@inlined
def is_near_ground(car: Body) -> bool:
    """False if no corner can have a contact."""
    tilt = 2 * math.sqrt(car.qx * car.qx + car.qy * car.qy)
    return car.ground_corners != 0 or car.z < (tilt + 2 * _BREAKING_SHARE) * car.reach_m


@inner
def meet_ground(car: Body, velocity: Vector, spin: Vector, frame_s: float) -> tuple[Vector, Vector]:
    """The car's velocity and spin after the impulses of its contacts with the ground."""
    axes = axes_of(car.qw, car.qx, car.qy, car.qz)
    _update_contacts(car, axes)
    # In the car's own axes, in the order of a contact's impulses.
    directions = (
        to_local(axes, (0.0, 0.0, 1.0)),
        to_local(axes, (1.0, 0.0, 0.0)),
        to_local(axes, (0.0, 1.0, 0.0)),
    )
    motion, impulses = (to_local(axes, velocity), spin), car.ground_contacts
    for corner in range(4):
        for row in range(3 * (car.ground_corners >> corner & 1)):
            impulses[corner, row] *= _WARM_START
            motion = _pushed(car, motion, _arm(car, corner), scaled(directions[row], impulses[corner, row]))
    for _ in range(_PASSES):
        before = motion
        for corner in range(4):
            if car.ground_corners >> corner & 1:
                height_m = car.z + dot(_arm(car, corner), directions[_UP])
                climb_m_s = -height_m / frame_s * (1.0 if height_m > 0 else PUSH_OUT)
                motion = _improve(car, motion, corner, _UP, directions[_UP], climb_m_s)
        for corner in range(4):
            if car.ground_corners >> corner & 1 and impulses[corner, _UP] > 0:
                motion = _improve(car, motion, corner, _ALONG_Y, directions[_ALONG_Y], 0.0)
                motion = _improve(car, motion, corner, _ALONG_X, directions[_ALONG_X], 0.0)
        change = plus(motion[0], scaled(before[0], -1.0))
        if dot(change, change) < _SETTLED_M_S**2:
            break
    return to_world(axes, motion[0]), motion[1]


@inner
def _update_contacts(car: Body, axes: Axes) -> None:
    """Drop the contacts that have broken, and note the lowest corner if it is near the ground."""
    breaking_m = _BREAKING_SHARE * (math.hypot(car.reach_m, car.height_m / 2) + car.height_m / 2)
    lowest = (axes[0][2] <= 1e-9) + 2 * (axes[1][2] <= 1e-9)
    for corner in range(4):
        x, y, z = plus((car.x, car.y, car.z), to_world(axes, _arm(car, corner)))
        contact = car.ground_contacts[corner]
        if z > breaking_m or math.hypot(x - contact[_AT_X], y - contact[_AT_Y]) > breaking_m:
            car.ground_corners &= ~(1 << corner)
        if corner == lowest and z < breaking_m:
            if not car.ground_corners >> corner & 1:
                contact[_UP] = contact[_ALONG_X] = contact[_ALONG_Y] = 0.0
            car.ground_corners, contact[_AT_X], contact[_AT_Y] = car.ground_corners | 1 << corner, x, y


@inner
def _improve(
    car: Body, motion: tuple[Vector, Vector], corner: int, row: int, direction: Vector, wanted_m_s: float
) -> tuple[Vector, Vector]:
    """Change one impulse, within its limits, to give the corner that speed in its direction."""
    inverse_inertia = car.inverse_pitch_inertia, car.inverse_roll_inertia, car.inverse_yaw_inertia
    contact, relative = (
        car.ground_contacts[corner],
        (plus(motion[0], scaled(direction, -wanted_m_s)), motion[1]),
    )
    impulse = contact[row] + stopping_impulse(car, inverse_inertia, relative, _arm(car, corner), direction)
    most = math.inf if row == _UP else _FRICTION * contact[_UP]
    change = min(max(impulse, 0.0 if row == _UP else -most), most) - contact[row]
    contact[row] += change
    return _pushed(car, motion, _arm(car, corner), scaled(direction, change))


@inner
def _pushed(car: Body, motion: tuple[Vector, Vector], arm: Vector, impulse: Vector) -> tuple[Vector, Vector]:
    inverse_inertia = car.inverse_pitch_inertia, car.inverse_roll_inertia, car.inverse_yaw_inertia
    spin = plus(motion[1], times(cross(arm, impulse), inverse_inertia))
    return plus(motion[0], scaled(impulse, car.inverse_mass)), spin


@inlined
def _arm(car: Body, corner: int) -> Vector:
    return (corner % 2 - 0.5) * car.width_m, (corner // 2 - 0.5) * car.length_m, 0.0
