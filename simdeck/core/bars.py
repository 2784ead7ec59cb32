"""Draws the numbers of an observation as bars, each beside its name."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from simdeck.core.captions import Picture, filled, write
from simdeck.core.entries import entries_of, names_of

Floats = NDArray[np.float64]

MOST_NUMBERS = 1024
"""Of each part of an observation."""
_ROW_HEIGHT, _BAR_HEIGHT, _NAME_WIDTH, _BAR_WIDTH, _GAP = 12, 8, 116, 44, 6
_COLUMN_WIDTH = _NAME_WIDTH + _BAR_WIDTH + _GAP
_LEAST_SERIES, _SERIES_ROWS = 9, 4
_LOOSE_BOUNDS = 1000
_TRACK, _BAR = (56, 58, 66), (90, 160, 240)


class _Box(NamedTuple):
    """Where one number is drawn, or a series of them."""

    numbers: slice
    left: int
    top: int
    width: int
    height: int


class Bars:
    """A bar from zero for each number, within its bounds. A series such as `ray0` to `ray71` is one chart.

    Args:
        parts: The spaces of the numbers, each with its key in the observation.
        height: Of the picture, in pixels.
        most_columns: What does not fit into these is left out, and counted in the last row.
    """

    def __init__(self, parts: Sequence[tuple[str, Space[Any]]], height: int, most_columns: int) -> None:
        self._low, self._high, self._scale = np.hstack(
            [_ranges(space)[:, :MOST_NUMBERS] for _, space in parts]
        )
        self._zero = self._shares(np.zeros(len(self._low)))
        self._boxes: list[_Box] = []
        picture = filled(height, most_columns * _COLUMN_WIDTH)
        names = [name for key, space in parts for name in _names(key, space)]
        column, row, rows = 0, 0, height // _ROW_HEIGHT - 1
        for name, numbers in _series(names):
            is_series = numbers.stop - numbers.start > 1
            needed = _SERIES_ROWS if is_series else 1
            if row + needed > rows and column + 1 == most_columns:
                write(
                    picture,
                    f"and {len(names) - numbers.start} more",
                    column * _COLUMN_WIDTH + _GAP,
                    height - 3,
                    0.33,
                )
                break
            if row + needed > rows:
                column, row = column + 1, 0
            left, top = column * _COLUMN_WIDTH + _GAP, row * _ROW_HEIGHT
            right = left + (_COLUMN_WIDTH - _GAP if is_series else _NAME_WIDTH)
            write(picture[top : top + _ROW_HEIGHT, left:right], name, 0, _BAR_HEIGHT, 0.33)
            box = _Box(numbers, left + _NAME_WIDTH, top + 1, _BAR_WIDTH, _BAR_HEIGHT)
            if is_series:
                box = _Box(
                    numbers, left, top + _ROW_HEIGHT, _COLUMN_WIDTH - _GAP, (needed - 1) * _ROW_HEIGHT - 4
                )
            picture[box.top : box.top + box.height, box.left : box.left + box.width] = _TRACK
            self._boxes.append(box)
            row += needed
        self.blank: Picture = picture[:, : (column + 1) * _COLUMN_WIDTH + _GAP]
        """The names and the empty bars."""

    def draw(self, picture: Any, values: Sequence[Any]) -> None:
        """Add the bars of the parts' values to a copy of `blank`."""
        import cv2

        shares = self._shares(np.concatenate([np.ravel(each)[:MOST_NUMBERS] for each in values], dtype=float))
        starts, ends = (
            np.rint((_BAR_WIDTH - 1) * each).astype(int).tolist() for each in (self._zero, shares)
        )
        for numbers, left, top, width, height in self._boxes:
            first = numbers.start
            if numbers.stop - first == 1:
                cv2.rectangle(
                    picture, (left + starts[first], top), (left + ends[first], top + height - 1), _BAR, -1
                )
                continue
            levels = np.concatenate(
                [self._zero[first : first + 1], shares[numbers], self._zero[first : first + 1]]
            )
            xs = np.linspace(left, left + width - 1, len(levels) - 1).repeat(2)
            ys = top + (height - 1) * (1 - levels.repeat(2)[1:-1])
            cv2.fillPoly(picture, [np.rint(np.column_stack([xs, ys])).astype(np.int32)], _BAR)

    def _shares(self, values: Floats) -> Floats:
        return shares_of(values, self._low, self._high, self._scale)


def shares_of(values: Any, low: Any, high: Any, scale: Any = 1.0) -> Floats:
    """Values from 0 to 1. Where the bounds say little, they are squashed, with 0 in the middle."""
    with np.errstate(all="ignore"):
        shares = (values - low) / (high - low)
        if not np.all(is_bounded := high - low < np.inf):
            shares = np.where(is_bounded, shares, 0.5 + np.arctan(values / scale) / np.pi)
    return np.asarray(np.fmin(np.fmax(shares, 0), 1))


def _ranges(space: Any) -> Floats:
    """Rows of each number's lower bound, upper bound and usual size. Loose bounds become infinite."""
    if isinstance(space, spaces.Box):
        low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape).ravel(), np.ones(space.shape).ravel()
    else:
        low = np.ravel(space.start).astype(float)
        high = low + np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    scale = np.array([abs(each.centre) + each.scale for each in entries_of(space)] or np.ones(len(low)))
    is_loose = (low < 0) & (high / 2 - low / 2 >= _LOOSE_BOUNDS / 2) | (high > 1e6)
    return np.array([low, np.where(is_loose, np.inf, high), scale])


def _names(key: str, space: Space[Any]) -> list[str]:
    count = min(int(np.prod(space.shape or ())), MOST_NUMBERS)
    numbered = [key] if count == 1 and key else [f"{key} {index}".lstrip() for index in range(count)]
    return list(names_of(space)[:count]) or numbered


def _series(names: list[str]) -> list[tuple[str, slice]]:
    """Each name with its place; and one for a long run of names that differ only in a last number."""
    found, start = [], 0
    for _, run in groupby(names, lambda name: re.sub(r"\d+$", "", name)):
        own = list(run)
        if len(own) >= _LEAST_SERIES:
            last = re.sub(r".*\D", "", own[-1])
            found.append((f"{own[0]} to {last}", slice(start, start + len(own))))
        else:
            found += [(name, slice(at, at + 1)) for at, name in enumerate(own, start)]
        start += len(own)
    return found
