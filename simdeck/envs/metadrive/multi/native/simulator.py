"""The native engine of `metadrive_multi`: any number of scenes, stepped in one kernel call."""

from collections.abc import Callable, Mapping

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.simulator import EpisodeSimulator, Start
from simdeck.envs.metadrive.continuous.native.simulator import task_of
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.envs.metadrive.continuous.route_view import observe_routes
from simdeck.envs.metadrive.multi.native.starts import draw_world, turnover_of
from simdeck.envs.metadrive.multi.native.step import DRIVE, START, TURN_OVER, Seating, run_seats
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.trips import Seat
from simdeck.kernels import Array, new_table


class NativeSimulator(EpisodeSimulator):
    """The native `SeatSimulator`."""

    def __init__(self, options: MultiOptions, count: int) -> None:
        shape = count, options.num_agents
        self._seating = Seating(new_table(Seat, shape), new_table(Ego, shape), turnover_of(options))
        super().__init__(self._seating.seats, self._seating.egos)
        self.outcomes, self.egos = (table.ravel() for table in self._kept)
        self._options, self._task = options, task_of(options)

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        seats, egos = self._kept
        count = self._options.num_agents
        for env, (choice, noise_seed) in starts.items():
            self.begin(env, draw_world(self._options, choice))
            seats[env] = new_table(Seat, count)
            random_states = np.random.default_rng(noise_seed).integers(2**62, size=count)
            egos[env] = new_table(Ego, count, random_state=random_states)
        self._run(START | TURN_OVER, np.zeros((0, 2)), active, observations)

    def step(
        self,
        controls: Array,
        active: Mask,
        observations: Array,
        when_judged: Callable[[], None] | None = None,
    ) -> None:
        if when_judged is None:
            self._run(DRIVE | TURN_OVER, controls, active, observations)
        else:
            self._run(DRIVE, controls, active, observations)
            when_judged()
            self._run(TURN_OVER, controls, active, observations)

    def _run(self, stages: int, controls: Array, active: Mask, observations: Array) -> None:
        if self.episodes is None:
            return
        run_seats(self.episodes, stages, active, controls, self._task, self._seating, observations)
        if self._options.observation == "route" and stages & TURN_OVER:
            has_car = ~self.outcomes["seat_waiting"] | self.outcomes["timed_out"]
            observe_routes(self.episodes, has_car & active.repeat(self._options.num_agents), observations)
