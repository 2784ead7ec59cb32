import numpy as np
import pytest
from gymnasium import spaces

from simdeck import ConfigError
from simdeck.integrations.old_gym import make_old_gym
from tests.experiments.training.envs import config_of
from tests.toys import toy


@pytest.mark.parametrize(
    ("options", "flag"),
    [({"length": 2}, None), ({"max_steps": 2}, True), ({"length": 2, "max_steps": 2}, False)],
)
def test_a_step_has_four_values_and_info_tells_the_endings_apart(options, flag):
    with make_old_gym(toy(**options)) as env:
        assert env.reset().shape == (6, 8, 3)
        assert env.step(0)[1:3] == (1.0, False)
        observation, reward, done, info = env.step(0)
        assert (observation.max(), reward, done) == (2, 2.0, True)
        assert info.get("TimeLimit.truncated") is flag
        assert env.actions == [0, 0]


def test_a_seed_fixes_the_episodes_after_it_without_making_them_alike():
    def cues():
        env.seed(np.int64(5))
        return [env.reset()[0] for _ in range(20)]

    with make_old_gym(config_of()) as env:
        first = cues()
        assert first == cues()
        assert set(first) == {0, 1}


def test_a_loop_written_for_macad_gym_runs():
    with make_old_gym(config_of("counter_team")) as env:
        names, seen = list(env.reset()), []
        assert names == list(env.action_space.spaces) == ["short", "long"]
        dones = {"__all__": False}
        while not dones["__all__"]:
            _, _, dones, infos = env.step(dict.fromkeys(names, 0))
            seen.append(dones)
    assert seen[1:] == [
        {"short": True, "long": False, "__all__": False},
        {"long": False, "__all__": False},
        {"long": True, "__all__": True},
    ]
    assert infos["long"]["TimeLimit.truncated"]


def test_rendering_needs_the_mode_that_the_env_was_made_with():
    with make_old_gym(toy(render_mode="rgb_array")) as env:
        env.reset()
        assert env.render(mode="rgb_array").shape == (33, 47, 3)
        with pytest.raises(ValueError, match="cannot render as human"):
            env.render("human")


@pytest.mark.ding
def test_the_old_gyms_own_wrappers_take_it():
    import gym

    env = gym.wrappers.TimeLimit(gym.wrappers.FlattenObservation(make_old_gym(config_of(sees="both"))), 2)
    assert env.reset() in env.observation_space
    assert [env.step(env.action_space.sample())[2] for _ in range(2)] == [False, True]
    env.close()


@pytest.mark.ding
def test_a_converted_space_holds_the_same_values():
    from simdeck.integrations.gym_spaces import to_gym

    parts = [spaces.Box(-1, 2, (3,)), spaces.Discrete(4), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)]
    space = spaces.Dict([("z", spaces.Tuple(parts)), ("a", parts[1])], seed=0)
    old = to_gym(space)
    assert list(old.spaces) == ["z", "a"]
    assert all(space.sample() in old and old.sample() in space for _ in range(20))
    with pytest.raises(ConfigError, match="no space like"):
        to_gym(spaces.Text(3))
