"""The `Engine.batch` of `native`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import BatchResults, InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.core.info_keys import CHOICE, COST
from simdeck.core.infos import DictInfos, gathered
from simdeck.core.rows import Indices
from simdeck.envs.nes.native import frames
from simdeck.envs.nes.native.console import CONSOLE
from simdeck.envs.nes.native.episodes import Episodes
from simdeck.envs.nes.native.fused import FusedStep


class NativeBatch:
    """Moves its envs' consoles into one array, and steps them in one call, each into its row of results."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._envs = [env.unwrapped for env in envs]
        self._sessions = [env._session for env in self._envs]
        consoles, progress = np.zeros(len(envs), CONSOLE), np.zeros(len(envs), frames.PROGRESS)
        for row, session in enumerate(self._sessions):
            session.move_to(consoles[row : row + 1], progress[row : row + 1])
        first = self._sessions[0]
        self._episodes = Episodes(first, consoles, progress)
        self._view = envs[0].view if isinstance(envs[0], FusedStep) else first.view
        self._controls, self._functions = self._envs[0]._controls, first.functions
        self._columns = dict(zip(first.game.variables, self._episodes.values.T, strict=True))
        self._costs = np.zeros(len(envs))
        self._bytes = np.zeros((len(envs), *self._view.shape), np.uint8)
        """Where RAM goes that features follow, since the observation is then of floats."""
        if len(envs) > 1:
            self._functions.warn_if_plain()

    def reset(self, active: Mask, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> InfoColumns:
        rows = np.flatnonzero(active)
        for row, seed in seeds.items():
            gymnasium.Env.reset(self._envs[row], seed=seed)
        choose = self._sessions[rows[0]].starts.choose
        starts = [choose(options.get(row, {}), self._envs[row].np_random) for row in rows.tolist()]
        self._episodes.begin(rows, starts, self._view, self._bytes_in(results))
        for row, start in zip(rows.tolist(), starts, strict=True):
            self._sessions[row].began_from = start.snapshot
        self._add_features(results, rows, self._functions.first_features(self._episodes.values[rows]))
        choices = DictInfos([start.choice for start in starts]).as_columns()
        return {**self._columns, CHOICE: gathered(len(active), [(rows, choices)])}

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        return self.step_repeated(actions, active, results, 1, False)

    def step_repeated(
        self, actions: Any, active: Mask, results: BatchResults, times: int, max_pool: bool
    ) -> InfoColumns:
        episodes, rows = self._episodes, active.nonzero()[0]
        episodes.pads[rows] = self._controls.pads_of_rows(actions[rows])
        episodes.step(rows, times, max_pool, self._view, self._bytes_in(results))
        progress = episodes.progress[rows]
        results.rewards[rows] = progress["reward"]
        results.terminated[rows], results.truncated[rows] = progress["terminated"], progress["truncated"]
        if not self._functions:
            return self._columns
        own = self._functions.step(episodes.history[rows], progress["played"], max_pool)
        self._add_features(results, rows, own.features)
        if own.rewards is not None:
            results.rewards[rows] = own.rewards
        if own.costs is None:
            return self._columns
        self._costs[rows] = own.costs
        return {**self._columns, COST: self._costs}

    def _bytes_in(self, results: BatchResults) -> NDArray[np.uint8]:
        found = results.observations
        if isinstance(found, dict):
            found = found["observation"]
        return found if found.dtype == np.uint8 else self._bytes

    def _add_features(self, results: BatchResults, rows: Indices, features: NDArray[Any] | None) -> None:
        if features is None:
            return
        if isinstance(results.observations, dict):
            results.observations["features"][rows] = features
        else:
            ram_bytes = self._bytes.shape[1]
            results.observations[rows, :ram_bytes] = self._bytes[rows]
            results.observations[rows, ram_bytes:] = features
