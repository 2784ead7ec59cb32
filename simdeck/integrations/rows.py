"""A vector env as learning libraries want it: a row for each agent, with its own episodes and returns.

A step works on whole columns. Only a row whose episode ended costs any Python of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.api import make_vec
from simdeck.config import Config, load_config
from simdeck.core import info_keys
from simdeck.core.masks import Masks, action_mask, as_masks, part_sizes, takes_masks
from simdeck.core.spaces import Tree
from simdeck.core.step import Info

Columns = dict[str, Any]
"""Infos as Gymnasium batches them: an array for each key, and under `_key` which rows have it."""

_NOT_THE_ENVS = frozenset({info_keys.FINAL_OBS, info_keys.FINAL_INFO})


class Game(NamedTuple):
    """One agent's whole game, over all its lives."""

    raw_return: float
    length: int
    last_info: Info


@dataclass(slots=True)
class RowStep:
    """One step of every row. Where an episode ended, `observations` and `infos` already start the next.

    Each trip of a seat counts as an episode, and its game is all of its trips. A time limit, a trip that
    times out and a lost worker are truncations, whose value a learner takes from `last_observations`.
    """

    observations: Any
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    acted: NDArray[np.bool_]
    """False for an agent that waits for the others to finish, has yet to join, or is between trips."""
    began: NDArray[np.bool_]
    """Whose next action is the first of an episode."""
    infos: Columns
    last_observations: dict[int, Any]
    """By row, for those that ended."""
    last_infos: dict[int, Info]
    """By row, for those that ended."""
    games: dict[int, Game]
    """By row, for those whose whole game ended. A game that was lost with its worker is left out."""
    last_masks: dict[int, Masks] = field(default_factory=dict)
    """By row, for those that ended, if the envs give masks: those of `last_observations`."""


class Rows:
    """Steps a config's vector env with same-step resets, and counts each row's raw return."""

    def __init__(self, config: Config) -> None:
        self.envs = make_vec(load_config(config, {"vector.autoreset": "same_step"}))
        self.count = self.envs.num_envs
        """How many rows there are."""
        self.observation_space = self.envs.single_observation_space
        self.action_space = self.envs.single_action_space
        self.live = np.zeros(self.count, np.bool_)
        """The rows that act next."""
        self._playing = self.live
        self._tree = Tree(self.observation_space)
        self._returns = _Returns(self.count)
        self._masks: Masks | None = None

    def reset(self, seed: Any, options: Any = None) -> tuple[Any, Columns]:
        """Start an episode in every env. `seed` and `options` are as for the vector env."""
        observations, infos = self.envs.reset(seed=seed, options=options)
        self._take_live(infos)
        self._masks = self._read_masks(observations, infos)
        self._returns.start(np.ones(self.count, np.bool_), infos)
        return observations, infos

    def step(self, actions: Any) -> RowStep:
        """Take an action for each row. Those of rows that are not `live` are ignored."""
        observations, rewards, terminated, truncated, infos = self.envs.step(actions)
        acted, played = self.live, self._playing
        self._take_live(infos)
        game_over = _has(infos, info_keys.FINAL_OBS, self.count)
        trip_over = _is_set(infos, info_keys.TRIP_ENDED, self.count) & ~game_over
        for columns, rows in ((infos, trip_over), (infos.get(info_keys.FINAL_INFO, {}), game_over)):
            if info_keys.TRIP_ENDED in columns:
                ended = rows & _is_set(columns, info_keys.TRIP_ENDED, self.count)
                timed_out = _is_set(columns, info_keys.TIMED_OUT, self.count)
                terminated = np.where(ended, ~timed_out, terminated)
                truncated = truncated | (ended & timed_out)
        began = self.live & (game_over | trip_over | ~acted)
        step = RowStep(observations, rewards, terminated, truncated, acted, began, infos, {}, {}, {})
        self._returns.add(played, game_over, rewards, infos)
        for row in np.flatnonzero(trip_over).tolist():
            step.last_observations[row] = self._tree.unflatten(
                [each[row].copy() for each in self._tree.flatten(observations)]
            )
            step.last_infos[row] = row_info(infos, row)
        for row in np.flatnonzero(game_over).tolist():
            step.last_observations[row] = infos[info_keys.FINAL_OBS][row]
            info = step.last_infos[row] = row_info(infos.get(info_keys.FINAL_INFO, {}), row)
            if played[row] and not info.get(info_keys.LIFE_LOST) and info_keys.RESTART_CAUSE not in info:
                step.games[row] = Game(float(self._returns.raw[row]), int(self._returns.lengths[row]), info)
        if (joined := self._playing & (game_over | ~played)).any():
            self._returns.start(joined, infos)
        if self._masks is not None:
            step.last_masks = self._last_masks(step, self._masks)
        self._masks = self._read_masks(observations, infos)
        return step

    def action_masks(self) -> Masks | None:
        """Which actions each row may take next; None if the envs give no mask."""
        return self._masks

    def _read_masks(self, observations: Any, infos: Columns) -> Masks | None:
        if not takes_masks(self.action_space):
            return None
        if info_keys.ACTION_MASK in infos:
            column, given = infos[info_keys.ACTION_MASK], self.live & infos[f"_{info_keys.ACTION_MASK}"]
        elif isinstance(observations, Mapping) and info_keys.ACTION_MASK in observations:
            column, given = observations[info_keys.ACTION_MASK], self.live
            if isinstance(column, tuple):
                column = np.concatenate(column, axis=1)
        else:
            return None
        masks = np.ones((self.count, part_sizes(self.action_space).sum()), np.bool_)
        if given.any():
            masks[given] = as_masks(self.action_space, column[given])
        return masks

    def _last_masks(self, step: RowStep, before: Masks) -> dict[int, Masks]:
        """A lost env tells nothing, and its last observation is the one that it had."""
        masks = {}
        for row, observation in step.last_observations.items():
            mask = action_mask(self.action_space, observation, step.last_infos[row])
            masks[row] = before[row] if mask is None or info_keys.RESTARTED in step.last_infos[row] else mask
        return masks

    def close(self) -> None:
        self.envs.close()

    def _take_live(self, infos: Columns) -> None:
        if self.envs.agents is None:
            self._playing = np.ones(self.count, np.bool_)
        else:
            del infos[f"_{info_keys.LIVE}"]
            self._playing = np.asarray(infos.pop(info_keys.LIVE))
        self.live = self._playing & ~_is_set(infos, info_keys.SEAT_WAITING, self.count)


