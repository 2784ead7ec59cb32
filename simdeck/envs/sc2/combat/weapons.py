"""Blows, missiles, splash and healing."""

import math

from simdeck.envs.sc2.combat.kinds import Splash
from simdeck.envs.sc2.combat.tables import Field, Figures, Unit, gap, is_within, length, rows_of_side, squared
from simdeck.envs.sc2.combat.targets import answer
from simdeck.kernels import inlined, inner
from simdeck.splitmix import uniform

HEAL_RANGE = 4.0
_HEAL_PER_LOOP, _ENERGY_PER_HEALTH = 9 / 16, 0.33
_LEAST_DELAY_LOOPS, _MOST_DELAY_LOOPS = -1.0, 2.0  # Added at random to each reload.
_LEAST_DAMAGE = 0.5
_BURST_RADIUS = 2.2
_LINE_HALF_LENGTH, _LINE_RADIUS = 1.25, 0.15
_NONE, _LINE, _BURST = map(int, Splash)


@inlined
def start_attack(field: Field, row: int, figures: Figures) -> None:
    """Begin the wind-up, or strike at once if the weapon has none."""
    unit = field.units[row]
    unit.blow_in = figures.windup
    unit.blows_left = figures.hits if figures.hit_interval else 1
    if figures.windup == 0:
        strike(field, row, figures)


@inner
def strike(field: Field, row: int, figures: Figures) -> None:
    """Deal a blow of the attack under way, unless its target has got away. The first starts the cooldown."""
    unit = field.units[row]
    target = field.units[unit.target]
    is_first = unit.cooldown <= 0
    if not is_within(unit, target, figures.range + figures.range_slop * is_first):
        return
    if is_first:
        delay = _LEAST_DELAY_LOOPS + uniform(field.clock) * (_MOST_DELAY_LOOPS - _LEAST_DELAY_LOOPS)
        unit.cooldown += figures.period + delay
        unit.stands_until = field.clock.loop + figures.backswing
    unit.blows_left -= 1
    unit.blow_in = figures.hit_interval if unit.blows_left else 0
    unit.victim, unit.impact_in = unit.target, figures.delay
    if figures.missile_speed:
        unit.impact_in += math.ceil(max(gap(unit, target), 0.0) / figures.missile_speed)
    if figures.splash == _BURST:
        unit.health, unit.impact_in = 0.0, 1
    elif unit.impact_in == 0:
        land(field, row)


@inner
def land(field: Field, row: int) -> None:
    """Do the damage of a unit's blow or missile."""
    unit = field.units[row]
    figures = field.figures[unit.kind]
    if figures.splash == _NONE:
        _hurt(field, unit.victim, row, figures)
        return
    for other in rows_of_side(field, 1 - unit.side):
        bystander = field.units[other]
        if not field.figures[bystander.kind].flies and _is_splashed(field, unit, figures, bystander):
            for _ in range(figures.hits):
                _hurt(field, other, row, figures)


@inlined
def _is_splashed(field: Field, unit: Unit, figures: Figures, other: Unit) -> bool:
    """Whether `other` is within a baneling's burst or a colossus's sweep."""
    if figures.splash == _BURST:
        return squared(other.position - unit.position) <= (_BURST_RADIUS + other.radius) ** 2
    middle = field.units[unit.victim].position
    forward = middle - unit.position
    offset = (other.position - middle) * forward.conjugate() * (1 / max(length(forward), 1e-9))
    beyond_the_end = max(abs(offset.imag) - _LINE_HALF_LENGTH, 0.0)
    return squared(complex(offset.real, beyond_the_end)) <= (_LINE_RADIUS + other.radius) ** 2


@inner
def _hurt(field: Field, row: int, attacker: int, weapon: Figures) -> None:
    """A shield takes damage first, and has no armour."""
    unit = field.units[row]
    figures = field.figures[unit.kind]
    if unit.health <= 0:
        return
    damage = weapon.damage + weapon.bonus_to_armored * figures.armored + weapon.bonus_to_light * figures.light
    damage += weapon.bonus_to_structure * (figures.speed == 0)
    absorbed = min(unit.shield, damage)
    unit.shield -= absorbed
    if absorbed < damage:
        unit.health = max(unit.health - max(damage - absorbed - figures.armor, _LEAST_DAMAGE), 0.0)
    unit.hurt_at = field.clock.loop
    if unit.health <= 0 and figures.splash == _BURST:
        unit.impact_in = 1
    answer(field, row, attacker)


@inlined
def heal(field: Field, unit: Unit, patient: Unit) -> None:
    """One loop's healing. A second medivac adds nothing."""
    if patient.healed_at != field.clock.loop:
        missing = field.figures[patient.kind].health - patient.health
        healed = min(_HEAL_PER_LOOP, unit.energy / _ENERGY_PER_HEALTH, missing)
        patient.health, patient.healed_at = patient.health + healed, field.clock.loop
        unit.energy = max(unit.energy - healed * _ENERGY_PER_HEALTH, 0.0)
