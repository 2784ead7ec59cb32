"""The requests that the env makes, and the game's quirks, put into the stand-in's responses."""

import numpy as np
import pytest
from s2clientprotocol import common_pb2, error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck import ConfigError, SimulatorError
from simdeck.envs.sc2 import ACTIONS, SC2MultiEnv, make_action
from simdeck.envs.sc2.client.api import Client, Frame
from simdeck.envs.sc2.options import ServerOptions
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from tests.envs.sc2.rigs import attached, charge


def test_the_game_is_created_as_the_options_say(game, env_with):
    env = env_with(
        race="zerg", bot={"race": "random", "difficulty": "medium_hard", "build": "air"}, fog=False
    )
    env.reset(options={"game_seed": 77})
    assert game.sent("create_game")[-1] == sc_pb.RequestCreateGame(
        local_map={"map_path": "Arena.SC2Map"},
        player_setup=[
            {"type": sc_pb.Participant},
            {
                "type": sc_pb.Computer,
                "race": common_pb2.Random,
                "difficulty": sc_pb.MediumHard,
                "ai_build": sc_pb.Air,
            },
        ],
        disable_fog=True,
        random_seed=77,
        realtime=False,
    )
    assert game.sent("join_game")[-1].race == common_pb2.Zerg


def test_the_minimap_is_cropped_with_a_pixel_for_each_cell_and_its_size_is_learnt_once(game, env_with):
    env = env_with()
    for _ in range(3):
        env.reset()
    asked = [join.options for join in game.sent("join_game")]
    sizes = [
        (each.feature_layer.minimap_resolution.x, each.feature_layer.minimap_resolution.y) for each in asked
    ]
    assert sizes == [(1, 1), (64, 48), (64, 48), (64, 48)]
    assert asked[-1].raw_crop_to_playable_area
    assert asked[-1].feature_layer.crop_to_playable_area


def test_a_map_file_travels_in_the_request_or_is_saved_to_both_games(
    tmp_path, game, new_game, env_with, closer
):
    file = tmp_path / "Arena.SC2Map"
    file.write_bytes(b"terrain")
    solo = env_with(map=str(file))
    solo.reset()
    solo.close()
    assert game.sent("create_game")[-1].local_map.map_data == b"terrain"
    host, guest = new_game(), new_game()
    closer(SC2MultiEnv(attached(host, guest, map=str(file)))).reset()
    assert host.sent("save_map")[-1].map_data == guest.sent("save_map")[-1].map_data == b"terrain"
    assert not guest.sent("create_game")
    first, second = host.sent("join_game")[-1], guest.sent("join_game")[-1]
    assert (first.server_ports, first.client_ports) == (second.server_ports, second.client_ports)
    assert first.player_name != second.player_name
    assert first.player_name.isalnum()


def test_a_cached_battle_net_map_is_asked_for_by_name(game, env_with):
    def only_cached(request, response):
        if request.HasField("available_maps"):
            response.available_maps.CopyFrom(sc_pb.ResponseAvailableMaps(battlenet_map_names=["Arena"]))

    game.tamper = only_cached
    env_with().reset()
    assert game.sent("create_game")[-1].battlenet_map_name == "Arena"


def test_the_mask_follows_the_games_own_table_of_general_abilities(game, env_with):
    medivac_unload_all, unload_all = 395, 3664

    def with_a_medivac(request, response):
        if request.data.ability_id:
            response.data.abilities.add(ability_id=medivac_unload_all, remaps_to_ability_id=unload_all)
        if request.HasField("query"):
            response.query.abilities[0].abilities.add(ability_id=medivac_unload_all)

    game.tamper = with_a_medivac
    allowed = np.flatnonzero(env_with().reset()[0]["masks"]["action_type"])
    assert "UnloadAll_quick" in [ACTIONS[index].name for index in allowed]


def test_an_attached_game_runs_on_after_close(game, env_with):
    for _ in range(2):
        with env_with() as env:
            assert env.reset()[1]["game_loop"] == 0
    assert not game.sent("quit")


