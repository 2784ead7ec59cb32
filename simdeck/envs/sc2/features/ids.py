"""From the game's ids to model indices, and a warning for each id that a later patch added."""

import warnings

import numpy as np

from simdeck.envs.sc2.features import tables
from simdeck.envs.sc2.features.schema import Array

UNIT, ORDER, LATER_ORDER, BUFF, ADDON, UPGRADE, EFFECT = range(7)
UNKNOWN = -1
_NAMES = ("unit type", "ability", "ability", "buff", "add-on", "upgrade", "effect")


class UnknownIdWarning(UserWarning):
    """The game sent an id that DI-star's tables lack. It is given once for each id."""


def _index_table() -> Array:
    def positions(ids: tuple[int, ...]) -> dict[int, int]:
        return {each: index for index, each in enumerate(ids)}

    kinds = {
        UNIT: positions(tables.UNIT_TYPES),
        ORDER: tables.ORDER_INDEX,
        LATER_ORDER: tables.QUEUE_INDEX,
        BUFF: positions(tables.BUFFS),
        ADDON: positions(tables.ADDONS),
        UPGRADE: positions(tables.UPGRADES),
    }
    table = np.full((len(kinds), max(map(max, kinds.values())) + 1), UNKNOWN, np.int16)
    for kind, indices in kinds.items():
        table[kind, list(indices)] = list(indices.values())
    return table


INDEX = _index_table()
"""`INDEX[kind, id]` is the model's index, or `UNKNOWN`."""

_warned: set[tuple[str, int]] = set()


def warn_unknown(kind: int, game_id: int) -> None:
    name = _NAMES[kind]
    if (name, game_id) not in _warned:
        _warned.add((name, game_id))
        outcome = "it is left out" if kind in (UPGRADE, EFFECT) else "it gets index 0"
        message = f"StarCraft II {name} {game_id} is not in DI-star's tables; {outcome}"
        warnings.warn(message, UnknownIdWarning, stacklevel=2)
