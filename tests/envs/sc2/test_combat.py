"""The rules of the fight, against arithmetic from the catalogue's figures."""

import numpy as np
import pytest

from simdeck.envs.sc2.combat.battle import advance, begin, create_unit, give_order
from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.combat.tables import ATTACK_MOVE, ATTACK_UNIT, IDLE, MOVE, NOBODY
from simdeck.envs.sc2.smac.battles.deploying import blank_fields
from simdeck.envs.sc2.smac.battles.maps import ground_rows


class Fight:
    """Units that face east. Only those of the second side in `alert` pick targets by themselves."""

    def __init__(self, first, second, ground="open", alert=False):
        self.fields = blank_fields(1, len(first) + len(second), ground_rows(ground))
        self.units = self.fields.units[0]
        begin(self.fields, 0, 0, len(first), False)
        for row, (name, place) in enumerate(first + second):
            create_unit(self.fields, 0, row, list(KINDS).index(name), int(row >= len(first)), complex(place))
        self.units["facing"], self.units["acquires"] = 1, alert & (self.units["side"] == 1)

    def order(self, row, order, target=NOBODY, goal=0j):
        return give_order(self.fields, 0, row, order, target, complex(goal))

    def run(self, loops):
        advance(self.fields, np.ones(1, bool), loops)
        return self

    def lost(self):
        figures = self.fields.figures[self.units["kind"]]
        return (figures["health"] + figures["shield"] - self.units["health"] - self.units["shield"]).tolist()


def duel(shooter, victim, distance, *bystanders):
    fight = Fight([(shooter, 10 + 16j)], [(victim, 10 + distance + 16j), *bystanders])
    assert fight.order(0, ATTACK_UNIT, 1)
    return fight


@pytest.mark.parametrize(
    ("shooter", "victim", "distance", "damage"),
    [
        ("marine", "marauder", 5, 6 - 1),
        ("marauder", "stalker", 5, 10 + 10),
        ("stalker", "zealot", 5, 10),
        ("stalker", "marauder", 5, 10 + 4 - 1),
        ("zealot", "marauder", 1.1, 2 * (8 - 1)),
        ("hydralisk", "medivac", 5, 12 - 1),
        ("colossus", "marine", 5, 2 * 20),
    ],
)
def test_an_attack_counts_bonus_armour_and_shields(shooter, victim, distance, damage):
    assert duel(shooter, victim, distance).run(12).lost()[1] == damage


def test_a_stalkers_missile_lands_after_its_wind_up_and_its_flight_even_if_the_stalker_dies():
    fight = duel("stalker", "marine", 7).run(4)  # 0.167 s, and then 6 cells at 18.75 a second.
    fight.units["health"][0] = 0
    assert [fight.run(loops).lost()[1] for loops in (5, 1)] == [0, 10]


def test_a_move_during_the_wind_up_cancels_the_attack_at_no_cost():
    fight = duel("stalker", "marine", 5).run(2)
    fight.order(0, MOVE, goal=5 + 16j)
    assert (fight.run(20).lost()[1], fight.units["cooldown"][0]) == (0, 0)


def test_a_zealots_second_blow_misses_a_unit_that_has_left():
    fight = duel("zealot", "stalker", 1.2).run(1)
    fight.order(1, MOVE, goal=20 + 16j)
    assert fight.run(12).lost()[1] == 8


def test_a_colossus_hits_a_line_across_its_target():
    fight = duel("colossus", "marine", 5, ("marine", 15 + 17.5j), ("marine", 15 + 14j), ("marine", 16 + 16j))
    assert fight.run(12).lost()[1:] == [40, 40, 0, 0]


