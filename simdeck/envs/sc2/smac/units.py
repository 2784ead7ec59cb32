"""The units and the ground of one battle, read from the game's messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.checks import require_finite
from simdeck.envs.sc2.smac.scenarios import MEDIVAC, Scenario
from simdeck.errors import ConfigError
from simdeck.kernels import kernel

Array = NDArray[Any]
AGENT, BOT = 1, 2
"""The players' ids."""
_STATE_COLUMNS = 6


class Units:
    """Both armies, with a row for each unit and the agents' rows first. A dead unit's state is all zeros.

    Args:
        allies, enemies: The protocol's `Unit`s as the battle starts.
    """

    def __init__(self, allies: Sequence[Any], enemies: Sequence[Any], scenario: Scenario) -> None:
        allies = sorted(allies, key=lambda unit: (unit.unit_type, unit.pos.x, unit.pos.y))
        everyone, types = [*allies, *enemies], scenario.unit_types
        # A map's own types have ids that differ between versions of the game, but are consecutive.
        own_types = [unit.unit_type - allies[0].unit_type for unit in allies]
        if own_types[-1] >= len(types.cooldown_scales):
            found = sorted({unit.unit_type for unit in allies})
            raise ConfigError(
                f"the agents' units, of the types {found}, do not fit the map_type {scenario.map_type}"
            )
        bits = {unit_id: bit for bit, unit_id in enumerate(types.enemy_ids)}
        enemy_types = [bits.get(unit.unit_type, len(bits) - 1) for unit in enemies]
        self.agent_count = len(allies)
        self.tags: list[int] = [unit.tag for unit in everyone]
        self.health_max = np.array([unit.health_max for unit in everyone])
        self.shield_max = np.array([unit.shield_max for unit in everyone])
        self.type_bits = np.array(own_types + enemy_types)[:, None] == np.arange(scenario.unit_type_bits)
        self.cooldown_scale = np.array(types.cooldown_scales)[own_types]
        self.is_healer = np.array(
            [each == types.healer for each in own_types] + [unit.unit_type == MEDIVAC for unit in enemies]
        )
        self.has_healer = types.healer is not None
        self._tags = np.array(self.tags, np.uint64)
        self.update(observation_of(everyone))

    def update(self, observation: Any) -> None:
        """Take the state from a `ResponseObservation`, or its bytes. A unit that it lacks is dead."""
        from simdeck.envs.sc2.features.wire import decode  # Late, so that the env can name a missing extra.

        table = np.zeros((len(self.tags), _STATE_COLUMNS))
        _copy_states(self._tags, decode(observation).units, table)
        require_finite(table, "the game's table of units")
        self.position: Array = table[:, :2]
        self.health, self.shield, self.cooldown, self.energy = table.T[2:]
        self.alive: Array = self.health > 0

    def outcome(self) -> int | None:
        """1 if the agents have won, -1 if they have lost, 0 if all are dead, and None while it goes on."""
        count = self.agent_count
        if self.has_healer:  # A medivac cannot win alone.
            if not (self.alive & ~self.is_healer)[:count].any():
                return -1
            if self.is_healer[count:][self.alive[count:]].tolist() == [True]:
                return 1
        allies, enemies = self.alive[:count].any(), self.alive[count:].any()
        return None if allies and enemies else int(allies) - int(enemies)


def observation_of(units: Sequence[Any]) -> Any:
    """An observation that shows these of the protocol's `Unit`s, and nothing else."""
    from s2clientprotocol import sc2api_pb2

    return sc2api_pb2.ResponseObservation(observation={"game_loop": 0, "raw_data": {"units": units}})


@kernel
def _copy_states(tags: Array, shown: Array, table: Array) -> None:
    for unit in shown:
        for number in range(len(tags)):
            if tags[number] == unit.tag:
                row = table[number]
                row[0], row[1], row[2], row[3] = unit.x, unit.y, unit.health, unit.shield
                row[4], row[5] = unit.weapon_cooldown, unit.energy


@dataclass(frozen=True)
class Ground:
    """A map's terrain. The grids are indexed by x and then y."""

    walkable: Array
    height: Array
    """From 0 to 1. As in SMAC, it is upside down on the builds that store the lowest row first."""
    playable_size: Array

    @classmethod
    def read(cls, game_info: Any) -> "Ground":
        start = game_info.start_raw
        shape, area = (start.map_size.y, start.map_size.x), start.playable_area
        cells = np.frombuffer(start.pathing_grid.data, np.uint8)
        if start.pathing_grid.bits_per_pixel == 1:
            walkable = np.unpackbits(cells, count=shape[0] * shape[1]).reshape(shape) != 0
        else:  # Old builds send a byte for each blocked cell, and the top row first.
            walkable = cells.reshape(shape)[::-1] == 0
        height = np.frombuffer(start.terrain_height.data, np.uint8).reshape(shape)[::-1] / 255
        return cls(walkable.T, height.T, np.array([area.p1.x - area.p0.x, area.p1.y - area.p0.y]))


def look_up(grid: Array, points: Array, outside: float) -> Array:
    """The grid's value at each point, of which the last axis is x and y."""
    cells = points.astype(np.intp)
    inside = np.asarray(((cells >= 0) & (cells < grid.shape)).all(axis=-1))
    cells *= inside[..., None]
    return np.where(inside, grid[cells[..., 0], cells[..., 1]], outside)
