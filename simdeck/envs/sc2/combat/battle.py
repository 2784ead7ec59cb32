"""A battle, one game loop at a time: units are created, take orders, and act."""

import numpy as np

from simdeck.envs.sc2.combat.tables import (
    ATTACK_MOVE,
    ATTACK_UNIT,
    HOLD,
    IDLE,
    NOBODY,
    Clock,
    Field,
    Fields,
    Figures,
    Unit,
    field_of,
    is_within,
    length,
    scaled,
)
from simdeck.envs.sc2.combat.targets import (
    can_target,
    choose_patient,
    choose_target,
    picks_targets,
    send_idle_units,
)
from simdeck.envs.sc2.combat.walking import sort_by_x, turn_towards, walk
from simdeck.envs.sc2.combat.weapons import HEAL_RANGE, heal, land, start_attack, strike
from simdeck.kernels import Array, inlined, kernel
from simdeck.splitmix import uniform

_SHIELD_DELAY_LOOPS, _SHIELD_PER_LOOP = 160, 2 / 16
_FIRST_ENERGY, _MOST_ENERGY, _ENERGY_PER_LOOP = 50.0, 200.0, 0.5625 / 16
_HUNT_LOOPS = 8
_LONG_AGO = -(2**30)


@kernel
def begin(fields: Fields, number: int, seed: int, first_of_side_1: int, hunts: bool) -> None:
    """Start a battle anew. Each of its rows then needs `create_unit`."""
    clock: Clock = fields.clocks[number]
    clock.random_state, clock.first_of_side_1, clock.hunts = np.uint64(seed), first_of_side_1, hunts
    clock.loop, clock.widest = 0, 0.0


@kernel
def create_unit(fields: Fields, number: int, row: int, kind: int, side: int, position: complex) -> None:
    """Fill a row of a battle with a new unit, which is idle, faces south and picks its own targets."""
    unit: Unit = fields.units[number, row]
    figures = fields.figures[kind]
    unit.kind, unit.side, unit.number, unit.place, fields.by_x[number, row] = kind, side, row, row, row
    unit.position, unit.goal, unit.facing = position, position, -1j
    unit.health, unit.shield, unit.energy = figures.health, figures.shield, _FIRST_ENERGY * figures.heals
    unit.radius = figures.radius
    unit.aloft = figures.aloft
    unit.acquires = True
    unit.planted = figures.speed == 0
    unit.order, unit.target, unit.victim = IDLE, NOBODY, NOBODY
    unit.cooldown = unit.speed = 0.0
    unit.blow_in = unit.blows_left = unit.impact_in = unit.swerve = 0
    unit.stands_until = unit.scans_at = unit.calls_at = unit.hurt_at = unit.healed_at = _LONG_AGO
    fields.clocks[number].widest = max(fields.clocks[number].widest, unit.radius)


@kernel
def give_order(fields: Fields, number: int, row: int, order: int, target: int, goal: complex) -> bool:
    """Returns whether the unit can take the order. If not, it goes on as before."""
    return obey(field_of(fields, number), row, order, target, goal)


@inlined
def obey(field: Field, row: int, order: int, target: int, goal: complex) -> bool:
    """Give a unit an order. Returns False for an attack on what it cannot target."""
    unit = field.units[row]
    if order == ATTACK_UNIT and not can_target(field, unit, field.units[target]):
        return False
    if order in (ATTACK_MOVE, HOLD) and unit.planted:  # It fights on.
        target = unit.target
    if target == NOBODY or target != unit.target:
        unit.blow_in = 0
    unit.order, unit.target, unit.goal, unit.stands_until = order, target, goal, _LONG_AGO
    return True


@kernel
def advance(fields: Fields, active: Array, loops: int) -> int:
    """Run each active battle for that many loops, or until no unit is left. Returns the fewest run."""
    fewest = loops
    for number in range(len(active)):
        if active[number]:
            fewest = min(fewest, _run(field_of(fields, number), loops))
    return fewest


