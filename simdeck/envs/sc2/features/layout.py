"""Which fields of a `ResponseObservation` are decoded, and into which column of which table.

Fields are named here. Their numbers, types and defaults come from the protobuf descriptors.
"""

from typing import Any, NamedTuple

import numpy as np
from s2clientprotocol import sc2api_pb2

from simdeck.envs.sc2.features.schema import MINIMAP_LAYERS, Array

_STATISTICS = (
    "minerals vespene food_used food_cap food_army food_workers "
    "idle_worker_count army_count warp_gate_count larva_count"
)
_SCORE_CATEGORIES = "none army economy technology upgrade"
_VITALS = "tag unit_type health health_max shield shield_max energy energy_max"
_UNIT = (
    "alliance display_type build_progress cloak is_blip is_powered is_active is_hallucination "
    "mineral_contents vespene_contents cargo_space_taken cargo_space_max assigned_harvesters "
    "weapon_cooldown add_on_tag attack_upgrade_level armor_upgrade_level shield_upgrade_level"
)
_RAW = "observation.raw_data"
_KILLED = "observation.score.score_details.killed"


class Table(NamedTuple):
    """A row for each item of a repeated field. A row also has `parent`, its row in the enclosing table."""

    path: str
    columns: dict[str, str | list[str]]
    """The path of each column from the item; a list of paths makes a column of arrays."""


def _named(names: str) -> dict[str, str | list[str]]:
    return {name: name for name in names.split()}


def _of_layers(path: str) -> list[str]:
    return [f"observation.feature_layer_data.minimap_renders.{layer}.{path}" for layer in MINIMAP_LAYERS]


TABLES = {
    "frame": Table(
        "",
        {
            "has_observation": "observation",
            "game_loop": "observation.game_loop",
            "player_id": "observation.player_common.player_id",
            "statistics": [f"observation.player_common.{name}" for name in _STATISTICS.split()],
            "killed_minerals": [f"{_KILLED}_minerals.{name}" for name in _SCORE_CATEGORIES.split()],
            "killed_vespene": [f"{_KILLED}_vespene.{name}" for name in _SCORE_CATEGORIES.split()],
            "layer_bits": _of_layers("bits_per_pixel"),
            "layer_width": _of_layers("size.x"),
            "layer_height": _of_layers("size.y"),
            "layer_span": _of_layers("data"),
        },
    ),
    "units": Table(f"{_RAW}.units", {"x": "pos.x", "y": "pos.y", **_named(f"{_VITALS} {_UNIT}")}),
    "orders": Table(f"{_RAW}.units.orders", _named("ability_id progress")),
    "buffs": Table(f"{_RAW}.units.buff_ids", {"id": ""}),
    "passengers": Table(f"{_RAW}.units.passengers", _named(_VITALS)),
    "effects": Table(f"{_RAW}.effects", _named("effect_id owner")),
    "effect_points": Table(f"{_RAW}.effects.pos", _named("x y")),
    "upgrades": Table(f"{_RAW}.player.upgrade_ids", {"id": ""}),
    "errors": Table("action_errors", _named("result")),
}


def descriptor(path: str) -> Any:
    """The descriptor of the field at a dotted path."""
    message = sc2api_pb2.ResponseObservation.DESCRIPTOR
    for name in path.split("."):
        field = message.fields_by_name[name]
        message = field.message_type
    return field


def column_paths(table: Table, column: str) -> list[str]:
    paths = table.columns[column]
    return [f"{table.path}.{path}".strip(".") for path in ([paths] if isinstance(paths, str) else paths)]


def _column_dtype(table: Table, column: str) -> np.dtype[Any]:
    paths = column_paths(table, column)
    field = descriptor(paths[0])
    shape = () if isinstance(table.columns[column], str) else (len(paths),)
    if field.type == field.TYPE_BYTES:
        return np.dtype((np.uint32, (*shape, 2)))  # where it starts and ends in the message
    wide = {field.TYPE_FLOAT: np.float32, field.TYPE_INT32: np.int32, field.TYPE_UINT64: np.uint64}
    return np.dtype((wide.get(field.type, np.uint32), shape))


def blank_row(table: Table) -> Array:
    """One row of protobuf's defaults, which are not all 0: an enum's is its first value."""
    columns = [(column, _column_dtype(table, column)) for column in table.columns]
    row = np.zeros(1, np.dtype([("parent", np.uint32), *columns], align=True))
    for column in table.columns:
        field = descriptor(column_paths(table, column)[0])
        if field.enum_type is not None:
            row[column] = field.default_value
    return row
