"""The table of a vector env's results, in one block of memory that workers can share."""

import math
from typing import Any

import numpy as np
import psutil

from simdeck.core.batch import BatchResults
from simdeck.core.spaces import Tree
from simdeck.errors import ConfigError
from simdeck.workers.buffers.layout import Layout
from simdeck.workers.buffers.memory import SharedMemory

PAGES = 4
"""Copies of the observation columns. Large batches are lent out on pages 1 and up, not copied."""
_ALIGNMENT_BYTES = 64


class Table:
    """The arrays of a vector env: observations, rewards, endings and actions, with a row for each agent.

    They are in this process's own memory unless it is given shared memory.
    """

    def __init__(self, layout: Layout, memory: SharedMemory | None = None) -> None:
        self.layout = layout
        self.observation_tree = Tree(layout.observation_space)
        self.action_tree = Tree(layout.action_space)
        self._rows = layout.env_count * len(layout.agents)
        scalars = [((), np.dtype(kind)) for kind in (np.float64, np.bool_, np.bool_, np.bool_)]
        self._page_forms = list(zip(self.observation_tree.shapes, self.observation_tree.dtypes, strict=True))
        fixed_forms = [*scalars, *zip(self.action_tree.shapes, self.action_tree.dtypes, strict=True)]
        self.page_bytes = sum(self._column_bytes(*form) for form in self._page_forms)
        fixed_bytes = sum(self._column_bytes(*form) for form in fixed_forms)
        if self.page_bytes > (total_bytes := psutil.virtual_memory().total) // 2:
            raise ConfigError(
                f"a batch of {self._rows:,} observations takes {self.page_bytes / 2**30:,.1f} GiB, "
                "more than half "
                f"of this machine's {total_bytes / 2**30:,.1f}; lower vector.num_envs, "
                "or shrink the observation"
            )
        size_bytes = PAGES * self.page_bytes + fixed_bytes
        # Either way the system gives memory only to the pages that are written.
        self._memory: Any = memory.map(size_bytes) if memory else np.zeros(size_bytes, np.uint8).data
        fixed = self._columns(self._block(PAGES * self.page_bytes, fixed_bytes), fixed_forms)
        self.rewards, self.terminated, self.truncated, self.live, *self.actions = fixed
        self.pages = [self.view(page)[1] for page in range(PAGES)]

    def view(self, page: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """New arrays over a page's columns, and the array that they and all views of them keep alive."""
        block = self._block(page * self.page_bytes, self.page_bytes)
        return block, self._columns(block, self._page_forms)

    def rows_of(self, env: int) -> slice:
        width = len(self.layout.agents)
        return slice(env * width, (env + 1) * width)

    def action(self, row: int) -> Any:
        """A copy, since an env may keep it."""
        leaves = [column[row].copy() if column.ndim > 1 else column[row] for column in self.actions]
        return self.action_tree.unflatten(leaves)

    def observe(self, page: int, row: int, observation: Any) -> None:
        """Write an observation, which the env's host has checked against the space."""
        if not self.observation_tree.nested:
            self.pages[page][0][row] = observation
            return
        for column, leaf in zip(self.pages[page], self.observation_tree.flatten(observation), strict=True):
            column[row] = leaf

    def batch_view(self, page: int, rows: slice) -> tuple[Any, BatchResults]:
        """Views of these rows: of the actions, and of where a step's results go."""
        observations = self.observation_tree.unflatten([column[rows] for column in self.pages[page]])
        results = BatchResults(observations, self.rewards[rows], self.terminated[rows], self.truncated[rows])
        return self.action_tree.unflatten([column[rows] for column in self.actions]), results

    def written_by(self, page: int, *, is_reset: bool) -> list[np.ndarray]:
        """The columns that a step or a reset writes."""
        ends = [] if is_reset else [self.rewards, self.terminated, self.truncated]
        return [*ends, self.live, *self.pages[page]]

    def copy_rows(self, source: int, target: int, rows: slice | np.ndarray) -> None:
        if source != target:
            for old, new in zip(self.pages[source], self.pages[target], strict=True):
                new[rows] = old[rows]

    def _column_bytes(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
        return (self._rows * math.prod(shape) * dtype.itemsize // _ALIGNMENT_BYTES + 1) * _ALIGNMENT_BYTES

    def _block(self, offset: int, size_bytes: int) -> np.ndarray:
        return np.frombuffer(self._memory, np.uint8, size_bytes, offset)

    def _columns(self, block: np.ndarray, forms: list[Any]) -> list[np.ndarray]:
        columns, offset = [], 0
        for shape, dtype in forms:
            if dtype.hasobject:
                columns.append(np.empty(self._rows, object))
            else:
                columns.append(np.ndarray((self._rows, *shape), dtype, block, offset))
            offset += self._column_bytes(shape, dtype)
        return columns
