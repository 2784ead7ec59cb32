"""How CARLA's vehicles answer their controls. The figures are fitted to recordings of the real server."""

import math
from typing import NamedTuple, Protocol

from simdeck.kernels import inlined, kernel

STEERING_LOCK_DEG = 70.0
WHEELBASE_PER_HALF_LENGTH, HUB_INSET_M = 1.2, 0.12
_SHIFT_SPEEDS_M_S = (6.3, 10.2, 13.8, 18.0)
_STEERING_RISE_PER_S, _STEERING_FALL_PER_S, _BRAKE_RISE_PER_S = 1.8, 3.1, 6.0
_GRIP_M_S2 = 25.0
_AIR_DRAG_PER_M = 0.0005


class Handling(NamedTuple):
    """The figures of one kind of vehicle."""

    new_in_neutral_s: float = 2.0
    """How long a new vehicle stays in neutral under throttle; by default as users report of the Tesla."""
    pull_m_s2: float = 7.45
    """At full throttle in first gear."""
    pull_per_gear: float = 0.85
    """The share of the pull that remains after each shift up."""
    engine_braking_per_s: float = 0.62
    """With no throttle in first gear, as a share of the speed."""
    engine_braking_per_gear: float = 0.69
    engine_lag_s: float = 0.21
    brakes_m_s2: float = 10.0
    rolling_m_s2: float = 0.1
    steering_gain: float = 0.98
    """The inner front wheel's angle at rest, as a share of the steering lock times the control."""
    steering_loss_per_m_s: float = 0.0186
    steering_lag_s_per_m_s: float = 0.0068


class Car(Protocol):
    """A vehicle's `Handling`, its controls, and the state of its automatic gearbox and lagging steering."""

    new_in_neutral_s: float
    pull_m_s2: float
    pull_per_gear: float
    engine_braking_per_s: float
    engine_braking_per_gear: float
    engine_lag_s: float
    brakes_m_s2: float
    rolling_m_s2: float
    steering_gain: float
    steering_loss_per_m_s: float
    steering_lag_s_per_m_s: float
    wheelbase_m: float
    track_m: float

    wanted_throttle: float
    wanted_brake: float
    wanted_steer: float
    """Positive to the right."""

    speed_m_s: float
    curvature: float
    """Of its path, positive to the right."""
    throttle: float
    brake: float
    steer: float
    neutral_s: float
    """How much longer it stays in neutral under throttle."""
    last_step_s: float
    engine_response: float
    """The share of a change of the throttle that the engine takes up in such a step."""
    gear: int
    reverse: bool


@kernel(forceinline=True)
def accelerate(car: Car, step_s: float) -> None:
    """Set the car's speed, gear and curvature after one step under its controls."""
    if car.wanted_throttle:
        car.neutral_s -= step_s
    if step_s != car.last_step_s:
        car.last_step_s, car.engine_response = step_s, 1 - math.exp(-step_s / car.engine_lag_s)
    car.throttle += (car.wanted_throttle - car.throttle) * car.engine_response
    speed_m_s = _driven_speed(car, step_s)
    car.brake = min(car.wanted_brake, car.brake + _BRAKE_RISE_PER_S * step_s)
    friction = car.brakes_m_s2 * car.brake + car.rolling_m_s2 + _AIR_DRAG_PER_M * speed_m_s * speed_m_s
    size_m_s = max(abs(speed_m_s) - friction * step_s, 0.0)
    _turn(car, size_m_s, step_s)
    car.speed_m_s = math.copysign(size_m_s, speed_m_s)


@inlined
def holding_throttle(speed_m_s: float) -> float:
    """What keeps a CARLA car at a speed. It grows until the first shift, and the gears then keep it level."""
    return min(speed_m_s / (abs(speed_m_s) + 11.5), 0.35)


@inlined
def _driven_speed(car: Car, step_s: float) -> float:
    """The speed after the engine has pulled or held back."""
    if car.neutral_s > 0:
        car.gear = 0
        return car.speed_m_s
    gear, pull, braking = 1, car.pull_m_s2, car.engine_braking_per_s
    for shift_m_s in _SHIFT_SPEEDS_M_S:
        if car.speed_m_s < shift_m_s or car.reverse:
            break
        gear, pull, braking = gear + 1, pull * car.pull_per_gear, braking * car.engine_braking_per_gear
    car.gear = -1 if car.reverse else gear
    coasting_m_s = car.speed_m_s and car.speed_m_s * math.exp(-braking * (1 - car.throttle) * step_s)
    return coasting_m_s + (-pull if car.reverse else pull) * car.throttle * step_s


@inlined
def _turn(car: Car, speed_m_s: float, step_s: float) -> None:
    """Move the steering towards what is wanted, and the path's curvature after it, within the grip."""
    wanted = car.wanted_steer
    rising = abs(wanted) > abs(car.steer) or wanted * car.steer < 0
    most = (_STEERING_RISE_PER_S if rising else _STEERING_FALL_PER_S) * step_s
    car.steer += max(-most, min(most, wanted - car.steer))
    if not speed_m_s:
        return
    gain = car.steering_gain / (1 + car.steering_loss_per_m_s * speed_m_s)
    inner = math.tan(math.radians(STEERING_LOCK_DEG * gain * car.steer))
    slope = inner / (1 + abs(inner) * car.track_m / (2 * car.wheelbase_m))  # Ackermann's geometry.
    curvature = slope / (car.wheelbase_m * math.sqrt(1 + slope * slope / 4))
    if abs(curvature) * speed_m_s * speed_m_s > _GRIP_M_S2:
        curvature = math.copysign(_GRIP_M_S2 / (speed_m_s * speed_m_s), curvature)
    lag_s = car.steering_lag_s_per_m_s * speed_m_s
    car.curvature += (curvature - car.curvature) * (1 - math.exp(-step_s / lag_s))


@inlined
def rolled(car: Car, direction: complex, step_s: float) -> tuple[complex, complex]:
    """How far a kinematic bicycle's centre moves along its arc in that time, and its new direction."""
    distance_m = car.speed_m_s * step_s
    half_turn = -car.curvature * distance_m / 2
    if not half_turn:
        return direction * distance_m, direction
    rotation = complex(math.cos(half_turn), math.sin(half_turn))
    sideways = -car.curvature * car.wheelbase_m / 2
    slip = complex(math.sqrt(1 - sideways * sideways), sideways)
    chord_m = distance_m * rotation.imag / half_turn
    return direction * rotation * slip * chord_m, direction * rotation * rotation
