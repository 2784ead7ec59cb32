import os
import signal
import subprocess
import sys

import pytest

from simdeck import ConfigError
from simdeck.config.vector import RayOptions
from tests.vector.envs import config_of
from tests.vector.support import eventually, is_gone, outcome, short, vec
from tests.vector.test_env import follow_gymnasium
from tests.vector.test_supervision import once

pytestmark = [pytest.mark.ray, pytest.mark.slow]
SHARE = {"address": "local", "num_cpus": 0.25}


@pytest.fixture(scope="class")
def cluster():
    import ray

    from simdeck.workers.executors.ray import connected

    with connected(RayOptions(address="local")):
        yield ray
    assert not ray.is_initialized()


def test_no_cluster_is_started_unless_the_address_is_local(monkeypatch):
    import ray

    addresses = []

    def find_no_cluster(address, **_):  # The real one would join any cluster on this machine.
        addresses.append(address)
        raise ConnectionError

    monkeypatch.setattr(ray, "init", find_no_cluster)
    with pytest.raises(ConfigError, match="found no cluster at auto"):
        vec(config_of(), 1, "ray")
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(ConfigError, match="would start a cluster"):
        vec(config_of(), 1, "ray")
    assert addresses == ["auto"]


@pytest.mark.usefixtures("cluster")
class TestOnALocalCluster:
    def test_actors_equal_gymnasium_step_for_step(self):
        follow_gymnasium("ray", "same_step", "nested", "nested", workers=2, ray=SHARE)

    @pytest.mark.parametrize("preset", ["nes_demo", "md_macro_fast", "carla_demo"])
    def test_a_run_gives_the_serial_results_and_videos(self, tmp_path, preset):
        config = {**short(preset, steps=10), "run": {"episodes": 4, "videos": 1, "policy": "scripted"}}
        spread = outcome(config, tmp_path / "ray", num_envs=2, executor="ray", workers=2, ray=SHARE)
        assert spread == outcome(config, tmp_path / "serial")
        videos = [(tmp_path / name / "videos/episode-0000.mp4").read_bytes() for name in ("ray", "serial")]
        assert videos[0] == videos[1]

    @pytest.mark.parametrize(
        ("fault", "cause"), [("kill", "was lost"), ("freeze", "did not answer within 5 s")]
    )
    def test_a_lost_actor_is_replaced_with_its_servers(self, tmp_path, fault, cause):
        with vec(config_of(length=50, server=True), 2, "ray", workers=2, timeout_s=5, ray=SHARE) as envs:
            envs.reset(seed=0)
            actors, servers = envs.call("pid"), envs.call("evaluate", "self.server.pid")
            envs.set_attr("fault", [once(fault, tmp_path), None])
            *_, truncated, infos = envs.step([0, 0])
            assert truncated.tolist() == infos["restarted"].tolist() == [True, False]
            assert cause in infos["restart_cause"][0]
            envs.step([0, 0])
            assert envs.step([0, 0])[4]["steps"].tolist() == [1, 3]
            eventually(lambda: is_gone(actors[0]) and is_gone(servers[0]))
        eventually(lambda: all(map(is_gone, [*actors, *servers])))

    @pytest.mark.parametrize("runtime", ["current", sys.executable])
    def test_a_run_plays_a_lost_episode_again(self, tmp_path, runtime):
        config = config_of(fault=list(once("kill", tmp_path)), fault_step=1)
        spread = outcome({**config, "runtime": runtime}, tmp_path / "ray", executor="ray", ray=SHARE)
        assert not (tmp_path / "fuse").exists()
        assert spread == outcome(config, tmp_path / "serial")

    def test_workers_reserve_what_they_ask_for(self, cluster):
        with vec(config_of(), 1, "ray", ray=SHARE) as envs:
            source = "__import__('ray').get_runtime_context().get_assigned_resources()"
            assert envs.call("evaluate", source) == ({"CPU": 0.25},)
            cores = cluster.cluster_resources()["CPU"]
            with pytest.raises(ConfigError, match=f"has {cores - 0.25:g} to spare"):
                vec(config_of(), 1, "ray", ray={**SHARE, "num_cpus": cores})
        with pytest.raises(ConfigError, match="1 workers need 64 GPU"):
            vec(config_of(), 1, "ray", ray={**SHARE, "num_gpus": 64})

    def test_another_program_joins_by_address_and_its_actors_end_when_it_is_killed(self, cluster, tmp_path):
        command = [sys.executable, "-c", JOINER, cluster.get_runtime_context().gcs_address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as program:
            actor, package = program.stdout.readline().split()
            os.kill(program.pid, signal.SIGKILL)
        assert "py_modules" in package
        eventually(lambda: is_gone(int(actor)))


JOINER = """
import os, sys, simdeck
from gymnasium.envs.classic_control import CartPoleEnv

@simdeck.ENV_REGISTRY.register("mine")
class Mine(CartPoleEnv):
    def where(self):
        return os.getpid(), simdeck.__file__

vector = {"executor": "ray", "ray": {"address": sys.argv[1], "num_cpus": 0}}
envs = simdeck.make_vec({"env": "mine", "vector": vector})
print(*envs.call("where")[0], flush=True)
sys.stdin.read()
"""
