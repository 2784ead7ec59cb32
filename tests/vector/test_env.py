import copy
import os

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from simdeck import ENV_REGISTRY, ConfigError, SimulatorError
from simdeck.api import make_vec
from simdeck.registry import EnvRecord
from tests.vector.envs import Walk, config_of
from tests.vector.support import assert_same, vec

MODES = ["next_step", "same_step", "disabled"]
SPACES = [("box", "discrete"), ("image", "box"), ("nested", "nested"), ("text", "discrete")]


def follow_gymnasium(executor, mode, observations, actions, **options):
    peer = SyncVectorEnv(
        [lambda: Walk(observations, actions)] * 3, autoreset_mode=AutoresetMode[mode.upper()]
    )
    with vec(
        config_of(observations=observations, actions=actions), 3, executor, autoreset=mode, **options
    ) as envs:
        for name in ("observation_space", "action_space", "single_observation_space", "metadata", "num_envs"):
            assert getattr(envs, name) == getattr(peer, name)
        assert_same(envs.reset(seed=7, options={"map": 1}), peer.reset(seed=7, options={"map": 1}))
        peer.action_space.seed(0)
        for _ in range(25):
            batch = peer.action_space.sample()
            expected = peer.step(batch)
            assert_same(envs.step(batch), expected)
            if mode == "disabled" and (over := expected[2] | expected[3]).any():
                assert_same(
                    envs.reset(options={"reset_mask": over}), peer.reset(options={"reset_mask": over})
                )
        assert_same(envs.reset(seed=[3, None, 1]), peer.reset(seed=[3, None, 1]))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("observations", "actions"), SPACES)
def test_serial_equals_gymnasium_step_for_step(mode, observations, actions):
    follow_gymnasium("serial", mode, observations, actions)


@pytest.mark.parametrize(
    ("mode", "observations", "actions", "workers"),
    [
        ("next_step", "box", "discrete", 2),
        ("same_step", "nested", "nested", 1),
        ("disabled", "image", "box", 1),
        ("same_step", "text", "discrete", 1),
    ],
)
def test_workers_equal_gymnasium_step_for_step(mode, observations, actions, workers):
    follow_gymnasium("process", mode, observations, actions, workers=workers)


@pytest.fixture(scope="module", params=["serial", "process"])
def envs(request):
    config = config_of(observations="image", actions="box", length=100, render_mode="rgb_array")
    with vec(config, 2, request.param, workers=None if request.param == "serial" else 2) as envs:
        yield envs


def new_peer():
    return SyncVectorEnv([lambda: Walk("image", "box", 100)] * 2)


ACTIONS = np.array([[0.1, 0.2], [0.3, 0.4]], np.float32)


@pytest.mark.parametrize("keep", [lambda batch: batch, lambda batch: batch[1, ::2].T, memoryview])
def test_observations_that_are_kept_are_never_overwritten(envs, keep):
    envs.reset(seed=0)
    kept = []
    for _ in range(10):
        view = keep(envs.step(ACTIONS)[0])
        kept.append((view, np.array(view)))
    for view, snapshot in kept:
        np.testing.assert_array_equal(view, snapshot)


def test_large_batches_are_not_copied_while_the_caller_lets_go_of_them(envs):
    observations, _ = envs.reset(seed=0)
    for _ in range(10):
        observations = envs.step(ACTIONS)[0]
        assert not observations.flags.owndata


def test_changing_a_batch_in_place_does_not_show_in_a_partial_reset(envs):
    envs.reset(seed=0)
    observations = envs.step(ACTIONS)[0]
    expected = observations[1].copy()
    observations[:] = 0
    options = {"reset_mask": np.array([True, False])}
    np.testing.assert_array_equal(envs.reset(options=options)[0][1], expected)
    assert "reset_mask" in options


def test_actions_of_another_dtype_reach_the_env_unrounded(envs):
    peer, actions = new_peer(), np.array([[0.1, 1 / 3], [0.7, 0.9]])
    envs.reset(seed=1), peer.reset(seed=1)
    assert_same(envs.step(actions), peer.step(actions))
    assert_same(envs.step(actions.tolist()), peer.step(actions))


def test_a_batch_of_the_wrong_shape_is_refused_and_changes_nothing(envs):
    peer = new_peer()
    envs.reset(seed=1), peer.reset(seed=1)
    with pytest.raises(ValueError, match=r"shape \(2, 2\), not \(2,\)"):
        envs.step(ACTIONS[0])
    assert_same(envs.step(ACTIONS), peer.step(ACTIONS))


def test_call_and_attributes_reach_each_env(envs):
    envs.reset(seed=[5, 9])
    assert envs.call("evaluate", "self.length + 1") == (101, 101)
    assert envs.np_random_seed == (5, 9)
    envs.set_attr("steps", [1, 2])
    assert envs.get_attr("steps") == (1, 2)
    assert [frame[0, 0, 0] for frame in envs.render()] == [20, 40]
    with pytest.raises(AttributeError, match="nothing"):
        envs.get_attr("nothing")
    with pytest.raises(ValueError, match="2 envs, but 3 values"):
        envs.set_attr("steps", [1, 2, 3])


def test_each_env_sees_its_own_steps_through_send_and_receive(envs):
    peer = new_peer()
    envs.reset(seed=2), peer.reset(seed=2)
    assert_same(envs.step(ACTIONS), peer.step(ACTIONS))
    expected, counts = [peer.step(ACTIONS) for _ in range(12)], [0, 0]
    envs.send(ACTIONS)
    for _ in range(12):
        (env,), observations, rewards, _, _, infos = envs.receive(1)
        np.testing.assert_array_equal(observations[0], expected[counts[env]][0][env])
        assert rewards[0] == expected[counts[env]][1][env]
        counts[env] += 1
        assert infos["steps"].tolist() == [counts[env] + 1]
        envs.send(ACTIONS[[env]], [env])
    assert envs.receive()[0].tolist() == [0, 1]


