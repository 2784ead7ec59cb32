"""Cars, bikes, pedestrians and traffic lights as agents in CARLA."""

from typing import TYPE_CHECKING, Any

from simdeck.registry import import_object

if TYPE_CHECKING:
    from simdeck.envs.carla.env import CarlaMultiEnv
    from simdeck.envs.carla.measurements import Measurements
    from simdeck.envs.carla.options import CarlaOptions

__all__ = ["CarlaMultiEnv", "CarlaOptions", "Measurements"]
_MODULES = {"CarlaMultiEnv": "env", "CarlaOptions": "options", "Measurements": "measurements"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_object(f"{__name__}.{_MODULES[name]}:{name}")
