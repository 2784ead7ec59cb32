"""pysc2's launcher and `RemoteController` as an independent client."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from s2clientprotocol import common_pb2, error_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.install import Install, known_builds
from simdeck.processes import free_ports
from tests.envs.sc2.rigs import make_install, starts

pytestmark = pytest.mark.pysc2

MAP = sc_pb.LocalMap(map_path="Demo/Arena.SC2Map")
OPTIONS = sc_pb.InterfaceOptions(raw=True, score=True)


@pytest.fixture
def run_config(tmp_path, monkeypatch):
    from absl import flags
    from pysc2 import run_configs

    flags.FLAGS.mark_as_parsed()
    monkeypatch.setenv("SC2PATH", str(make_install(tmp_path)))
    return run_configs.get(version="4.10.0")


def fight(controller):
    """Attack-move to the end, and return the last observation."""
    from pysc2.lib import actions, point

    attack = actions.RAW_FUNCTIONS["Attack_pt"]
    goal = point.Point.build(controller.game_info().start_raw.start_locations[0])
    while not (frame := controller.observe()).player_result:
        tags = [unit.tag for unit in frame.observation.raw_data.units if unit.alliance == raw_pb2.Self]
        action = sc_pb.Action()
        attack.function_type(action, attack.ability_id, False, tags, goal)
        assert controller.act(action).result == [error_pb2.Success]
        controller.step(16)
    return frame


def test_pysc2_launches_the_stand_in_beats_its_bot_and_watches_the_replay(run_config, tmp_path):
    bot = sc_pb.PlayerSetup(type=sc_pb.Computer, race=common_pb2.Zerg, difficulty=sc_pb.VeryEasy)
    players = [sc_pb.PlayerSetup(type=sc_pb.Participant), bot]
    with run_config.start(want_rgb=False) as controller:
        controller.create_game(sc_pb.RequestCreateGame(local_map=MAP, player_setup=players, random_seed=1))
        controller.join_game(sc_pb.RequestJoinGame(race=common_pb2.Terran, options=OPTIONS))
        assert controller.data().units[48] == "Marine"
        last = fight(controller)
        assert last.player_result[0] == sc_pb.PlayerResult(player_id=1, result=sc_pb.Victory)
        assert controller.status_ended
        replay = controller.save_replay()
        assert controller.replay_info(replay).game_duration_loops == last.observation.game_loop
        controller.start_replay(
            sc_pb.RequestStartReplay(replay_data=replay, observed_player_id=1, options=OPTIONS)
        )
        controller.step(10_000)
        assert controller.observe().observation.raw_data.units == last.observation.raw_data.units

    install, (theirs,) = Install.find(tmp_path), starts(tmp_path)
    binary, *ours = install.command(install.build("4.10.0"))
    assert theirs.startswith(binary)
    assert all(f"{flag} {value}" in theirs for flag, value in zip(ours[::2], ours[1::2], strict=True))


def test_two_controllers_play_each_other_twice_on_the_same_ports(run_config):
    ports, players = free_ports(4), [sc_pb.PlayerSetup(type=sc_pb.Participant)] * 2
    join = sc_pb.RequestJoinGame(
        race=common_pb2.Protoss,
        options=OPTIONS,
        server_ports={"game_port": ports[0], "base_port": ports[1]},
        client_ports=[{"game_port": ports[2], "base_port": ports[3]}],
    )

    def play(controller):
        controller.join_game(join)
        last = fight(controller)
        controller.leave()
        return last.observation.player_common.player_id, last.observation.game_loop, last.player_result

    with (
        ThreadPoolExecutor() as pool,
        run_config.start(want_rgb=False) as host,
        run_config.start(want_rgb=False) as guest,
    ):
        for seed in range(2):
            host.create_game(sc_pb.RequestCreateGame(local_map=MAP, player_setup=players, random_seed=seed))
            first, second = pool.map(play, (host, guest))
            assert (first[0], second[0]) == (1, 2)
            assert first[1:] == second[1:]


def test_our_table_of_versions_agrees_with_pysc2s():
    from pysc2.run_configs.lib import VERSIONS

    wrong_in_pysc2_4 = ("5.0.0", "5.0.1", "5.0.2")  # It has since corrected their data versions.
    for name, build in known_builds().items():
        assert build.base_build == VERSIONS[name][1]
        assert (build.data_version == VERSIONS[name][2]) != (name in wrong_in_pysc2_4)
