"""Resets the envs of a vector env whose episodes have ended, in the modes that Gymnasium has."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.info_keys import FINAL_INFO, FINAL_OBS, RESTART_CAUSE, RESTARTED
from simdeck.core.infos import ColumnInfos, Infos, gathered
from simdeck.core.rows import Indices
from simdeck.core.spaces import objects
from simdeck.vector.stepper import Stepper
from simdeck.workers.protocol import Written
from simdeck.workers.table_writer import Given


class Autoreset:
    """Turns a step of an env into a step, a reset or both, and keeps the infos until they are taken."""

    def __init__(self, stepper: Stepper, mode: AutoresetMode) -> None:
        self._stepper = stepper
        self._in_same_step = mode is AutoresetMode.SAME_STEP
        self._eager = False
        self._due: list[int] = []
        self._infos: list[tuple[Any, Infos]] = []
        self.over: set[int] = set()
        """Whose episode has ended, with no reset since."""
        self.ready: list[int] = []
        """The envs whose step is complete, in the order that they finished."""

    def discard(self) -> None:
        """Drop the results of the steps that are under way."""
        self._stepper.discard()
        self.ready, self._due, self._infos = [], [], []

    def reset(self, envs: list[int], seeds: Seeds, options: OptionsByEnv) -> None:
        """Start resetting these envs, which are in ascending order."""
        self._eager = False
        self._stepper.reset(envs, seeds, options)

    def step(self, envs: list[int], given: Given, *, eager: bool) -> None:
        """Start a step of these envs, or a reset of those that had ended. `given` is from `Stepper.deal`."""
        stepper, self._eager = self._stepper, eager
        if self.over and (ended := sorted(self.over.intersection(envs))):
            table, rows = stepper.table, stepper.rows_of(ended)
            table.rewards[rows] = table.terminated[rows] = table.truncated[rows] = 0
            stepper.reset(ended, {}, {}, eager=eager)
            envs = sorted(set(envs) - self.over)
        stepper.step_dealt(envs, given, eager=eager)

    def wait(self, count: int) -> None:
        """Until that many envs are ready. An env's error is raised once the others have finished."""
        stepper, pool = self._stepper, self._stepper.pool
        while pool.awaited and (len(self.ready) < count or stepper.has_errors):
            for written in stepper.collect():
                self._take(written)
            # In lock step the resets wait for every step, so that they all see the same statistics.
            if self._due and (self._eager or not pool.awaited):
                due, self._due = sorted(self._due), []
                stepper.reset(due, {}, {}, eager=self._eager)
        stepper.raise_errors()

    def take_all_infos(self) -> dict[str, Any]:
        """The infos of every row, as Gymnasium batches them. No env may still be under way."""
        parts, self._infos, self.ready = self._infos, [], []
        return gathered(len(self._stepper.live), parts).as_columns().for_gymnasium() if parts else {}

    def take_infos(self, rows: Indices) -> dict[str, Any]:
        """As `take_all_infos`, for some rows."""
        taken, kept = [], []
        for own, part in self._infos:
            own = np.asarray(own)
            wanted = np.isin(own, rows)
            if wanted.any():
                taken.append((rows.searchsorted(own[wanted]), part.take(wanted.nonzero()[0])))
            if not wanted.all():
                kept.append((own[~wanted], part.take((~wanted).nonzero()[0])))
        self._infos = kept
        return gathered(len(rows), taken).as_columns().for_gymnasium()

    def _take(self, written: Written) -> None:
        if written.is_reset:
            self.over.difference_update(written.envs)
        elif written.ended:
            self.over.update(written.ended)
        if (
            self._in_same_step
            and not written.is_reset
            and (written.ended or self._stepper.layout.multi_agent)
        ):
            self._keep_finals(written)
            self._due += written.ended
            self.ready += sorted(set(written.envs).difference(written.ended))
        else:
            self._infos += written.infos
            self.ready += written.envs

    def _keep_finals(self, written: Written) -> None:
        """For each row that has just ended, keep what the reset would hide."""
        stepper, table = self._stepper, self._stepper.table
        rows = stepper.rows_of(sorted(written.envs))
        ended = (table.terminated[rows] | table.truncated[rows]).nonzero()[0]
        if not len(ended) and not written.ended:
            self._infos += written.infos
            return
        infos = gathered(len(rows), [(rows.searchsorted(at), part) for at, part in written.infos])
        going_on = np.ones(len(rows), np.bool_)
        going_on[rows.searchsorted(stepper.rows_of(written.ended))] = False
        tree, last = table.observation_tree, infos.take(ended).as_columns()
        columns = tree.unflatten([column[rows[ended]] for column in table.pages[stepper.page]])
        observations = objects([tree.row(columns, row) for row in range(len(ended))])
        self._infos.append((rows[going_on], infos.take(going_on.nonzero()[0])))
        self._infos.append(
            (rows[ended], ColumnInfos(len(ended), {FINAL_OBS: observations, FINAL_INFO: last}))
        )
        if RESTART_CAUSE in infos:
            self._infos.append(
                (rows, ColumnInfos(len(rows), {key: infos[key] for key in (RESTARTED, RESTART_CAUSE)}))
            )
