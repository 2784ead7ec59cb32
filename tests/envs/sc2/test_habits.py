"""The real game's habits, which the stand-in has too: late results, UDP ports, old builds and restarts."""

import gzip
import os
import socket
from pathlib import Path

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck import ConfigError, make
from simdeck.envs.sc2 import ACTIONS, Features, SC2Env, SC2MultiEnv, make_action
from simdeck.envs.sc2.client import lobby
from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.client.exchange import read_exchange
from simdeck.envs.sc2.client.install import Build, Install
from simdeck.envs.sc2.features.tables import ORDER_INDEX, UNIT_TYPES
from simdeck.processes import LOOPBACK, free_ports
from tests.envs.sc2.features.samples import frame, game_info, unit
from tests.envs.sc2.rigs import SMALL, attached, charge, make_install, play

LATE_RESULT_SEED = 3
beacon_is_unknown = pytest.mark.filterwarnings("ignore:StarCraft II unit type 317")


def test_a_win_counts_although_the_game_ends_one_observation_before_it_says_so(game, env_with):
    endings = []

    def note(request, response):
        if request.HasField("observation") and response.status == sc_pb.ended:
            endings.append(len(response.observation.player_result))

    game.tamper = note
    env = env_with(bot={"difficulty": "very_easy"})
    _, info = env.reset(options={"game_seed": LATE_RESULT_SEED})
    terminated = False
    while not terminated:
        _, reward, terminated, _, info = env.step(charge(info))
    assert (endings, reward, info["win"]) == ([0, 2], 1, True)


def test_an_end_with_no_result_at_all_is_a_truncation_and_no_tie(game, env_with):
    game.tamper = lambda request, response: (
        request.HasField("observation") and response.observation.ClearField("player_result")
    )
    assert play(env_with(), lambda observation, info: charge(info))[-1][1:4] == (0, False, True)


def test_the_games_other_wording_for_a_step_that_comes_too_late_is_understood(game, env_with):
    def too_late(request, response):
        if request.HasField("step"):
            response.ClearField("step")
            response.error.append("Not supported if game has already ended")
        elif request.HasField("observation"):
            response.observation.player_result.add(player_id=1, result=sc_pb.Victory)

    env = env_with()
    env.reset(seed=0)
    game.tamper = too_late
    assert env.step(make_action())[1:3] == (1, True)


def test_two_players_avoid_ports_that_are_taken_as_udp(new_game, closer, monkeypatch):
    taken = free_ports(4)
    closer(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, taken[1]))
    draws = [taken]
    monkeypatch.setattr(lobby, "free_ports", lambda count: draws.pop() if draws else free_ports(count))
    host = new_game()
    closer(SC2MultiEnv(attached(host, new_game(), launch_timeout_s=20))).reset(seed=0)
    assert taken[1] not in [join.server_ports.base_port for join in host.sent("join_game")]


def test_without_send_ahead_only_one_request_is_ever_open_and_the_game_is_the_same(env_with, monkeypatch):
    with env_with() as env:
        expected = play(env, lambda observation, info: charge(info))[-1][4]
    send = Client.send

    def alone(client, **requests):
        assert (client.idle, len(requests)) == (True, 1)
        send(client, **requests)

    monkeypatch.setattr(Client, "send", alone)
    last = play(env_with(send_ahead=False), lambda observation, info: charge(info))[-1][4]
    names = ("game_loop", "outcome", "damage_dealt", "action_result")
    assert [last[name] for name in names] == [expected[name] for name in names]


def test_a_build_that_cannot_crop_is_warned_of(new_game, closer):
    with pytest.warns(UserWarning, match=r"builds before 4\.9"):
        closer(SC2Env(attached(new_game(build=Build(69232))))).reset()


def test_a_version_can_be_named_by_its_build(tmp_path):
    install = Install.find(make_install(tmp_path, builds=(75689, 95299, 96000)))
    assert "Base95299" in install.command(install.build("Base95299"))[0]
    SC2Env(game_dir=tmp_path, version="Base95299", map="Arena").close()


def test_units_keep_their_index_under_the_ids_of_a_later_patch(test_data):
    data = sc_pb.ResponseData.FromString(
        gzip.decompress((test_data / "sc2/games/burny_small/data.pb.gz").read_bytes())
    )
    seen = frame(*(unit(unit_type) for unit_type in (1996, 1995, 1994, 1943, 1982, 48)))
    indices = Features(game_info(), seen, game_data=data).transform_obs(seen)["entity_info"]["unit_type"]
    assert [UNIT_TYPES[index] for index in indices] == [1961, 1956, 1955, 1960, 1957, 48]


