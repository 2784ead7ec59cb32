"""Steps all of a host's envs through their engine's `Batch`, with no Python for each env."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import BatchResults
from simdeck.core.checks import all_finite
from simdeck.core.spaces import Tree
from simdeck.core.step import agent_spaces, is_multi_agent
from simdeck.registry import import_object
from simdeck.workers.buffers.table import Table, rows_of_envs
from simdeck.workers.env_slot import EnvSlot

Columns = list[np.ndarray]
"""A host's rows of the rewards, terminated, truncated, and then the observation's leaves."""
InfoColumns = list[tuple[NDArray[np.intp], dict[str, np.ndarray]]]
"""For each batch, the indices of the envs that it stepped, and the infos of their rows."""


class HostBatches:
    """A host's batches: one for each set of options among its envs, whose indices are consecutive."""

    def __init__(self, slots: Mapping[int, EnvSlot]) -> None:
        self.table: Table | None = None
        self.in_use = False
        self._slots = slots
        self._groups: list[_Group] = []
        self._group_of: dict[int, tuple[_Group, int]] = {}
        self._asked_singly: set[int] = set()

    def note_single_request(self, env: int) -> None:
        """Call before a request that goes to the env alone, which may reset or rebuild it."""
        group, position = self._group_of[env]
        group.count_steps(position)
        self._asked_singly.add(env)

    def step(
        self, active: NDArray[np.bool_], page: int, actions: Columns | None, columns: Columns | None
    ) -> tuple[InfoColumns, Columns | None]:
        """Step the active envs.

        Without `actions`, they are in the shared table and the results go to its `page`. With them, the
        results go into `columns`, or are returned if there are none, as across a network.
        """
        self._regroup_if_rebuilt()
        self.in_use = True
        returned = None
        if actions is None:
            assert self.table is not None
            first = next(iter(self._slots))
            actions, columns = self.table.batch_columns(page, slice(first, first + len(active)))
        elif columns is None:
            columns = returned = self._groups[0].empty_columns(len(active))
        infos = [group.step(active, actions, columns) for group in self._groups if active[group.places].any()]
        return infos, returned

    def _regroup_if_rebuilt(self) -> None:
        rebuilt = any(self._group_of[env][0].is_stale(self._group_of[env][1]) for env in self._asked_singly)
        self._asked_singly.clear()
        if self._groups and not rebuilt:
            return
        for group, position in self._group_of.values():
            group.count_steps(position)
        alike: dict[str, list[int]] = {}
        for env, slot in self._slots.items():
            config = slot.config
            options = {
                name: each for name, each in config.env.options.items() if name != config.record.log_option
            }
            alike.setdefault(repr((config.env.type, options, config.wrappers)), []).append(env)
        first = next(iter(self._slots))
        self._groups = [_Group([self._slots[env] for env in envs], envs, first) for envs in alike.values()]
        self._group_of = {
            env: (group, position)
            for group in self._groups
            for position, env in enumerate(group.envs.tolist())
        }


class _Group:
    """The envs of a host that have equal options, and their batch."""

    def __init__(self, slots: Sequence[EnvSlot], envs: list[int], first_of_host: int) -> None:
        self.envs = np.array(envs)
        self.places = self.envs - first_of_host
        self._slots = slots
        self._members = [slot.batch_member for slot in slots]
        self._batch = import_object(slots[0].config.engine.batch or "")(self._members)
        observation_spaces, action_spaces = agent_spaces(self._members[0])
        self._agents = list(observation_spaces)
        self._observations = Tree(observation_spaces[self._agents[0]])
        self._actions = Tree(action_spaces[self._agents[0]])
        self._rows = rows_of_envs(self.places, len(self._agents))
        self._uncounted_steps = np.zeros(len(slots), np.int64)
        self._own_columns: Columns = []

    def is_stale(self, position: int) -> bool:
        return self._slots[position].batch_member is not self._members[position]

    def count_steps(self, position: int) -> None:
        """Tell the slot of the steps that it has not seen, so that an error names the right one."""
        self._slots[position].check.steps += int(self._uncounted_steps[position])
        self._uncounted_steps[position] = 0

    def empty_columns(self, env_count: int) -> Columns:
        tree, count = self._observations, env_count * len(self._agents)
        scalars = [np.zeros(count, kind) for kind in (np.float64, np.bool_, np.bool_)]
        return [*scalars, *(np.zeros((count, *s), d) for s, d in zip(tree.shapes, tree.dtypes, strict=True))]

    def step(
        self, active: NDArray[np.bool_], actions: Columns, columns: Columns
    ) -> tuple[NDArray[np.intp], dict[str, np.ndarray]]:
        written = columns
        if len(self.places) < len(active):  # A batch needs contiguous arrays.
            written = self._own_columns = self._own_columns or self.empty_columns(len(self.places))
            active, actions = active[self.places], [each[self._rows] for each in actions]
        results = BatchResults(self._observations.unflatten(written[3:]), *written[:3])
        infos = self._batch.step(self._actions.unflatten(actions), active, results)
        self._uncounted_steps += active
        if not all(all_finite(column) for column in written if column.dtype.kind == "f"):
            self._name_the_env_at_fault(active, written)
        stepped = active.repeat(len(self._agents))
        if written is not columns:
            for column, own in zip(columns, written, strict=True):
                column[self._rows[stepped]] = own[stepped]
        return self.envs[active], {key: np.asarray(column)[stepped] for key, column in infos.items()}

    def _name_the_env_at_fault(self, active: NDArray[np.bool_], columns: Columns) -> None:
        for position in np.flatnonzero(active).tolist():
            self.count_steps(position)
            check = self._slots[position].check
            for row, agent in enumerate(self._agents, position * len(self._agents)):
                values = (
                    self._observations.unflatten([column[row] for column in columns[3:]]),
                    columns[0][row],
                )
                check.values(
                    *(({agent: each} for each in values) if is_multi_agent(self._members[0]) else values)
                )
