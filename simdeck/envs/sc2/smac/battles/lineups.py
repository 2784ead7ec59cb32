"""Lineups: the units that a battle is to have, each with the point at which it is created."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.smac.battles.capabilities import MAP_SIDE, Starts, Teams
from simdeck.envs.sc2.smac.battles.maps import Squad
from simdeck.kernels import Array, inner, kernel, table_of
from simdeck.splitmix import uniform

_MIDDLE = MAP_SIDE / 2
_NEAREST_GROUP = 2.0  # In x and in y, from the middle.
_DIAGONALS = np.array([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j])


class Recruit(Protocol):
    """A row of a lineup. The agents' units come first."""

    kind: int
    """Its place in `KINDS`."""
    point: np.complex64
    """As exact as the game's protocol is."""


def lineup_of(squads: Sequence[Squad]) -> Array:
    rows: Array = table_of(Recruit, [(list(KINDS).index(squad.unit), complex(*squad.at)) for squad in squads])
    return rows.repeat([squad.count for squad in squads])


class Odds(NamedTuple):
    """SMACv2's distributions."""

    kinds: Array
    thresholds: Array
    """The running sum of the kinds' chances."""
    can_be_alone: Array
    chance_of_reflection: float

    @classmethod
    def of(cls, teams: Teams, starts: Starts) -> "Odds":
        kinds = np.array([list(KINDS).index(name) for name in teams.unit_types])
        can_be_alone = np.array([name not in teams.exception_unit_types for name in teams.unit_types])
        return cls(kinds, np.cumsum(teams.weights), can_be_alone, starts.chance_of_reflection)


@kernel
def draw_lineups(lineups: Array, sources: Array, active: Array, agent_count: int, odds: Odds) -> None:
    """Draw the teams and starts of the active envs, each from the `random_state` of its row of `sources`."""
    for env in range(len(active)):
        if not active[env]:
            continue
        allies, enemies, source = lineups[env, :agent_count], lineups[env, agent_count:], sources[env]
        _draw_team(allies, source, odds)
        for row in range(min(len(allies), len(enemies))):
            enemies[row].kind = allies[row].kind
        if len(enemies) > len(allies):
            _draw_team(enemies[len(allies) :], source, odds)
        if uniform(source) < odds.chance_of_reflection:
            _reflect(allies, enemies, source)
        else:
            _surround(allies, enemies, source)


@inner
def _draw_team(team: Array, source: object, odds: Odds) -> None:
    is_viable = False
    while not is_viable:
        for recruit in team:
            draw, choice = uniform(source) * odds.thresholds[-1], 0
            while odds.thresholds[choice] <= draw:
                choice += 1
            recruit.kind = odds.kinds[choice]
            is_viable |= odds.can_be_alone[choice]


@inner
def _reflect(allies: Array, enemies: Array, source: object) -> None:
    """The agents are anywhere in the west, each opposite an enemy. Further enemies are in the east."""
    for ally in allies:
        ally.point = complex(uniform(source) * (_MIDDLE - 1), uniform(source) * MAP_SIDE)
    for row in range(len(enemies)):
        if row < len(allies):
            enemies[row].point = MAP_SIDE - allies[row].point.conjugate()
        else:
            enemies[row].point = complex(_MIDDLE * (1 + uniform(source)), uniform(source) * MAP_SIDE)


@inner
def _surround(allies: Array, enemies: Array, source: object) -> None:
    """The agents are in the middle, and one to four groups of enemies are each somewhere on a diagonal."""
    middle = complex(_MIDDLE, _MIDDLE)
    for ally in allies:
        ally.point = middle
    group_count, taken, first = 1 + int(uniform(source) * 4), 0, 0
    for group in range(group_count):
        diagonal = int(uniform(source) * 4)
        while taken >> diagonal & 1:
            diagonal = int(uniform(source) * 4)
        taken |= 1 << diagonal
        point = middle + _DIAGONALS[diagonal] * (
            _NEAREST_GROUP + uniform(source) * (_MIDDLE - _NEAREST_GROUP)
        )
        size = 0
        for _ in range(len(enemies) - first):
            size += uniform(source) * (group_count - group) < 1
        for enemy in enemies[first : first + size]:
            enemy.point = point
        first += size
