"""The infos of a vector env's steps, kept until they are handed out as Gymnasium batches them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.core.info_keys import FINAL_INFO, FINAL_OBS, RESTART_CAUSE, RESTARTED
from simdeck.core.infos import ColumnInfos, Infos, gathered
from simdeck.core.rows import Indices
from simdeck.core.spaces import objects
from simdeck.vector.stepper import Stepper
from simdeck.workers.protocol import Written


class KeptInfos:
    """Watches an episode loop. With `keeps_finals`, it also keeps what a same-step reset would hide."""

    def __init__(self, stepper: Stepper, *, keeps_finals: bool) -> None:
        self._stepper = stepper
        self._keeps_finals = keeps_finals
        self._infos: list[tuple[Any, Infos]] = []

    def watch(self, finished: Sequence[Written]) -> None:
        for written in finished:
            may_have_ended = not written.is_reset and (written.ended or self._stepper.layout.multi_agent)
            if self._keeps_finals and may_have_ended:
                self._keep_finals(written)
            else:
                self._infos += written.infos

    def take_all(self) -> dict[str, Any]:
        """The infos of every row, as Gymnasium batches them. No env may still be under way."""
        parts, self._infos = self._infos, []
        return gathered(len(self._stepper.live), parts).as_columns().for_gymnasium() if parts else {}

    def take(self, rows: Indices) -> dict[str, Any]:
        """As `take_all`, for some rows."""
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

    def _keep_finals(self, written: Written) -> None:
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
        observations = objects(tree.rows(columns, len(ended)))
        self._infos.append((rows[going_on], infos.take(going_on.nonzero()[0])))
        self._infos.append(
            (rows[ended], ColumnInfos(len(ended), {FINAL_OBS: observations, FINAL_INFO: last}))
        )
        if RESTART_CAUSE in infos:
            self._infos.append(
                (rows, ColumnInfos(len(rows), {key: infos[key] for key in (RESTARTED, RESTART_CAUSE)}))
            )
