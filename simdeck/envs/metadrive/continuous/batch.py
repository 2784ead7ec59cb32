"""The batch of `metadrive`."""

from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.batch import DrivingBatch, Rows, Simulator
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.measurements import MEASURED, SteeringMeasurements
from simdeck.kernels import kernel


class ContinuousBatch(DrivingBatch):
    """Cars that take steering and throttle."""

    measurements = SteeringMeasurements
    measured = np.dtype([*MEASURED, ("steering", "f8"), ("throttle", "f8")], align=True)

    def _open(self, env: Any, count: int) -> Simulator:
        if env.options.engine == "native":
            from simdeck.envs.metadrive.continuous.native.simulator import NativeSimulator

            return NativeSimulator(env.options, count)
        import_metadrive()
        from simdeck.envs.metadrive.continuous.stock import StockSimulator

        return StockSimulator(env, env.options)

    def _prepare(self) -> None:
        self._actions: Actions = self._envs[0].actions

    def _controls(self, actions: Any, active: Mask) -> Table:
        return self._actions.batch_controls(actions, active)

    def _note_controls(self, rows: Rows, controls: Table | None) -> None:
        _copy_controls(self._current, rows, controls)


@kernel
def _copy_controls(current: Table, rows: Rows, controls: Any) -> None:
    for row in rows:
        now = current[row]
        if controls is None:
            now.steering, now.throttle = 0.0, 0.0
        else:
            now.steering, now.throttle = controls[row, 0], controls[row, 1]