class _Returns:
    """Each row's raw return and steps in its current game: `core.returns.Tally` for whole columns."""

    def __init__(self, count: int) -> None:
        self.raw = np.zeros(count)
        self.lengths = np.zeros(count, np.int64)
        self._before_start = np.zeros(count)

    def start(self, rows: NDArray[np.bool_], infos: Columns) -> None:
        if info_keys.CONTINUED in infos:
            rows = rows & ~infos[info_keys.CONTINUED].astype(np.bool_)
        self.raw[rows] = self.lengths[rows] = self._before_start[rows] = 0
        if info_keys.RAW_RETURN in infos:  # Earned inside `noop_reset`.
            self._before_start[rows] = infos[info_keys.RAW_RETURN][rows]

    def add(self, acted: NDArray[np.bool_], ended: NDArray[np.bool_], rewards: Any, infos: Columns) -> None:
        self.lengths += acted
        np.add(self.raw, rewards, out=self.raw, where=acted)
        for columns, of_ended in ((infos, False), (infos.get(info_keys.FINAL_INFO, {}), True)):
            if info_keys.RAW_RETURN in columns:
                rows = acted & (ended == of_ended) & columns[f"_{info_keys.RAW_RETURN}"]
                np.subtract(columns[info_keys.RAW_RETURN], self._before_start, out=self.raw, where=rows)


def row_info(infos: Columns, row: int) -> Info:
    """One row's info, as its env gave it."""
    return {
        key: row_info(column, row) if isinstance(column, dict) else column[row]
        for key, column in infos.items()
        if (has := infos.get(f"_{key}")) is not None and has[row] and key not in _NOT_THE_ENVS
    }


def _has(infos: Columns, key: str, count: int) -> NDArray[np.bool_]:
    rows: NDArray[np.bool_] = infos[f"_{key}"] if key in infos else np.zeros(count, np.bool_)
    return rows


def _is_set(infos: Columns, key: str, count: int) -> NDArray[np.bool_]:
    return np.asarray(infos[key], np.bool_) if key in infos else np.zeros(count, np.bool_)
