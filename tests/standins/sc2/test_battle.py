import gzip
import random

import pytest
from s2clientprotocol import data_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.battle import Battle, Order, Verb
from simdeck.standins.sc2.terrain import BASES, ROCKS
from simdeck.standins.sc2.units import COMMAND, KINDS, MARAUDER, MARINE, STALKER, ZERGLING
from simdeck.standins.sc2.view import unit_data


def duel(first, second, distance):
    battle = Battle(BASES, {1: [COMMAND, first], 2: [COMMAND, second]}, random.Random(0), fog=True)
    one, other = (side.soldiers[0] for side in battle.sides.values())
    battle.fields.units["position"][0, [one.row, other.row]] = 30 + 24j, 30 + distance + 24j
    return battle, one, other


def run(battle, loops):
    for _ in range(loops):
        battle.tick()


def test_a_duel_ends_with_a_beaten_side_and_its_losses():
    battle, _, _ = duel(MARAUDER, STALKER, distance=4)
    run(battle, 400)
    marauders, stalkers = battle.sides.values()
    assert (marauders.beaten, stalkers.beaten) == (False, True)
    assert (stalkers.health_lost, stalkers.shield_lost) == (80, 80)


def test_a_marine_walks_at_its_speed_and_holds_fire_on_a_move():
    battle, walker, enemy = duel(MARINE, MARAUDER, distance=3)
    walker.orders = [Order(Verb.MOVE, point=10 + 24j)]
    run(battle, 16)
    assert walker.position == pytest.approx(30 - 2.25 + 24j)
    assert enemy.health == 125


def test_a_unit_on_hold_does_not_chase_and_an_idle_one_does():
    battle, holder, chaser = duel(ZERGLING, ZERGLING, distance=4)
    holder.orders = [Order(Verb.HOLD)]
    run(battle, 30)
    assert holder.position == 30 + 24j
    assert chaser.gap(holder) <= 0.1


def test_a_unit_goes_round_a_rock_and_through_its_queue():
    battle, walker, _ = duel(MARINE, MARINE, distance=30)
    (centre, radius), goals = ROCKS[0], [15 + 32j, 15 + 26j]
    battle.fields.units["position"][0, walker.row] = 29 + 30j
    walker.orders = [Order(Verb.MOVE, point=goal) for goal in goals]
    for _ in range(300):
        battle.tick()
        assert abs(walker.position - centre) >= radius - 0.5  # A rock is made of cells.
    assert not walker.orders
    assert abs(walker.position - goals[1]) <= 0.1


def test_the_figures_are_those_of_the_real_game(test_data):
    games = test_data / "sc2" / "games"
    real = sc_pb.ResponseData.FromString(gzip.decompress((games / "burny_kairos/data.pb.gz").read_bytes()))
    for ours in (each for each in unit_data().units if each.available):
        theirs = real.units[ours.unit_id]
        for field, value in ours.ListFields():
            if field.name not in ("attributes", "weapons"):
                assert value == getattr(theirs, field.name), (ours.name, field.name)
        assert (data_pb2.Armored in ours.attributes) == (data_pb2.Armored in theirs.attributes)
        for mine, true in zip(ours.weapons, theirs.weapons, strict=True):
            assert (mine.damage, mine.attacks, mine.damage_bonus) == (
                true.damage,
                true.attacks,
                true.damage_bonus,
            )
            assert (mine.range, mine.speed) == pytest.approx((true.range, true.speed), abs=1e-3)
    frames = [games / "ares_equilibrium/p1_00042.obs.pb.gz", games / "protoss/p1_00849.obs.pb.gz"]
    bodies = {
        (unit.unit_type, unit.health_max, unit.shield_max, unit.radius)
        for frame in frames
        for unit in sc_pb.ResponseObservation.FromString(
            gzip.decompress(frame.read_bytes())
        ).observation.raw_data.units
    }
    assert {(kind.id, kind.health, kind.shield, kind.radius) for kind in KINDS} <= bodies
