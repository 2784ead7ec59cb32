"""What a user's reward is given in `md_macro`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.macro.actions import Action
from simdeck.envs.metadrive.measurements import Measurements


@dataclass(frozen=True, kw_only=True)
class MacroMeasurements(Measurements):
    """The ego after a step, with the action that led there and the cars around it."""

    action: Action
    """After a reset it is IDLE."""
    traffic: NDArray[np.float32] = field(compare=False)
    """As `info["traffic"]`."""


def measurements(info: Mapping[str, Any], action: Action) -> MacroMeasurements:
    shared = {each.name: info[each.name] for each in fields(Measurements)}
    return MacroMeasurements(**shared, action=action, traffic=info["traffic"].copy())
