import multiprocessing
import os
import signal
import subprocess
import sys

import psutil
import pytest
from gymnasium.error import ResetNeeded

from simdeck import SimulatorError
from simdeck.envs.sc2 import SC2Env, SC2MultiEnv, make_action
from simdeck.processes import free_ports
from tests.envs.sc2.rigs import SMALL, STAND_IN, make_install, starts


def pids(env):
    return [server.pid for server in env._game.lobby.servers]


def test_a_game_that_crashes_as_it_starts_is_started_again(tmp_path, closer):
    crash_once = f'[ -e "{tmp_path}/crashed" ] || {{ touch "{tmp_path}/crashed"; exit 1; }}'
    script = f'{crash_once}\necho "$LD_LIBRARY_PATH" > "{tmp_path}/libraries"\n{STAND_IN}'
    folder = make_install(tmp_path / "Star Craft", script)
    env = closer(SC2Env(game_dir=folder, map="arena", feature=SMALL))
    assert env.reset(seed=0)[1]["army_count"] == 9
    assert len(starts(folder)) == 2
    assert f"-dataDir {folder}/ -listen 127.0.0.1 -port " in starts(folder)[1]
    assert (tmp_path / "libraries").read_text().strip().endswith(f"{folder}/Libs")


def test_a_game_that_cannot_start_shows_its_exit_code_and_log(tmp_path, closer):
    folder = make_install(tmp_path, "echo 'libGL.so.1: no such file' >&2; exit 127")
    env = closer(SC2Env(game_dir=folder, map="Arena"))
    with pytest.raises(SimulatorError, match=r"exited with code 127\n.*\nlibGL\.so\.1: no such file"):
        env.reset()
    assert len(starts(folder)) == 3


def test_a_game_that_never_listens_is_given_up_and_ended(tmp_path, closer):
    before = psutil.Process().children()
    env = closer(SC2Env(game_dir=make_install(tmp_path, "exec sleep 600"), map="Arena", launch_timeout_s=0.2))
    with pytest.raises(SimulatorError, match=r"did not answer within 0\.2 s"):
        env.reset()
    assert set(psutil.Process().children()) <= set(before)


def test_attaching_to_nothing_says_how_to_start_the_game(closer):
    port = free_ports()[0]
    with pytest.raises(SimulatorError, match=f"-listen 127.0.0.1 -port {port}"):
        closer(SC2Env(engine="attach", ports=[port])).reset()


def test_a_killed_game_is_an_error_and_the_next_reset_starts_another(closer):
    env = closer(SC2Env(engine="standin", feature=SMALL))
    env.reset(seed=0)
    os.kill(pids(env)[0], signal.SIGKILL)
    with pytest.raises(SimulatorError, match="the StarCraft II stand-in did not"):
        env.step(make_action())
    with pytest.raises(ResetNeeded, match="call reset"):
        env.step(make_action())
    env.reset(seed=0)
    assert env.step(make_action(delay=5))[4]["game_loop"] == 5
    (last,) = pids(env)
    env.close()
    assert not psutil.pid_exists(last)


@pytest.mark.slow
def test_a_hung_game_misses_its_deadline_and_is_replaced(closer):
    env = closer(SC2Env(engine="standin", feature=SMALL, timeout_s=5))
    env.reset(seed=0)
    (hung,) = pids(env)
    os.kill(hung, signal.SIGSTOP)
    os.waitid(os.P_PID, hung, os.WSTOPPED | os.WNOWAIT)  # A signal takes a moment to stop every thread.
    with pytest.raises(SimulatorError, match="did not answer step within 5 s"):
        env.step(make_action())
    assert not psutil.pid_exists(hung)
    assert env.reset(seed=0)[1]["game_loop"] == 0


@pytest.mark.slow
def test_a_game_is_replaced_silently_if_it_died_between_episodes_or_is_worn_out(closer):
    env = closer(SC2Env(engine="standin", feature=SMALL, relaunch_every=2))
    seen = []
    for episode in range(4):
        env.reset()
        seen += pids(env)
        if episode == 0:
            os.kill(seen[0], signal.SIGKILL)
    assert seen[0] != seen[1] == seen[2] != seen[3]


@pytest.mark.slow
@pytest.mark.parametrize("seat", [0, 1])
def test_when_one_of_two_games_dies_both_are_replaced(seat, closer):
    env = closer(SC2MultiEnv(engine="standin", feature=SMALL))
    env.reset(seed=0)
    old = pids(env)
    os.kill(old[seat], signal.SIGKILL)
    with pytest.raises(SimulatorError):
        env.step(dict.fromkeys(env.agents, make_action()))
    env.reset(seed=0)
    assert env.step(dict.fromkeys(env.agents, make_action(delay=3)))[4]["player_2"]["game_loop"] == 3
    assert not any(map(psutil.pid_exists, old))


@pytest.mark.slow
def test_the_game_ends_when_its_owner_is_killed():
    program = (
        "from simdeck.envs.sc2.options import ServerOptions\n"
        "from simdeck.envs.sc2.client.server import Server\n"
        "server = Server(ServerOptions(engine='standin')); print(server.pid, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        game = psutil.Process(int(owner.stdout.readline()))
        owner.kill()
    _, alive = psutil.wait_procs([game], timeout=30)
    assert not alive or game.status() == psutil.STATUS_ZOMBIE


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_child_that_closes_its_copy_leaves_the_game_running_and_reset_follows_close(closer):
    env = closer(SC2Env(engine="standin", feature=SMALL))
    env.reset(seed=0)
    child = multiprocessing.get_context("fork").Process(target=env.close, daemon=True)
    child.start()
    child.join(timeout=60)
    assert (child.exitcode, env.step(make_action(delay=5))[4]["game_loop"]) == (0, 5)
    env.close()
    with pytest.raises(ResetNeeded):
        env.step(make_action())
    assert env.reset(seed=0)[1]["game_loop"] == 0
