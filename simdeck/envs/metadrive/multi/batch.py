"""The batch of `metadrive_multi`."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import Mask
from simdeck.core.info_keys import SEAT_WAITING
from simdeck.driving.batch import Rows
from simdeck.driving.simulator import Simulator, Start
from simdeck.envs.metadrive.continuous.batch import ContinuousBatch
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.multi.state import seat_states
from simdeck.envs.metadrive.multi.trips import Seat
from simdeck.kernels import Array, Table, kernel


class SeatSimulator(Simulator, Protocol):
    """An engine whose `outcomes` are rows of `trips.Seat`."""

    def step(
        self,
        controls: Array,
        active: Mask,
        observations: Array,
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

    def _kept(self) -> list[Array]:
        return [*super()._kept(), self._finished_costs]

    def _controls(self, actions: Any, active: Mask) -> Array:
        return super()._controls(actions, self._driving(active))

    def _driving(self, active: Mask) -> Mask:
        return active.repeat(self.width) & ~self._infos[SEAT_WAITING]  # type: ignore[no-any-return]

    def _advance_with_functions(self, controls: Array, active: Mask, observations: Any) -> None:
        rows = self._driving(active).nonzero()[0]
        self.simulator.step(
            controls, active, observations, lambda: self._measure_step(rows, active, controls)
        )
        self._call_functions(rows, observations)
        features = self._feature_columns(observations) if self._functions.feature_count else None
        _end_trips(self.outcomes, rows, self._total_costs, self._finished_costs, self._has_own_cost, features)
        entered, envs = _new_cars(self.outcomes, self.simulator.egos, active)
        if len(entered):
            self._begin_trips(entered, envs, observations)


@kernel
def _end_trips(
    seats: Table[Seat],
    rows: Rows,
    total_costs: Array,
    finished_costs: Array,
    has_own_cost: bool,
    features: Any,
) -> None:
    """Count the user's cost of each trip that has ended, and blank its features with its observation."""
    row: int
    for row in rows:
        seat = seats[row]
        if seat.trip_ended and has_own_cost:
            finished_costs[row] += total_costs[row]
            seat.cost_per_trip = finished_costs[row] / seat.trips
        if features is not None:  # noqa: SIM102 - numba drops only a plain test for None.
            if seat.trip_ended and not seat.timed_out:
                features[row, :] = 0


@kernel(allocates=True)
def _new_cars(seats: Table[Seat], egos: Table[Ego], active: Mask) -> tuple[Rows, Mask]:
    """The rows whose car has just entered, and which envs have one."""
    width, count = len(seats) // len(active), 0
    rows, envs = np.empty(len(seats), np.intp), np.zeros(len(active), np.bool_)
    for env in range(len(active)):
        for row in range(env * width, (env + 1) * width):
            if active[env] and not seats[row].seat_waiting and egos[row].steps == 0:
                rows[count], envs[env], count = row, True, count + 1
    return rows[:count], envs
