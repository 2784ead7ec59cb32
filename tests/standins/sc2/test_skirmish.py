"""The stand-in's SMAC battles, against arithmetic from the units' figures."""

import numpy as np
import pytest
from s2clientprotocol import error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.smac.options import STAND_IN_MAPS
from simdeck.standins.sc2.smac import combat, maps
from simdeck.standins.sc2.smac.skirmish import Skirmish

RAW = sc_pb.InterfaceOptions(raw=True)


def shown(world, owner, options=RAW):
    return [unit for unit in world.observe(1, options).observation.raw_data.units if unit.owner == owner]


def order(world, unit, ability_id, **target):
    command = {"ability_id": ability_id, "unit_tags": [unit.tag], **target}
    return world.act(1, sc_pb.Action(action_raw={"unit_command": command}))


def test_the_env_offers_just_the_maps_that_there_are():
    assert tuple(maps.ARMIES) == STAND_IN_MAPS


def test_a_marine_walks_nine_eighths_of_a_cell_in_a_step_and_stops_short_of_the_edge():
    world = Skirmish("3m", seed=0)
    marine = min(shown(world, 1), key=lambda unit: unit.pos.y)
    order(world, marine, 16, target_world_space_pos={"x": 9, "y": 0})
    heights = []
    for loop in (8, 60):
        world.advance(loop)
        heights.append(min(unit.pos.y for unit in shown(world, 1)))
    assert heights == pytest.approx([marine.pos.y - 1.125, 7.3125])


def test_the_agents_units_never_shoot_unbidden_and_the_bot_kills_them():
    world = Skirmish("3m", seed=0)
    (victim, *_) = shown(world, 1)
    world.advance(400)
    assert (shown(world, 1), [unit.health for unit in shown(world, 2)]) == ([], [45] * 3)
    assert order(world, victim, 4) == error_pb2.Error
    assert not world.ended


def test_both_armies_appear_again_under_new_tags_only_once_no_unit_is_left():
    world = Skirmish("2s3z", seed=0)
    own, enemies = ([unit.tag for unit in shown(world, owner)] for owner in (1, 2))
    world.kill(own)
    world.advance(2)
    assert not shown(world, 1)
    world.kill(enemies)
    world.advance(4)
    assert sorted(unit.unit_type for unit in shown(world, 2)) == [73, 73, 73, 74, 74]
    assert len({unit.tag for unit in shown(world, 1)} - {*own}) == 5


def test_a_shield_takes_damage_first_and_grows_back_after_ten_seconds():
    world = Skirmish("2s3z", seed=0)
    units = world.units
    stalkers = [np.flatnonzero((units["owner"] == owner) & (units["armored"] == 1))[0] for owner in (1, 2)]
    units["order"], units["position"][stalkers[1]] = combat.IDLE, units["position"][stalkers[0]] + 5
    units["order"][stalkers[0]], units["target"][stalkers[0]] = combat.ATTACK_UNIT, stalkers[1]
    world.advance(2)
    units["order"], units["target"] = combat.IDLE, combat.NOBODY
    shields = []
    for loop in (150, 242):
        world.advance(loop)
        shields.append(units["shield"][stalkers[1]])
    assert shields == pytest.approx([80 - 18, 80 - 18 + 2 * 5], abs=0.2)
    assert units["health"][stalkers[1]] == 80


def test_cropping_moves_the_origin_to_the_playable_area():
    world, cropped = Skirmish("3m", seed=0), sc_pb.InterfaceOptions(raw=True, raw_crop_to_playable_area=True)
    assert [world.game_info(1, options).start_raw.map_size.x for options in (RAW, cropped)] == [32, 28]
    assert shown(world, 1)[0].pos.x - shown(world, 1, cropped)[0].pos.x == pytest.approx(2)


def test_a_game_does_not_depend_on_how_its_loops_are_grouped_into_steps():
    whole, stepped = Skirmish("8m", seed=1), Skirmish("8m", seed=1)
    whole.advance(120)
    for loop in range(1, 121):
        stepped.advance(loop)
    assert whole.units.tobytes() == stepped.units.tobytes()
    assert (whole.units["health"] < 45).any()
