"""How a vehicle answers its controls. The figures are fitted to recordings of cars on the real server."""

from bisect import bisect
from math import copysign, exp, radians, sqrt, tan
from typing import NamedTuple

STEERING_LOCK_DEG = 70.0
_SHIFT_SPEEDS_M_S = (6.3, 10.2, 13.8, 18.0)
_STEERING_RISE_PER_S, _STEERING_FALL_PER_S, _BRAKE_RISE_PER_S = 1.8, 3.1, 6.0
_GRIP_M_S2 = 25.0
_AIR_DRAG_PER_M = 0.0005


class VehicleControl(NamedTuple):
    """The fields of carla.VehicleControl."""

    throttle: float = 0.0
    steer: float = 0.0
    brake: float = 0.0
    hand_brake: bool = False
    reverse: bool = False
    manual_gear_shift: bool = False
    gear: int = 0


class Handling(NamedTuple):
    """The figures of one kind of vehicle."""

    neutral_s: float = 2.0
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


class Dynamics:
    """The speed and the path's curvature of one vehicle, with an automatic gearbox and lagging steering."""

    def __init__(self, handling: Handling, wheelbase_m: float, track_m: float) -> None:
        self._handling, self._wheelbase_m, self._track_m = handling, wheelbase_m, track_m
        self.neutral_s = handling.neutral_s
        """How much longer it stays in neutral under throttle."""
        self.gear = 0
        self.throttle = self.brake = self.steer = self.curvature = 0.0

    def step(self, control: VehicleControl, speed_m_s: float, step_s: float) -> float:
        """Returns the new speed, and sets `gear` and `curvature`."""
        handling = self._handling
        if control.manual_gear_shift:
            self.neutral_s = 0.0 if control.gear else handling.neutral_s
        elif control.throttle:
            self.neutral_s -= step_s
        self.throttle += (control.throttle - self.throttle) * (1 - exp(-step_s / handling.engine_lag_s))
        if self.neutral_s > 0:
            self.gear = 0
        else:
            shifts = 0 if control.reverse else bisect(_SHIFT_SPEEDS_M_S, speed_m_s)
            self.gear = -1 if control.reverse else shifts + 1
            braking = handling.engine_braking_per_s * handling.engine_braking_per_gear**shifts
            speed_m_s *= exp(-braking * (1 - self.throttle) * step_s)
            pull = handling.pull_m_s2 * handling.pull_per_gear**shifts
            speed_m_s += copysign(pull, self.gear) * self.throttle * step_s
        self.brake = min(
            1.0 if control.hand_brake else control.brake, self.brake + _BRAKE_RISE_PER_S * step_s
        )
        friction = handling.brakes_m_s2 * self.brake
        friction += handling.rolling_m_s2 + _AIR_DRAG_PER_M * speed_m_s * speed_m_s
        size_m_s = max(abs(speed_m_s) - friction * step_s, 0.0)
        self._turn(control.steer, size_m_s, step_s)
        return copysign(size_m_s, speed_m_s)

    def _turn(self, wanted: float, speed_m_s: float, step_s: float) -> None:
        handling = self._handling
        rising = abs(wanted) > abs(self.steer) or wanted * self.steer < 0
        most = (_STEERING_RISE_PER_S if rising else _STEERING_FALL_PER_S) * step_s
        self.steer += max(-most, min(most, wanted - self.steer))
        gain = handling.steering_gain / (1 + handling.steering_loss_per_m_s * speed_m_s)
        inner = tan(radians(STEERING_LOCK_DEG * gain * self.steer))
        slope = inner / (1 + abs(inner) * self._track_m / (2 * self._wheelbase_m))  # Ackermann's geometry.
        curvature = slope / (self._wheelbase_m * sqrt(1 + slope * slope / 4))
        if abs(curvature) * speed_m_s * speed_m_s > _GRIP_M_S2:
            curvature = copysign(_GRIP_M_S2 / (speed_m_s * speed_m_s), curvature)
        lag_s = handling.steering_lag_s_per_m_s * speed_m_s
        self.curvature += (curvature - self.curvature) * (1 - exp(-step_s / lag_s) if lag_s else 1.0)
