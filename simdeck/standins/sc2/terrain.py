"""The arena's ground. Positions are complex numbers: x to the right, y upwards."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.uint8]
"""By y and then x."""

MAP_NAME = "Arena"
WIDTH, HEIGHT = 64, 48
CENTRE = complex(WIDTH, HEIGHT) / 2
BASES = (10.5 + 9.5j, 53.5 + 38.5j)
ROCKS = ((22 + 31j, 4.0), (42 + 17j, 4.0), (9 + 38j, 2.5), (55 + 10j, 2.5))
"""Centres and radii."""
_ROUNDING = 0.25  # Without it a disc has a lone cell at each of its four ends.
_MARGIN = 16
"""Wider than any disc, so that one is stamped on a padded grid with no clipping."""
_INSIDE = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
_ROOM = 1.5  # Between a goal and a rock.
_HALL_ROOM = 4.0


@cache
def _disc(radius: float) -> Grid:
    cells = np.arange(-int(radius), int(radius) + 1)
    return np.asarray(np.hypot(cells[:, None], cells) <= radius + _ROUNDING, np.uint8)


def discs(circles: Iterable[tuple[complex, float]]) -> Grid:
    """1 in the cells that any of the circles covers."""
    grid = np.zeros((HEIGHT + 2 * _MARGIN, WIDTH + 2 * _MARGIN), np.uint8)
    for x, y, radius in {(int(centre.real), int(centre.imag), radius) for centre, radius in circles}:
        left, bottom, disc = x + _MARGIN - int(radius), y + _MARGIN - int(radius), _disc(radius)
        grid[bottom : bottom + len(disc), left : left + len(disc)] |= disc
    return grid[_INSIDE]


OPEN_GROUND = np.pad(1 - discs(ROCKS)[1:-1, 1:-1], 1)
_OBSTACLES = [(centre, radius + _ROOM) for centre, radius in ROCKS] + [(base, _HALL_ROOM) for base in BASES]
_GOALS = np.argwhere(np.pad(1 - discs(_OBSTACLES)[2:-2, 2:-2], 2)) @ [1j, 1] + (0.5 + 0.5j)


def reachable(point: complex) -> complex:
    """The point, or if it is near a town hall, a rock or the edge, the nearest that is not."""
    nearest = complex(_GOALS[np.abs(_GOALS - point).argmin()])
    return point if max(abs((point - nearest).real), abs((point - nearest).imag)) <= 0.5 else nearest
