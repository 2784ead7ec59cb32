"""Between the game's messages and the task's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.core.checks import require_finite
from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.combat.tables import ATTACK_UNIT, MOVE
from simdeck.envs.sc2.features.wire import decode
from simdeck.envs.sc2.smac.tables import NO_COMMAND, Ground
from simdeck.errors import ConfigError
from simdeck.kernels import Array, kernel

AGENT, BOT = 1, 2
"""The players' ids."""
HEAL = 386
_MOVE, _ATTACK, _STOP = 16, 23, 4  # The game's abilities.
_KINDS_BY_ID = {kind.id: number for number, kind in enumerate(KINDS.values())}
_CHANGING = ("x", "y", "health", "shield", "readiness")


def read_ground(game_info: Any) -> Ground:
    start = game_info.start_raw
    shape, area = (start.map_size.y, start.map_size.x), start.playable_area
    cells = np.frombuffer(start.pathing_grid.data, np.uint8)
    if start.pathing_grid.bits_per_pixel == 1:
        walkable = np.unpackbits(cells, count=shape[0] * shape[1]).reshape(shape) != 0
    else:  # Old builds send a byte for each blocked cell, and the top row first.
        walkable = cells.reshape(shape)[::-1] == 0
    height = np.frombuffer(start.terrain_height.data, np.uint8).reshape(shape)[::-1] / 255
    grids = np.ascontiguousarray(walkable.T), np.ascontiguousarray(height.T)
    return Ground(*grids, float(area.p1.x - area.p0.x), float(area.p1.y - area.p0.y))


def read_armies(
    shown: Array,
    allies: Sequence[Any],
    enemies: Sequence[Any],
    own_types: Sequence[str],
    first_id: int | None,
) -> Array:
    """Fill in what stays the same of a battle's units, in SMAC's order. Returns their tags.

    A map's own types have ids that differ between versions of the game, but are consecutive. Without
    `first_id`, the agents have the first of them.
    """
    allies = sorted(allies, key=lambda unit: (unit.unit_type, unit.pos.x, unit.pos.y))
    places = [unit.unit_type - (first_id or allies[0].unit_type) for unit in allies]
    if places[0] < 0 or places[-1] >= len(own_types):
        found = sorted({unit.unit_type for unit in allies})
        raise ConfigError(
            f"the agents' units, of the types {found}, do not fit the map's {', '.join(own_types)}"
        )
    kinds = [list(KINDS).index(own_types[place]) for place in places]
    shown["kind"] = kinds + [_KINDS_BY_ID.get(unit.unit_type, len(KINDS)) for unit in enemies]
    everyone = [*allies, *enemies]
    shown["health_max"] = [unit.health_max for unit in everyone]
    shown["shield_max"] = [unit.shield_max for unit in everyone]
    return np.array([unit.tag for unit in everyone], np.uint64)


def read_units(shown: Array, tags: Array, observation: Any) -> None:
    """Take the state from a `ResponseObservation`, or its bytes. A unit that it lacks is dead."""
    if not _copy_states(tags, decode(observation).units, shown):
        require_finite(np.array([shown[name] for name in _CHANGING]), "the game's table of units")


@kernel
def _copy_states(tags: Array, sent: Array, shown: Array) -> bool:
    """Returns whether all is finite."""
    total = 0.0
    for row in range(len(tags)):
        seen = shown[row]
        seen.health = seen.shield = seen.readiness = 0.0
        for unit in sent:
            if unit.tag == tags[row]:
                seen.x, seen.y, seen.health, seen.shield = unit.x, unit.y, unit.health, unit.shield
                seen.readiness = unit.energy if unit.energy else unit.weapon_cooldown
                total += seen.x + seen.y + seen.health + seen.shield + seen.readiness
    return bool(np.isfinite(total))


def commands(agents: Array, shown: Array, tags: Array) -> sc_pb.RequestAction:
    request, all_tags = sc_pb.RequestAction(), tags.tolist()
    columns = all_tags, shown["heals"].tolist(), agents[["order", "target", "goal"]].tolist()
    for tag, heals, (order, target, goal) in zip(*columns, strict=False):
        if order == NO_COMMAND:
            continue
        command = request.actions.add().action_raw.unit_command
        command.unit_tags.append(tag)
        command.queue_command = False
        if order == ATTACK_UNIT:
            command.ability_id, command.target_unit_tag = HEAL if heals else _ATTACK, all_tags[target]
        elif order == MOVE:
            command.ability_id = _MOVE
            command.target_world_space_pos.x, command.target_world_space_pos.y = goal.real, goal.imag
        else:
            command.ability_id = _STOP
    return request


def creations(lineup: Array, agent_count: int, own_types: Sequence[str], first_id: int) -> list[Any]:
    """The debug commands that create a lineup's units."""
    kinds, made = list(KINDS.items()), []
    for row, (number, point) in enumerate(lineup.tolist()):
        name, kind = kinds[number]
        owner, type_id = (AGENT, first_id + own_types.index(name)) if row < agent_count else (BOT, kind.id)
        position = {"x": point.real, "y": point.imag}
        made.append({"create_unit": {"unit_type": type_id, "owner": owner, "pos": position, "quantity": 1}})
    return made
