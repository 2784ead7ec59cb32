import runpy
from importlib.metadata import distribution

import numpy as np
import pytest

from simdeck import ConfigError, make
from simdeck.integrations.safety import make_safety_gym
from tests.toys import toy

OFF_THE_ROAD = np.float32([1, 1])


def episode(env):
    with env:
        env.reset(seed=0)
        steps = [env.step(OFF_THE_ROAD)]
        while not (steps[-1][-3] or steps[-1][-2]):
            steps.append(env.step(OFF_THE_ROAD))
    return [step[1:-1] for step in steps]


def test_the_cost_comes_after_the_reward():
    *earlier, last = episode(make_safety_gym("metadrive_fast", ["env.out_of_road_cost=7"]))
    assert ({step[1] for step in earlier}, last) == ({0}, (-40, 7, True, False))


@pytest.mark.train
def test_safety_gymnasiums_own_wrappers_give_the_same_steps_and_take_ours():
    file = distribution("safety-gymnasium").locate_file("safety_gymnasium/wrappers/gymnasium_conversion.py")
    theirs = runpy.run_path(str(file))  # The package itself imports only under Gymnasium 0.28.
    assert episode(make_safety_gym("metadrive_fast")) == episode(
        theirs["Gymnasium2SafetyGymnasium"](make("metadrive_fast"))
    )
    with pytest.warns(UserWarning, match="already contains a cost"):
        back = episode(theirs["SafetyGymnasium2Gymnasium"](make_safety_gym("metadrive_fast")))
    assert back == episode(make("metadrive_fast"))


def test_an_env_with_no_cost_or_with_several_agents_is_refused():
    with pytest.raises(ConfigError, match="single-agent"):
        make_safety_gym(toy("Team"))
    with make_safety_gym(toy()) as env:
        env.reset()
        with pytest.raises(ConfigError, match=r"gives no info\['cost'\]"):
            env.step(0)
