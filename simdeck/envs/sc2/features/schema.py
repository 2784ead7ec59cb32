"""The dtype, shape and range of every field of an observation and of an action."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.sc2.features import tables

Array = NDArray[Any]

SPATIAL_SIZE = (152, 160)  # height, width
MAX_ENTITY_NUM = 512
MAX_SELECTED_UNITS_NUM = 64  # with the end flag
MAX_DELAY = 127
EFFECT_LEN = 100
UPGRADE_LENGTH = 20
BEGINNING_ORDER_LENGTH = 20
MAX_CARGO = 8
MAX_HALF = float(np.finfo(np.float16).max)

OWN, NEUTRAL, ENEMY = 1, 3, 4  # The protocol's `Alliance`.
VISIBLE, SNAPSHOT = 1, 2  # Its `DisplayType`.

MINIMAP_LAYERS = (
    "height_map", "visibility_map", "creep", "player_relative", "alerts", "pathable", "buildable",
)  # fmt: skip
EFFECT_IDS = {
    "effect_PsiStorm": 1,
    "effect_NukeDot": 7,
    "effect_LiberatorDefenderZone": 9,
    "effect_BlindingCloud": 10,
    "effect_CorrosiveBile": 11,
    "effect_LurkerSpines": 12,
}


class Field(NamedTuple):
    """An array whose values lie from 0 to `high`, inclusive.

    >>> ENTITY_INFO["unit_type"]
    Field(dtype=dtype('int16'), shape=(512,), high=259)
    """

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    high: float


def _field(dtype: str, high: float, *shape: int) -> Field:
    return Field(np.dtype(dtype), shape, high)


def _locations(spatial_size: tuple[int, int], length: int) -> Field:
    last = spatial_size[0] * spatial_size[1] - 1
    return _field("int16" if last <= np.iinfo(np.int16).max else "int32", last, length)


def _entities(dtype: str, high: float) -> Field:
    return _field(dtype, high, MAX_ENTITY_NUM)


_BYTE = _entities("uint8", 255)
_FLAG = _entities("uint8", 1)
_ENUM = _entities("uint8", 4)
_CARGO = _entities("uint8", MAX_CARGO)
_HALF = _entities("float16", MAX_HALF)
_BUFF = _entities("int16", len(tables.BUFFS) - 1)
_LATER_ORDER = _entities("int16", max(tables.QUEUE_INDEX.values()))

ENTITY_INFO = {
    "unit_type": _entities("int16", len(tables.UNIT_TYPES) - 1),
    "alliance": _ENUM,
    "cargo_space_taken": _CARGO,
    "build_progress": _HALF,
    "health_ratio": _HALF,
    "shield_ratio": _HALF,
    "energy_ratio": _HALF,
    "display_type": _ENUM,
    "x": _BYTE,
    "y": _BYTE,
    "cloak": _ENUM,
    "is_blip": _FLAG,
    "is_powered": _FLAG,
    "mineral_contents": _HALF,
    "vespene_contents": _HALF,
    "cargo_space_max": _CARGO,
    "assigned_harvesters": _BYTE,
    "weapon_cooldown": _BYTE,
    "order_length": _BYTE,
    "order_id_0": _entities("int16", len(tables.ORDER_ABILITIES) - 1),
    "order_id_1": _LATER_ORDER,
    "is_hallucination": _FLAG,
    "buff_id_0": _BUFF,
    "buff_id_1": _BUFF,
    "addon_unit_type": _entities("int16", len(tables.ADDONS) - 1),
    "is_active": _FLAG,
    "order_progress_0": _HALF,
    "order_progress_1": _HALF,
    "order_id_2": _LATER_ORDER,
    "order_id_3": _LATER_ORDER,
    "is_in_cargo": _FLAG,
    "attack_upgrade_level": _BYTE,
    "armor_upgrade_level": _BYTE,
    "shield_upgrade_level": _BYTE,
    "last_selected_units": _entities("int8", 1),
    "last_targeted_unit": _entities("int8", 1),
}

_STATISTICS = _field("float32", 23, 10)  # log(1 + count), and a count has 32 bits
_UNIT_COUNTS = _field("uint8", 255, len(tables.UNIT_TYPES))
_UNIT_FLAGS = _field("uint8", 1, len(tables.UNIT_TYPES))
_UPGRADES = _field("uint8", 1, len(tables.UPGRADES))


def observation_schema(
    spatial_size: tuple[int, int] = SPATIAL_SIZE, value_feature: bool = False
) -> dict[str, Any]:
    """The fields of a padded observation, nested as the observation is."""
    schema: dict[str, Any] = {
        "spatial_info": {
            **dict.fromkeys(MINIMAP_LAYERS, _field("uint8", 255, *spatial_size)),
            **dict.fromkeys(EFFECT_IDS, _locations(spatial_size, EFFECT_LEN)),
        },
        "scalar_info": {
            "home_race": _field("uint8", 4),
            "away_race": _field("uint8", 4),
            "upgrades": _UPGRADES,
            "time": _field("float32", 2**32),
            "unit_counts_bow": _UNIT_COUNTS,
            "agent_statistics": _STATISTICS,
            "cumulative_stat": _field("uint8", 1, len(tables.CUMULATIVE_STAT_ACTIONS)),
            "beginning_order": _field(
                "int16", len(tables.BEGINNING_ORDER_ACTIONS) - 1, BEGINNING_ORDER_LENGTH
            ),
            "last_queued": _field("int16", 1),
            "last_delay": _field("int16", MAX_DELAY),
            "last_action_type": _field("int16", len(tables.ACTIONS) - 1),
            "bo_location": _locations(spatial_size, BEGINNING_ORDER_LENGTH),
            "unit_order_type": _field("uint8", 1, len(tables.ORDER_ABILITIES)),
            "unit_type_bool": _UNIT_FLAGS,
            "enemy_unit_type_bool": _UNIT_FLAGS,
        },
        "entity_info": dict(ENTITY_INFO),
        "entity_num": _field("int64", MAX_ENTITY_NUM),
    }
    if value_feature:
        schema["value_feature"] = {
            "unit_type": ENTITY_INFO["unit_type"],
            "enemy_unit_counts_bow": _UNIT_COUNTS,
            "enemy_unit_type_bool": _UNIT_FLAGS,
            "unit_x": _BYTE,
            "unit_y": _BYTE,
            "unit_alliance": _entities("bool", 1),
            "total_unit_count": _field("int64", MAX_ENTITY_NUM),
            "enemy_agent_statistics": _STATISTICS,
            "enemy_upgrades": _UPGRADES,
            "own_units_spatial": _field("bool", 1, 1, *spatial_size),
            "enemy_units_spatial": _field("bool", 1, 1, *spatial_size),
        }
    return schema


def action_schema(spatial_size: tuple[int, int] = SPATIAL_SIZE) -> dict[str, Field]:
    """The fields of a padded action."""
    return {
        "action_type": _field("int64", len(tables.ACTIONS) - 1),
        "delay": _field("int64", MAX_DELAY),
        "queued": _field("int64", 1),
        "selected_units": _field("int64", MAX_ENTITY_NUM, MAX_SELECTED_UNITS_NUM),
        "target_unit": _field("int64", MAX_ENTITY_NUM - 1),
        "target_location": _field("int64", spatial_size[0] * spatial_size[1] - 1),
    }


SPATIAL_INFO: dict[str, Field] = observation_schema()["spatial_info"]
SCALAR_INFO: dict[str, Field] = observation_schema()["scalar_info"]
VALUE_FEATURE: dict[str, Field] = observation_schema(value_feature=True)["value_feature"]
ACTION_INFO = action_schema()


def padded(values: Array, length: int) -> Array:
    result = np.zeros(length, values.dtype)
    result[: len(values)] = values
    return result


def pad_entities(entity_info: Mapping[str, Array]) -> dict[str, Array]:
    """Copies of the entity arrays, filled with zeros to `MAX_ENTITY_NUM`."""
    return {name: padded(values, MAX_ENTITY_NUM) for name, values in entity_info.items()}
