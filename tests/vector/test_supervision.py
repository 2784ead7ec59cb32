import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from gymnasium.vector import SyncVectorEnv

from simdeck import SimulatorError
from simdeck.workers import env_host
from tests.vector.envs import Walk, config_of
from tests.vector.support import assert_same, eventually, is_gone, vec


def once(fault, tmp_path):
    fuse = tmp_path / "fuse"
    fuse.touch()
    return fault, str(fuse)


def test_a_crashed_workers_envs_are_truncated_and_the_others_go_on(tmp_path):
    peer = SyncVectorEnv([lambda: Walk("image", length=50)] * 4)
    actions = np.zeros(4, np.int64)
    with vec(config_of(observations="image", length=50, server=True), 4, workers=2) as envs:
        envs.reset(seed=0), peer.reset(seed=0)
        before, _ = envs.step(actions)[0], peer.step(actions)
        workers, servers = envs.call("pid"), envs.call("evaluate", "self.server.pid")
        envs.set_attr("fault", [None, once("segfault", tmp_path), None, None])

        observations, rewards, terminated, truncated, infos = envs.step(actions)
        expected = peer.step(actions)
        assert truncated.tolist() == infos["restarted"].tolist() == [True, True, False, False]
        assert not terminated.any()
        assert "killed by SIGSEGV" in infos["restart_cause"][0]
        assert "in go_wrong" in infos["restart_cause"][0]
        assert_same((observations[:2], rewards[:2]), (before[:2], np.zeros(2)))
        assert_same((observations[2:], rewards[2:]), (expected[0][2:], expected[1][2:]))

        for _ in range(3):
            observations, _, _, truncated, infos = envs.step(actions)
            assert_same(observations[2:], peer.step(actions)[0][2:])
            assert not truncated.any()
            assert "restarted" not in infos
        assert infos["steps"].tolist() == [2, 2, 5, 5]
        assert [new == old for new, old in zip(envs.call("pid"), workers, strict=True)] == [0, 0, 1, 1]
        eventually(lambda: all(map(is_gone, [workers[0], *servers[:2]])))
        assert not any(map(is_gone, servers[2:]))
        assert envs.get_attr("fault")[1][0] == "segfault"
    assert all(map(is_gone, [*workers, *servers]))


@pytest.mark.parametrize("fault", ["hang", "freeze"])
def test_a_worker_that_misses_its_deadline_is_replaced_within_the_same_step(tmp_path, fault):
    with vec(config_of(length=50), 1, timeout_s=2, autoreset="same_step") as envs:
        before, _ = envs.reset(seed=0)
        (worker,) = envs.call("pid")
        envs.set_attr("fault", [once(fault, tmp_path)])
        observations, _, _, truncated, infos = envs.step([0])
        assert truncated.all()
        assert infos["restarted"].all()
        assert infos["final_info"]["restarted"].all()
        assert "did not answer within 2 s (vector.timeout_s)" in infos["restart_cause"][0]
        assert ("in go_wrong" in infos["restart_cause"][0]) == (fault == "hang")
        assert_same(infos["final_obs"][0], before[0])
        assert not np.array_equal(observations, before)
        assert is_gone(worker)
        assert envs.step([0])[4]["steps"].tolist() == [1]


def test_a_reset_that_is_cut_short_is_done_again_with_its_seed():
    with vec(config_of(), 2, workers=1) as envs:
        os.kill(envs.call("pid")[0], signal.SIGKILL)
        observations, infos = envs.reset(seed=3)
        assert_same(observations, SyncVectorEnv([Walk] * 2).reset(seed=3)[0])
        assert infos["restarted"].all()
        assert not envs.step([0, 0])[3].any()


@pytest.mark.parametrize("executor", ["serial", "process"])
def test_an_env_whose_simulator_dies_is_rebuilt_alone(tmp_path, executor):
    with vec(config_of(length=50), 2, executor, workers=1 if executor == "process" else None) as envs:
        envs.reset(seed=0)
        envs.set_attr("fault", [once("server", tmp_path), None])
        *_, truncated, infos = envs.step([0, 0])
        assert truncated.tolist() == [True, False]
        assert infos["restart_cause"][0] == "env 0: the server is gone"
        assert envs.get_attr("steps") == (0, 1)
        envs.step([0, 0])
        assert envs.step([0, 0])[4]["steps"].tolist() == [1, 3]


def test_a_replacement_is_seeded_but_does_not_repeat_the_first_episode(tmp_path):
    def first_and_replacement():
        with vec(config_of(), 1, "serial") as envs:
            first, _ = envs.reset(seed=0)
            envs.set_attr("fault", [once("server", tmp_path)])
            envs.step([0])
            return first, envs.step([0])[0]

    first, replacement = first_and_replacement()
    assert not np.array_equal(first, replacement)
    assert_same(first_and_replacement()[1], replacement)


