"""Tell fighting units from the rest, and choose what they should shoot at."""

from collections.abc import Mapping

import numpy as np
from s2clientprotocol import data_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.features.tables import UNIT_TYPES

_WORKERS = (45, 84, 104)  # SCV, probe, drone
_CELLS_PER_HEALTH = 3.0
"""A nearly dead enemy is preferred to a whole one that is up to this much nearer."""


def soldier_types(data: sc_pb.ResponseData) -> Array:
    """For each value of `unit_type`, whether it takes supply and is neither a worker nor a building."""
    soldiers = {
        unit.unit_id
        for unit in data.units
        if unit.food_required and unit.unit_id not in _WORKERS and data_pb2.Structure not in unit.attributes
    }
    return np.array([unit_type in soldiers for unit_type in UNIT_TYPES])


def positions(entities: Mapping[str, Array], rows: Array) -> Array:
    return np.asarray(entities["x"][rows] + 1j * entities["y"][rows])


def focus_target(entities: Mapping[str, Array], army: Array, is_soldier: Array) -> int:
    """The row of a near and wounded enemy soldier in sight, or -1."""
    in_sight = (entities["alliance"] == raw_pb2.Enemy) & (entities["display_type"] == raw_pb2.Visible)
    enemies = np.flatnonzero(in_sight & is_soldier)
    if not len(enemies) or not len(army):
        return -1
    distances = np.abs(positions(entities, enemies) - positions(entities, army).mean())
    return int(enemies[np.argmin(distances + _CELLS_PER_HEALTH * entities["health_ratio"][enemies])])
