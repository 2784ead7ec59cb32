"""MetaDrive: macro actions with a top-down view, and the simulator's own continuous-control env."""

from typing import TYPE_CHECKING, Any

from simdeck.envs.metadrive.actions import Action
from simdeck.envs.metadrive.rewards import Measurements
from simdeck.registry import import_object

if TYPE_CHECKING:
    from simdeck.envs.metadrive.continuous import MetaDriveContinuousEnv
    from simdeck.envs.metadrive.env import MetaDriveMacroEnv

__all__ = ["Action", "Measurements", "MetaDriveContinuousEnv", "MetaDriveMacroEnv"]

_MODULES = {"MetaDriveContinuousEnv": "continuous", "MetaDriveMacroEnv": "env"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__} has no attribute {name}")
    return import_object(f"{__name__}.{_MODULES[name]}:{name}")