@pytest.mark.parametrize("is_shot", [False, True])
def test_a_baneling_bursts_among_its_enemies_when_it_attacks_and_when_it_is_killed(is_shot):
    enemies = [("marine", 10.9 + 16j), ("marauder", 10 + 18j), ("medivac", 10 + 16j), ("marine", 14 + 16j)]
    fight = Fight([("baneling", 10 + 16j), ("marine", 9 + 16j)], enemies)
    fight.units["health"][0] = 1
    fight.order(*((5, ATTACK_UNIT, 0) if is_shot else (0, ATTACK_UNIT, 2)))
    assert fight.run(8).lost() == [30, 0, 20 + 15, 20 - 1, 0, 0]


def test_a_medivac_heals_nine_a_second_for_a_third_of_that_in_energy():
    fight = Fight(
        [("medivac", 10 + 16j), ("marauder", 13 + 16j), ("stalker", 10 + 13j)], [("marauder", 14 + 12j)]
    )
    assert not fight.order(0, ATTACK_UNIT, 1)
    fight.units["health"][1:] = 50
    assert [fight.order(0, ATTACK_UNIT, row) for row in (2, 3, 1)] == [False, False, True]
    assert not fight.order(3, ATTACK_UNIT, 0)
    fight.run(32)
    assert (fight.units["health"][1], fight.units["energy"][0]) == pytest.approx((68, 50 - 18 * 0.33 + 1.125))


def test_a_shield_grows_back_after_ten_seconds_and_a_zergs_health_at_once():
    fight = Fight([("marine", 10 + 16j), ("zergling", 5 + 5j)], [("stalker", 14 + 16j)])
    fight.units["health"][1] = 10
    fight.order(0, ATTACK_UNIT, 2)
    fight.run(2).order(0, IDLE)
    assert fight.run(158).lost()[1:] == pytest.approx([25 - 2.734, 6])
    assert fight.run(16).lost()[2] == pytest.approx(6 - 2, abs=0.2)


def test_a_unit_that_is_hit_calls_only_those_near_it():
    bots = [("marine", 17 + 16j), ("marine", 20 + 16j), ("marine", 25 + 16j)]
    fight = Fight([("stalker", 10 + 16j)], bots, alert=True)
    fight.order(0, ATTACK_UNIT, 1)
    assert fight.run(11).units["target"][1:].tolist() == [0, 0, NOBODY]


@pytest.mark.parametrize(("fights_back", "target"), [(True, 0), (False, 1)])
def test_a_bot_turns_on_its_attacker_unless_its_own_target_fights_back(fights_back, target):
    fight = Fight([("zealot", 15 + 16j), ("stalker", 11 + 16j)], [("zealot", 16.05 + 16j)], alert=True)
    fight.run(4).order(1, ATTACK_UNIT, 2)
    fight.order(0, *((ATTACK_UNIT, 2) if fights_back else (IDLE,)))
    assert fight.run(12).units["target"][2] == target


def test_a_bot_gives_up_a_chase_and_goes_back():
    fight = Fight([("stalker", 24 + 16j)], [("zealot", 28 + 16j)], alert=True).run(1)
    assert fight.units["target"][1] == 0
    fight.units["position"][0] = 4 + 4j
    fight.units["position"][1] = 20 + 16j
    assert fight.run(100).units["position"][1] == pytest.approx(28 + 16j)


@pytest.mark.parametrize(("name", "loops"), [("colossus", range(60, 70)), ("marine", range(180, 230))])
def test_only_a_colossus_crosses_a_cliff_and_others_find_the_ramp(name, loops):
    fight = Fight([(name, 16 + 8j)], [("medivac", 3 + 3j)], "plateau")
    fight.order(0, MOVE, goal=16 + 17j)
    assert next(loop for loop in range(400) if fight.run(1).units["order"][0] == IDLE) in loops


def test_zerglings_get_round_each_other_to_their_target():
    fight = Fight(
        [("spinecrawler", 10 + 16j)], [("zergling", 14 + row + 16j) for row in range(6)], alert=True
    )
    for row in range(1, 7):
        fight.order(row, ATTACK_MOVE, goal=10 + 16j)
    assert (np.abs(fight.run(100).units["position"][1:] - (10 + 16j)) < 0.875 + 0.375 + 0.11).all()
