"""MetaDrive: macro actions with a top-down view, and the simulator's own continuous-control env."""

from typing import TYPE_CHECKING

from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.envs.metadrive.continuous.env import MetaDriveContinuousEnv
    from simdeck.envs.metadrive.macro.env import MetaDriveMacroEnv

__all__ = ["Action", "Measurements", "MetaDriveContinuousEnv", "MetaDriveMacroEnv"]

_MODULES = {"MetaDriveContinuousEnv": "continuous.env", "MetaDriveMacroEnv": "macro.env"}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
