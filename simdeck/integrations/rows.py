"""A vector env as learning libraries want it: a row for each agent, with its own episodes and returns.

A step works on whole columns. Only a row whose episode ended costs any Python of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.api import make_vec
from simdeck.config import Config, load_config
from simdeck.core import info_keys
from simdeck.core.checks import require_finite
from simdeck.core.episodes import Episodes
from simdeck.core.infos import ColumnInfos
from simdeck.core.masks import Masks, masks_of_rows
from simdeck.core.rows import BatchStep, Indices, take
from simdeck.core.spaces import Tree
from simdeck.core.step import Info
from simdeck.vector.env import loop_of
from simdeck.vector.stepper import envs_of
from simdeck.vector.wrapping import as_env_wrappers
from simdeck.workers.protocol import Written

Columns = dict[str, Any]
"""Infos as Gymnasium batches them: an array for each key, and under `_key` which rows have it."""

_NOT_THE_ENVS = frozenset({info_keys.FINAL_OBS, info_keys.FINAL_INFO})


class Game(NamedTuple):
    """One agent's whole game, over all its lives."""

    raw_return: float
    length: int
    last_info: Info
    measures: dict[str, float]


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
    last_states: dict[int, Any] = field(default_factory=dict)
    """By env, for those whose episode ended, once `state` has been called: the global state at the end."""
    costs: NDArray[np.float64] | None = None
    """Under `train.cost_limit`, each row's `info["cost"]`; None if no row has one."""


class Rows:
    """A config's vector env with same-step resets, whose episode loop it watches."""

    def __init__(self, config: Config) -> None:
        self.envs = make_vec(load_config(as_env_wrappers(config), {"vector.autoreset": "same_step"}))
        self.count = self.envs.num_envs
        """How many rows there are."""
        self.observation_space = self.envs.single_observation_space
        self.action_space = self.envs.single_action_space
        self.live = np.zeros(self.count, np.bool_)
        """The rows that act next."""
        loop = loop_of(self.envs)
        loop.watchers.append(self._watch)
        self._stepper = stepper = loop.stepper
        self._name = config.env.type
        self._episodes = Episodes(
            self.envs.env_count,
            stepper.width,
            config.measures,
            multi_agent=stepper.layout.multi_agent,
        )
        self._tree = Tree(self.observation_space)
        self._masks: Masks | None = None
        self._keeps_last_states = False
        self._keeps_costs = config.train is not None and config.train.cost_limit is not None
        self._step = self._blank_step()

    def reset(self, seed: Any, options: Any = None) -> tuple[Any, Columns]:
        """Start an episode in every env. `seed` and `options` are as for the vector env."""
        self._step = self._blank_step()
        observations, infos = self.envs.reset(seed=seed, options=options)
        self._take_live(infos)
        self._masks = self._read_masks(observations, infos)
        return observations, infos

    def step(self, actions: Any) -> RowStep:
        """Take an action for each row. Those of rows that are not `live` are ignored."""
        step = self._step = self._blank_step()
        step.observations, step.rewards, _, _, step.infos = self.envs.step(actions)
        self._take_live(step.infos)
        step.began &= self.live
        self._masks = self._read_masks(step.observations, step.infos)
        return step

    def state(self) -> Any:
        """The global state, with a row for each env. From its first call on, steps have `last_states`."""
        states = self.envs.state()
        self._keeps_last_states = True
        return states

    def action_masks(self) -> Masks | None:
        """Which actions each row may take next; None if the envs give no mask."""
        return self._masks

    def _read_masks(self, observations: Any, infos: Columns) -> Masks | None:
        given = ColumnInfos(self.count, {})
        if info_keys.ACTION_MASK in infos:
            given.put(info_keys.ACTION_MASK, infos[info_keys.ACTION_MASK], infos[f"_{info_keys.ACTION_MASK}"])
        if (masks := masks_of_rows(self.action_space, observations, given, self.count)) is not None:
            masks[~self.live] = True
        return masks

    def close(self) -> None:
        self.envs.close()
        loop_of(self.envs).watchers.clear()  # Or the cycle would keep the shared memory mapped.

    def _blank_step(self) -> RowStep:
        terminated, truncated, began = np.zeros((3, self.count), np.bool_)
        return RowStep(None, np.zeros(0), terminated, truncated, self.live, began, {}, {}, {}, {})

    def _watch(self, finished: Sequence[Written]) -> None:
        """Fill in the step with what its resets will hide."""
        results, step = self._stepper.results(finished), self._step
        if finished[0].is_reset:
            step.began[results.rows] = self._episodes.start(envs_of(finished), results).began
            return
        progress, rows = self._episodes.add(results), results.rows
        step.terminated[rows], step.truncated[rows] = progress.terminated, progress.truncated
        step.began[rows] = progress.began
        if self._keeps_costs and info_keys.COST in results.infos:
            step.costs = np.zeros(self.count) if step.costs is None else step.costs
            step.costs[rows] = results.infos[info_keys.COST]
            require_finite(step.costs, "the cost")
        if len(ended := (progress.terminated | progress.truncated).nonzero()[0]):
            self._keep_endings(results, ended)
        if self._keeps_last_states and (envs := [env for each in finished for env in each.ended]):
            step.last_states = dict(zip(envs, self._stepper.states()[envs], strict=True))

    def _keep_endings(self, results: BatchStep, ended: Indices) -> None:
        step, episodes = self._step, self._episodes
        observations, done = take(results.observations, ended), results.done[ended].tolist()
        rows = results.rows[ended].tolist()
        step.last_observations.update(zip(rows, self._tree.rows(observations, len(rows)), strict=True))
        infos = results.infos.take(ended)
        if self._masks is not None:
            masks = masks_of_rows(self.action_space, observations, infos, len(rows))
            masks = self._masks[rows] if masks is None else masks
            # A lost env tells nothing, and its last observation is the one that it had.
            is_lost = infos.has(info_keys.RESTARTED)[:, None]
            step.last_masks.update(zip(rows, np.where(is_lost, self._masks[rows], masks), strict=True))
        for row, info, is_done in zip(rows, infos.dicts(), done, strict=True):
            step.last_infos[row] = dict(info)
            if is_done and not info.get(info_keys.LIFE_LOST) and info_keys.RESTART_CAUSE not in info:
                totals = float(episodes.returns.raw[row]), int(episodes.returns.steps[row])
                step.games[row] = Game(*totals, step.last_infos[row], episodes.measures.of(row, self._name))

    def _take_live(self, infos: Columns) -> None:
        if self.envs.agents is not None:
            del infos[f"_{info_keys.LIVE}"], infos[info_keys.LIVE]
        self.live = self._stepper.live & self._episodes.acting


def row_infos(infos: Columns, count: int) -> list[Info]:
    """Each row's info, as its env gave it."""
    return _column_infos(infos, count).dicts()


def _column_infos(infos: Columns, count: int) -> ColumnInfos:
    found = ColumnInfos(count, {})
    for key, column in infos.items():
        if (has := infos.get(f"_{key}")) is not None and key not in _NOT_THE_ENVS:
            found.columns[key] = _column_infos(column, count) if isinstance(column, dict) else column
            if not has.all():
                found.masks[key] = has
    return found