def test_misuse_of_send_and_receive_is_named(envs):
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="cannot receive 1 envs when 0"):
        envs.receive(1)
    with pytest.raises(ValueError, match="different numbers from 0 to 1"):
        envs.send(ACTIONS, [1, 1])
    envs.send(ACTIONS[:1], [1])
    for call in (lambda: envs.step(ACTIONS), lambda: envs.send(ACTIONS), envs.render):
        with pytest.raises(RuntimeError, match=r"envs \[1\] have been sent actions"):
            call()
    assert_same(envs.reset(seed=4), new_peer().reset(seed=4))


def test_receive_does_not_wait_for_a_slow_env(tmp_path):
    with vec(config_of(length=100), 2, workers=2) as envs:
        envs.reset(seed=0)
        envs.set_attr("gate", [str(tmp_path / "open"), None])
        envs.send([0, 0])
        for _ in range(3):
            assert envs.receive(1)[0].tolist() == [1]
            envs.send([0], [1])
        (tmp_path / "open").touch()
        assert envs.receive(2)[-1]["steps"].tolist() == [1, 4]


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_send_and_receive_autoreset_as_step_does(mode):
    peer = SyncVectorEnv([Walk] * 2, autoreset_mode=AutoresetMode[mode.upper()])
    with vec(config_of(), 2, "serial", autoreset=mode) as envs:
        envs.reset(seed=0), peer.reset(seed=0)
        for _ in range(20):
            envs.send([1, 2])
            assert_same(envs.receive()[1:], peer.step(np.array([1, 2])))


def test_gymnasiums_vector_wrappers_work_on_it():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(vec(config_of(length=2), 2, "serial"))
    envs.reset(seed=0)
    first, second = envs.step([0, 0]), envs.step([0, 0])
    np.testing.assert_allclose(second[4]["episode"]["r"], first[1] + second[1])
    envs.close()


def test_a_fraction_is_not_rounded_into_a_discrete_action():
    with vec(config_of(), 2, "serial") as envs:
        envs.reset(seed=0)
        with pytest.raises(ValueError, match=r"1\.5 is not an action"):
            envs.step([1.5, 1.5])


def test_an_observation_that_would_be_broadcast_is_refused():
    with vec(config_of(), 1, "serial") as envs:
        envs.set_attr("observation_space", gymnasium.spaces.Box(0, 1, (1,)))
        with pytest.raises(ValueError, match=r"float32 \(1,\), but its space says float32 \(3,\)"):
            envs.reset()


def test_stepping_out_of_turn_is_a_clear_error():
    with vec(config_of(length=1), 2, "serial", autoreset="disabled") as envs:
        with pytest.raises(ResetNeeded, match="reset all the envs first"):
            envs.step([0, 0])
        envs.reset()
        envs.step([0, 0])
        with pytest.raises(ResetNeeded, match=r"envs \[0, 1\] are over"):
            envs.step([0, 0])
    envs.close()
    with pytest.raises(SimulatorError, match="closed"):
        envs.reset()


def test_the_configs_seed_gives_each_env_its_own():
    with vec({**config_of(), "seed": 10}, 3, "serial") as envs:
        assert_same(envs.reset(), SyncVectorEnv([Walk] * 3).reset(seed=10))


def test_envs_take_the_lists_of_overrides_in_turn():
    with vec(config_of(length=9), 3, "serial", overrides=[[], ["env.length=4"]]) as envs:
        assert envs.get_attr("length") == (9, 4, 9)


def test_a_file_in_an_envs_overrides_is_relative_to_the_config(tmp_path):
    (tmp_path / "my.logs").mkdir()
    file = tmp_path / "exp.yaml"
    file.write_text("env: tests.vector.envs:Walk\nvector: {overrides: [[env.log_dir=my.logs]]}")
    with make_vec(file) as envs:
        assert envs.get_attr("log_dir") == (str(tmp_path / "my.logs"),)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([[], ["env.lenght=4"]], "vector.overrides.1: .*lenght"),
        ([[], ["env.observations=image"]], r"one observation space; env 0 has Box.* env 1 has Box\(0, 255"),
        ([[], [], []], "3 lists, but num_envs is 2"),
        ([["seed=1"]], "under env, wrappers or runtime"),
    ],
)
def test_overrides_that_cannot_work_are_refused(overrides, message):
    with pytest.raises(ConfigError, match=message):
        vec(config_of(), 2, "serial", overrides=overrides)


def test_each_env_logs_to_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setitem(ENV_REGISTRY._known(), "logging", EnvRecord(target=Walk, log_option="log_dir"))
    config = {"env": {"type": "logging", "log_dir": str(tmp_path)}}
    untouched = copy.deepcopy(config)
    with vec(config, 2, "serial") as envs:
        assert envs.get_attr("log_dir") == (str(tmp_path / "env-0"), str(tmp_path / "env-1"))
    assert config == untouched
    with vec(config_of(log_dir=str(tmp_path)), 2, "serial") as envs:  # Its record declares no log option.
        assert envs.get_attr("log_dir") == (str(tmp_path),) * 2


def test_one_env_runs_here_by_default():
    with make_vec(config_of()) as envs:
        assert envs.call("pid") == (os.getpid(),)
