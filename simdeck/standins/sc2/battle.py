"""The rules of the fight, one game loop at a time."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from simdeck.standins.sc2.terrain import CENTRE, push_out, standable
from simdeck.standins.sc2.units import LOOPS_PER_SECOND, Kind

_FIRST_TAG = 0x1_0000_0001
_TAG_STEP = 0x4_0000
_MUSTER_DISTANCE = 7.5
_MUSTER_SPACING = 1.4
_RANK_WIDTH = 5
_WIDEST_RADIUS = 0.625
_ARRIVED = 0.1
_CROWD_RADIUS = 2.0
_LEAST_SCAN_RANGE = 5.5
_LEAST_DAMAGE = 0.5
_ALARM_LOOPS = 32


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
    """A soldier or a town hall."""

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
    alarm_until: int = 0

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
        self.sides = {
            player: self._muster(player, base, kinds, rng)
            for (player, kinds), base in zip(armies.items(), bases, strict=True)
        }

    def foe(self, player: int) -> Side:
        return self.sides[3 - player]

    def sees(self, player: int, unit: Unit) -> bool:
        if unit.owner == player or not self.fog:
            return True
        position, radius = unit.position, unit.kind.radius
        return any(
            abs(position - own.position) <= own.kind.sight + radius for own in self.sides[player].units
        )

    def reachable(self, point: complex, radius: float = _WIDEST_RADIUS) -> complex:
        """The nearest place that is clear of town halls, rocks and the edge."""
        for side in self.sides.values():
            point = push_out(point, radius, side.hall.position, side.hall.kind.radius)
        return standable(point, radius)

    def tick(self) -> None:
        """All decide on the same state and strike at once, so that neither player has the advantage."""
        soldiers = [unit for unit in self.units.values() if unit.kind.weapon]
        shots: list[tuple[Unit, Unit]] = []
        goals = [(unit, goal) for unit in soldiers if (goal := self._decide(unit, shots)) is not None]
        for unit, goal in goals:
            _walk(unit, goal)
        if goals:
            self._make_room(soldiers, {unit for unit, _ in goals})
        self.loop += 1
        for shooter, target in shots:
            self._hit(shooter, target)
        for dead in dict.fromkeys(target for _, target in shots if target.health <= 0):
            del self.units[dead.tag]
            self.sides[dead.owner].units.remove(dead)
            self.sides[dead.owner].lost.append(dead)

    def _muster(self, player: int, base: complex, kinds: Sequence[Kind], rng: random.Random) -> Side:
        forward = (CENTRE - base) / abs(CENTRE - base)
        units = []
        for index, kind in enumerate(kinds):
            rank, file = divmod(index - 1, _RANK_WIDTH)
            place = complex(rank, file - _RANK_WIDTH // 2) * _MUSTER_SPACING + _MUSTER_DISTANCE
            place += complex(rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3))
            tag = _FIRST_TAG + _TAG_STEP * len(self.units)
            position = base + place * forward if kind.weapon else base
            self.units[tag] = Unit(tag, player, kind, position, kind.health, kind.shield, heading=forward)
            units.append(self.units[tag])
        return Side(units[0], units)

    def _decide(self, unit: Unit, shots: list[tuple[Unit, Unit]]) -> complex | None:
        """Fire if it can; otherwise return where it walks to."""
        weapon = unit.kind.weapon
        assert weapon is not None
        unit.cooldown_loops -= unit.cooldown_loops > 0
        while unit.orders and self._is_done(unit, unit.orders[0]):
            del unit.orders[0]
        order = unit.orders[0] if unit.orders else None
        if order and order.verb is Verb.MOVE:
            unit.engaged = None
            return order.target.position if order.target else order.point
        target = order.target if order and order.target else self._acquire(unit, weapon.range)
        unit.engaged = target
        if target is None:
            return order.point if order else None
        if unit.gap(target) > weapon.range:
            return None if order and order.verb is Verb.HOLD else target.position
        if unit.cooldown_loops <= 0:
            unit.cooldown_loops += weapon.cooldown_s * LOOPS_PER_SECOND
            unit.heading = target.position - unit.position
            shots.append((unit, target))
        return None

    def _is_done(self, unit: Unit, order: Order) -> bool:
        if order.target is not None:
            known = order.target.kind.weapon is None or self.sees(unit.owner, order.target)
            return order.target.health <= 0 or not known
        return order.point is not None and abs(order.point - unit.position) <= _ARRIVED

    def _acquire(self, unit: Unit, weapon_range: float) -> Unit | None:
        """Stay on a soldier in range, or else take the nearest in reach; a town hall comes last."""
        held = unit.engaged
        is_threat = held is not None and held.health > 0 and held.kind.weapon and held.owner != unit.owner
        if held and is_threat and unit.gap(held) <= weapon_range:
            return held
        reach = unit.kind.sight if self.loop < unit.alarm_until else max(weapon_range, _LEAST_SCAN_RANGE)
        foe, position = self.foe(unit.owner), unit.position
        nearest, least = None, reach + unit.kind.radius
        for enemy in foe.units:
            if enemy is not foe.hall and (gap := abs(enemy.position - position) - enemy.kind.radius) < least:
                nearest, least = enemy, gap
        return nearest or (foe.hall if unit.gap(foe.hall) <= reach else None)

    def _make_room(self, soldiers: Sequence[Unit], walkers: set[Unit]) -> None:
        """Walkers give way to those that stand, and share the way with each other."""
        pushes = [(unit, _push(unit, soldiers, walkers)) for unit in soldiers if unit in walkers]
        for unit, push in pushes:
            unit.position = self.reachable(unit.position + push, unit.kind.radius)
            point = unit.orders[0].point if unit.orders else None
            if push and point is not None and abs(point - unit.position) <= _CROWD_RADIUS:
                del unit.orders[0]  # A group cannot all stand on its goal.

    def _hit(self, shooter: Unit, target: Unit) -> None:
        weapon, side = shooter.kind.weapon, self.sides[target.owner]
        assert weapon is not None
        damage = weapon.damage + weapon.bonus_to_armored * target.kind.armored
        for _ in range(weapon.attacks):
            absorbed = min(target.shield, damage)
            wound = max(damage - absorbed - target.kind.armor, _LEAST_DAMAGE) if absorbed < damage else 0.0
            wound = min(wound, target.health)
            target.shield -= absorbed
            target.health -= wound
            side.shield_lost += absorbed
            side.health_lost += wound
        target.alarm_until = self.loop + _ALARM_LOOPS


def _walk(unit: Unit, goal: complex) -> None:
    offset = goal - unit.position
    if distance := abs(offset):
        unit.heading = offset
        unit.position += offset / distance * min(distance, unit.kind.speed / LOOPS_PER_SECOND)


def _push(unit: Unit, soldiers: Iterable[Unit], walkers: set[Unit]) -> complex:
    push, position, radius = 0j, unit.position, unit.kind.radius
    for other in soldiers:
        distance = abs(position - other.position)
        if (overlap := radius + other.kind.radius - distance) > 0 and distance:
            push += (position - other.position) / distance * overlap * (0.5 if other in walkers else 1)
    return push
