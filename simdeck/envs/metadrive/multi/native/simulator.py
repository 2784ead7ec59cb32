"""The native engine's side of one env, and the batch that steps many in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import BatchResults
from simdeck.core.info_keys import SEAT_WAITING
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.native.simulator import ALONE, NativeWorld
from simdeck.envs.metadrive.continuous.native.tables import Worlds, as_bytes
from simdeck.envs.metadrive.continuous.observations import Observation
from simdeck.envs.metadrive.maps.network import Row, Table
from simdeck.envs.metadrive.multi.native.starts import ENTRANCE, MAX_ENTRANCES, coming_of, draw_start
from simdeck.envs.metadrive.multi.native.step import run_scenes
from simdeck.envs.metadrive.multi.options import MultiOptions
from simdeck.envs.metadrive.multi.trips import EPISODE, INFO_KEYS, SEAT
from simdeck.envs.metadrive.seeding import Choice


class Scenes(Worlds):
    """Worlds that also have seats, entrances and a count of trips."""

    def __init__(self, count: int, agents: int) -> None:
        super().__init__(count, agents)
        self.episodes, self.seats = np.zeros(count, EPISODE), np.zeros((count, agents), SEAT)
        self.entrances = np.zeros((count, MAX_ENTRANCES), ENTRANCE)

    @property
    def all_tables(self) -> tuple[Table, ...]:
        return self.episodes, self.seats, self.entrances, *self.tables

    def copy_world(self, world: int, source: Any, source_world: int) -> None:
        super().copy_world(world, source, source_world)
        for name in ("episodes", "seats", "entrances"):
            getattr(self, name)[world] = getattr(source, name)[source_world]


class NativeSimulator(NativeWorld):
    """The native engine of `metadrive_multi`."""

    _worlds: Scenes

    def __init__(self, options: MultiOptions) -> None:
        super().__init__(options, Scenes(1, options.num_agents))
        self._options, self.coming = options, coming_of(options)

    @property
    def egos(self) -> Table:
        egos: Table = self._worlds.tables.egos[self._world]
        return egos

    @property
    def seats(self) -> Table:
        seats: Table = self._worlds.seats[self._world]
        return seats

    @property
    def episode(self) -> Row:
        return self._worlds.episodes[self._world]

    def reset(self, choice: Choice, noise_seed: int) -> Observation:
        spec, scene, self._worlds.entrances[self._world] = draw_start(self._options, choice)
        self._load(spec, scene)
        as_bytes(self.seats)[:] = 0
        self._worlds.episodes[self._world] = np.zeros((), EPISODE)
        self.episode["random_state"] = np.random.default_rng(choice.traffic_seed).integers(2**62)
        self.egos["random_state"] = np.random.default_rng(noise_seed).integers(2**62, size=len(self.egos))
        return self._run(True, np.zeros((len(self.seats), 2)))

    def step(self, controls: NDArray[np.float64]) -> Observation:
        return self._run(False, controls)

    def _run(self, starting: bool, controls: NDArray[np.float64]) -> Observation:
        observations = np.empty((len(controls), self._size), np.float32)
        tables = self.coming, *self.constants, *self._worlds.all_tables
        run_scenes(starting, self._world, ALONE, controls, observations, *tables)
        return observations


class NativeBatch:
    """Steps native `metadrive_multi` envs in one kernel call. See `simdeck.backend.Batch`."""

    def __init__(self, envs: Sequence[Any]) -> None:
        options, simulator = envs[0].options, envs[0].simulator
        self._scenes, self._actions = Scenes(len(envs), options.num_agents), Actions(options)
        self._constants = simulator.coming, *simulator.constants
        for world, env in enumerate(envs):
            env.simulator.move_to(self._scenes, world)
        self._seats = self._scenes.seats.ravel()
        self._infos = {key: self._seats[key] for key in INFO_KEYS}

    def step(
        self, actions: Any, active: NDArray[np.bool_], results: BatchResults
    ) -> Mapping[str, NDArray[Any]]:
        scenes, width = self._scenes, self._scenes.seats.shape[1]
        rows = active.repeat(width)
        controls = self._actions.batch_controls(actions, rows & ~self._seats[SEAT_WAITING])
        run_scenes(False, 0, active, controls, results.observations, *self._constants, *scenes.all_tables)
        np.copyto(results.rewards, self._seats["reward"], where=rows)
        np.copyto(results.terminated, scenes.episodes["terminated"].repeat(width), where=rows)
        np.copyto(results.truncated, scenes.episodes["truncated"].repeat(width), where=rows)
        return self._infos
