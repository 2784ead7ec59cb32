"""What a user's `reward`, `cost` and `features` are given in `md_macro`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.measurements import Measurements


@dataclass(frozen=True, kw_only=True)
class MacroMeasurements(Measurements):
    """The ego after a step, with the action that led there and the cars along its route."""

    action: Action
    """After a reset it is IDLE."""
    traffic: NDArray[np.float32] = field(compare=False)
    """As `info["traffic"]`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "action", Action(self.action))