@kernel(inline="always")  # One level less for LLVM to optimise again.
def _run(field: Field, loops: int) -> int:
    """Play so many loops. Returns how many were played before no unit was left."""
    clock, count = field.clock, len(field.units)
    for loop in range(loops):
        sort_by_x(field)
        row, alive = int(uniform(clock) * count), 0  # So that neither side always shoots first.
        for _ in range(count):
            row = row + 1 if row + 1 < count else 0
            unit = field.units[row]
            if unit.impact_in:
                unit.impact_in -= 1
                if unit.impact_in == 0:
                    land(field, row)
            if unit.health > 0:
                _act(field, row, unit, field.figures[unit.kind])
                alive += 1
        if not alive:
            return loop
        if clock.hunts and clock.loop % _HUNT_LOOPS == 0:
            send_idle_units(field)
        clock.loop += 1
    return loops


@inlined
def _act(field: Field, row: int, unit: Unit, figures: Figures) -> None:
    """One loop of a living unit: it strikes, or picks a target and follows its order; then it recovers."""
    if unit.target != NOBODY and _is_done_with(field, unit, figures):
        unit.target, unit.blow_in, unit.scans_at = NOBODY, 0, _LONG_AGO
        if unit.order == ATTACK_UNIT:
            unit.order, unit.goal = IDLE, unit.position
    if unit.blow_in:
        unit.blow_in -= 1
        if unit.blow_in == 0:
            strike(field, row, figures)
    else:
        if picks_targets(unit):
            if figures.heals:
                choose_patient(field, unit)
            else:
                choose_target(field, unit, figures)
        _follow_order(field, row, unit, figures)
    unit.cooldown = unit.cooldown - 1 if unit.cooldown > 0 else 0.0
    _recover(field, unit, figures)


@inlined
def _is_done_with(field: Field, unit: Unit, figures: Figures) -> bool:
    """Whether a unit's target is dead, or is a patient that it can no longer heal."""
    target = field.units[unit.target]
    return target.health <= 0 or (figures.heals and not can_target(field, unit, target))


@inlined
def _follow_order(field: Field, row: int, unit: Unit, figures: Figures) -> None:
    """Engage the target if it is in range, or else walk to it or to the goal."""
    goal = unit.goal
    if unit.target != NOBODY:
        target = field.units[unit.target]
        goal = target.position
        if is_within(unit, target, HEAL_RANGE if figures.heals else figures.range):
            _engage(field, row, unit, figures, target)
            return
    has_somewhere_to_go = unit.order != HOLD and (unit.order != IDLE or unit.target != NOBODY)
    unit.planted = figures.speed == 0 or unit.order == HOLD or field.clock.loop < unit.stands_until
    if has_somewhere_to_go and not unit.planted:
        walk(field, unit, figures, goal)
    else:
        unit.speed = 0.0


@inlined
def _engage(field: Field, row: int, unit: Unit, figures: Figures, target: Unit) -> None:
    """Face a target that is in range, and attack or heal it."""
    unit.planted, unit.swerve, unit.speed = True, 0, 0.0
    if figures.speed == 0 and unit.cooldown > 1:  # A structure's turret holds still until it can fire.
        return
    offset = target.position - unit.position
    if turn_towards(unit, figures, scaled(offset, 1 / length(offset)) if offset else unit.facing):
        if figures.heals:
            heal(field, unit, target)
        elif unit.cooldown <= figures.windup:  # The wind-up overlaps the end of the cooldown.
            start_attack(field, row, figures)


@inlined
def _recover(field: Field, unit: Unit, figures: Figures) -> None:
    """Regain a loop's health, shield and energy."""
    if figures.health_per_loop and unit.health > 0:
        unit.health = min(unit.health + figures.health_per_loop, figures.health)
    if unit.shield < figures.shield and field.clock.loop - unit.hurt_at >= _SHIELD_DELAY_LOOPS:
        unit.shield = min(unit.shield + _SHIELD_PER_LOOP, figures.shield)
    if figures.heals:
        unit.energy = min(unit.energy + _ENERGY_PER_LOOP, _MOST_ENERGY)
