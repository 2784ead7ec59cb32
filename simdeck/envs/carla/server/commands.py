"""The batch commands that apply a world's controls on a server."""

from functools import lru_cache
from typing import Any

import carla


@lru_cache(maxsize=1024)  # Discrete actions repeat, and the client is slow to build a command.
def drive(vehicle_id: int, throttle: float, steer: float) -> Any:
    """A negative throttle brakes."""
    return carla.command.ApplyVehicleControl(
        vehicle_id, carla.VehicleControl(max(throttle, 0.0), max(-1.0, min(1.0, steer)), max(-throttle, 0.0))
    )


def engage_first_gear(vehicle_id: int) -> Any:
    """A new vehicle is in neutral, where its gearbox leaves it for up to two seconds of throttle."""
    shift = carla.VehicleControl(brake=1.0, manual_gear_shift=True, gear=1)
    return carla.command.ApplyVehicleControl(vehicle_id, shift)


def walk(walker_id: int, velocity: complex, facing: complex) -> Any:
    """Both are on the world's axes."""
    way = velocity / abs(velocity) if velocity else facing
    control = carla.WalkerControl(carla.Vector3D(way.real, -way.imag, 0.0), abs(velocity))
    return carla.command.ApplyWalkerControl(walker_id, control)
