from contextlib import closing

import gymnasium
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

    workers = ["vector.workers=1"] if executor == "process" else []
    with vec_env(config, ["vector.num_envs=2", f"vector.executor={executor}", *workers]) as envs:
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


class Dial(Counter):
    """Starts at the step that its reset options name."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = (options or {}).get("start", 0)
        return self.frame(), {"seed": seed or -1}

    def add(self, steps, *, twice=False):
        self.t += steps * (1 + twice)
        return self.t


def reset_with(envs, options, seed=None):
    envs.set_options(options)
    seeds = seed and envs.seed(seed)
    return seeds, envs.reset(), list(envs.reset_infos), envs.reset(), envs.reset_infos


USES = {
    "spaces": lambda envs: (envs.num_envs, str(envs.observation_space), str(envs.action_space)),
    "render_mode": lambda envs: (envs.render_mode, envs.get_attr("render_mode", [2, 0]), envs.metadata),
    "pictures": lambda envs: (envs.env_method("add", 2, indices=1), envs.get_images(), envs.render()),
    "options for all": lambda envs: reset_with(envs, {"start": 3}, seed=5),
    "options for each": lambda envs: reset_with(envs, [{"start": 1}, {}, {"start": 4}]),
    "has_attr": lambda envs: (
        envs.step(np.zeros(3, int))[0],
        [envs.has_attr(name) for name in ("reset", "step", "length", "width", "action_masks")],
        envs.get_attr("t"),
    ),
    "get_attr of a method": lambda envs: (envs.get_attr("add", 1)[0](5), envs.get_attr("t")),
    "indices": lambda envs: [
        envs.env_method("add", 1, twice=True, indices=each) for each in (None, 1, -1, [2, 0], [], range(2))
    ],
    "an index twice": lambda envs: (envs.env_method("add", 1, indices=[1, 1]), envs.get_attr("t", [1, 0, 1])),
    "set_attr": lambda envs: [
        (envs.set_attr("note", value, each), envs.get_attr("note"))
        for value, each in ((0, None), ([1, 2, 3], None), ((4, 5), [0, 2]), (6, -1), (7, []))
    ],
    "env_is_wrapped": lambda envs: [
        envs.env_is_wrapped(kind, [0, 2])
        for kind in (gymnasium.wrappers.OrderEnforcing, gymnasium.wrappers.Autoreset)
    ],
    "step_async": lambda envs: (envs.step_async(np.arange(3)), envs.actions, envs.step_wait()[:3]),
    "a missing attribute": lambda envs: envs.get_attr("width"),
    "a missing method": lambda envs: envs.env_method("widen"),
    "an attribute as a method": lambda envs: envs.env_method("length"),
    "an index too large": lambda envs: envs.get_attr("t", 3),
}


@pytest.mark.parametrize("use", USES)
def test_each_method_and_attribute_is_as_dummy_vec_envs(use):
    from stable_baselines3.common.vec_env import DummyVecEnv

    def outcome(envs):
        envs.reset()
        try:
            return USES[use](envs)
        except (AttributeError, IndexError, TypeError) as error:
            return type(error)

    env = {"type": f"{__name__}:Dial", "render_mode": "rgb_array"}
    config = {"env": env, "wrappers": ["gymnasium.wrappers.OrderEnforcing"]}
    peer = DummyVecEnv([lambda: gymnasium.wrappers.OrderEnforcing(Dial(render_mode="rgb_array"))] * 3)
    with vec_env(config, ["vector.num_envs=3", "vector.executor=serial"]) as envs:
        np.testing.assert_equal(outcome(envs), outcome(peer))


def test_without_a_render_mode_it_warns_and_has_no_pictures():
    with vec_env(toy()) as envs, pytest.warns(UserWarning, match="render mode is None"):
        assert envs.get_images() == [None, None]


def test_each_agent_has_its_envs_picture_and_a_method_is_called_once_for_both():
    with vec_env(config_of("counter_team", render_mode="rgb_array")) as envs:
        envs.reset()
        assert len(envs.get_images()) == 4
        assert envs.get_attr("possible_agents", [1, 2]) == [["short", "long"]] * 2


@pytest.mark.parametrize("mask_in", ["info", "observation", "method"])
def test_sb3_contrib_finds_the_mask(mask_in):
    from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

    with vec_env(config_of("Doors", mask_in=mask_in, length=2)) as envs:
        envs.reset()
        assert is_masking_supported(envs)
        for _ in range(5):
            np.testing.assert_array_equal(masks := get_action_masks(envs), envs.get_attr("open"))
            envs.step(masks.argmax(axis=1))
