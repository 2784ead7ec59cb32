import os
import signal

import numpy as np
import pytest

from simdeck import ConfigError, make_vec
from tests.toys import toy
from tests.vector.drift import drift
from tests.vector.envs import config_of
from tests.vector.support import assert_same, vec


def gains_by_episode(envs, steps):
    """For each env, the push that a full action gave in each step of each episode."""
    seen = [[[]] for _ in range(envs.num_envs)]
    place = np.array([state[0] for state in envs.get_attr("state")])
    for _ in range(steps):
        observations, *_ = envs.step(np.ones((envs.num_envs, 1), np.float32))
        for env, episodes in enumerate(seen):
            if observations["steps"][env] == 0:
                episodes.append([])
            else:
                episodes[-1].append(round(float(observations["place"][env, 0] - place[env])))
        place = observations["place"][:, 0].copy()
    return [[set(each) for each in episodes if each] for episodes in seen]


@pytest.mark.parametrize(
    ("executor", "engine"), [("serial", "single"), ("serial", "batched"), ("process", "batched")]
)
def test_a_change_is_in_force_from_each_envs_next_reset(executor, engine):
    with vec(drift(engine=engine), 3, executor) as envs:
        envs.reset(seed=0)
        envs.configure({"env.gain": 5})
        for first, *later in gains_by_episode(envs, 16):
            assert first == {1}
            assert later == [{5}] * len(later) != []
        assert envs.batched == (engine == "batched")


def test_a_seeded_run_with_a_change_repeats_itself_and_no_episode():
    def first_places():
        with vec(drift() | {"seed": 4}, 2, "serial") as envs:
            places = [envs.reset()[0]["place"]]
            for gain in 2, 3:
                envs.configure([f"env.gain={gain}"])
                places.append(envs.reset()[0]["place"])
        return np.array(places)[..., 0]

    assert_same(places := first_places(), first_places())
    assert len(np.unique(places)) == places.size


def test_changes_add_up_over_each_envs_own_overrides_and_survive_a_restart():
    with vec(config_of(), 2, workers=1, overrides=[["env.length=3"], ["env.length=4"]]) as envs:
        envs.configure({"env.log_dir": "first"})
        envs.configure({"env.render_mode": "rgb_array"})
        os.kill(envs.call("pid")[0], signal.SIGKILL)
        assert envs.reset(seed=0)[1]["end"].tolist() == [3, 4]
        assert (envs.get_attr("log_dir"), envs.get_attr("render_mode")) == (
            ("first",) * 2,
            ("rgb_array",) * 2,
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env.width": 3}, "would change the observation space"),
        ({"wrappers": ["clip_action"]}, "would change the action space"),
        ({"env.gian": 3}, "did you mean gain"),
        ({"vector.num_envs": 3}, "only what is under env and wrappers"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    with vec(drift(), 2, "serial") as envs:
        with pytest.raises(ConfigError, match=message):
            envs.configure({"env.gain": 9} | change)
        envs.reset(seed=0)
        assert envs.get_attr("push") == (1, 1)


@pytest.mark.parametrize(
    ("wrapper", "batched"),
    [({"scale_reward": {"factor": 0}}, True), ({"gymnasium.wrappers:ClipReward": {"max_reward": 0}}, False)],
)
def test_a_new_wrapper_applies_from_the_next_reset(wrapper, batched):
    with vec(drift(), 2, "serial") as envs:
        envs.reset(seed=0)
        envs.step(np.ones((2, 1)))
        envs.configure({"wrappers": [wrapper]})
        envs.reset()
        assert (envs.batched, envs.step(np.ones((2, 1)))[1].tolist()) == (batched, [0, 0])


def test_normalisers_keep_their_statistics_and_a_game_its_lives():
    with make_vec(toy(wrappers=["normalize_reward", "episodic_life"], length=4, life_steps=2)) as envs:
        envs.reset(seed=0)
        envs.configure({"env.length": 50})
        lengths = []
        for _ in range(7):  # Two lives of two steps with a reset after each, and then one more step.
            envs.step([0])
            lengths += envs.get_attr("length")
        assert lengths == [4] * 5 + [50] * 2
        assert envs.get_attr("return_rms")[0].count == pytest.approx(5, abs=0.01)


def test_setting_an_option_that_the_env_does_not_keep_points_to_configure():
    with vec(drift(gain=1, fault=None), 1, "serial") as envs:
        with pytest.raises(ConfigError, match=r"configure\(\{'env.gain'"):
            envs.set_attr("gain", 2)
        envs.set_attr("fault", "kept")
        envs.set_attr("note", "new")
        assert envs.get_attr("fault") + envs.get_attr("note") == ("kept", "new")


def test_a_selection_reaches_only_its_envs_and_calls_no_method_unasked():
    with vec(config_of(), 3, "serial") as envs:
        assert envs.reset(options=[{"a": 1}, None, {"a": 3}])[1]["choice"]["a"].tolist() == [
            1,
            0,
            3,
        ]
        envs.select([2, 0]).set_attr("length", [7, 9])
        assert envs.get_attr("length") == (9, None, 7)
        (step,) = envs.select([1]).look_up("step")
        assert envs.get_attr("steps") == (0, 0, 0)
        step(0)
        assert envs.get_attr("steps") == (0, 1, 0)
