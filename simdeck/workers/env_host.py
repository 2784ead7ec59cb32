"""The env host: the envs of one process. It answers a pool's requests in the same way on every executor."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from simdeck.errors import SimulatorError
from simdeck.workers.batches import HostBatches
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.buffers.rows import rows_for
from simdeck.workers.buffers.table import Table
from simdeck.workers.env_slot import Builder, EnvSlot, PackedConfig
from simdeck.workers.protocol import HOST, Failure, Request

_log = logging.getLogger("simdeck.vector")


class EnvHost:
    """Routes each request to an env's slot, or to the batch of all of them, and returns errors as answers."""

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._slots: dict[int, EnvSlot] = {}
        self._batches = HostBatches(self._slots)

    def answer(self, request: Request) -> Any:
        env, method, arguments = request
        try:
            if env == HOST:
                return getattr(self, method)(*arguments)
            if method == "step_batch":
                return self._batches.step(*arguments)
            if self._batches.in_use:
                self._batches.note_single_request(env)
            return getattr(self._slots[env], method)(*arguments)
        except Exception as error:
            if isinstance(error, SimulatorError):
                self._close(self._slots.values() if method == "step_batch" else [self._slots[env]])
            return Failure(error)

    def add_env(self, env: int, config: PackedConfig, attributes: dict[str, Any]) -> None:
        self._slots[env] = EnvSlot(env, self._build, config, attributes)

    def share(self, layout: Layout, memory: SharedMemory) -> None:
        """Write results into the table that the parent has in this memory."""
        self._batches.table = table = Table(layout, memory)
        for env, slot in self._slots.items():
            slot.rows = rows_for(table, env)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        self._close(self._slots.values())

    def _close(self, slots: Iterable[EnvSlot]) -> None:
        for slot in slots:
            try:
                slot.close()
            except Exception:
                _log.exception("an env failed to close")
