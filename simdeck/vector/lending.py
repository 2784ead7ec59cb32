"""Hands out batches of observations that no later step overwrites, copying as few as it can."""

import weakref
from typing import Any

import numpy as np

from simdeck.workers.buffers.table import PAGES, Table

_SMALLEST_LOAN_BYTES = 1 << 16  # Below this a copy is quicker than the bookkeeping.


class Lender:
    """Hands out pages of the table as observations, and tracks which of them the caller still holds.

    A lent page is written again only when every array that looks at it is gone.
    While the caller holds them all, steps go to page 0, which is copied out.
    """

    def __init__(self, table: Table, *, always_copy: bool) -> None:
        self._table = table
        self._is_one_array = table.observation_tree.arrays_only and not table.observation_tree.nested
        worthwhile = table.page_bytes >= _SMALLEST_LOAN_BYTES and table.observation_tree.arrays_only
        self._loans: dict[int, weakref.ref[np.ndarray] | None] = dict.fromkeys(
            range(1, PAGES) if worthwhile and not always_copy else ()
        )

    def free_page(self, current: int) -> int:
        """The page for the next step. It avoids the current one, where a lost env's last observation is."""
        for page, loan in self._loans.items():
            if page != current and (loan is None or loan() is None):
                return page
        return 0 if self._loans else 1 - current

    def lends(self, page: int) -> bool:
        """Whether the page is handed out without a copy."""
        return page in self._loans

    def hand_out(self, page: int) -> Any:
        if self._is_one_array and not self._loans:
            return self._table.pages[page][0].copy()
        if page in self._loans:
            block, columns = self._table.view(page)
            self._loans[page] = weakref.ref(block)
        else:
            columns = [column.copy() for column in self._table.pages[page]]
        return self._table.observation_tree.batch(columns)
