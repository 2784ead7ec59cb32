"""Cars, bikes, pedestrians and traffic lights as agents in CARLA."""

from typing import TYPE_CHECKING

from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.envs.carla.env import CarlaMultiEnv
    from simdeck.envs.carla.measurements import Measurements
    from simdeck.envs.carla.options import CarlaOptions

__all__ = ["CarlaMultiEnv", "CarlaOptions", "Measurements"]
_MODULES = {"CarlaMultiEnv": "env", "CarlaOptions": "options", "Measurements": "measurements"}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
