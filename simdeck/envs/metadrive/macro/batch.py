"""The batch of `md_macro`."""

from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.batch import Rows
from simdeck.driving.simulator import Simulator
from simdeck.envs.metadrive.macro.actions import Action, checked_action
from simdeck.envs.metadrive.macro.episode import MacroOutcome
from simdeck.envs.metadrive.macro.measurements import MacroMeasurements
from simdeck.envs.metadrive.macro.simulator import MacroSimulator
from simdeck.envs.metadrive.measurements import MEASURED, MeasuredBatch
from simdeck.kernels import Array, kernel, record_dtype


class MacroBatch(MeasuredBatch):
    """Cars that take the five macro actions."""

    simulator: MacroSimulator
    measurements = MacroMeasurements
    measured = np.dtype(
        [*MEASURED, ("action", "i8"), ("traffic", record_dtype(MacroOutcome)["traffic"])], align=True
    )

    def _open(self, env: Any, count: int) -> Simulator:
        return MacroSimulator(env.options, count)

    def _controls(self, actions: Any, active: Mask) -> Array:
        if (refused := _first_refused(actions, active)) >= 0:
            checked_action(actions[refused])
        return actions  # type: ignore[no-any-return]

    def _measure(self, rows: Rows, active: Mask, controls: Array | None) -> None:
        super()._measure(rows, active, controls)
        self._current["action"][rows] = Action.IDLE if controls is None else controls[rows]
        self._current["traffic"][rows] = self._infos["traffic"][rows]


@kernel
def _first_refused(actions: Array, active: Mask) -> int:
    """The first active env whose action is none of the five, or -1."""
    for env in range(len(active)):
        if active[env] and not Action.LANE_LEFT.value <= actions[env] <= Action.SLOWER.value:
            return env
    return -1
