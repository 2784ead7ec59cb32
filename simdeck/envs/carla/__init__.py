"""Cars, bikes, pedestrians and traffic lights as agents in CARLA."""

from typing import TYPE_CHECKING

from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.envs.carla.env import CarlaMultiEnv
    from simdeck.envs.carla.measurements import Measurements
    from simdeck.envs.carla.options import CarlaOptions
    from simdeck.envs.carla.sensors.base import ClientSensor, ServerSensor

__all__ = ["CarlaMultiEnv", "CarlaOptions", "ClientSensor", "Measurements", "ServerSensor"]
_MODULES = {"CarlaMultiEnv": "env", "CarlaOptions": "options", "Measurements": "measurements"}
_MODULES |= dict.fromkeys(("ClientSensor", "ServerSensor"), "sensors.base")
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
