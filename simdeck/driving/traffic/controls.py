"""MetaDrive's controllers: steering by two PIDs, throttle by the IDM, and what those do to the wheels."""

from simdeck.driving.physics.bodies import Body
from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.driving.roads.lanes import NONE, wrapped
from simdeck.driving.traffic.idm import METADRIVE_IDM, braking_behind, free_acceleration
from simdeck.driving.traffic.neighbours import place_on
from simdeck.driving.world import Car, World
from simdeck.kernels import Table, inlined, inner

Gains = tuple[float, float, float, float, float, float]
"""Proportional, integral and derivative: first on the heading error, then on the lateral offset."""

_ROLLING_BRAKE = 2.0


@inlined
def pid_steering(car: Car, gains: Gains, heading_error: float, lateral_m: float) -> float:
    """The steering, from -1 to 1, that brings a car back to a line. It updates the car's sums."""
    car.heading_sum += heading_error
    car.lateral_sum += lateral_m
    turning = gains[0] * heading_error + gains[1] * car.heading_sum
    turning += gains[2] * (heading_error - car.heading_error)
    centring = gains[3] * lateral_m + gains[4] * car.lateral_sum + gains[5] * (lateral_m - car.lateral_error)
    car.heading_error, car.lateral_error = heading_error, lateral_m
    return min(max(turning + centring, -1.0), 1.0)


@inlined
def steer_along(world: World, number: int, lane_number: int, gains: Gains) -> float:
    """The steering that keeps a car to a lane, or takes it there."""
    lane, (along_m, lateral_m) = world.lanes[lane_number], place_on(world, number, lane_number)
    heading_error = wrapped(
        lane.heading + lane.curvature * (along_m + 1) - world.bodies[number].shown_heading
    )
    return pid_steering(world.cars[number], gains, heading_error, lateral_m)


@inlined
def idm_throttle(bodies: Table[Body], number: int, target_kmh: float, leader: int, gap_m: float) -> float:
    """The throttle, from -1 to 1, behind the body `leader`, which may be NONE."""
    body = bodies[number]
    throttle = free_acceleration(METADRIVE_IDM, body.speed_kmh, target_kmh)
    if leader != NONE:
        dvx, dvy = body.vx - bodies[leader].vx, body.vy - bodies[leader].vy
        closing_kmh = 3.6 * (dvx * body.shown_forward_x + dvy * body.shown_forward_y)
        throttle -= braking_behind(METADRIVE_IDM, body.speed_kmh, closing_kmh, gap_m)
    return max(throttle, -1.0)


@inner
def apply_controls(car: Car, body: Body, can_reverse: bool) -> None:
    """Turn a car's steering and throttle into the angle and the forces of its wheels."""
    body.steering_rad = car.steering * car.max_steering_rad
    if car.throttle >= 0:
        body.engine_force = car.throttle * car.engine_force if body.speed_kmh <= TOP_SPEED_KMH else 0.0
        body.brake_impulse = _ROLLING_BRAKE
    elif can_reverse:
        body.engine_force, body.brake_impulse = car.throttle * car.engine_force, 0.0
    else:
        body.engine_force, body.brake_impulse = 0.0, -car.throttle * car.brake_force
