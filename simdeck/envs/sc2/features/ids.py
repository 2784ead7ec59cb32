"""From the game's ids to model indices, and what becomes of an id that a later patch added."""

import warnings
from typing import Any

import numpy as np

from simdeck.envs.sc2.features import tables
from simdeck.envs.sc2.features.schema import Array
from simdeck.errors import ConfigError

UNIT, ORDER, LATER_ORDER, BUFF, ADDON, UPGRADE, EFFECT = range(7)
UNKNOWN = -1
_NAMES = ("unit type", "ability", "ability", "buff", "add-on", "upgrade", "effect")
# The types that were added last have no fixed id: it changes with the patch, and even with the map.
_MOVING_UNIT_TYPES = {
    "XelNagaDestructibleBlocker8NE": 1904,
    "XelNagaDestructibleBlocker8SW": 1908,
    "ShieldBattery": 1910,
    "ObserverSiegeMode": 1911,
    "OverseerSiegeMode": 1912,
    "RavenRepairDrone": 1913,
    "AssimilatorRich": 1955,
    "ExtractorRich": 1956,
    "InhibitorZoneSmall": 1957,
    "InhibitorZoneMedium": 1958,
    "RefineryRich": 1960,
    "MineralField450": 1961,
}
# Where a patch has this ability, the older one of that id is still listed but does nothing.
_REPLACED_ABILITIES = {"MorphToBaneling": 80}


class UnknownIdWarning(UserWarning):
    """The game sent an id that DI-star's tables lack, under `unknown_ids: zero`. It comes once for each."""


class Renumbering:
    """The ids that differ between a game and DI-star's tables, which are those of version 4.10.

    They are found by name in the game's `ResponseData`. Without one, no id is changed.
    """

    def __init__(self, game_data: Any = None) -> None:
        units, abilities = ((), ()) if game_data is None else (game_data.units, game_data.abilities)
        self.unit_types: dict[int, int] = {
            unit.unit_id: _MOVING_UNIT_TYPES[unit.name]
            for unit in units
            if _MOVING_UNIT_TYPES.get(unit.name, unit.unit_id) != unit.unit_id
        }
        """From the game's id to the tables'."""
        self.abilities: dict[int, int] = {
            each.ability_id: _REPLACED_ABILITIES[each.link_name]
            for each in abilities
            if each.link_name in _REPLACED_ABILITIES and each.link_index == 0 and each.available
        }
        """From the game's id to the tables'."""
        self.game_abilities = {ours: theirs for theirs, ours in self.abilities.items()}

    def apply(self, decoded: Any) -> None:
        """Change a decoded observation's ids to the tables', in place."""
        for table, column, changes in (
            (decoded.units, "unit_type", self.unit_types),
            (decoded.passengers, "unit_type", self.unit_types),
            (decoded.orders, "ability_id", self.abilities),
        ):
            if changes and len(table):
                sent = table[column].copy()
                for theirs, ours in changes.items():
                    table[column][sent == theirs] = ours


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


def report_unknown(kind: int, game_id: int, *, tolerated: bool) -> None:
    """Raise `ConfigError` for an id that the tables lack or, if that is tolerated, warn of it once."""
    name, outcome = _NAMES[kind], "it is left out" if kind in (UPGRADE, EFFECT) else "it gets index 0"
    problem = f"StarCraft II {name} {game_id} is not in DI-star's tables"
    if not tolerated:
        raise ConfigError(
            f"{problem}; use the game's version 4.10, or set feature.unknown_ids: zero and {outcome}"
        )
    if (name, game_id) not in _warned:
        _warned.add((name, game_id))
        warnings.warn(f"{problem}; {outcome}", UnknownIdWarning, stacklevel=2)
