"""Bad results, image layouts, forks and the main script, on the way through workers."""

import inspect
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from simdeck import BadResultError, ConfigError, make, make_vec
from simdeck.backend import is_channels_first
from simdeck.workers.env_slot import EnvSlot
from simdeck.workers.protocol import FOR_MANY, ON_LOSS
from simdeck.wrappers import FrameStack
from tests.toys import toy
from tests.vector.envs import config_of
from tests.vector.support import vec

GOOD = np.zeros(2, np.float32)
BAD_STEPS = {
    "the reward is nan, which is not finite": (GOOD, np.nan, False, False, {}),
    "the reward is None, which is not one number": (GOOD, None, False, False, {}),
    "the reward is array": (GOOD, np.ones(1), False, False, {}),
    "the observation has inf at .1.": (np.float32([0, np.inf]), 0, False, False, {}),
    "the observation is None": (None, 0, False, False, {}),
    "the observation is float32 .3,., but its space says float32 .2,.": (
        np.zeros(3, np.float32),
        0,
        False,
        False,
        {},
    ),
    "step returned 4 values": (GOOD, 0, False, {}),
}
MAIN_SCRIPT = """
import dataclasses, gymnasium, simdeck

@dataclasses.dataclass
class Note:
    text: str

class Noting(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed)[0], {"note": Note(options["note"].text + "!")}

config = {"env": "tests.toys:Counter", "wrappers": ["__main__:Noting"], "vector": {"workers": 1}}
with simdeck.make_vec(config) as envs:
    assert envs.reset(options={"note": Note("hello")})[1]["note"][0] == Note("hello!")
"""


class Spoilt(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, fault):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        return GOOD, {}

    def step(self, action):
        return BAD_STEPS[self.fault] if action else (GOOD + 3e38, 0, False, False, {})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("fault", BAD_STEPS)
def test_a_bad_result_names_the_env_and_the_step(fault):
    with vec({"env": {"type": f"{__name__}:Spoilt", "fault": fault}}, 2, "serial") as envs:
        envs.reset()
        envs.step([0, 0])
        with pytest.raises(BadResultError, match=f"env 1 .*Spoilt., at step 2 of its episode: {fault}"):
            envs.step([0, 1])


def test_every_request_has_a_rule_for_a_lost_env():
    methods = {
        name for name, _ in inspect.getmembers(EnvSlot, inspect.isfunction) if not name.startswith("_")
    }
    for_the_host = {"close", "has_episode", "may_join_batch", "prepare_reset", "wanted_config"}
    assert (methods | FOR_MANY) - ON_LOSS.keys() == {"reset_first", *for_the_host}


@pytest.mark.parametrize(
    ("between", "shape"),
    [
        ([], (12, 6, 8)),
        ([{"gymnasium.wrappers.RescaleObservation": {"min_obs": 0, "max_obs": 1}}], (12, 6, 8)),
        ([{"gymnasium.wrappers.ReshapeObservation": {"shape": (6, 8, 3)}}], (6, 8, 12)),
    ],
)
def test_an_images_layout_survives_other_wrappers(between, shape):
    assert make(toy(wrappers=["channels_first", *between, "frame_stack"])).reset()[0].shape == shape


def test_a_proxy_keeps_the_layout_sets_attributes_in_its_worker_and_starts_again_after_close():
    with make(toy(wrappers=["channels_first"]) | {"runtime": sys.executable}) as env:
        assert is_channels_first(env.observation_space)
        assert FrameStack(env, 4).reset(seed=5)[0].shape == (12, 6, 8)
        assert env.np_random_seed == 5
        env.length = 1
        env.close()
        with pytest.raises(ResetNeeded):
            env.step(0)
        env.reset()
        assert env.step(0)[2]


def test_a_forked_child_that_closes_its_copy_leaves_the_parents_envs_alone():
    with vec(config_of(), 1) as envs:
        envs.reset(seed=0)
        worker = envs.call("pid")
        if not (child := os.fork()):
            try:
                envs.close()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        assert "restarted" not in envs.step([0])[4]
        assert envs.call("pid") == worker
    with pytest.raises(ClosedEnvironmentError):
        envs.reset()


def test_what_the_main_script_defines_reaches_workers_and_comes_back():
    done = subprocess.run([sys.executable, "-c", MAIN_SCRIPT], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr


def test_an_unknown_gymnasium_id_points_to_imports():
    with pytest.raises(ConfigError, match="`imports`"):
        make_vec({"env": {"type": "gymnasium", "id": "Mine-v0"}})
