"""The entries of a vector observation: their names, and how a network best takes them.

As an image's layout is, they are declared on the Box. A wrapper that makes a new Box leaves them behind.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from gymnasium import Space, spaces

_DECLARATION, _NAMES = "entries", "entry_names"


class Entry(NamedTuple):
    """One number of an observation. simdeck's learner gives its network `(value - centre) / scale`."""

    name: str
    centre: float = 0.0
    scale: float = 1.0


def declare_entries(box: spaces.Box, entries: Iterable[Entry]) -> spaces.Box:
    """Declare what each number of this vector is, and return the Box.

    >>> box = declare_entries(spaces.Box(0, 200, (1,)), [Entry("speed_kmh", centre=50, scale=30)])
    >>> [entry.name for entry in entries_of(box)]
    ['speed_kmh']
    """
    entries = tuple(entries)
    if box.shape != (len(entries),):
        raise ValueError(f"there are {len(entries)} entries for a Box of shape {box.shape}")
    for name, centre, scale in entries:
        if not (math.isfinite(centre) and 0 < scale < math.inf):
            raise ValueError(f"{name} needs a finite centre and a scale above 0, not {centre} and {scale}")
    vars(box)[_DECLARATION] = entries
    return box


def entries_of(space: Space[Any]) -> tuple[Entry, ...]:
    """The entries that were declared for a space; empty if there are none."""
    entries: tuple[Entry, ...] = vars(space).get(_DECLARATION, ())
    return entries


def names_of(space: Space[Any]) -> tuple[str, ...]:
    """The names of a space's entries, which outlast a normaliser; empty if it has none."""
    names: tuple[str, ...] = vars(space).get(_NAMES, ())
    return names or tuple(entry.name for entry in entries_of(space))


def keep_names(old: Space[Any], new: spaces.Box) -> spaces.Box:
    """Give `new` the names of `old`, for a wrapper that only rescales each number. Returns `new`."""
    if names := names_of(old):
        vars(new)[_NAMES] = names
    return new
