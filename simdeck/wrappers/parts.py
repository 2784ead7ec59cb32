"""Observation wrappers, which change the whole observation or the part of it that `key` names."""

import itertools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.episodes import Beginnings
from simdeck.core.images import declare_channels_first, is_channels_first
from simdeck.core.rows import BatchStep, Indices
from simdeck.core.spaces import PartPath, Tree, common_space
from simdeck.errors import did_you_mean
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit
from simdeck.wrappers.rows import BatchWrapper, tree_of

PartKey = str | int | None
MAX_OBSERVATION_SIZE = 1 << 26
"""The most numbers that a wrapper may put in one observation. A Box's bounds take several times as much."""


class PartOptions(Options):
    """The options of a wrapper that can change one part of an observation."""

    key: PartKey = None
    """The part of a Dict or Tuple observation to change. Join nested keys with dots."""


P = TypeVar("P", bound=PartOptions)


class Change:
    """The space that a part has afterwards, and how its values get there.

    A single env's observations go to the user, so they must be new arrays. A batch's are copied to its table.
    """

    has_memory = False
    """Whether a result depends on the row's earlier values."""

    def __init__(self, space: Space[Any], convert: Callable[[Any], Any] | None = None) -> None:
        """`convert` takes and returns columns, with a row for each agent."""
        self.space = space
        self._convert: Any = convert

    def apply(self, values: Any, rows: Indices) -> Any:
        return self._convert(values)

    def forget(self, rows: Indices) -> None:
        """The next values of these rows are the first of an episode."""


class ObservationWrapper(BatchWrapper[P]):
    """Base class of wrappers that change the observation, or the part of it that the option `key` names."""

    options_type: ClassVar[type[Options]] = PartOptions

    def change(self, space: Space[Any]) -> Change:
        """How the part changes, given its space. Raise `Misfit` if the wrapper cannot take it."""
        raise NotImplementedError

    def observation(self, observation: Any) -> Any:
        """Convert one observation of a single-agent env, as Gymnasium's observation wrappers do."""
        self.require_one_agent()
        if self._parts[0].change.has_memory:
            raise TypeError(
                "this wrapper's observation depends on earlier ones, so it cannot convert one alone"
            )
        return self._parts[0].changed_alone(
            observation, np.array([self.asked_env]), type(self._parts[0].change).apply
        )

    def prepare(self) -> None:
        before = self.agent_observation_spaces
        common = common_space(before.values())
        self._parts = [_Part(self, space) for space in (before.values() if common is None else [common])]
        """One for all agents, or one for each if their spaces differ."""
        after = [part.after for part in self._parts]
        self.agent_observation_spaces = dict(zip(before, itertools.cycle(after)))
        # Agents whose spaces differed may be left with one.
        self._stacked_after = tree_of(self.agent_observation_spaces)
        self._beginnings = Beginnings(self.row_count, self.multi_agent)

    def after_reset(self, first: BatchStep) -> None:
        if self._parts[0].change.has_memory:
            self._beginnings.reset(self.all_rows(first.rows), first)
            self._forget(first.rows)
        first.observations = self.changed_parts(first, type(self._parts[0].change).apply)

    def after_step(self, step: BatchStep) -> None:
        change = self._parts[0].change
        if change.has_memory and (rows := self._beginnings.of(step)) is not None:
            self._forget(rows)
        step.observations = self.changed_parts(step, type(change).apply)

    def changed_parts(self, step: BatchStep, method: Callable[[Any, Any, Indices], Any]) -> Any:
        """The step's observations, with `method(change, values, rows)` in place of the part."""
        if len(self._parts) == 1:
            part = self._parts[0]
            if not part.path:
                return method(part.change, step.observations, step.rows)
            return changed(
                step.observations, part.path, lambda values: method(part.change, values, step.rows)
            )
        observations = [
            self._parts[row % self._width].changed_alone(observation, np.array([row]), method)
            for row, observation in zip(step.rows.tolist(), step.observations, strict=True)
        ]
        return self._stacked_after.stack(observations)

    def _forget(self, rows: Indices) -> None:
        for part in self._parts:
            part.change.forget(rows)


class _Part:
    """Where in an agent's observation a wrapper's part is, and its change."""

    def __init__(self, wrapper: ObservationWrapper[Any], space: Space[Any]) -> None:
        self.path, part = find_part(space, wrapper.options.key)
        self.change = wrapper.change(part)
        self.after = _with_space(space, self.path, self.change.space)
        self._trees = Tree(part), Tree(self.change.space)

    def changed_alone(
        self, observation: Any, row: Indices, method: Callable[[Any, Any, Indices], Any]
    ) -> Any:
        before, after = self._trees
        return changed(
            observation,
            self.path,
            lambda value: after.row(method(self.change, before.stack([value]), row), 0),
        )


def find_part(space: Space[Any], key: str | int | None) -> tuple[PartPath, Space[Any]]:
    if key is None:
        return (), space
    if isinstance(space, spaces.Dict) and key in space.spaces:
        return (key,), space[key]
    first, _, rest = str(key).partition(".")
    name = member(space, first)
    path, part = find_part(space[name], rest or None)  # type: ignore[index]
    return (name, *path), part


def member(space: Space[Any], key: str | int) -> str | int:
    """The name or position by which a Dict or Tuple space holds `key`."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        raise Misfit(space, f"was given the key {key!r}, which needs a Dict or Tuple")
    names: list[Any] = list(space.spaces) if isinstance(space, spaces.Dict) else list(range(len(space)))
    for name in names:
        if str(name) == str(key):
            return name  # type: ignore[no-any-return]
    raise Misfit(
        space, f"was given the key {key!r}, which is not there{did_you_mean(str(key), map(str, names))}"
    )


def need_box(space: Space[Any]) -> spaces.Box:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        raise Misfit(space, "needs a Box; choose one part with `key`")
    if not isinstance(space, spaces.Box):
        raise Misfit(space, "needs a Box")
    return space


def need_room(space: Space[Any], size: int) -> None:
    """Refuse to make an observation of `size` numbers if that is past the limit, before any is allocated."""
    if size > MAX_OBSERVATION_SIZE:
        raise Misfit(
            space,
            f"would give {size:,} numbers in each observation, and the limit is {MAX_OBSERVATION_SIZE:,}",
        )


def box_like(model: spaces.Box, low: Any, high: Any, dtype: Any = None) -> spaces.Box:
    """A Box with these bounds, and the model's image layout."""
    dtype = dtype or model.dtype
    box = spaces.Box(np.array(low, dtype), np.array(high, dtype), shape=np.shape(low), dtype=dtype)
    return declare_channels_first(box) if is_channels_first(model) else box


def _with_space(space: Any, path: PartPath, part: Space[Any]) -> Space[Any]:
    if not path:
        return part
    inner = _with_space(space[path[0]], path[1:], part)
    if isinstance(space, spaces.Dict):  # From pairs, which keeps the order of the keys.
        return spaces.Dict([(name, inner if name == path[0] else each) for name, each in space.items()])
    return spaces.Tuple(inner if index == path[0] else each for index, each in enumerate(space))


def changed(value: Any, path: PartPath, change: Callable[[Any], Any]) -> Any:
    """A copy of a nested value in which `change` is applied to the part at `path`."""
    if not path:
        return change(value)
    inner = changed(value[path[0]], path[1:], change)
    if isinstance(value, tuple | list):
        return tuple(inner if index == path[0] else each for index, each in enumerate(value))
    return {**value, path[0]: inner}
