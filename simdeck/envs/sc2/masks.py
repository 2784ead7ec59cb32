"""Which action types, units and locations an action may name."""

from collections.abc import Iterable, Mapping

import numpy as np
from s2clientprotocol import raw_pb2

from simdeck.envs.sc2.client.interface import Size
from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.features.tables import ACTIONS

_ABILITIES = np.array([action.ability_id for action in ACTIONS])
_NEEDS_NO_UNIT = np.array([not action.selected_units for action in ACTIONS])


def selectable(entities: Mapping[str, Array]) -> Array:
    """The player's own units. A passenger takes no orders."""
    return np.asarray((entities["alliance"] == raw_pb2.Self) & (entities["is_in_cargo"] == 0))


def targetable(entities: Mapping[str, Array]) -> Array:
    """Units in sight, and those remembered in the fog."""
    shown = entities["display_type"]
    return np.asarray((shown == raw_pb2.Visible) | (shown == raw_pb2.Snapshot))


def action_types(abilities: Iterable[int] | None) -> Array:
    """From the abilities that the game says some unit can use now; None if it was not asked."""
    if abilities is None:
        return np.ones(len(ACTIONS), np.int8)
    usable = np.fromiter(abilities, np.int64)
    return np.asarray((usable[:, None] == _ABILITIES).any(axis=0) | _NEEDS_NO_UNIT, np.int8)


def locations(map_size: Size, spatial_size: tuple[int, int]) -> Array:
    mask = np.zeros(spatial_size, np.int8)
    mask[: map_size[1], : map_size[0]] = 1
    return mask.ravel()