def test_restarts_back_off_and_are_bounded(monkeypatch):
    pauses = []
    monkeypatch.setattr(env_host.EnvHost, "pause", lambda self, seconds: pauses.append(seconds))
    envs = vec(config_of(fault="server"), 1, "serial", max_restarts=4, autoreset="same_step")
    envs.reset()
    for _ in range(4):
        assert envs.step([0])[3].all()
    for _ in range(2):
        with pytest.raises(SimulatorError, match=r"restarted 4 times .*the server is gone"):
            envs.step([0])
    assert pauses == [0.25, 0.5, 1.0]


def test_finishing_an_episode_clears_the_count_of_restarts(tmp_path):
    with vec(config_of(length=1), 1, "serial", max_restarts=1, autoreset="same_step") as envs:
        envs.reset()
        for _ in range(3):
            envs.set_attr("fault", [once("server", tmp_path)])
            assert envs.step([0])[4]["restarted"].all()
            assert "restarted" not in envs.step([0])[4]


def test_past_the_bound_the_error_shows_where_the_worker_crashed():
    envs = vec(config_of(fault="segfault"), 1, max_restarts=0)
    envs.reset()
    with pytest.raises(SimulatorError, match=r"(?s)SIGSEGV.*envs\.py\", line \d+ in step"):
        envs.step([0])


def test_an_exception_in_the_env_is_raised_with_the_workers_traceback_and_restarts_nothing(tmp_path):
    with vec(config_of(length=50), 2, workers=1) as envs:
        envs.reset()
        workers = envs.call("pid")
        envs.set_attr("fault", [once("bug", tmp_path), None])
        with pytest.raises(ZeroDivisionError, match=r"(?s)a bug in the env.*In the worker:.*in go_wrong"):
            envs.step([0, 0])
        assert envs.step([0, 0])[4]["steps"].tolist() == [1, 2]
        with pytest.raises(Exception, match="must pickle"):
            envs.call("evaluate", "[lambda: 0]")
        with pytest.raises(Exception, match="pickle"):
            envs.set_attr("fault", lambda: 0)
        assert envs.call("pid") == workers


@pytest.mark.parametrize(("fault", "error"), [("bug", ZeroDivisionError), ("segfault", SimulatorError)])
def test_an_env_that_cannot_be_built_raises_at_once_and_leaves_nothing(fault, error):
    children = set(psutil.Process().children())
    with pytest.raises(error, match="go_wrong"):
        vec(config_of(build_fault=fault), 1)
    assert set(psutil.Process().children()) <= children


def test_after_ctrl_c_in_a_step_a_reset_brings_the_envs_back(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with vec(config_of(), 2, workers=1) as envs:
        envs.reset()
        envs.set_attr("gate", str(tmp_path / "open"))
        previous = signal.signal(signal.SIGUSR2, interrupt)
        envs.call(
            "evaluate", "setattr(self, 'go_wrong', lambda fault: os.kill(os.getppid(), 12) if fault else 0)"
        )
        envs.set_attr("fault", ["signal", None])
        try:
            with pytest.raises(KeyboardInterrupt):
                envs.step([0, 0])
        finally:
            signal.signal(signal.SIGUSR2, previous)
        (tmp_path / "open").touch()
        assert_same(envs.reset(seed=1), SyncVectorEnv([Walk] * 2).reset(seed=1))


PARENT = """
import os, signal, sys, time
from tests.vector.envs import config_of
from tests.vector.support import vec
envs = vec(config_of(server=True, closed_file=sys.argv[1]), 2, workers=int(sys.argv[2]))
envs.reset()
print(*envs.call("pid"), *envs.call("evaluate", "self.server.pid"), flush=True)
sys.stdin.read()
"""


def start_parent(tmp_path, workers):
    (tmp_path / "tmp").mkdir()
    parent = subprocess.Popen(
        [sys.executable, "-c", PARENT, tmp_path / "closed", str(workers)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    return parent, [int(pid) for pid in parent.stdout.readline().split()]


def test_nothing_outlives_a_parent_that_is_killed(tmp_path):
    parent, pids = start_parent(tmp_path, 2)
    with parent:
        family = [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
        assert len(pids) == 4
        assert set(pids) < set(family)
        assert "/dev/shm" not in Path(f"/proc/{parent.pid}/maps").read_text()
        os.kill(pids[0], signal.SIGSTOP)
        parent.kill()
    eventually(lambda: all(map(is_gone, family)) and not any((tmp_path / "tmp").iterdir()))


def test_a_program_that_forgets_close_still_closes_its_envs(tmp_path):
    parent, pids = start_parent(tmp_path, 1)
    parent.communicate(timeout=60)
    assert parent.returncode == 0
    assert (tmp_path / "closed").exists()
    assert all(map(is_gone, pids))
