"""MetaDrive: macro actions with a top-down view, and the simulator's own envs for one car and many."""

from typing import TYPE_CHECKING

from lazy_loader import attach as _attach

if TYPE_CHECKING:
    from simdeck.envs.metadrive.continuous.env import MetaDriveContinuousEnv
    from simdeck.envs.metadrive.macro.actions import Action
    from simdeck.envs.metadrive.macro.env import MetaDriveMacroEnv
    from simdeck.envs.metadrive.measurements import Measurements
    from simdeck.envs.metadrive.multi.env import MetaDriveMultiEnv
    from simdeck.envs.metadrive.scenario.env import MetaDriveScenarioEnv

__all__ = [
    "Action",
    "Measurements",
    "MetaDriveContinuousEnv",
    "MetaDriveMacroEnv",
    "MetaDriveMultiEnv",
    "MetaDriveScenarioEnv",
]

__getattr__, __dir__, _ = _attach(
    __name__,
    submod_attrs={
        "continuous.env": ["MetaDriveContinuousEnv"],
        "macro.actions": ["Action"],
        "measurements": ["Measurements"],
        "macro.env": ["MetaDriveMacroEnv"],
        "multi.env": ["MetaDriveMultiEnv"],
        "scenario.env": ["MetaDriveScenarioEnv"],
    },
)
