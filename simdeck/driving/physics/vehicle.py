"""One frame of a car, as Bullet's raycast vehicle has it: a rigid box on four sprung rays with tyres.

The sums are made in the car's own axes, where its inertia is diagonal. The wheels are worked out together,
as quads: front right, front left, rear right and rear left.
"""

import math

from simdeck.driving.physics.bodies import Body, axes_of
from simdeck.driving.physics.ground import is_near_ground, meet_ground, stopping_impulse
from simdeck.driving.physics.quads import Quad, if_less, quad, root, total
from simdeck.driving.physics.vectors import Vector, cross, dot, plus, scaled, times, to_local, to_world
from simdeck.kernels import inlined, inner

GRAVITY = 9.81

# MetaDrive's suspension, per kilogram of car, and Bullet's defaults.
_REST_M, _TRAVEL_M, _STIFFNESS, _MAX_SPRING_FORCE = 0.4, 0.15, 40.0, 6000.0
_COMPRESSION_DAMPING, _RELAXATION_DAMPING = 1.2, 4.8
_ROLL_INFLUENCE, _SIDE_GRIP_PER_FRAME = 0.5, 0.2


@inner
def move_car(car: Body, frame_s: float) -> None:
    """The first half of Bullet's frame: gravity, contacts and motion."""
    inverse_inertia = car.inverse_pitch_inertia, car.inverse_roll_inertia, car.inverse_yaw_inertia
    velocity = car.vx, car.vy, car.vz - GRAVITY * frame_s
    spin = car.pitch_rate, car.roll_rate, car.yaw_rate
    momentum = spin[0] / inverse_inertia[0], spin[1] / inverse_inertia[1], spin[2] / inverse_inertia[2]
    spin = plus(spin, times(cross(spin, momentum), scaled(inverse_inertia, -frame_s)))
    if is_near_ground(car):
        velocity, spin = meet_ground(car, velocity, spin, frame_s)
    car.vx, car.vy, car.vz = velocity
    car.pitch_rate, car.roll_rate, car.yaw_rate = spin
    _integrate(car, velocity, spin, frame_s)


@inner
def apply_wheels(car: Body, frame_s: float) -> None:
    """The second half: springs and tyres, at the new pose."""
    inverse_inertia = car.inverse_pitch_inertia, car.inverse_roll_inertia, car.inverse_yaw_inertia
    velocity, spin = (car.vx, car.vy, car.vz), (car.pitch_rate, car.roll_rate, car.yaw_rate)
    axes = axes_of(car.qw, car.qx, car.qy, car.qz)
    norm = 1 / math.sqrt(axes[1][0] ** 2 + axes[1][1] ** 2)
    car.forward_x, car.forward_y = axes[1][0] * norm, axes[1][1] * norm
    up = axes[0][2], axes[1][2], axes[2][2]
    arms, loads = _springs(car, up, velocity[2], spin)
    lifts = _least(loads, _MAX_SPRING_FORCE) * frame_s
    velocity = velocity[0], velocity[1], velocity[2] + total(lifts) * car.inverse_mass
    spin = plus(spin, times(cross(_totals(scaled(arms, lifts)), up), inverse_inertia))

    push, turn = _tyres(car, inverse_inertia, (to_local(axes, velocity), spin), arms, loads, up, frame_s)
    car.vx, car.vy, car.vz = plus(velocity, to_world(axes, scaled(push, car.inverse_mass)))
    car.pitch_rate, car.roll_rate, car.yaw_rate = plus(spin, times(turn, inverse_inertia))


@inlined
def _integrate(car: Body, velocity: Vector, spin: Vector, frame_s: float) -> None:
    car.x, car.y, car.z = plus((car.x, car.y, car.z), scaled(velocity, frame_s))
    half_turn, axis = scaled(spin, frame_s / 2), (car.qx, car.qy, car.qz)
    w = car.qw - dot(half_turn, axis)
    axis = plus(plus(axis, scaled(half_turn, car.qw)), cross(axis, half_turn))
    norm = 1 / math.sqrt(w * w + dot(axis, axis))
    car.qw, (car.qx, car.qy, car.qz) = w * norm, scaled(axis, norm)


