import gymnasium
import numpy as np
import pytest
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from simdeck import ConfigError, make
from simdeck.testing import check_env
from tests.toys import Team

CART_POLE = {"env": {"type": "gymnasium", "id": "CartPole-v1"}}


def aec_team():
    env = parallel_to_aec(Team())
    env.metadata["is_parallelizable"] = True
    return env


def test_a_gymnasium_env_gets_its_options_and_the_configs_seed():
    env = make(CART_POLE, ["seed=5", "env.max_episode_steps=1"])
    peer = gymnasium.make("CartPole-v1")
    np.testing.assert_array_equal(env.reset()[0], peer.reset(seed=5)[0])
    assert env.step(0)[3]
    np.testing.assert_array_equal(env.reset()[0], peer.reset()[0])


@pytest.mark.parametrize(
    ("override", "message"), [("env.id=CartPoel-v1", "CartPole"), ("env.pole=1", "pole")]
)
def test_a_wrong_id_or_option_is_bad_input(override, message):
    with pytest.raises(ConfigError, match=message):
        make(CART_POLE, [override])


def test_a_pettingzoo_env_keeps_every_promise():
    check_env({"env": {"type": "pettingzoo", "factory": "tests.toys:Team"}, "wrappers": ["grayscale"]})


def test_an_aec_env_becomes_parallel():
    env = make({"env": {"type": "pettingzoo", "factory": f"{__file__}:aec_team"}})
    assert isinstance(env, ParallelEnv)
    env.reset()
    assert env.step({"short": 0, "long": 0})[1] == {"short": 1, "long": 1}


def test_a_factory_of_something_else_is_refused():
    with pytest.raises(ConfigError, match="returned Counter"):
        make({"env": {"type": "pettingzoo", "factory": "tests.toys:Counter"}})
