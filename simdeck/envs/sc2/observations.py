"""The observation space, and the masks that say which types, units and locations an action may name."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.sc2.features.schema import (
    MAX_ENTITY_NUM,
    OWN,
    SNAPSHOT,
    VISIBLE,
    Array,
    Field,
    observation_schema,
)
from simdeck.envs.sc2.features.tables import ACTIONS

_Z_FIELDS = ("beginning_order", "bo_location", "cumulative_stat")
_ABILITIES = np.array([action.ability_id for action in ACTIONS])
_NEEDS_NO_UNIT = np.array([not action.selected_units for action in ACTIONS])


def observation_space(
    spatial_size: tuple[int, int], *, masks: bool, value_feature: bool = False
) -> spaces.Dict:
    schema = observation_schema(spatial_size, value_feature)
    if value_feature:  # The critic also sees what the player has built, in the form of a z.
        schema["value_feature"] |= {name: schema["scalar_info"][name] for name in _Z_FIELDS}
    lengths = {
        "action_type": len(ACTIONS),
        "selected_units": MAX_ENTITY_NUM,
        "target_unit": MAX_ENTITY_NUM,
        "target_location": spatial_size[0] * spatial_size[1],
    }
    if masks:
        schema["masks"] = {name: Field(np.dtype(np.int8), (length,), 1) for name, length in lengths.items()}
    return _boxes(schema)


def _boxes(schema: Mapping[str, Any]) -> spaces.Dict:
    return spaces.Dict(
        {
            name: spaces.Box(0, each.high, each.shape, each.dtype.type)
            if isinstance(each, Field)
            else _boxes(each)
            for name, each in schema.items()
        }
    )


def selectable(entities: Mapping[str, Array]) -> Array:
    """Which rows are the player's own units. A passenger takes no orders."""
    return np.asarray((entities["alliance"] == OWN) & (entities["is_in_cargo"] == 0))


def targetable(entities: Mapping[str, Array]) -> Array:
    """Which rows are units in sight, or remembered in the fog."""
    shown = entities["display_type"]
    return np.asarray((shown == VISIBLE) | (shown == SNAPSHOT))


def action_type_mask(abilities: Iterable[int] | None) -> Array:
    """Which action types the usable abilities allow. With None, for a game that was not asked, all are."""
    if abilities is None:
        return np.ones(len(ACTIONS), np.int8)
    usable = np.fromiter(abilities, np.int64)
    return np.asarray((usable[:, None] == _ABILITIES).any(axis=0) | _NEEDS_NO_UNIT, np.int8)


def location_mask(map_size: tuple[int, int], spatial_size: tuple[int, int]) -> Array:
    """Which cells of the grid lie on a map of that width and height."""
    mask = np.zeros(spatial_size, np.int8)
    mask[: map_size[1], : map_size[0]] = 1
    return mask.ravel()
