"""Finds what is near a place without looking at everything."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Generic, TypeVar

T = TypeVar("T")
Circle = tuple[float, float, float]  # x, y and radius.
_CELL_M = 8.0
_USUAL_RADIUS_M = 6.0


class Grid(Generic[T]):
    """Things that stay in place, listed under each cell from which a usual circle can touch them."""

    def __init__(self, items: Iterable[tuple[T, Circle]]) -> None:
        self._items = list(items)
        self._cells: dict[tuple[float, float], list[tuple[T, Circle]]] = {}
        for item in self._items:
            x, y, radius_m = item[1]
            for cell in product(_span(x, radius_m + _USUAL_RADIUS_M), _span(y, radius_m + _USUAL_RADIUS_M)):
                self._cells.setdefault(cell, []).append(item)

    def touching(self, x: float, y: float, radius_m: float) -> list[T]:
        items = self._items if radius_m > _USUAL_RADIUS_M else self._cells.get((x // _CELL_M, y // _CELL_M))
        if not items:
            return []
        return [
            item for item, (u, v, size_m) in items if (u - x) ** 2 + (v - y) ** 2 < (size_m + radius_m) ** 2
        ]


def _span(middle: float, reach_m: float) -> range:
    return range(int((middle - reach_m) // _CELL_M), int((middle + reach_m) // _CELL_M) + 1)


def touching_pairs(circles: Sequence[Circle]) -> list[tuple[int, int]]:
    """The indices of circles that meet, by a sweep along a diagonal, since streets follow the axes."""
    starts = sorted((0.8 * x + 0.6 * y - radius_m, index) for index, (x, y, radius_m) in enumerate(circles))
    pairs = []
    for rank, (start, index) in enumerate(starts):
        x, y, radius_m = circles[index]
        for later in range(rank + 1, len(starts)):
            its_start, other = starts[later]
            if its_start > start + 2 * radius_m:
                break
            u, v, size_m = circles[other]
            if (u - x) ** 2 + (v - y) ** 2 < (size_m + radius_m) ** 2:
                pairs.append((index, other))
    return pairs
