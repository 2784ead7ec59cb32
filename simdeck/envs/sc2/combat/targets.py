"""How a unit that is left to itself picks a target, changes it and gives it up."""

import math

from simdeck.envs.sc2.combat.tables import (
    ATTACK_MOVE,
    ATTACK_UNIT,
    HOLD,
    IDLE,
    NOBODY,
    Field,
    Figures,
    Unit,
    gap,
    is_within,
    rows_of_side,
)
from simdeck.kernels import inlined, inner

_LEAST_SCAN_RANGE = 5.0
_SCAN_BEYOND_WEAPON = 0.25
_CLOSING_SPEED = 0.5  # No two units near each other faster, in cells a loop, even when they are pushed.
_HELP_RADIUS, _HELP_LOOPS = 4.0, 32  # The catalogue's CallForHelpRadius and CallForHelpPeriod.
_HEAL_SCAN_RANGE = 6.0
_HARMLESS_CELLS = 100.0  # What cannot fight counts as this much farther, so that it comes last.


@inlined
def can_target(field: Field, unit: Unit, other: Unit) -> bool:
    """Whether the unit's weapon can hit the other, or a medivac can heal it."""
    own = field.figures[unit.kind]
    its = field.figures[other.kind]
    if own.heals:
        return other.side == unit.side and its.biological and its.speed > 0 and other.health < its.health
    return own.hits > 0 and (own.hits_air or not its.flies)


@inlined
def picks_targets(unit: Unit) -> bool:
    """Whether a unit looks for targets by itself under its present order."""
    return unit.acquires and (unit.order == ATTACK_MOVE or unit.order == IDLE or unit.order == HOLD)


@inlined
def choose_target(field: Field, unit: Unit, figures: Figures) -> None:
    """Keep a target within the scan. Chase one beyond it, until it is out of sight or another is in range."""
    if unit.target != NOBODY:
        held = field.units[unit.target]
        if is_within(unit, held, max(figures.range, _LEAST_SCAN_RANGE)) and _is_threat(field, held):
            return
        if not is_within(unit, held, figures.sight):
            unit.target = NOBODY
            unit.order = ATTACK_MOVE if unit.order == IDLE else unit.order  # It goes back to its post.
    if field.clock.loop >= unit.scans_at:
        _scan(field, unit, figures)


@inlined
def _is_threat(field: Field, unit: Unit) -> bool:
    """Whether a unit has a weapon or heals."""
    figures = field.figures[unit.kind]
    return figures.hits > 0 or figures.heals


@inlined
def _scan(field: Field, unit: Unit, figures: Figures) -> None:
    """Look for the nearest enemy, threats first. If there is none, note when one could first be near."""
    reach = max(_LEAST_SCAN_RANGE, figures.range) + _SCAN_BEYOND_WEAPON
    nearest = least = math.inf
    chosen = NOBODY
    for row in rows_of_side(field, 1 - unit.side):
        other = field.units[row]
        if other.health > 0:
            apart = gap(unit, other)
            nearest = min(nearest, apart)
            if apart < min(reach, least) and can_target(field, unit, other):
                rank = apart if _is_threat(field, other) else apart + _HARMLESS_CELLS
                if rank < least:
                    chosen, least = row, rank
    if chosen == NOBODY:
        unit.scans_at = field.clock.loop + int(min(nearest - reach, figures.sight) / _CLOSING_SPEED)
    elif unit.target == NOBODY or least <= figures.range or not _is_threat(field, field.units[unit.target]):
        unit.target = chosen


@inner
def choose_patient(field: Field, unit: Unit) -> None:
    """A medivac stays with an ally until it is well, and then takes the one that is most hurt."""
    if unit.target != NOBODY:
        return
    least = 1.0
    for row in rows_of_side(field, unit.side):
        other = field.units[row]
        share = other.health / field.figures[other.kind].health
        if 0 < share < least and is_within(unit, other, _HEAL_SCAN_RANGE) and can_target(field, unit, other):
            unit.target, least = row, share


@inner
def answer(field: Field, row: int, attacker: int) -> None:
    """A unit that is hit turns on its attacker, however far off, unless its own target is after it too.

    A structure always does. An attack that it was winding up is lost, and must cool down. It also calls for
    help, from those around it that have no target.
    """
    unit = field.units[row]
    enemy = field.units[attacker]
    if not unit.acquires or enemy.health <= 0 or enemy.side == unit.side:
        return
    figures = field.figures[unit.kind]
    is_in_duel = unit.target != NOBODY and field.units[unit.target].target == row and figures.speed > 0
    if _can_answer(field, unit, enemy) and not is_in_duel and unit.target != attacker:
        if unit.blow_in and unit.cooldown <= unit.blow_in:
            unit.cooldown = figures.period + unit.blow_in
        unit.target, unit.blow_in = attacker, 0
    if field.clock.loop >= unit.calls_at:
        unit.calls_at = field.clock.loop + _HELP_LOOPS
        for other in rows_of_side(field, unit.side):
            helper = field.units[other]
            is_free = helper.target == NOBODY and helper.health > 0
            if (
                is_free
                and is_within(unit, helper, _HELP_RADIUS - unit.radius)
                and _can_answer(field, helper, enemy)
            ):
                helper.target = attacker


@inlined
def _can_answer(field: Field, unit: Unit, enemy: Unit) -> bool:
    return picks_targets(unit) and can_target(field, unit, enemy)


@inner
def send_idle_units(field: Field) -> None:
    """The trigger of a map whose bot hunts. A medivac flies to its enemy, and heals on the way."""
    for row in rows_of_side(field, 1):
        unit = field.units[row]
        if unit.health <= 0 or unit.order != IDLE or unit.target != NOBODY:
            continue
        nearest, least = NOBODY, math.inf
        for other in rows_of_side(field, 0):
            apart = abs(field.units[other].position - unit.position)
            if field.units[other].health > 0 and apart < least:
                nearest, least = other, apart
        if nearest != NOBODY and field.figures[unit.kind].heals:
            unit.order, unit.goal = ATTACK_MOVE, field.units[nearest].position
        elif nearest != NOBODY and can_target(field, unit, field.units[nearest]):
            unit.order, unit.target = ATTACK_UNIT, nearest