@inlined
def _springs(car: Body, up: Vector, climb_m_s: float, spin: Vector) -> tuple[Vector, Quad]:
    """Where the wheels meet the ground, and their springs' forces. A wheel in the air has none."""
    right_m = quad(car.half_track_m, -car.half_track_m, car.half_track_m, -car.half_track_m)
    forward_m = _by_axle(car.front_axle_m, -car.rear_axle_m)
    slant, reach_m = 1 / up[2], _REST_M + car.tyre_radius_m
    ray_m = (car.z + dot(up, (right_m, forward_m, car.hub_height_m))) * slant
    arms = right_m, forward_m, car.hub_height_m - ray_m
    squeeze_m = _least(reach_m - ray_m, _TRAVEL_M)
    rate_m_s = (climb_m_s + dot(cross(spin, arms), up)) * slant
    damping = if_less(rate_m_s, 0.0, _COMPRESSION_DAMPING, _RELAXATION_DAMPING)
    loads = _most((_STIFFNESS * squeeze_m * slant - damping * rate_m_s) * car.mass_kg, 0.0)
    return arms, if_less(ray_m, 0.0, 0.0, if_less(reach_m, ray_m, 0.0, loads))


@inlined
def _by_axle(front: float, rear: float) -> Quad:
    return quad(front, front, rear, rear)


@inlined
def _least(first: Quad, second: Quad) -> Quad:
    return if_less(second, first, second, first)


@inlined
def _most(first: Quad, second: Quad) -> Quad:
    return if_less(first, second, second, first)


@inlined
def _totals(vectors: Vector) -> Vector:
    return total(vectors[0]), total(vectors[1]), total(vectors[2])


@inlined
def _level(direction: Vector, up: Vector) -> Vector:
    rise = dot(direction, up)
    return scaled(plus(direction, scaled(up, -rise)), 1 / math.sqrt(1 - rise * rise))


@inlined
def _tyres(
    car: Body,
    inverse_inertia: Vector,
    motion: tuple[Vector, Vector],
    arms: Vector,
    loads: Quad,
    up: Vector,
    frame_s: float,
) -> tuple[Vector, Vector]:
    """The tyres' impulse on the car, and its moment. One that bears no load has no grip."""
    front, rear = _level((car.steering_cos, car.steering_sin, 0.0), up), _level((1.0, 0.0, 0.0), up)
    axles = _by_axle(front[0], rear[0]), _by_axle(front[1], rear[1]), _by_axle(front[2], rear[2])
    ahead = cross(up, axles)
    sideways = _SIDE_GRIP_PER_FRAME * stopping_impulse(car, inverse_inertia, motion, arms, axles)
    if car.engine_force != 0:  # Bullet ignores the brake of a driven wheel.
        forwards = _by_axle(car.engine_force, car.engine_force) * frame_s
    else:
        # Each wheel tries to stop the whole car, so a braked car at rest trembles, as it does in Bullet.
        forwards = stopping_impulse(car, inverse_inertia, motion, arms, ahead)
        forwards = _least(_most(forwards, -car.brake_impulse), car.brake_impulse)
    grip, half = loads * frame_s * car.tyre_friction, forwards * 0.5
    demand_squared = half * half + sideways * sideways
    skid = if_less(grip * grip, demand_squared, grip / root(demand_squared), 1.0)
    along, across = scaled(ahead, forwards * skid), scaled(axles, sideways * skid)
    side_arms = arms[0], arms[1], arms[2] * _ROLL_INFLUENCE
    return _totals(plus(along, across)), _totals(plus(cross(arms, along), cross(side_arms, across)))
