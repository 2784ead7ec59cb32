import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from pettingzoo import ParallelEnv

from simdeck import ENV_REGISTRY, SimulatorError, make, make_vec
from simdeck.registry import Engine, Options
from simdeck.testing import check_env
from tests.vector.envs import Relay, Walk, config_of
from tests.vector.support import assert_same, is_gone, vec

HOSTED = {"runtime": sys.executable}


class LoneOptions(Options):
    length: int = 3


@pytest.fixture
def lone(monkeypatch):
    """A config for an engine that has room for two envs in a process."""
    monkeypatch.setattr(ENV_REGISTRY, "_entries", dict(ENV_REGISTRY._known()))
    ENV_REGISTRY.register(
        "lone", Walk, options=LoneOptions, engines=(Engine(name="lone", envs_per_process=2),)
    )
    return {"env": "lone"}


def test_make_hosts_an_env_in_a_worker_once_its_engine_has_no_room_here(lone):
    first, second, third = make(lone), make(lone), make(lone)
    assert [env.unwrapped.pid() == os.getpid() for env in (first, second, third)] == [True, True, False]
    first.close(), first.close()
    fourth = make(lone)
    assert isinstance(fourth.unwrapped, Walk)
    assert fourth.pid() == os.getpid()
    assert not {"close", "reset"} & vars(fourth.unwrapped).keys()
    for env in (second, third, fourth):
        env.close()


def test_workers_are_added_until_the_engines_limit_is_kept(lone):
    with vec(lone, 3, workers=1) as envs:
        first, second, third = envs.call("pid")
    assert os.getpid() != first != second == third


def test_a_serial_vector_env_hosts_what_has_no_room(lone):
    with vec(lone, 3, "serial") as envs:
        assert [pid == os.getpid() for pid in envs.call("pid")] == [True, True, False]
        envs.reset(seed=0)
        os.kill(envs.call("pid")[2], 9)
        assert envs.step([0, 0, 0])[4]["restarted"].tolist() == [False, False, True]


def test_a_hosted_env_behaves_as_it_would_here_and_recovers_from_a_crash():
    env, peer = make(config_of(observations="nested", render_mode="rgb_array"), HOSTED), Walk("nested")
    assert isinstance(env, gymnasium.Env)
    assert (env.observation_space, env.metadata) == (peer.observation_space, peer.metadata)
    assert_same(env.reset(seed=1, options={"map": 2}), peer.reset(seed=1, options={"map": 2}))
    with pytest.raises(ValueError, match="7 is not an action"):
        env.step(7)
    assert_same(env.step(np.int64(1)), peer.step(1))
    assert_same(env.render(), peer.render())
    assert env.get_wrapper_attr("steps") == env.steps == 1
    assert not hasattr(env, "nothing")

    with pytest.raises(SimulatorError, match=r"(?s)SIGKILL.*reset\(\) starts another"):
        os.kill(env.pid(), 9), env.step(0)
    env.set_wrapper_attr("length", 40)
    assert env.reset(seed=1)[1]["end"] == 40
    worker = env.pid()
    env.close(), env.close()
    assert is_gone(worker)


def test_a_hosted_multi_agent_env_is_a_parallel_env():
    env, peer = make(config_of("Relay"), HOSTED), Relay()
    assert isinstance(env, ParallelEnv)
    assert_same(env.reset(), peer.reset())
    while peer.agents:
        assert env.agents == peer.agents
        actions = dict.fromkeys(peer.agents, 1)
        assert_same(env.step(actions), peer.step(actions))
    assert (env.agents, env.state().tolist()) == ([], [4])
    env.close()


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["nes_demo", "sc2_1v1"])
def test_a_hosted_env_keeps_every_envs_promises(preset):
    check_env({"extends": preset, **HOSTED})


def test_a_worker_is_light_and_keeps_to_its_threads():
    with vec(config_of(), 1, threads=1) as envs:
        (modules,) = envs.call("evaluate", "set(sys.modules)")
        assert not modules & {"cv2", "matplotlib", "numba", "pytest", "ray", "rich", "torch", "typer", "uv"}
        assert envs.call("evaluate", "__import__('cv2').getNumThreads()") == (1,)
        threads = "(np.ones((300, 300)) @ np.ones((300, 300)), len(os.listdir('/proc/self/task')))[1]"
        assert envs.call("evaluate", threads) == (1,)


PROGRAM = """
import os, simdeck, gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

@simdeck.ENV_REGISTRY.register("mine")
class Mine(CartPoleEnv):
    def __init__(self):
        super().__init__()
        print("built in", os.getpid())

config = {"imports": ["beside"], "env": "mine", "wrappers": ["tag"]}
with simdeck.make_vec(config, ["vector.workers=1"]) as envs:
    print(*envs.get_attr("tag"))
"""
BESIDE = """
import gymnasium, simdeck

@simdeck.WRAPPER_REGISTRY.register("tag")
class Tag(gymnasium.Wrapper):
    tag = "tagged"
"""


def test_workers_know_what_the_program_registered_and_print_to_stderr(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "beside.py").write_text(BESIDE)
    done = subprocess.run(
        [sys.executable, tmp_path / "program.py"], capture_output=True, text=True, timeout=300
    )
    assert done.stdout == "tagged\n", done.stderr
    assert done.stderr.count("built in") == 1


def test_workers_find_plugins(tmp_path, monkeypatch):
    (tmp_path / "walks-1.dist-info").mkdir()
    (tmp_path / "walks-1.dist-info/METADATA").write_text("Name: walks\nVersion: 1\n")
    (tmp_path / "walks-1.dist-info/entry_points.txt").write_text(
        "[simdeck.envs]\nwalk = tests.vector.envs:Walk"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ENV_REGISTRY, "_entries", None)
    with make_vec({"env": {"type": "walk", "length": 8}}, ["vector.workers=1"]) as envs:
        assert envs.get_attr("length") == (8,)


def test_workers_that_film_into_one_folder_keep_every_video(tmp_path):
    config = {**config_of(length=2), "wrappers": [{"record_video": {"folder": str(tmp_path)}}]}
    with vec(config, 2, workers=2) as envs:
        envs.reset()
        envs.step([0, 0])
    assert [file.stat().st_size > 0 for file in tmp_path.iterdir()] == [True, True]
