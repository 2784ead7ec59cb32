"""The arena's fight: sides, fog and queues of orders, around the combat that SMAC's battles have too."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from simdeck.envs.sc2.combat import tables
from simdeck.envs.sc2.combat.battle import advance, begin, create_unit, give_order
from simdeck.envs.sc2.combat.ground import GROUND, Terrain
from simdeck.envs.sc2.combat.kinds import Kind
from simdeck.standins.sc2.terrain import CENTRE, OPEN_GROUND
from simdeck.standins.sc2.units import KINDS

_FIRST_TAG = 0x1_0000_0001
_TAG_STEP = 0x4_0000
_MUSTER_DISTANCE = 7.5
_MUSTER_SPACING = 1.4
_RANK_WIDTH = 5
_ALONE = np.ones(1, np.bool_)
_MIRRORED = ["position", "health", "shield", "facing", "cooldown", "hurt_at", "order", "target"]


class Verb(IntEnum):
    """The kinds of order. The values are the abilities that the game shows for them."""

    MOVE = 16
    HOLD = 18
    ATTACK = 23


@dataclass(frozen=True, slots=True)
class Order:
    """What a unit has been told to do, and where or to whom."""

    verb: Verb
    point: complex | None = None
    target: "Unit | None" = None


@dataclass(eq=False, slots=True)
class Unit:
    """A soldier or a town hall, as its row of the combat's table was after the last loop."""

    row: int
    tag: int
    owner: int
    kind: Kind
    position: complex
    health: float
    shield: float
    heading: complex = 1
    cooldown_loops: float = 0.0
    orders: list[Order] = field(default_factory=list)
    engaged: "Unit | None" = None
    hurt_at: float = -np.inf
    following: Order | None = None
    """The order that the combat knows of."""

    def gap(self, other: "Unit") -> float:
        """Ranges are measured from edge to edge."""
        return abs(other.position - self.position) - self.kind.radius - other.kind.radius


@dataclass
class Side:
    """One player's units and losses."""

    hall: Unit
    units: list[Unit]
    lost: list[Unit] = field(default_factory=list)
    health_lost: float = 0.0
    shield_lost: float = 0.0

    @property
    def soldiers(self) -> list[Unit]:
        return [unit for unit in self.units if unit.kind.weapon]

    @property
    def beaten(self) -> bool:
        return self.hall.health <= 0 or len(self.units) == 1


class Battle:
    """The units of players 1 and 2. Each has a base and an army of some kinds, with the town hall first."""

    def __init__(
        self, bases: Sequence[complex], armies: Mapping[int, Sequence[Kind]], rng: random.Random, fog: bool
    ) -> None:
        self.loop = 0
        self.fog = fog
        self.units: dict[int, Unit] = {}
        count, terrain = sum(map(len, armies.values())), Terrain.of(GROUND * OPEN_GROUND.T)
        self.fields = tables.Fields.blank(1, count, KINDS, terrain)
        begin(self.fields, 0, rng.getrandbits(32), len(armies[1]), False)
        self.sides = {
            player: self._muster(player, base, kinds, rng)
            for (player, kinds), base in zip(armies.items(), bases, strict=True)
        }
        self._rows = list(self.units.values())

    def foe(self, player: int) -> Side:
        return self.sides[3 - player]

    def sees(self, player: int, unit: Unit) -> bool:
        if unit.owner == player or not self.fog:
            return True
        position, radius = unit.position, unit.kind.radius
        return any(
            abs(position - own.position) <= own.kind.sight + radius for own in self.sides[player].units
        )

    def tick(self) -> None:
        """Run one game loop."""
        for unit in self.units.values():
            self._pass_on_order(unit)
        advance(self.fields, _ALONE, 1)
        self.loop += 1
        states = self.fields.units[0][_MIRRORED].tolist()
        for unit in list(self.units.values()):
            side, health, shield = self.sides[unit.owner], unit.health, unit.shield
            unit.position, unit.health, unit.shield, unit.heading, *rest = states[unit.row]
            unit.cooldown_loops, unit.hurt_at, order, target = rest
            unit.engaged = None if target == tables.NOBODY else self._rows[target]
            side.health_lost += max(health - unit.health, 0.0)
            side.shield_lost += max(shield - unit.shield, 0.0)
            if order == tables.IDLE and unit.following and not _is_escort(unit.following):
                unit.orders, unit.following = unit.orders[1:], None
            if unit.health <= 0:
                del self.units[unit.tag]
                side.units.remove(unit)
                side.lost.append(unit)

    def _muster(self, player: int, base: complex, kinds: Sequence[Kind], rng: random.Random) -> Side:
        forward = (CENTRE - base) / abs(CENTRE - base)
        units = []
        for index, kind in enumerate(kinds):
            rank, file = divmod(index - 1, _RANK_WIDTH)
            place = complex(rank, file - _RANK_WIDTH // 2) * _MUSTER_SPACING + _MUSTER_DISTANCE
            place += complex(rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3))
            row, position = len(self.units), base + place * forward if kind.weapon else base
            create_unit(self.fields, 0, row, KINDS.index(kind), player - 1, position)
            self.fields.units["facing"][0, row] = forward
            tag = _FIRST_TAG + _TAG_STEP * row
            self.units[tag] = Unit(
                row, tag, player, kind, position, kind.health, kind.shield, heading=forward
            )
            units.append(self.units[tag])
        return Side(units[0], units)

    def _pass_on_order(self, unit: Unit) -> None:
        """Tell the combat of the first order in the unit's queue, if that is new to it."""
        while unit.orders and self._has_lost_its_target(unit, unit.orders[0]):
            del unit.orders[0]
        order = unit.orders[0] if unit.orders else None
        if order is unit.following and not (order and _is_escort(order)):
            return
        unit.following, kind, target, goal = order, tables.IDLE, tables.NOBODY, unit.position
        if order and order.target and order.verb is Verb.ATTACK:
            kind, target = tables.ATTACK_UNIT, order.target.row
        elif order:
            kind = {Verb.MOVE: tables.MOVE, Verb.HOLD: tables.HOLD, Verb.ATTACK: tables.ATTACK_MOVE}[
                order.verb
            ]
            goal = order.target.position if order.target else order.point or goal
        give_order(self.fields, 0, unit.row, kind, target, goal)

    def _has_lost_its_target(self, unit: Unit, order: Order) -> bool:
        if order.target is None:
            return False
        is_known = order.target.kind.weapon is None or self.sees(unit.owner, order.target)
        return order.target.health <= 0 or not is_known


def _is_escort(order: Order) -> bool:
    return order.verb is Verb.MOVE and order.target is not None