def test_a_setup_that_the_game_refuses_is_bad_input(env_with):
    with pytest.raises(ConfigError, match="InvalidPlayerSetup: the arena takes two players"):
        env_with(bot=None).reset()


def test_a_map_that_ends_at_once_is_an_error(game, env_with):
    def end(request, response):
        if request.HasField("observation"):
            response.observation.player_result.add(player_id=1, result=sc_pb.Victory)

    game.tamper = end
    with pytest.raises(ConfigError, match="ended as it began"):
        env_with().reset()


def test_an_action_that_arrives_after_the_end_still_gives_the_result(game, env_with):
    def already_over(request, response):
        if request.HasField("observation"):
            response.observation.player_result.add(player_id=1, result=sc_pb.Defeat)
        else:
            response.ClearField(request.WhichOneof("request"))
            response.error.append("Game has already ended")

    env = env_with()
    _, info = env.reset(seed=0)
    game.tamper = already_over
    _, reward, terminated, _, info = env.step(charge(info))
    assert (reward, terminated, info["action_result"]) == (-1, True, "GameOver")


def test_a_result_in_an_empty_observation_comes_with_the_last_real_one(game, env_with):
    def stub(request, response):
        if request.HasField("observation"):
            result = {"player_id": 1, "result": sc_pb.Victory}
            empty = sc_pb.ResponseObservation(observation={"game_loop": 2**32 - 1}, player_result=[result])
            response.observation.CopyFrom(empty)

    env = env_with()
    first, _ = env.reset(seed=0)
    game.tamper = stub
    last, reward, terminated, _, info = env.step(make_action())
    assert (reward, terminated, info["game_loop"]) == (1, True, 0)
    np.testing.assert_array_equal(last["entity_info"]["x"], first["entity_info"]["x"])


def test_warnings_pass_and_late_action_errors_reach_info(game, env_with):
    def grumble(request, response):
        response.error.append("only a warning")
        if request.HasField("observation"):
            response.observation.action_errors.add(result=error_pb2.CouldntReachTarget)

    game.tamper = grumble
    assert env_with().reset()[1]["action_errors"] == "CouldntReachTarget"


def test_a_response_to_another_request_is_an_error_and_reset_recovers(game, env_with):
    env = env_with()
    env.reset()
    game.tamper = lambda request, response: setattr(response, "id", 999)
    with pytest.raises(SimulatorError, match="answered another request than step"):
        env.step(make_action())
    game.tamper = None
    assert env.reset()[1]["game_loop"] == 0


def test_reset_recovers_from_an_interrupted_step(env_with, monkeypatch):
    def interrupt(client):
        raise KeyboardInterrupt

    env = env_with()
    env.reset()
    with monkeypatch.context() as patch:
        patch.setattr(Client, "finish_turn", interrupt)
        with pytest.raises(KeyboardInterrupt):
            env.step(make_action())
    assert env.reset()[1]["game_loop"] == 0


def test_a_frame_keeps_the_bytes_and_reads_the_rest_as_protobuf_does():
    whole = sc_pb.ResponseObservation(
        observation={"game_loop": 9, "player_common": {"minerals": 50}, "raw_data": {"units": [{"tag": 4}]}},
        actions=[{"game_loop": 8}],
        player_result=[{"player_id": 2, "result": sc_pb.Tie}],
    )
    frame = Frame(whole.SerializeToString())
    assert sc_pb.ResponseObservation.FromString(frame.data) == whole
    assert (frame.game_loop, frame.player.minerals, frame.results, frame.ended) == (
        9,
        50,
        {2: sc_pb.Tie},
        True,
    )
    assert list(frame.actions) == list(whole.actions)


def test_a_replay_of_another_version_cannot_be_opened_in_an_attached_game(tmp_path, game, env_with):
    def older(request, response):
        if request.HasField("replay_info"):
            response.replay_info.base_build, response.replay_info.game_version = 75025, "4.9.3.75025"

    with env_with() as env:
        env.reset()
        replay = env.save_replay(tmp_path)
    game.tamper = older
    with pytest.raises(ConfigError, match=r"needs StarCraft II 4\.9\.3"):
        ReplayViewer(ServerOptions(engine="attach", ports=[game.port]), replay)
