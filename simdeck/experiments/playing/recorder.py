"""Records what each agent sees and does, a batch at a time, and cuts it into trajectories."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.episodes import Progress
from simdeck.core.info_keys import ENV_OBSERVATION
from simdeck.core.infos import ColumnInfos
from simdeck.core.rows import BatchStep, Indices
from simdeck.core.spaces import Tree, column_space, holds_objects, part_name
from simdeck.errors import BadResultError
from simdeck.experiments.playing.digests import bytes_by_env
from simdeck.experiments.trajectories import Trajectory
from simdeck.workers.protocol import Description
from simdeck.wrappers.rows import values_of

Columns = dict[str, NDArray[Any]]
Layout = tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]
"""The name, type and shape of each field of a record."""

_INFO, _LEAF, _LACKS = "info ", "leaf ", "lacks "
_ALL_AGENTS = -1


class _Tape:
    """Records as bytes, in stretches that each have one type."""

    def __init__(self) -> None:
        self._stretches: list[tuple[np.dtype[Any], list[bytes]]] = []
        self._record: np.dtype[Any] | None = None
        self._latest: list[bytes] = []

    def append(self, record: np.dtype[Any], data: memoryview) -> None:
        if record is not self._record:
            self._record, self._latest = record, []
            self._stretches.append((record, self._latest))
        self._latest.append(data.tobytes())

    def columns(self) -> Columns:
        """The fields that every record has, in one shape."""
        parts: list[Any] = [np.frombuffer(b"".join(pieces), record) for record, pieces in self._stretches]
        columns = {}
        for name in parts[0].dtype.names:
            fields = [part[name] for part in parts if name in part.dtype.fields and not _lacks(part, name)]
            if len(fields) == len(parts) and all(each.shape[1:] == fields[0].shape[1:] for each in fields):
                columns[name] = np.concatenate(fields)
        return columns


def _lacks(records: Any, name: str) -> bool:
    return _LACKS + name in records.dtype.fields and bool(records[_LACKS + name].any())


class Recorder:
    """Keeps the current episode of each env. A batch's agents share a tape, and any other has its own."""

    def __init__(self, env: Description, *, batched: bool) -> None:
        self._agents = [str(agent) for agent in env.observation_spaces]
        self._observations = [Tree(space) for space in env.observation_spaces.values()]
        self._actions = [Tree(space) for space in env.action_spaces.values()]
        self._columns = Tree(column_space(env.observation_spaces)), Tree(column_space(env.action_spaces))
        self._whole = batched and all(tree.arrays_only for tree in self._columns)
        self._records: dict[Layout, np.dtype[Any]] = {}
        self._seen: dict[int, defaultdict[int, _Tape]] = {}
        self._taken: dict[int, defaultdict[int, _Tape]] = {}
        self._starters: dict[int, list[int]] = {}
        """By env, the agents that its episode's first reset gave."""

    def restart(self, env: int) -> None:
        self._seen[env], self._taken[env] = defaultdict(_Tape), defaultdict(_Tape)
        self._starters.pop(env, None)

    def add(self, envs: list[int], step: BatchStep, progress: Progress) -> None:
        """Record a reset or a step of these envs."""
        width = len(self._agents)
        for env in set(envs) - self._starters.keys():
            self._starters[env] = (step.rows[step.rows // width == env] % width).tolist()
        columns: Columns = {
            "agent": step.rows % width,
            "reward": step.rewards,
            "acted": progress.acted,
            "terminated": progress.terminated,
            "truncated": progress.truncated,
            "began": progress.began,
            "acts": ~step.done,
        }
        if self._whole:
            leaves = self._columns[0].flatten(step.observations)
            self._append(
                self._seen, envs, step.rows, columns | _named(leaves) | _numbers(step.infos.as_columns())
            )
            return
        observations = values_of(self._columns[0], step.observations, len(step.rows))
        for position, row in enumerate(step.rows.tolist()):
            own = {name: column[position : position + 1] for name, column in columns.items()}
            own |= _named(_exact(self._observations[row % width], observations[position], "the observation"))
            own |= _numbers(step.infos.take(np.array([position])).as_columns())
            self._append(self._seen, [row // width], np.array([row]), own)

    def act(self, envs: list[int], rows: Indices, actions: Any) -> None:
        """Record the actions of the next step."""
        width = len(self._agents)
        if self._whole and not holds_objects(actions):
            leaves = zip(self._columns[1].flatten(actions), self._columns[1].dtypes, strict=True)
            rounded = [np.asarray(leaf, dtype) for leaf, dtype in leaves]
            self._append(self._taken, envs, rows, {"agent": rows % width} | _named(rounded))
            return
        for row, action in zip(rows.tolist(), values_of(self._columns[1], actions, len(rows)), strict=True):
            env, agent = divmod(row, width)
            exact = _exact(self._actions[agent], action, f"the action of {self._agents[agent]}")
            self._append(self._taken, [env], np.array([row]), {"agent": np.array([agent])} | _named(exact))

    def take(self, env: int, seed: int, options: dict[str, Any] | None) -> list[Trajectory]:
        """The trajectories of the env's episode, which was reset with this seed and these options."""
        trajectories, taken = [], dict(_by_agent(self._taken.pop(env)))
        for agent, seen in _by_agent(self._seen.pop(env)):
            asked = np.cumsum(seen["acts"]) - 1
            for first, last in _spans(seen):
                steps, moments = slice(first + 1, last + 1), slice(first, last + 1)
                is_seeded = first == 0 and agent in self._starters[env]
                trajectory = Trajectory(
                    self._agents[agent],
                    seed=seed if is_seeded else None,
                    options=options if is_seeded else None,
                    observations=list(_part(seen, _LEAF, moments).values()),
                    actions=list(
                        _part(taken[agent], _LEAF, slice(asked[first], asked[last - 1] + 1)).values()
                    ),
                    rewards=seen["reward"][steps],
                    terminations=seen["terminated"][steps],
                    truncations=seen["truncated"][steps],
                    infos=_part(seen, _INFO, moments),
                )
                trajectories.append(trajectory)
        return trajectories

    def _append(
        self, tapes: dict[int, defaultdict[int, _Tape]], envs: list[int], rows: Indices, columns: Columns
    ) -> None:
        width = len(self._agents)
        layout = tuple([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
        if (record := self._records.get(layout)) is None:
            record = self._records[layout] = np.dtype(list(layout))
        owner = _ALL_AGENTS if self._whole else int(rows[0]) % width
        for env, data in bytes_by_env(envs, rows, width, record, columns.values()):
            tapes[env][owner].append(record, data)


def _by_agent(tapes: dict[int, _Tape]) -> Iterator[tuple[int, Columns]]:
    for _, tape in sorted(tapes.items()):
        columns = tape.columns()
        counts = np.bincount(columns["agent"])
        if np.count_nonzero(counts) > 1:
            order = columns["agent"].argsort(kind="stable")
            columns = {name: column[order] for name, column in columns.items()}
        ends = counts.cumsum().tolist()
        for agent in counts.nonzero()[0].tolist():
            yield agent, _part(columns, "", slice(ends[agent] - counts[agent], ends[agent]))


def _spans(seen: Columns) -> Iterator[tuple[int, int]]:
    """The first and last record of each of an agent's episodes that has a step."""
    acts_next = np.append(seen["acted"][1:], False)
    lasts = (seen["terminated"] | seen["truncated"] | ~acts_next).nonzero()[0]
    firsts = (seen["began"] & acts_next).nonzero()[0]
    return zip(firsts.tolist(), lasts[lasts.searchsorted(firsts, "right")].tolist(), strict=True)


def _part(columns: Columns, prefix: str, records: slice) -> Columns:
    return {name[len(prefix) :]: each[records] for name, each in columns.items() if name.startswith(prefix)}


def _named(leaves: list[NDArray[Any]]) -> Columns:
    return {f"{_LEAF}{number}": leaf for number, leaf in enumerate(leaves)}


def _numbers(infos: ColumnInfos) -> Columns:
    """The infos that a dataset can hold."""
    columns = {}
    for key, column in infos.columns.items():
        holds_numbers = type(column) is np.ndarray and column.dtype.kind in "biuf" and column.size
        if holds_numbers and isinstance(key, str) and key.isidentifier() and key != ENV_OBSERVATION:
            columns[_INFO + key] = column
            if key in infos.masks:
                columns[_LACKS + _INFO + key] = ~infos.masks[key]
    return columns


def _exact(tree: Tree, value: Any, what: str) -> list[NDArray[Any]]:
    """One row of each leaf, in its space's dtype unless that would round it: the env got the exact value."""
    try:
        leaves = tree.flatten(value)
    except (KeyError, IndexError, TypeError):
        raise BadResultError(
            f"run.dataset: {what} lacks parts of its space, so it cannot be stored"
        ) from None
    rows = []
    for leaf, path, shape, dtype in zip(leaves, tree.paths, tree.shapes, tree.dtypes, strict=True):
        exact = np.array(leaf)
        if not dtype.hasobject:
            if exact.dtype.kind not in "biuf" or exact.size != math.prod(shape):
                raise BadResultError(
                    f"run.dataset: {what}{part_name(path)} is not {dtype} {shape}, as its space says"
                )
            exact = exact.reshape(shape)
            if exact.dtype != dtype and np.array_equal(cast := exact.astype(dtype), exact):
                exact = cast
        rows.append(exact[None])
    return rows
