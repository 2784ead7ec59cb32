"""The env host: the envs of one process. It answers a pool's requests in the same way on every executor."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from simdeck.config import Config
from simdeck.errors import SimulatorError
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.buffers.rows import rows_for
from simdeck.workers.buffers.table import Table
from simdeck.workers.env_slot import Builder, EnvSlot, PackedConfig
from simdeck.workers.members import Members
from simdeck.workers.protocol import FOR_MANY, HOST, Failure, Request, Written
from simdeck.workers.table_writer import TableWriter

_log = logging.getLogger("simdeck.vector")


class EnvHost:
    """Routes each request to an env's slot, or to the writer of the table, and returns errors as answers."""

    writer: TableWriter

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._slots: dict[int, EnvSlot] = {}
        self._members = Members(self._wanted_configs)
        self._unsettled: set[int] = set()

    def answer(self, request: Request) -> Any:
        env, method, arguments = request
        try:
            if method in FOR_MANY:
                result = getattr(self.writer, method)(env, *arguments)
                if type(result) is Written and result.failed:
                    self._close_if_lost(*result.failed)
                return result
            if env == HOST:
                return getattr(self, method)(*arguments)
            if method == "configure":
                self._unsettled.add(env)
            return getattr(self._slots[env], method)(*arguments)
        except Exception as error:
            if env != HOST:
                self._close_if_lost(env if method in FOR_MANY else [env], Failure(error))
            return Failure(error)

    def add_env(self, env: int, config: PackedConfig, attributes: dict[str, Any], batched: bool) -> None:
        self._slots[env] = EnvSlot(env, self._build, config, attributes, self._members if batched else None)
        self._unsettled.add(env)

    def share(self, layout: Layout, place: SharedMemory | Table | None) -> None:
        """Write results into the parent's table, which is given or is in this memory, or else send them."""
        table = place if isinstance(place, Table) else Table(layout, place)
        self.writer = TableWriter(self._slots, self._unsettled, table, sends_rows=place is None)
        for env, slot in self._slots.items():
            slot.rows = rows_for(table, env)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        self._unsettled.update(self._slots)
        self._close([*self._slots.values(), self._members])
        self._slots.clear()  # With the next line, this frees the envs and the table at once.
        self._members = Members(dict)

    def _wanted_configs(self) -> dict[int, Config]:
        wanted = {env: slot.wanted_config() for env, slot in self._slots.items()}
        return {env: config for env, config in wanted.items() if config is not None}

    def _close_if_lost(self, envs: list[int], failure: Failure) -> None:
        if isinstance(failure.error, SimulatorError):
            self._unsettled.update(envs)
            self._close(self._slots[env] for env in envs)

    def _close(self, holders: Iterable[EnvSlot | Members]) -> None:
        for holder in holders:
            try:
                holder.close()
            except Exception:
                _log.exception("an env failed to close")
