import gzip
import json
import subprocess
import sys
from contextlib import closing, nullcontext

import pytest
from s2clientprotocol import common_pb2, error_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from simdeck.processes import free_ports
from simdeck.standins.sc2.session import Session
from simdeck.standins.sc2.transport import Endpoint

AGAINST_BOT = [{"type": sc_pb.Participant}, {"type": sc_pb.Computer, "race": common_pb2.Zerg}]
JOIN = {"race": common_pb2.Terran, "options": {"raw": True}}


@pytest.fixture
def ask():
    session = Session()
    return lambda **request: sc_pb.Response.FromString(
        session.answer(sc_pb.Request(**request).SerializeToString())
    )


@pytest.fixture
def recording(tmp_path):
    info = sc_pb.ResponseGameInfo(map_name="Made Up", player_info=[{"player_id": 1}, {"player_id": 2}])
    (tmp_path / "game_info.pb.gz").write_bytes(gzip.compress(info.SerializeToString()))
    for player in (1, 2):
        for loop in (10, 50, 90):
            seen = {"game_loop": loop, "player_common": {"player_id": player}}
            frame = sc_pb.ResponseObservation(observation=seen, actions=[{"game_loop": loop - 1}])
            (tmp_path / f"p{player}_{loop:05}.obs.pb.gz").write_bytes(
                gzip.compress(frame.SerializeToString())
            )
    return tmp_path


def create(ask, path="Arena.SC2Map"):
    return ask(
        create_game={"local_map": {"map_path": str(path)}, "player_setup": AGAINST_BOT, "random_seed": 1}
    )


def test_the_status_follows_the_protocols_table(ask):
    responses = [
        ask(ping={}),
        create(ask),
        ask(join_game=JOIN),
        ask(step={"count": 5000}),
        ask(restart_game={}),
    ]
    responses += [ask(leave_game={}), ask(quit={})]
    names = [sc_pb.Status.Name(response.status) for response in responses]
    assert names == ["launched", "init_game", "in_game", "ended", "in_game", "launched", "quit"]


def test_a_request_in_the_wrong_state_gets_only_an_error(ask):
    early = ask(observation={}, id=7)
    assert (early.id, early.WhichOneof("response"), early.status) == (7, None, sc_pb.launched)
    assert "observation is not valid" in early.error[0]
    create(ask)
    ask(join_game=JOIN)
    assert "does not implement debug" in ask(debug={}).error[0]
    ask(step={"count": 5000})
    assert ask(action={}).error == ["Game has already ended"]


def test_a_bad_map_is_an_error_of_create_game_and_changes_no_state(ask, tmp_path):
    unknown, empty = create(ask, "Acropolis.SC2Map"), create(ask, tmp_path)
    assert (unknown.create_game.error, unknown.status) == (
        sc_pb.ResponseCreateGame.InvalidMapPath,
        sc_pb.launched,
    )
    assert "has no frames" in empty.create_game.error_details


def test_bytes_that_are_no_request_get_an_error():
    assert sc_pb.Response.FromString(Session().answer(b"\xff\xff\xff")).error


def test_a_replay_of_frames_reports_each_action_once_and_then_ends(ask, recording):
    info = ask(replay_info={"replay_path": str(recording)}).replay_info
    assert (info.map_name, info.game_duration_loops, len(info.player_info)) == ("Made Up", 90, 2)
    ask(start_replay={"replay_path": str(recording), "observed_player_id": 2, "options": {"raw": True}})
    seen = []
    for count in (0, 0, 41, 1):
        ask(step={"count": count})
        response = ask(observation={})
        frame = response.observation
        assert frame.observation.player_common.player_id == 2
        loops = [action.game_loop for action in frame.actions]
        seen.append((frame.observation.game_loop, loops, bool(frame.player_result), response.status))
    assert seen == [
        (10, [9], False, sc_pb.in_replay),
        (10, [], False, sc_pb.in_replay),
        (90, [49, 89], False, sc_pb.in_replay),
        (90, [], True, sc_pb.ended),
    ]


def test_frames_play_as_a_game_that_takes_no_commands_and_saves_a_replay(ask, recording):
    create(ask, recording)
    assert ask(join_game=JOIN).join_game.player_id == 1
    assert ask(action={"actions": [{}]}).action.result == [error_pb2.NotSupported]
    assert ask(step={}).step.simulation_loop == 50
    assert (
        ask(replay_info={"replay_data": ask(save_replay={}).save_replay.data}).replay_info.map_name
        == "Made Up"
    )


def test_a_damaged_frame_is_named(ask, recording):
    (recording / "p1_00010.obs.pb.gz").write_bytes(b"not gzip")
    create(ask, recording)
    ask(join_game=JOIN)
    assert "p1_00010.obs.pb.gz" in ask(observation={}).error[0]


@pytest.mark.parametrize(
    ("data", "details"),
    [(b"MPQ\x1b\xff", "only its own replays"), (json.dumps({"format": 3}).encode(), "upgrade simdeck")],
)
def test_a_replay_of_the_real_game_or_of_a_newer_format_is_refused(ask, data, details):
    refusal = ask(replay_info={"replay_data": data}).replay_info
    assert refusal.error == sc_pb.ResponseReplayInfo.InvalidReplayData
    assert details in refusal.error_details


@pytest.mark.parametrize(
    ("path", "origin", "status"), [("other", None, 404), ("sc2api", "http://page.test", 403)]
)
def test_another_path_or_a_web_page_is_turned_away(path, origin, status):
    port = free_ports()[0]
    with (
        closing(Endpoint(port, lambda: nullcontext(Session().answer))),
        pytest.raises(InvalidStatus) as refusal,
    ):
        connect(f"ws://127.0.0.1:{port}/{path}", origin=origin, proxy=None)
    assert refusal.value.response.status_code == status


def test_it_listens_on_no_other_address():
    command = [
        sys.executable,
        "-m",
        "simdeck.standins.sc2",
        "-listen",
        "127.0.0.2",
        "-port",
        str(free_ports()[0]),
    ]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 2
    assert "invalid choice" in finished.stderr
