"""Cars, bikes, pedestrians and traffic lights as agents in CARLA."""

from typing import TYPE_CHECKING

from lazy_loader import attach as _attach

if TYPE_CHECKING:
    from simdeck.envs.carla.env import CarlaMultiEnv
    from simdeck.envs.carla.measurements import Measurements
    from simdeck.envs.carla.options import CarlaOptions
    from simdeck.envs.carla.sensors.base import ClientSensor, ServerSensor

__all__ = ["CarlaMultiEnv", "CarlaOptions", "ClientSensor", "Measurements", "ServerSensor"]
__getattr__, __dir__, _ = _attach(
    __name__,
    submod_attrs={
        "env": ["CarlaMultiEnv"],
        "options": ["CarlaOptions"],
        "measurements": ["Measurements"],
        "sensors.base": ["ClientSensor", "ServerSensor"],
    },
)
