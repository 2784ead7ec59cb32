"""MetaDrive: macro actions with a top-down view, and the simulator's own envs for one car and many."""

from typing import TYPE_CHECKING

from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.envs.metadrive.continuous.env import MetaDriveContinuousEnv
    from simdeck.envs.metadrive.macro.env import MetaDriveMacroEnv
    from simdeck.envs.metadrive.multi.env import MetaDriveMultiEnv

__all__ = ["Action", "Measurements", "MetaDriveContinuousEnv", "MetaDriveMacroEnv", "MetaDriveMultiEnv"]

_MODULES = {
    "MetaDriveContinuousEnv": "continuous.env",
    "MetaDriveMacroEnv": "macro.env",
    "MetaDriveMultiEnv": "multi.env",
}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
