"""The batch of `metadrive`."""

from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.batch import Rows
from simdeck.driving.simulator import Simulator
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.measurements import MEASURED, MeasuredBatch, SteeringMeasurements
from simdeck.kernels import Array, Table, kernel


def open_simulator(owner: object, options: ContinuousOptions, count: int) -> Any:
    """The `Simulator` that the options choose. The real one is held for `owner`."""
    if options.engine == "native":
        from simdeck.envs.metadrive.continuous.native.simulator import NativeSimulator

        return NativeSimulator(options, count)
    import_metadrive()
    from simdeck.envs.metadrive.continuous.stock import StockSimulator

    return StockSimulator(owner, options)


class ContinuousBatch(MeasuredBatch):
    """Cars that take steering and throttle."""

    measurements = SteeringMeasurements
    measured = np.dtype([*MEASURED, ("steering", "f8"), ("throttle", "f8")], align=True)

    def _open(self, env: Any, count: int) -> Simulator:
        return open_simulator(env, env.options, count)  # type: ignore[no-any-return]

    def _prepare(self) -> None:
        self._actions: Actions = self._envs[0].actions

    def _controls(self, actions: Any, active: Mask) -> Array:
        return self._actions.batch_controls(actions, active)

    def _measure(self, rows: Rows, active: Mask, controls: Array | None) -> None:
        super()._measure(rows, active, controls)
        _copy_controls(self._current, rows, controls)


@kernel
def _copy_controls(current: Table[Any], rows: Rows, controls: Any) -> None:
    """Put the steering and throttle of these rows, or zeros, into their measurements."""
    row: int
    for row in rows:
        now = current[row]
        if controls is None:
            now.steering, now.throttle = 0.0, 0.0
        else:
            now.steering, now.throttle = controls[row, 0], controls[row, 1]
