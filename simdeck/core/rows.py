"""Envs as rows, one for each agent of each env: what the built-in wrappers are written on."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import Mask, OptionsByEnv, Seeds
from simdeck.core.infos import Infos, Positions, gathered
from simdeck.core.spaces import map_arrays
from simdeck.core.step import Agent, Spaces

Indices = NDArray[np.intp]
"""The numbers of some rows or of some envs, in ascending order."""


def rows_of_envs(envs: Indices, width: int) -> Indices:
    """The rows of these envs, where each has `width` of them."""
    return envs if width == 1 else (envs[:, None] * width + np.arange(width)).ravel()


def take(values: Any, positions: Positions) -> Any:
    """A copy of some rows of an array, or of a dict or tuple of arrays."""
    return map_arrays(lambda column: column[positions], values)


@dataclass(slots=True)
class BatchStep:
    """What some rows got from a step or, with no rewards or endings, from a reset.

    Each array has an entry for each of `rows`. The observations may be the engine's own buffer, which its
    next step overwrites, so give a field a new array rather than writing into the old one.
    """

    rows: Indices
    """Row `i * len(agents) + j` is agent j of env i. State that is kept for each row is indexed by these."""
    observations: Any
    """An array, or for a Dict or Tuple space a dict or tuple of arrays."""
    rewards: NDArray[np.float64]
    terminated: Mask
    truncated: Mask
    infos: Infos

    @classmethod
    def first(cls, rows: Indices, observations: Any, infos: Infos) -> "BatchStep":
        """The result of a reset."""
        going_on = np.zeros(len(rows), np.bool_)
        return cls(rows, observations, np.zeros(len(rows)), going_on, going_on, infos)

    @classmethod
    def joined(cls, steps: Sequence["BatchStep"]) -> "BatchStep":
        """One step from steps that have no row in common."""
        steps = [step for step in steps if len(step.rows)] or steps[:1]
        if len(steps) == 1:
            return steps[0]
        unsorted = np.concatenate([step.rows for step in steps])
        order = unsorted.argsort()
        rows = unsorted[order]
        fields = [(step.observations, step.rewards, step.terminated, step.truncated) for step in steps]
        observations, *ends = map_arrays(lambda *columns: np.concatenate(columns)[order], *fields)
        infos = gathered(len(rows), [(rows.searchsorted(step.rows), step.infos) for step in steps])
        return cls(rows, observations, ends[0], ends[1], ends[2], infos)

    @property
    def done(self) -> Mask:
        """Whose episode has ended, either way."""
        return self.terminated | self.truncated

    def take(self, chosen: Mask) -> "BatchStep":
        """A copy of the chosen rows, which no later step changes."""
        at = chosen.nonzero()[0]
        observations = map_arrays(lambda each: _own(each[at]), self.observations)
        ends = self.terminated[at], self.truncated[at]
        return BatchStep(self.rows[at], observations, self.rewards[at], *ends, self.infos.take(at))

    def followed_by(
        self, later: "BatchStep", summed: Collection[str] = (), latest: Collection[str] | None = None
    ) -> "BatchStep":
        """This step and a later one of some rows as one, with their rewards summed. This one is used up.

        `summed` and `latest` are as for `Infos.update`.
        """
        if later.rows is self.rows:
            self.infos.update(np.arange(len(self.rows)), later.infos, summed, latest)
            later.rewards, later.infos = self.rewards + later.rewards, self.infos
            return later
        at = self.rows.searchsorted(later.rows)
        known = self.rows.take(at, mode="clip") == later.rows
        if not known.all():  # An agent has joined.
            return self.joined([self.followed_by(later.take(known), summed, latest), later.take(~known)])

        def replaced(column: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
            column = column.copy()
            column[at] = values
            return column

        self.observations = map_arrays(replaced, self.observations, later.observations)
        self.rewards = replaced(self.rewards, self.rewards[at] + later.rewards)
        self.terminated = replaced(self.terminated, later.terminated)
        self.truncated = replaced(self.truncated, later.truncated)
        self.infos.update(at, later.infos, summed, latest)
        return self


def _own(column: NDArray[Any]) -> NDArray[Any]:
    return deepcopy(column) if column.dtype.hasobject else column


class BatchEnv:
    """Envs that are reset and stepped together: an engine's batch, one env, or a wrapper around either."""

    env_count: int
    agent_observation_spaces: Spaces
    """By agent, in the order of an env's rows. A Gymnasium env has one."""
    agent_action_spaces: Spaces
    multi_agent: bool
    repeats_actions = False
    """Whether it has `repeat_rows`."""

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        """Reset these envs, and return the first observations of their agents."""
        raise NotImplementedError

    def step_rows(self, rows: Indices, actions: Any) -> BatchStep:
        """Step the envs that these rows belong to. `actions` has an entry for each of the rows."""
        raise NotImplementedError

    def repeat_rows(self, rows: Indices, actions: Any, times: int, max_pool: bool) -> BatchStep:
        """What `frame_skip` would get from `times` steps, for an engine that does that faster itself."""
        raise NotImplementedError

    def render_env(self, env: int) -> Any:
        """One env's picture."""
        raise NotImplementedError

    def stack_observations(self) -> None:
        """Give observations as arrays from now on. Until then, a single env's pass through untouched."""

    @property
    def row_agents(self) -> list[Agent]:
        """The agent in each of an env's rows."""
        return list(self.agent_observation_spaces)
