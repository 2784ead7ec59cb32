import pytest

from simdeck import SimulatorError
from simdeck.experiments.run import run
from tests.vector.envs import config_of
from tests.vector.support import outcome


@pytest.mark.parametrize("name", ["Walk", "Relay"])
def test_results_do_not_depend_on_the_envs_or_the_workers(tmp_path, name):
    config = {**config_of(name), "run": {"episodes": 7, "videos": 2}}
    alone = outcome(config, tmp_path / "alone")
    assert outcome(config, tmp_path / "serial", num_envs=9, executor="serial") == alone
    assert outcome(config, tmp_path / "process", num_envs=3, workers=1) == alone
    for video in ("videos/episode-0000.mp4", "videos/episode-0001.mp4"):
        assert (tmp_path / "process" / video).read_bytes() == (tmp_path / "alone" / video).read_bytes()


@pytest.mark.parametrize(("fault", "executor"), [("server", "serial"), ("segfault", "process")])
def test_an_interrupted_episode_is_played_again_and_counted_once(tmp_path, fault, executor):
    fuse = tmp_path / "fuse"
    fuse.touch()
    config = {**config_of(fault=[fault, str(fuse)], fault_step=1), "run": {"episodes": 6, "videos": 6}}
    workers = 1 if executor == "process" else None
    disturbed = outcome(config, tmp_path / "disturbed", num_envs=2, executor=executor, workers=workers)
    assert not fuse.exists()
    assert disturbed == outcome(config, tmp_path / "calm")


def test_an_episode_that_always_crashes_ends_the_run(tmp_path):
    with pytest.raises(SimulatorError, match="restarted 1 times"):
        outcome(config_of(fault="server"), tmp_path, max_restarts=1)


def test_a_bug_in_the_env_ends_the_run_at_once(tmp_path):
    with pytest.raises(ZeroDivisionError):
        outcome(config_of(fault="bug"), tmp_path)


@pytest.mark.parametrize("num_envs", [2, 3, 5])
def test_episodes_take_the_lists_of_overrides_in_turn(tmp_path, num_envs):
    vector = {"num_envs": num_envs, "executor": "serial", "overrides": [["env.length=1"], ["env.length=9"]]}
    steps = {}
    run(
        {**config_of(), "vector": vector, "run": {"episodes": 5}},
        out=tmp_path,
        on_episode=lambda result: steps.update({result.episode: result.steps}),
    )
    assert steps == {0: 1, 1: 9, 2: 1, 3: 9, 4: 1}
