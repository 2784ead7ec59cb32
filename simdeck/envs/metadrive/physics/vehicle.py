"""One frame of a car, as Bullet's raycast vehicle has it: a rigid box on four sprung rays with tyres.

The sums are made in the car's own axes, where its inertia is diagonal.
"""

import math

from simdeck.envs.metadrive.physics.bodies import Row, axes_of
from simdeck.envs.metadrive.physics.vectors import (
    ZERO,
    Axes,
    Vector,
    cross,
    dot,
    plus,
    scaled,
    times,
    to_local,
    to_world,
)
from simdeck.kernels import inner

Wheel = tuple[Vector, float, bool]
"""Where a wheel meets the ground, its spring's force, and whether it does meet it."""

GRAVITY = 9.81
PUSH_OUT = 0.2  # The share of an overlap that Bullet's contacts undo in a frame.

# MetaDrive's suspension, per kilogram of car, and Bullet's defaults.
_REST_M, _TRAVEL_M, _STIFFNESS, _MAX_SPRING_FORCE = 0.4, 0.15, 40.0, 6000.0
_COMPRESSION_DAMPING, _RELAXATION_DAMPING = 1.2, 4.8
_ROLL_INFLUENCE, _SIDE_GRIP_PER_FRAME = 0.5, 0.2
_GROUND_FRICTION = 0.45
_GROUND_PASSES = 4


@inner
def move_car(car: Row, frame_s: float) -> None:
    """Bullet's order: gravity, contacts, motion, and then springs and tyres at the new pose."""
    inverse_inertia = car.inverse_pitch_inertia, car.inverse_roll_inertia, car.inverse_yaw_inertia
    velocity = car.vx, car.vy, car.vz - GRAVITY * frame_s
    spin = car.pitch_rate, car.roll_rate, car.yaw_rate
    momentum = spin[0] / inverse_inertia[0], spin[1] / inverse_inertia[1], spin[2] / inverse_inertia[2]
    spin = plus(spin, times(cross(spin, momentum), scaled(inverse_inertia, -frame_s)))
    velocity, spin = _meet_ground(car, inverse_inertia, velocity, spin, frame_s)
    axes = _integrate(car, velocity, spin, frame_s)

    up = axes[0][2], axes[1][2], axes[2][2]
    wheels = (
        _wheel(car, up, velocity[2], spin, car.half_track_m, car.front_axle_m),
        _wheel(car, up, velocity[2], spin, -car.half_track_m, car.front_axle_m),
        _wheel(car, up, velocity[2], spin, car.half_track_m, -car.rear_axle_m),
        _wheel(car, up, velocity[2], spin, -car.half_track_m, -car.rear_axle_m),
    )
    lift, lift_arm = 0.0, ZERO
    for number in range(4):
        arm, force, _ = wheels[number]
        impulse = min(force, _MAX_SPRING_FORCE) * frame_s
        lift, lift_arm = lift + impulse, plus(lift_arm, scaled(arm, impulse))
    velocity = velocity[0], velocity[1], velocity[2] + lift * car.inverse_mass
    spin = plus(spin, times(cross(lift_arm, up), inverse_inertia))

    motion = to_local(axes, velocity), spin
    front_axle, rear_axle = _level((car.steering_cos, car.steering_sin, 0.0), up), _level((1.0, 0.0, 0.0), up)
    push, turn = ZERO, ZERO
    for number in range(4):
        if wheels[number][2]:
            axle = front_axle if number < 2 else rear_axle
            tyre = _tyre(car, inverse_inertia, motion, wheels[number], axle, up, frame_s)
            push, turn = plus(push, tyre[0]), plus(turn, tyre[1])
    car.vx, car.vy, car.vz = plus(velocity, to_world(axes, scaled(push, car.inverse_mass)))
    car.pitch_rate, car.roll_rate, car.yaw_rate = plus(spin, times(turn, inverse_inertia))


@inner
def _integrate(car: Row, velocity: Vector, spin: Vector, frame_s: float) -> Axes:
    car.x, car.y, car.z = plus((car.x, car.y, car.z), scaled(velocity, frame_s))
    half_turn, axis = scaled(spin, frame_s / 2), (car.qx, car.qy, car.qz)
    w = car.qw - dot(half_turn, axis)
    axis = plus(plus(axis, scaled(half_turn, car.qw)), cross(axis, half_turn))
    norm = 1 / math.sqrt(w * w + dot(axis, axis))
    car.qw, (car.qx, car.qy, car.qz) = w * norm, scaled(axis, norm)
    axes = axes_of(car.qw, car.qx, car.qy, car.qz)
    norm = 1 / math.sqrt(axes[1][0] ** 2 + axes[1][1] ** 2)
    car.forward_x, car.forward_y = axes[1][0] * norm, axes[1][1] * norm
    return axes


