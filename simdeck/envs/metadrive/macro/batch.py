"""The batch of `md_macro`."""

from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.batch import DrivingBatch, Rows, Simulator
from simdeck.envs.metadrive.macro.actions import Action, checked_action
from simdeck.envs.metadrive.macro.measurements import MacroMeasurements
from simdeck.envs.metadrive.macro.scene import OUTCOME
from simdeck.envs.metadrive.macro.simulator import MacroSimulator
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.measurements import MEASURED
from simdeck.kernels import kernel


class MacroBatch(DrivingBatch):
    """Cars that take the five macro actions."""

    simulator: MacroSimulator
    measurements = MacroMeasurements
    measured = np.dtype([*MEASURED, ("action", "i8"), ("traffic", OUTCOME["traffic"])], align=True)

    def _open(self, env: Any, count: int) -> Simulator:
        return MacroSimulator(env.options, count)

    def _controls(self, actions: Any, active: Mask) -> Table:
        if (refused := _first_refused(actions, active)) >= 0:
            checked_action(actions[refused])
        return actions  # type: ignore[no-any-return]

    def _note_controls(self, rows: Rows, controls: Table | None) -> None:
        self._current["action"][rows] = Action.IDLE if controls is None else controls[rows]
        self._current["traffic"][rows] = self._infos["traffic"][rows]


@kernel
def _first_refused(actions: Table, active: Mask) -> int:
    for env in range(len(active)):
        if active[env] and not Action.LANE_LEFT.value <= actions[env] <= Action.SLOWER.value:
            return env
    return -1
