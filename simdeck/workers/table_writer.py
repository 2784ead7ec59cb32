"""Steps and resets a host's envs into the table: each batch in one call, and any other env by itself."""

import time
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.core.actions import require_action
from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.infos import DictInfos
from simdeck.core.rows import rows_of_envs
from simdeck.workers.batches import Group
from simdeck.workers.buffers.table import Table
from simdeck.workers.env_slot import EnvSlot
from simdeck.workers.protocol import Failure, Written
from simdeck.wrappers.moments import Moments

Shared = Mapping[Hashable, Moments] | None
"""The statistics of the vector env's normalisers; None if each env keeps its own."""
Given = Mapping[int, Sequence[Any]] | None
"""By env and then by row, actions that the table would have changed."""

# An answer goes out at least this often, so that the parent's deadline is for one env, and not for all.
_HOLD_S = 0.05


class TableWriter:
    """Answers the requests that are for many of a host's envs at once."""

    def __init__(
        self, slots: Mapping[int, EnvSlot], unsettled: set[int], table: Table, *, sends_rows: bool
    ) -> None:
        """`unsettled` holds the envs that their next reset may build, and so move to another batch."""
        self._slots = slots
        self._unsettled = unsettled
        self._table = table
        self._sends_rows = sends_rows
        self._width = len(table.layout.agents)
        self._members: dict[Group, set[int]] = {}

    def sole_group(self) -> Group | None:
        """The batch that has all the envs, if there is one and none of them is due to leave it."""
        if self._unsettled or len(self._members) != 1:
            return None
        ((group, members),) = self._members.items()
        return group if len(members) == len(self._slots) else None

    def fail_rows(self, envs: list[int], error: Exception) -> None:
        """Answer with the error of a step that the caller took in `sole_group` itself."""
        raise error

    def reset_rows(
        self, envs: list[int], seeds: Seeds, options: OptionsByEnv, page: int, shared: Shared
    ) -> Written:
        written = Written(True, [], [], [], [])
        for env in sorted(self._unsettled.intersection(envs)):
            try:
                self._settle(env, is_plain=env not in seeds and env not in options)
            except Exception as error:
                written.failed = [env], Failure(error)
                return written
        return self._serve(written, envs, page, shared, seeds, options)

    def step_rows(self, envs: list[int], page: int, shared: Shared, given: Given, sent: Any) -> Written:
        """`sent` has the rows and columns of the actions, if the parent cannot write them into this table."""
        if sent:
            for column, values in zip(self._table.actions, sent[1], strict=True):
                column[sent[0]] = values
        return self._serve(Written(False, [], [], [], []), envs, page, shared, given, None)

    def states(self, envs: list[int]) -> list[tuple[list[int], Any]]:
        """Some envs and their global states, in parts. An env that has no episode is left out."""
        parts = []
        for group, own in self._units(envs):
            if group and (states := group.engine.states()) is not None:
                own = np.array(own)
                own = own[~group.engine.awaits_reset[group.positions(own)]]
                parts.append((own.tolist(), states[group.positions(own)]))
            else:
                parts += [
                    ([env], np.asarray(self._slots[env].state())[None])
                    for env in own
                    if self._slots[env].has_episode()
                ]
        return parts

    def _settle(self, env: int, *, is_plain: bool) -> None:
        slot = self._slots[env]
        if slot.may_join_batch():  # Any other env is built as it is reset, under a deadline of its own.
            slot.prepare_reset(is_plain=is_plain)
            if slot.outdated:
                return
        for group, members in list(self._members.items()):
            members.discard(env)
            if not members:
                del self._members[group]
        if slot.group:
            self._members.setdefault(slot.group, set()).add(env)
        self._unsettled.discard(env)

    def _units(self, envs: list[int]) -> list[tuple[Group | None, Any]]:
        """The envs by their batch, and then those that have none."""
        units: list[tuple[Group | None, Any]] = []
        for group, members in self._members.items():
            if members.issuperset(envs):
                return [*units, (group, envs)]
            if own := members.intersection(envs):
                units.append((group, sorted(own)))
                envs = sorted(set(envs) - own)
        return [*units, (None, envs)]

    def _serve(
        self, written: Written, envs: list[int], page: int, shared: Shared, first: Any, options: Any
    ) -> Written:
        """`first` is the seeds of a reset, or the given actions of a step."""
        began = time.perf_counter()
        for group, own in self._units(envs):
            if group is None:
                self._serve_singly(written, own, page, shared, first, options)
                break
            try:
                self._serve_batch(written, group, own, page, shared, first, options)
            except Exception as error:
                written.failed = own, Failure(error)
                break
        written.seconds = time.perf_counter() - began
        if self._sends_rows:
            rows = rows_of_envs(np.array(written.envs, np.intp), self._width)
            written.columns = [
                column[rows] for column in self._table.written_by(page, is_reset=written.is_reset)
            ]
        return written

    def _serve_batch(
        self,
        written: Written,
        group: Group,
        envs: list[int],
        page: int,
        shared: Shared,
        first: Any,
        options: Any,
    ) -> None:
        if shared is not None:
            group.follow_shared(shared)
        if written.is_reset:
            written.infos.append(group.reset(self._table, page, envs, first, options))
        else:
            if first:
                self._write_given(envs, first)
            rows, infos, ended = group.step(self._table, page, envs)
            written.infos.append((rows, infos))
            written.ended += ended
        if shared is not None:
            written.samples += group.take_samples()
        written.envs += envs

    def _serve_singly(
        self, written: Written, envs: list[int], page: int, shared: Shared, first: Any, options: Any
    ) -> None:
        rows: list[int] = []
        infos = []
        due = time.monotonic() + _HOLD_S
        for env in envs:
            slot = self._slots[env]
            try:
                if written.is_reset:
                    slot.prepare_reset(is_plain=env not in first and env not in options)
                sharing = shared is not None and slot.sharing
                if sharing:
                    sharing[0](shared)
                if written.is_reset:
                    over, own = slot.rows.write_reset(page, slot.reset(first.get(env), options.get(env)))
                else:
                    over, own = slot.rows.write_step(page, slot.step(slot.rows.action(first and first[env])))
                if sharing:
                    written.samples += [
                        each._replace(rows=env * self._width + each.rows) for each in sharing[1]()
                    ]
            except Exception as error:
                written.failed = [env], Failure(error)
                break
            written.envs.append(env)
            if over:
                written.ended.append(env)
            if any(own):
                rows += range(env * self._width, (env + 1) * self._width)
                infos += own
            if time.monotonic() > due:
                break
        if rows:
            written.infos.append((rows, DictInfos(infos)))

    def _write_given(self, envs: list[int], given: Mapping[int, Sequence[Any]]) -> None:
        """A batch takes only its space's type, so a value that is no action of that type is refused here."""
        table = self._table
        for env in envs:
            for row, action in enumerate(given[env], env * self._width):
                for column, leaf in zip(table.actions, table.action_tree.flatten(action), strict=True):
                    value = np.asarray(leaf)
                    if value.shape != column.shape[1:] or not np.can_cast(
                        value.dtype, column.dtype, "same_kind"
                    ):
                        require_action(table.layout.action_space, action)
                    column[row] = leaf