def test_banelings_are_made_with_the_ability_of_the_running_patch(game, env_with):
    def later_patch(request, response):
        if request.HasField("data"):
            response.data.abilities.add(ability_id=4121, link_name="MorphToBaneling", available=True)
            response.data.units.add(unit_id=1996, name="MineralField450")
        elif request.HasField("query"):
            response.query.abilities[1].abilities.add(ability_id=4121)
        elif request.HasField("observation"):
            units = response.observation.observation.raw_data.units
            units[1].orders.add(ability_id=4121)
            units[2].unit_type = 1996

    game.tamper = later_patch
    env = env_with(race="zerg")
    observation, _ = env.reset(seed=0)
    morph, entities = make_action("Train_Baneling_quick", selected_units=[1]), observation["entity_info"]
    assert observation["masks"]["action_type"][morph["action_type"]]
    assert (entities["order_id_0"][1], UNIT_TYPES[entities["unit_type"][2]]) == (ORDER_INDEX[80], 1961)
    env.step(morph)
    (sent,) = game.sent("action")[0].actions
    assert sent.action_raw.unit_command.ability_id == 4121
    data = sc_pb.ResponseData(
        abilities=[{"ability_id": 4121, "link_name": "MorphToBaneling", "available": True}]
    )
    labels = Features(game_info(), frame(), game_data=data).reverse_raw_action(
        sent, sent.action_raw.unit_command.unit_tags
    )
    assert ACTIONS[labels.action["action_type"]].name == "Train_Baneling_quick"


def to_the_beacon(observation, info):
    return make_action("Move_unit", selected_units=[0], target_unit=1, delay=16)


@pytest.fixture
def mini_game(game, closer):
    settings = {"env.engine": "attach", "env.ports": [game.port], "env.feature": SMALL, "env.masks": False}
    return closer(make("sc2_move_to_beacon", settings))


@beacon_is_unknown
def test_a_mini_game_is_rewarded_by_its_score(mini_game):
    steps = play(mini_game, to_the_beacon)
    rewards = [step[1] for step in steps]
    assert (len(steps), set(rewards)) == (120, {0, 1})
    assert sum(rewards) == steps[-1][4]["score"] > 15


@beacon_is_unknown
def test_a_mini_game_restarts_without_loading_its_map_unless_a_seed_or_the_game_asks(game, mini_game):
    def loads_and_restarts(**arguments):
        game.requests.clear()
        observation, info = mini_game.reset(**arguments)
        places.add(tuple(observation["entity_info"]["x"][:2]))
        return len(game.sent("create_game")), len(game.sent("restart_game")), "game_seed" in info["choice"]

    places = set()
    mini_game.reset(seed=0)
    assert [loads_and_restarts() for _ in range(3)] == [(0, 1, False)] * 3
    assert len(places) > 1
    assert loads_and_restarts(seed=1) == loads_and_restarts(options={"game_seed": 1}) == (1, 0, True)
    game.tamper = lambda request, response: (
        request.HasField("restart_game") and setattr(response.restart_game, "need_hard_reset", True)
    )
    assert loads_and_restarts() == (1, 1, True)


def test_a_recorded_exchange_leaves_out_the_map_and_plays_back_the_same_observations(
    tmp_path, env_with, closer
):
    (tmp_path / "Arena.SC2Map").write_bytes(b"terrain")
    with env_with(exchange_dir=tmp_path / "run", map=str(tmp_path / "Arena.SC2Map")) as env:
        played = play(env, lambda observation, info: charge(info))
    (file,) = (tmp_path / "run").iterdir()
    kinds = [type(message) for message in read_exchange(file)]
    assert kinds.count(sc_pb.Request) == kinds.count(sc_pb.Response) > 3 * len(played)
    assert b"terrain" not in gzip.decompress(file.read_bytes())
    again = play(
        closer(SC2Env(engine="standin", recording=file, feature=SMALL)), lambda *_: make_action(delay=1)
    )
    assert [step[1:4] for step in again] == [step[1:4] for step in played]
    np.testing.assert_array_equal(again[-1][0]["entity_info"]["x"], played[-1][0]["entity_info"]["x"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not a recorded exchange"),
        (b'{"format": 2}\n', "upgrade simdeck"),
        (b'{"format": 1}\n\1\0\0\0\xff', "64 MiB"),
    ],
)
def test_a_bad_exchange_is_refused(tmp_path, content, message):
    (tmp_path / "exchange.gz").write_bytes(gzip.compress(content))
    with pytest.raises(ConfigError, match=message):
        list(read_exchange(tmp_path / "exchange.gz"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::simdeck.envs.sc2.UnknownIdWarning")
def test_exchanges_with_the_real_game_play_back(closer):
    if not (folder := os.environ.get("SIMDECK_SC2_EXCHANGES")):
        pytest.skip("needs a folder that the option exchange_dir filled; set SIMDECK_SC2_EXCHANGES")
    files = sorted(Path(folder).glob("exchange_*.gz"))
    assert files
    for file in files:
        env = closer(
            SC2Env(
                engine="standin", recording=file, feature={"spatial_size": (256, 256), "unknown_ids": "zero"}
            )
        )
        assert all(step[0] in env.observation_space for step in play(env, lambda *_: make_action(delay=1)))
        env.close()
