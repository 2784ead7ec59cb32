from contextlib import closing

import pytest
from pettingzoo.test import api_test

from simdeck import ConfigError
from simdeck.integrations.aec import make_aec
from tests.experiments.training.envs import config_of


def test_agents_take_turns_and_each_gets_its_own_rewards():
    returns = {"short": 0, "long": 0}
    with closing(make_aec(config_of("counter_team"))) as env:
        env.reset(seed=0)
        for agent in env.agent_iter():
            _, reward, terminated, truncated, _ = env.last()
            returns[agent] += reward
            env.step(None if terminated or truncated else 0)
    assert returns == {"short": 1 + 2, "long": 1 + 2 + 3 + 4}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")  # Its advice on names and spaces.
def test_carla_passes_pettingzoos_own_check():
    with closing(make_aec("carla_demo", ["env.max_steps=5"])) as env:
        api_test(env, num_cycles=10)


def test_a_single_agent_env_is_refused():
    with pytest.raises(ConfigError, match="use make"):
        make_aec(config_of())
