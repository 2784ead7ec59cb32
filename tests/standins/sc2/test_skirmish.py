"""The stand-in's SMAC maps, as a client of the protocol sees them."""

import json

import pytest
from s2clientprotocol import debug_pb2, error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.standins.sc2.catalog import open_replay
from simdeck.standins.sc2.skirmish import Skirmish
from simdeck.standins.sc2.world import RefusedError

RAW = sc_pb.InterfaceOptions(raw=True)


def shown(world, owner, options=RAW):
    return [unit for unit in world.observe(1, options).observation.raw_data.units if unit.owner == owner]


def order(world, unit, ability_id, **target):
    command = {"ability_id": ability_id, "unit_tags": [unit.tag], **target}
    return world.act(1, sc_pb.Action(action_raw={"unit_command": command}))


def kill(world, tags):
    world.debug(debug_pb2.DebugCommand(kill_unit={"tag": tags}))


def create(world, unit_type, owner):
    wanted = {"unit_type": unit_type, "owner": owner, "pos": {"x": 10 * owner, "y": 9}, "quantity": 2}
    world.debug(debug_pb2.DebugCommand(create_unit=wanted))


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
    kill(world, own)
    world.advance(2)
    assert not shown(world, 1)
    kill(world, enemies)
    world.advance(4)
    assert sorted(unit.unit_type for unit in shown(world, 2)) == [73, 73, 73, 74, 74]
    assert len({unit.tag for unit in shown(world, 1)} - {*own}) == 5


def test_on_smacv2s_map_the_client_creates_the_units_and_the_bot_hunts_them():
    world = Skirmish("32x32_flat", seed=0)
    own_marine = len(world.data().units) - 5
    with pytest.raises(RefusedError, match="player 1 can have no unit of type 48"):
        create(world, 48, 1)
    create(world, own_marine, 1), create(world, 105, 2)
    world.advance(1)
    assert [unit.health_max for owner in (1, 2) for unit in shown(world, owner)] == [45, 45, 35, 35]
    with pytest.raises(RefusedError, match="on an empty map"):
        create(world, 105, 2)
    world.advance(400)
    assert not shown(world, 1)


def test_a_replay_of_the_first_format_still_kills_its_units():
    tags = [unit.tag for unit in shown(Skirmish("3m", seed=0), 2)]
    saved = {"format": 1, "map": "3m", "seed": 0, "loops": 9, "result": "Undecided", "events": [[3, tags]]}
    world, _ = open_replay(sc_pb.RequestStartReplay(replay_data=json.dumps(saved).encode()), 0)
    world.advance(5)
    assert (len(shown(world, 1)), len(shown(world, 2))) == (3, 0)


def test_cropping_moves_the_origin_to_the_playable_area():
    world, cropped = Skirmish("3m", seed=0), sc_pb.InterfaceOptions(raw=True, raw_crop_to_playable_area=True)
    assert [world.game_info(1, options).start_raw.map_size.x for options in (RAW, cropped)] == [32, 28]
    assert shown(world, 1)[0].pos.x - shown(world, 1, cropped)[0].pos.x == pytest.approx(2)


def test_a_game_does_not_depend_on_how_its_loops_are_grouped_into_steps():
    whole, stepped = Skirmish("MMM", seed=1), Skirmish("MMM", seed=1)
    whole.advance(120)
    for loop in range(1, 121):
        stepped.advance(loop)
    assert whole.units.tolist() == stepped.units.tolist()
    assert (whole.units["health"] < 45).any()
