import numpy as np
import pytest

from simdeck import ConfigError
from tests.vector.envs import config_of
from tests.vector.support import vec

RELAY = config_of("Relay")
ACTIONS = np.array([1, 2, 1] * 2)


@pytest.mark.parametrize("executor", ["serial", "process"])
def test_each_agent_has_a_row_and_the_mask_shows_who_acts_next(executor):
    with vec(RELAY, 2, executor, workers=1 if executor == "process" else None) as envs:
        assert (envs.num_envs, envs.env_count, envs.agents) == (6, 2, ("early", "steady", "late"))
        observations, infos = envs.reset(seed=0)
        assert observations[3:].tolist() == [[10, 1], [20, 1], [1, 1]]
        assert infos["live"].tolist() == [True, True, False] * 2
        assert infos["name"].tolist() == ["early", "steady", None] * 2
        expected = [
            # Observed step, rewards, terminated, truncated, live.
            ([2, 2, 2], [1, 2, 0], [0, 0, 0], [0, 0, 0], [1, 1, 1]),
            ([3, 3, 3], [1, 2, 1], [1, 0, 0], [0, 0, 0], [0, 1, 1]),
            ([3, 4, 4], [0, 2, 1], [0, 0, 0], [0, 0, 0], [0, 1, 1]),
            ([3, 5, 5], [0, 2, 1], [0, 1, 0], [0, 0, 1], [0, 0, 0]),
            ([1, 1, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0], [1, 1, 0]),
        ]
        for columns in expected:
            observations, *middle, infos = envs.step(ACTIONS)
            assert observations in envs.observation_space
            found = [observations[:, 1], *middle, infos["live"]]
            assert [column.tolist() for column in found] == [column * 2 for column in columns]


def test_same_step_gives_each_agent_its_final_observation_when_it_ends():
    with vec(RELAY, 1, "serial", autoreset="same_step") as envs:
        envs.reset()
        steps = [envs.step(ACTIONS[:3]) for _ in range(4)]
    assert steps[1][4]["_final_obs"].tolist() == [True, False, False]
    observations, _, terminated, _, infos = steps[3]
    assert terminated.tolist() == [False, True, False]
    assert [final if final is None else final.tolist() for final in infos["final_obs"]] == [
        None,
        [20, 5],
        [30, 5],
    ]
    assert infos["final_info"]["steps"].tolist() == [0, 4, 4]
    assert observations[:, 1].tolist() == [1, 1, 1]
    assert infos["live"].tolist() == [True, True, False]


def test_send_and_receive_move_whole_envs():
    with vec(RELAY, 2, "serial") as envs:
        envs.reset()
        envs.send([2, 1, 0], [1])
        env_ids, _, rewards, _, _, infos = envs.receive(1)
    assert (env_ids.tolist(), rewards.tolist(), infos["live"].tolist()) == ([1], [2, 1, 0], [True] * 3)


def test_a_lost_env_truncates_only_its_live_agents():
    with vec(RELAY, 2, "serial") as envs:
        envs.reset()
        envs.step(ACTIONS), envs.step(ACTIONS)
        envs.set_attr("fault", ["server", None])
        _, rewards, _, truncated, infos = envs.step(ACTIONS)
    assert truncated.tolist() == [False, True, True, False, False, False]
    assert infos["live"].tolist() == [False, False, False, False, True, True]
    assert rewards.tolist() == [0, 0, 0, 0, 2, 1]


def test_a_reset_mask_must_take_all_of_an_envs_agents():
    with vec(RELAY, 2, "serial") as envs:
        envs.reset()
        envs.step(ACTIONS)
        with pytest.raises(ValueError, match="all of an env's agents or none"):
            envs.reset(options={"reset_mask": np.arange(6) == 0})
        observations, _ = envs.reset(options={"reset_mask": np.arange(6) < 3})
    assert observations[:, 1].tolist() == [1, 1, 1, 2, 2, 2]


def test_attributes_reach_the_env_under_its_wrappers():
    with vec({**RELAY, "wrappers": [{"time_limit": {"max_steps": 50}}]}, 1, "serial") as envs:
        envs.reset()
        envs.set_attr("steps", 7)
        assert envs.call("state")[0].tolist() == [7]


def test_agents_with_different_spaces_are_refused():
    with pytest.raises(
        ConfigError, match=r"early of env 0 has Discrete\(3\), but late of env 0 has Discrete\(4\)"
    ):
        vec(config_of("Relay", unequal=True), 1, "serial")
