"""Random numbers for many rows at once, where each row's come from a generator of its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.rows import Indices

Draw = Callable[[np.random.Generator, int], NDArray[Any]]
"""Gives that many values from a generator: the same, whether they are drawn together or one by one."""

_AHEAD = 256
_MOST_BYTES_AHEAD = 16384


class Draws:
    """A stream of random values for each row. They are drawn ahead, so that few steps call a generator."""

    def __init__(self, row_count: int, draw: Draw = np.random.Generator.random) -> None:
        model = draw(np.random.default_rng(), 1)
        self._draw = draw
        self._ahead = min(_AHEAD, _MOST_BYTES_AHEAD // (model.nbytes + 1) + 1)
        self._sources: list[Any] = [None] * row_count
        self._values = np.zeros((row_count, self._ahead, *model.shape[1:]), model.dtype)
        self._used = np.full(row_count, self._ahead)

    def reseed(self, row: int, source: Any) -> None:
        """Start a row's stream anew, from a generator or a seed."""
        self._sources[row], self._used[row] = source, self._ahead

    def next(self, rows: Indices) -> Any:
        """The next value of each of these rows."""
        used = self._used.take(rows)
        for position in (used == self._ahead).nonzero()[0].tolist():
            row = rows[position]
            generator = self._sources[row] = np.random.default_rng(self._sources[row])
            self._values[row], used[position] = self._draw(generator, self._ahead), 0
        self._used[rows] = used + 1
        return self._values[rows, used]