@inner
def _wheel(car: Row, up: Vector, climb_m_s: float, spin: Vector, right_m: float, forward_m: float) -> Wheel:
    slant = 1 / up[2]
    ray_m = (car.z + dot(up, (right_m, forward_m, car.hub_height_m))) * slant
    arm = right_m, forward_m, car.hub_height_m - ray_m
    if not 0 <= ray_m <= _REST_M + car.tyre_radius_m:
        return arm, 0.0, False
    squeeze_m = min(_REST_M + car.tyre_radius_m - ray_m, _TRAVEL_M)
    rate_m_s = (climb_m_s + dot(cross(spin, arm), up)) * slant
    damping = _COMPRESSION_DAMPING if rate_m_s < 0 else _RELAXATION_DAMPING
    return arm, max((_STIFFNESS * squeeze_m * slant - damping * rate_m_s) * car.mass_kg, 0.0), True


@inner
def _level(direction: Vector, up: Vector) -> Vector:
    rise = dot(direction, up)
    return scaled(plus(direction, scaled(up, -rise)), 1 / math.sqrt(1 - rise * rise))


@inner
def _stopping_impulse(
    car: Row, inverse_inertia: Vector, motion: tuple[Vector, Vector], arm: Vector, direction: Vector
) -> float:
    """The impulse at `arm` that would stop that point of the car from moving in `direction`."""
    lever = cross(arm, direction)
    speed_m_s = dot(motion[0], direction) + dot(motion[1], lever)
    impulse: float = -speed_m_s / (car.inverse_mass + dot(lever, times(lever, inverse_inertia)))
    return impulse


@inner
def _tyre(
    car: Row,
    inverse_inertia: Vector,
    motion: tuple[Vector, Vector],
    wheel: Wheel,
    axle: Vector,
    up: Vector,
    frame_s: float,
) -> tuple[Vector, Vector]:
    """A tyre's impulse on the car, and its moment."""
    arm, load, _ = wheel
    ahead = cross(up, axle)
    sideways = _SIDE_GRIP_PER_FRAME * _stopping_impulse(car, inverse_inertia, motion, arm, axle)
    if car.engine_force != 0:  # Bullet ignores the brake of a driven wheel.
        forwards = car.engine_force * frame_s
    else:
        # Each wheel tries to stop the whole car, so a braked car at rest trembles, as it does in Bullet.
        forwards = _stopping_impulse(car, inverse_inertia, motion, arm, ahead)
        forwards = min(max(forwards, -car.brake_impulse), car.brake_impulse)
    grip, demand_squared = load * frame_s * car.tyre_friction, (forwards / 2) ** 2 + sideways**2
    if demand_squared > grip * grip:
        skid = grip / math.sqrt(demand_squared)
        forwards, sideways = forwards * skid, sideways * skid
    along, across = scaled(ahead, forwards), scaled(axle, sideways)
    side_arm = arm[0], arm[1], arm[2] * _ROLL_INFLUENCE
    return plus(along, across), plus(cross(arm, along), cross(side_arm, across))


@inner
def _meet_ground(
    car: Row, inverse_inertia: Vector, velocity: Vector, spin: Vector, frame_s: float
) -> tuple[Vector, Vector]:
    """Stop the chassis' corners at the ground, which they reach when a car is dropped."""
    tilt = 2 * math.sqrt(car.qx * car.qx + car.qy * car.qy)
    if car.z > tilt * car.reach_m:
        return velocity, spin
    axes = axes_of(car.qw, car.qx, car.qy, car.qz)
    up, local = (axes[0][2], axes[1][2], axes[2][2]), to_local(axes, velocity)
    for corner in range(4 * _GROUND_PASSES):
        arm = (corner % 2 - 0.5) * car.width_m, (corner // 2 % 2 - 0.5) * car.length_m, 0.0
        depth_m = -car.z - dot(arm, up)
        if depth_m < 0:
            continue
        wanted = scaled(up, -PUSH_OUT * depth_m / frame_s)
        support = _stopping_impulse(car, inverse_inertia, (plus(local, wanted), spin), arm, up)
        if support > 0:
            impulse, most = scaled(up, support), _GROUND_FRICTION * support
            for direction in (_level((1.0, 0.0, 0.0), up), _level((0.0, 1.0, 0.0), up)):
                drag = _stopping_impulse(car, inverse_inertia, (local, spin), arm, direction)
                impulse = plus(impulse, scaled(direction, min(max(drag, -most), most)))
            local = plus(local, scaled(impulse, car.inverse_mass))
            spin = plus(spin, times(cross(arm, impulse), inverse_inertia))
    return to_world(axes, local), spin
