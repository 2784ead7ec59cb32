"""The batch of `metadrive_multi`."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import Mask
from simdeck.core.info_keys import SEAT_WAITING, TIMED_OUT, TRIP_ENDED
from simdeck.envs.metadrive.batch import Simulator, Start
from simdeck.envs.metadrive.continuous.batch import ContinuousBatch
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.multi.state import seat_states


class SeatSimulator(Simulator, Protocol):
    """An engine whose `outcomes` are rows of `trips.SEAT`."""

    def step(
        self,
        controls: Table,
        active: Mask,
        observations: Table,
        when_judged: Callable[[], None] | None = None,
    ) -> None:
        """`when_judged` is called once the cars have moved, and before any leaves or enters."""


class MultiBatch(ContinuousBatch):
    """Scenes whose rows are seats. A user's functions are called for the seats that have a car."""

    simulator: SeatSimulator

    def state(self) -> NDArray[np.float32]:
        return seat_states(self.outcomes, self.simulator.egos, *self.simulator.poses(self.has_scene))

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Any) -> None:
        self._finished_costs.reshape(self.count, -1)[active] = 0
        super().start(starts, active, observations)

    def _open(self, env: Any, count: int) -> SeatSimulator:
        if env.options.engine == "native":
            from simdeck.envs.metadrive.multi.native.simulator import NativeSimulator

            return NativeSimulator(env.options, count)
        import_metadrive()
        from simdeck.envs.metadrive.multi.stock import StockSimulator

        return StockSimulator(env, env.options)

    def _prepare(self) -> None:
        super()._prepare()
        self._has_own_cost = bool(self._envs[0].options.cost)
        self._finished_costs = np.zeros(len(self.outcomes))
        """The user's cost, summed over each seat's trips that have ended."""
        self._kept.append(self._finished_costs)

    def _controls(self, actions: Any, active: Mask) -> Table:
        return super()._controls(actions, self._driving(active))

    def _driving(self, active: Mask) -> Mask:
        return active.repeat(self.width) & ~self._infos[SEAT_WAITING]  # type: ignore[no-any-return]

    def _advance_with_functions(self, controls: Table, active: Mask, observations: Any) -> None:
        rows = self._driving(active).nonzero()[0]
        self.simulator.step(controls, active, observations, lambda: self._measure(rows, active, controls))
        self._call_functions(rows, observations)
        ended = rows[self._infos[TRIP_ENDED][rows]]
        if self._has_own_cost:
            self._finished_costs[ended] += self._total_costs[ended]
            self._infos["cost_per_trip"][ended] = self._finished_costs[ended] / self._infos["trips"][ended]
        if self._functions.feature_count:
            self._feature_columns(observations)[ended[~self._infos[TIMED_OUT][ended]]] = 0
        entered = self._driving(active) & (self.simulator.egos["steps"] == 0)
        if entered.any():
            self._begin_trips(entered.nonzero()[0], entered.reshape(self.count, -1).any(axis=1), observations)
