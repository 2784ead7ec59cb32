"""The native engine of `metadrive_multi`: any number of scenes, stepped in one kernel call."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.batch import Start
from simdeck.envs.metadrive.continuous.native.simulator import NativeWorlds
from simdeck.envs.metadrive.continuous.native.tables import Worlds, as_bytes
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.multi.native.starts import ENTRANCE, MAX_ENTRANCES, coming_of, draw_start
from simdeck.envs.metadrive.multi.native.step import DRIVE, START, TURN_OVER, run_scenes
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.trips import EPISODE, SEAT


class NativeSimulator(NativeWorlds):
    """The native `SeatSimulator`. Its worlds also have seats, entrances and a count of trips."""

    def __init__(self, options: MultiOptions, count: int) -> None:
        super().__init__(options, Worlds(count, options.num_agents))
        self._options, self._coming = options, coming_of(options)
        self._episodes, self._seats = np.zeros(count, EPISODE), np.zeros((count, options.num_agents), SEAT)
        self._entrances = np.zeros((count, MAX_ENTRANCES), ENTRANCE)
        self._own_tables = self._episodes, self._seats, self._entrances
        self.outcomes = self._seats.ravel()

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Table) -> None:
        for world, (choice, noise_seed) in starts.items():
            spec, scene, self._entrances[world] = draw_start(self._options, choice)
            self._load(world, spec, scene)
            as_bytes(self._seats)[world], self._episodes[world] = 0, np.zeros((), EPISODE)
            self._episodes["random_state"][world] = np.random.default_rng(choice.traffic_seed).integers(2**62)
            egos = self._worlds.tables.egos[world]
            egos["random_state"] = np.random.default_rng(noise_seed).integers(2**62, size=len(egos))
        self._run(START | TURN_OVER, self._no_controls, active, observations)

    def step(
        self,
        controls: Table,
        active: Mask,
        observations: Table,
        when_judged: Callable[[], None] | None = None,
    ) -> None:
        if when_judged is None:
            self._run(DRIVE | TURN_OVER, controls, active, observations)
        else:
            self._run(DRIVE, controls, active, observations)
            when_judged()
            self._run(TURN_OVER, controls, active, observations)

    def saved(self, world: int) -> Any:
        return super().saved(world), [table[world].copy() for table in self._own_tables]

    def restore(self, world: int, saved: Any) -> None:
        super().restore(world, saved[0])
        for table, rows in zip(self._own_tables, saved[1], strict=True):
            table[world] = rows

    def _run(self, stages: int, controls: Table, active: Mask, observations: Table) -> None:
        tables = self._coming, *self._constants, *self._own_tables, *self._worlds.tables
        run_scenes(stages, active, controls, observations, *tables)
        if self._observes_routes and stages & TURN_OVER:
            has_car = ~self.outcomes["seat_waiting"] | self.outcomes["timed_out"]
            self._observe_routes(has_car & active.repeat(self._options.num_agents), observations)
