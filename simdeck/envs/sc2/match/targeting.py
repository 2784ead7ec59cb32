"""Choose what an army should shoot at."""

from collections.abc import Mapping

import numpy as np
from s2clientprotocol import raw_pb2

from simdeck.envs.sc2.features.schema import Array

_CELLS_PER_HEALTH = 3.0
"""How much farther a target may be for having lost all its health, and again for all its shield."""


def _positions(entities: Mapping[str, Array], rows: Array) -> Array:
    return np.asarray(entities["x"][rows] + 1j * entities["y"][rows])


def focus_target(entities: Mapping[str, Array], army: Array, is_soldier: Array) -> int:
    """The row of a near and wounded enemy soldier in sight, or -1."""
    in_sight = (entities["alliance"] == raw_pb2.Enemy) & (entities["display_type"] == raw_pb2.Visible)
    enemies = np.flatnonzero(in_sight & is_soldier)
    if not len(enemies) or not len(army):
        return -1
    distances = np.abs(_positions(entities, enemies) - _positions(entities, army).mean())
    strength = entities["health_ratio"][enemies] + entities["shield_ratio"][enemies]
    return int(enemies[np.argmin(distances + _CELLS_PER_HEALTH * strength)])
