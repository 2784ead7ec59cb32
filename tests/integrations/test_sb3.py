from contextlib import closing

import numpy as np
import pytest

from tests.experiments.training.envs import Cue, config_of
from tests.toys import Counter, toy

pytestmark = pytest.mark.train
TWO = ["vector.num_envs=2", "vector.executor=serial"]


def vec_env(config, overrides=TWO):
    from simdeck.integrations.sb3 import make_vec_env

    return closing(make_vec_env(config, overrides))


@pytest.mark.parametrize(
    ("config", "build"),
    [
        (config_of(sees="both", length=3), lambda: Cue("both", length=3)),
        (toy(max_steps=3), lambda: Counter(max_steps=3)),
    ],
)
@pytest.mark.parametrize("executor", ["serial", "process"])
def test_it_gives_what_sb3s_own_vec_env_gives(config, build, executor):
    from stable_baselines3.common.env_util import make_vec_env

    def play(envs):
        envs.seed(7)
        results = [envs.reset(), *(envs.step(np.array([0, 1])) for _ in range(7)), envs.reset_infos]
        for *_, infos in results[1:-1]:
            for info in infos:
                info.get("episode", {}).pop("t", None)
        return results

    with vec_env(config, ["vector.num_envs=2", "vector.workers=1", f"vector.executor={executor}"]) as envs:
        np.testing.assert_equal(play(envs), play(make_vec_env(build, 2)))


def test_evaluate_policy_sees_raw_returns_of_whole_games():
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy

    with vec_env(toy(wrappers=["episodic_life", "clip_reward", "flatten"])) as envs:
        assert evaluate_policy(PPO("MlpPolicy", envs), envs, 4) == (sum(range(13)), 0)


def test_sb3_wraps_and_learns_from_a_preset_as_it_is():
    from stable_baselines3 import A2C
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    with vec_env("nes_demo") as envs:
        model = A2C("CnnPolicy", VecNormalize(VecFrameStack(envs, 2), norm_obs=False)).learn(10)
    assert (model.observation_space.shape, model.num_timesteps) == ((2, 60, 64), 10)


def test_an_agent_that_waits_is_idle():
    with vec_env(config_of("counter_team"), ["vector.num_envs=1"]) as envs:
        envs.reset()
        _, rewards, dones, infos = zip(*(envs.step(np.zeros(2, int)) for _ in range(5)), strict=True)
    assert np.transpose(rewards).tolist() == [[1, 2, 0, 0, 1], [1, 2, 3, 4, 1]]
    assert np.transpose(dones).tolist() == [[0, 1, 1, 1, 0], [0, 0, 0, 1, 0]]
    assert ["idle" in short for short, _ in infos] == [False, False, True, True, False]
    assert [info["episode"]["r"] for step in infos for info in step if "episode" in info] == [3, 10]


def test_attributes_methods_and_pictures_reach_the_envs():
    with vec_env(toy(render_mode="rgb_array")) as envs:
        envs.reset()
        envs.set_attr("length", 1, indices=1)
        assert envs.get_attr("length") == [12, 1]
        assert envs.has_attr("length")
        assert not envs.has_attr("width")
        assert envs.env_method("info") == [{"lives": 3}, {"lives": 1}]
        assert envs.render().shape == (2 * 33, 47, 3)
        with pytest.raises(ValueError, match="leave out `indices`"):
            envs.env_method("info", indices=0)
