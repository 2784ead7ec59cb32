"""The tables that hold battles. Positions are complex numbers: x east, y north. Times are in game loops."""

import cmath
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from simdeck.envs.sc2.combat.ground import CLIFF, GROUND, SKY, Terrain
from simdeck.envs.sc2.combat.kinds import LOOPS_PER_SECOND, Kind, Weapon
from simdeck.kernels import Array, Table, inlined, kernel, new_table, record_dtype, table_of

NOBODY = -1
IDLE, MOVE, HOLD, ATTACK_UNIT, ATTACK_MOVE = range(5)
"""The orders. For a medivac, to attack an ally is to heal it."""

_UNARMED = Weapon(damage=0, range=0, period_s=0, hits=0)


class Figures(Protocol):
    """A `Kind` and its `Weapon`, by the loop."""

    speed: float
    acceleration: float
    turn: complex
    """The most that it turns in a loop, as a rotation to the left."""
    range: float
    period: float
    windup: int
    backswing: int
    health_per_loop: float
    shield: float
    health: float
    radius: float
    sight: float
    armor: float
    damage: float
    bonus_to_armored: float
    bonus_to_light: float
    bonus_to_structure: float
    range_slop: float
    missile_speed: float
    delay: int
    hits: int
    hit_interval: int
    splash: int
    passes: int
    """The flags of the cells that it can enter."""
    hits_air: bool
    armored: bool
    light: bool
    biological: bool
    flies: bool
    aloft: bool
    """Whether it is above the units on the ground, so that they do not meet."""
    heals: bool


class Unit(Protocol):
    """A unit in a battle. It is dead when it has no health."""

    position: complex
    health: float
    radius: float
    goal: complex
    facing: complex
    """Of length 1."""
    cooldown: float
    shield: float
    energy: float
    speed: float
    kind: int
    side: int
    """0 or 1."""
    number: int
    """Its place in the order of creation."""
    order: int
    target: int
    """A row, or `NOBODY`."""
    blow_in: int
    """Loops until the next blow of the attack under way; 0 if there is none."""
    blows_left: int
    stands_until: int
    """The loop at which its backswing ends."""
    impact_in: int
    """Loops until its missile lands on `victim`; 0 if it has none in flight."""
    victim: int
    scans_at: int
    """The loop before which no enemy can come within its scan."""
    hurt_at: int
    calls_at: int
    """The loop from which it can call for help again."""
    healed_at: int
    swerve: int
    """1 while it turns left to pass others, -1 while it turns right, or else 0."""
    place: int
    """Where it is in `Field.by_x`."""
    acquires: bool
    """Whether it picks targets by itself."""
    planted: bool
    """Whether it stands and fights, and so gives way to no one."""
    aloft: bool


class Clock(Protocol):
    """What a battle has beside its units."""

    random_state: np.uint64
    loop: int
    first_of_side_1: int
    """The rows of side 0 come first."""
    widest: float
    """The largest radius of a unit."""
    hunts: bool
    """Whether a trigger sends each idle unit of side 1 at the nearest enemy."""


class Field(NamedTuple):
    """One battle."""

    clock: Clock
    units: Table[Unit]
    by_x: Array
    """The rows from west to east, so that a unit's neighbours are found without a look at all."""
    near: Array
    """Room for the rows of one unit's neighbours."""
    figures: Table[Figures]
    terrain: Terrain


class Fields(NamedTuple):
    """Battles on one terrain, with as many units each. The first three have a row for each."""

    clocks: Table[Clock]
    units: Array
    by_x: Array
    near: Array
    spare: Table[Unit]
    """Room for one unit."""
    figures: Table[Figures]
    terrain: Terrain

    @classmethod
    def blank(cls, count: int, unit_count: int, kinds: Iterable[Kind], terrain: Terrain) -> "Fields":
        return cls(
            clocks=new_table(Clock, count),
            units=new_table(Unit, (count, unit_count)),
            by_x=np.zeros((count, unit_count), np.int32),
            near=np.zeros(unit_count, np.int32),
            spare=new_table(Unit),
            figures=table_of(Figures, [_figures(kind) for kind in kinds]),
            terrain=terrain,
        )


@kernel(inline="always")  # numba cannot return a record in a tuple.
def field_of(fields: Fields, number: int) -> Field:
    clock, units, by_x = fields.clocks[number], fields.units[number], fields.by_x[number]
    return Field(clock, units, by_x, fields.near, fields.figures, fields.terrain)


@inlined
def rows_of_side(field: Field, side: int) -> range:
    first = field.clock.first_of_side_1
    return range(first * side, len(field.units) if side else first)


@inlined
def length(offset: complex) -> float:
    return math.sqrt(squared(offset))  # Several times faster than `abs`.


@inlined
def squared(offset: complex) -> float:
    return offset.real * offset.real + offset.imag * offset.imag


@inlined
def scaled(offset: complex, factor: float) -> complex:
    return complex(offset.real * factor, offset.imag * factor)  # Half the work of a complex product.


@inlined
def gap(unit: Unit, other: Unit) -> float:
    """Ranges are measured from edge to edge."""
    return length(other.position - unit.position) - unit.radius - other.radius


@inlined
def is_within(unit: Unit, other: Unit, reach: float) -> bool:
    """Whether the `gap` between two units is at most `reach`."""
    return squared(other.position - unit.position) <= (reach + unit.radius + other.radius) ** 2


def _figures(kind: Kind) -> tuple[Any, ...]:
    weapon = kind.weapon or _UNARMED
    on_foot = GROUND | CLIFF if kind.strides else GROUND
    values = vars(kind) | vars(weapon)
    values |= {
        "speed": kind.speed / LOOPS_PER_SECOND,
        "acceleration": kind.acceleration / LOOPS_PER_SECOND**2,
        "turn": cmath.rect(1, math.radians(kind.turn_degrees_per_s) / LOOPS_PER_SECOND),
        "period": weapon.period_s * LOOPS_PER_SECOND,
        "health_per_loop": kind.health_per_s / LOOPS_PER_SECOND,
        "missile_speed": weapon.missile_speed / LOOPS_PER_SECOND,
        "passes": SKY if kind.flies else on_foot,
        "aloft": kind.flies or kind.strides,
    }
    for name in ("windup", "backswing", "delay", "hit_interval"):
        values[name] = math.ceil(values[f"{name}_s"] * LOOPS_PER_SECOND)
    return tuple(values[name] for name in record_dtype(Figures).names or ())
