"""Gives the keys that users bring from other tools the names that they have here."""

from collections.abc import Mapping
from typing import Any

Spellings = Mapping[str, str | None]
"""For another tool's key, the option that it is. None drops a key that adds nothing to the others.

A key may be one level down, as `map_config.lane_num` is.
"""


def respelled(values: Mapping[str, Any], spellings: Spellings) -> dict[str, Any]:
    """The values under our names. Raises `ValueError` if an option has two different values."""
    found = dict(values)
    for theirs, ours in spellings.items():
        section, _, name = theirs.rpartition(".")
        holder = found.get(section) if section else found
        if not isinstance(holder, Mapping) or name not in holder:
            continue
        value, rest = holder[name], {key: each for key, each in holder.items() if key != name}
        if not section:
            found = rest
        elif rest:
            found[section] = rest
        else:
            del found[section]
        if ours and found.setdefault(ours, value) != value:
            raise ValueError(f"{theirs} and {ours} are the same option; give only one of them")
    return found
