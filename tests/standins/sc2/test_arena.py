import numpy as np
import pytest
from s2clientprotocol import common_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.interface import interface
from simdeck.standins.sc2.arena import Arena, Player

OPTIONS = interface((64, 48))
TERRAN = Player(common_pb2.Terran)


def units(arena, player=1):
    return arena.observe(player, OPTIONS).observation.raw_data.units


def order(arena, ability, tags, player=1, **target):
    command = raw_pb2.ActionRawUnitCommand(ability_id=ability, unit_tags=tags, **target)
    return arena.act(player, sc_pb.Action(action_raw={"unit_command": command}))


def march(arena, player, goal):
    own = [unit.tag for unit in units(arena, player) if unit.alliance == raw_pb2.Self]
    order(arena, 3794, own, player, target_world_space_pos=goal)


def test_the_enemy_hides_in_fog_and_its_town_hall_is_remembered():
    arena = Arena(0, [TERRAN, TERRAN], fog=True)
    start = units(arena)
    assert {unit.alliance for unit in start} == {raw_pb2.Self}
    enemy_base, home = (arena.game_info(player, OPTIONS).start_raw.start_locations[0] for player in (1, 2))
    march(arena, 2, {"x": enemy_base.x, "y": home.y})
    arena.advance(200)
    for goal, queued in ((enemy_base, False), (home, True)):
        order(arena, 3794, [start[1].tag], target_world_space_pos=goal, queue_command=queued)
    arena.advance(700)
    (hall,) = [unit for unit in units(arena) if unit.alliance == raw_pb2.Enemy]
    assert (hall.unit_type, hall.display_type, hall.health) == (18, raw_pb2.Snapshot, 0)


def test_minimap_rows_run_down_and_raw_rows_run_up():
    observation = Arena(0, [Player(common_pb2.Zerg), TERRAN], fog=True).observe(1, OPTIONS).observation
    hall, layers = observation.raw_data.units[0].pos, observation.feature_layer_data.minimap_renders
    relative, minimap_sight, raw_sight = (
        np.frombuffer(image.data, np.uint8).reshape(48, 64)
        for image in (
            layers.player_relative,
            layers.visibility_map,
            observation.raw_data.map_state.visibility,
        )
    )
    creep = np.unpackbits(np.frombuffer(layers.creep.data, np.uint8)).reshape(48, 64)
    row, column = int(48 - hall.y), int(hall.x)
    assert (relative[row, column], minimap_sight[row, column], creep[row, column]) == (raw_pb2.Self, 2, 1)
    assert minimap_sight[47 - row, 63 - column] == 0
    np.testing.assert_array_equal(raw_sight, minimap_sight[::-1])


def test_the_minimap_has_the_resolution_asked_for():
    layers = Arena(0, [TERRAN, TERRAN], True).observe(1, interface((32, 32))).observation.feature_layer_data
    height = np.frombuffer(layers.minimap_renders.height_map.data, np.uint8).reshape(32, 32)
    assert height[:24].all()
    assert not height[24:].any()


@pytest.mark.parametrize(
    ("difficulty", "soldiers"), [(sc_pb.VeryEasy, 7), (sc_pb.Medium, 9), (sc_pb.CheatInsane, 16)]
)
def test_each_level_of_difficulty_adds_a_unit(difficulty, soldiers):
    arena = Arena(0, [TERRAN, Player(common_pb2.Terran, difficulty)], fog=True)
    assert arena.observe(2, OPTIONS).observation.player_common.army_count == soldiers


def test_a_bad_command_gets_the_games_own_error():
    arena = Arena(0, [TERRAN, TERRAN], fog=True)
    (hall, soldier, *_), hidden = [unit.tag for unit in units(arena)], units(arena, 2)[1].tag
    assert order(arena, 3665, [hidden]) == error_pb2.YouCantControlThatUnit
    assert order(arena, 3665, [hall]) == error_pb2.NotSupported
    assert order(arena, 3674, [soldier]) == error_pb2.MustTargetUnit
    assert order(arena, 3674, [soldier], target_unit_tag=hidden) == error_pb2.MustTargetVisibleUnit
    for x in (65, float("nan")):
        assert (
            order(arena, 16, [soldier], target_world_space_pos={"x": x})
            == error_pb2.MustTargetWalkableLocation
        )
    assert not arena.observe(1, OPTIONS).actions


def test_stop_clears_the_orders_which_show_specific_abilities():
    arena = Arena(0, [TERRAN, TERRAN], fog=True)
    soldier = units(arena)[1].tag
    for ability in (3794, 3674):
        order(arena, ability, [soldier], target_world_space_pos={"x": 30, "y": 20}, queue_command=True)
    assert [each.ability_id for each in units(arena)[1].orders] == [16, 23]
    order(arena, 3665, [soldier])
    assert not units(arena)[1].orders


def test_a_game_does_not_depend_on_how_it_is_stepped_or_watched():
    endings = []
    for stride in (7, 10_000):
        arena = Arena(3, [Player(common_pb2.Random), Player(common_pb2.Zerg, sc_pb.Hard)], fog=True)
        while not arena.ended:
            arena.advance(arena.loop + stride)
            last = arena.observe(1, OPTIONS)
        endings.append((arena.loop, list(last.observation.raw_data.units), last.observation.score))
    assert endings[0] == endings[1]
