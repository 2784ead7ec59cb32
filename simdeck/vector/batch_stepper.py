"""Steps a vector env with one request to each host, where the engine offers a `Batch`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from simdeck.vector.infos import merge_infos
from simdeck.vector.stepper import Stepper
from simdeck.workers.batches import InfoColumns
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.table import rows_of_envs
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Failure, Interrupted, Request


def can_batch(pool: Pool) -> bool:
    """Whether every env's engine offers a batch, and each host's envs have consecutive rows."""
    consecutive = all(envs[-1] - envs[0] == len(envs) - 1 for envs in pool.shares)
    return consecutive and all(description.batchable for description in pool.descriptions)


class BatchStepper(Stepper):
    """A stepper whose full steps are batched. Only the envs that end or reset cost Python of their own."""

    def __init__(self, pool: Pool, layout: Layout, mode: AutoresetMode) -> None:
        super().__init__(pool, layout, mode)
        self.batched = True
        self._width = len(layout.agents)
        self._spans = [slice(envs[0], envs[-1] + 1) for envs in pool.shares]
        self._stepping: dict[int, tuple[slice, np.ndarray]] = {}
        """The envs and the active ones of each batch under way, by the env that its request went to."""
        self._columns: InfoColumns = []
        """The rows that go on, and their infos."""

    def step_all(self, actions: Sequence[Sequence[Any] | None]) -> dict[str, Any]:
        if not self.batched or self._pool.restarted or any(actions):
            return super().step_all(actions)
        active = ~np.array(self.over)
        self._columns, self._eager = [], False
        requests = [self._batch_request(span, active[span]) for span in self._spans if active[span].any()]
        self._pool.submit(
            requests + [self._autoreset_request(env) for env in np.flatnonzero(~active).tolist()]
        )
        self.wait(len(active) + 1)  # Envs that go on never become ready, so this waits for every answer.
        singles = {
            row: info for env in self.ready for row, info in enumerate(self.infos[env], env * self._width)
        }
        return merge_infos(len(active) * self._width, self._columns, singles)

    def discard(self) -> None:
        self._stepping.clear()
        super().discard()

    def _undo_callers_changes(self) -> None:
        """A batch writes straight into the table, so there is no other copy to restore."""

    def _batch_request(self, span: slice, active: np.ndarray) -> Request:
        addressee = span.start + int(active.argmax())
        self._stepping[addressee] = span, active
        if self._shared:
            return addressee, "step_batch", (active, self.page, None, None)
        actions, columns = self.table.batch_columns(self.page, span)
        return (
            addressee,
            "step_batch",
            (active, self.page, actions, columns if self._pool.in_process else None),
        )

    def _take(self, env: int, result: Any) -> None:
        if env not in self._stepping:
            super()._take(env, result)
            return
        span, active = self._stepping.pop(env)
        if type(result) is Failure or type(result) is Interrupted:
            envs = (span.start + np.flatnonzero(active)).tolist()
            for each in envs:
                self._keep_last_observation(each)
            for each in envs:
                super()._take(each, result)
            return
        infos, returned = result
        if returned is not None:
            stepped = active.repeat(self._width)
            for column, values in zip(self.table.batch_columns(self.page, span)[1], returned, strict=True):
                column[stepped] = values[stepped]
        for envs, columns in infos:
            self._take_batch(envs, columns)

    def _take_batch(self, envs: np.ndarray, columns: dict[str, np.ndarray]) -> None:
        rows, width = rows_of_envs(envs, self._width), self._width
        ended = self.table.terminated[rows] | self.table.truncated[rows]
        for first in np.flatnonzero(ended)[::width].tolist():
            infos = [
                {
                    key: each[position] if each.ndim > 1 else each.item(position)
                    for key, each in columns.items()
                }
                for position in range(first, first + width)
            ]
            self._record(int(envs[first // width]), True, infos)
        if not ended.any():
            self._columns.append((rows, columns))
        elif not ended.all():
            self._columns.append((rows[~ended], {key: each[~ended] for key, each in columns.items()}))
