from contextlib import closing
from functools import partial

import numpy as np
import pytest

from simdeck import ConfigError
from tests.experiments.training.envs import config_of
from tests.toys import toy
from tests.vector.support import eventually

pytestmark = pytest.mark.ding


@pytest.fixture
def create():
    """Through DI-engine's own registry."""
    from ding.envs import get_env_cls
    from easydict import EasyDict

    from simdeck.integrations.ding import register_envs

    register_envs()
    return lambda **cfg: closing(get_env_cls(EasyDict(cfg))(EasyDict(cfg)))


def test_one_call_registers_envs_and_presets_and_a_second_does_no_harm():
    from ding.utils import ENV_REGISTRY

    from simdeck.integrations.ding import register_envs

    names = register_envs()
    assert {"nes", "nes_demo", "md_macro", "simdeck"} <= set(names) <= set(ENV_REGISTRY)
    assert register_envs() == names


@pytest.mark.parametrize("name", ["nes_demo", "md_macro"])
def test_di_engines_own_checks_pass(create, name):
    from ding.envs.env.env_implementation_check import check_all

    as_floats = ["wrappers=[inherit, scale]"] * (name == "nes_demo")  # DI-engine's check allows no bytes.
    with create(type=name, max_steps=8, overrides=as_floats) as env:
        check_all(env)


@pytest.mark.parametrize("manager", ["base", "subprocess"])
@pytest.mark.parametrize("name", ["nes_demo", "md_macro"])
def test_it_works_under_di_engines_managers(create, manager, name):
    from ding.envs import BaseEnvManager, SyncSubprocessEnvManager, get_vec_env_setting
    from easydict import EasyDict

    cfg = EasyDict(type=name, max_steps=8, collector_env_num=2, evaluator_env_num=1)
    env_class, settings, _ = get_vec_env_setting(cfg)
    manager_class = BaseEnvManager if manager == "base" else SyncSubprocessEnvManager
    envs = manager_class([partial(env_class, cfg=each) for each in settings], manager_class.default_config())
    with closing(envs):
        envs.seed(0)
        envs.launch()
        sums, finished = {0: 0.0, 1: 0.0}, set()
        while len(finished) < 2:
            assert all(each in envs.observation_space for each in envs.ready_obs.values())
            for number, step in envs.step({number: np.array([1]) for number in envs.ready_obs}).items():
                assert step.reward in envs.reward_space
                sums[number] += step.reward[0]
                if step.done:
                    assert step.info["eval_episode_return"] == pytest.approx(sums[number], abs=1e-5)
                    finished.add(number)
                    sums[number] = 0.0
        eventually(lambda: len(envs.ready_obs) == 2)  # The manager fails if it is closed during a reset.


def test_di_engines_own_pipeline_trains_on_it(create, tmp_path, monkeypatch):
    from ding.entry import serial_pipeline
    from easydict import EasyDict

    monkeypatch.chdir(tmp_path)
    env = {"config": config_of(), "collector_env_num": 2, "evaluator_env_num": 1}
    policy = {
        "model": {"obs_shape": 2, "action_shape": 2},
        "learn": {"batch_size": 8, "update_per_collect": 2},
    }
    main = EasyDict(exp_name="own", env={**env, "n_evaluator_episode": 1, "stop_value": 99}, policy=policy)
    kinds = EasyDict(env={"type": "simdeck"}, env_manager={"type": "base"}, policy={"type": "dqn"})
    serial_pipeline((main, kinds), max_env_step=32)
    assert list(tmp_path.glob("own/ckpt/iteration_*.pth.tar"))


@pytest.mark.parametrize(("dynamic", "kinds"), [(True, 2), (False, 1)])
def test_a_seed_repeats_and_only_a_dynamic_one_varies_the_episodes(create, dynamic, kinds):
    def cues():
        env.seed(3, dynamic_seed=dynamic)
        return [env.reset()[0] for _ in range(20)]

    with create(type="simdeck", config=config_of()) as env:
        assert cues() == cues()
        assert len(set(cues())) == kinds


def test_an_evaluator_gets_the_raw_return_of_a_whole_game(create):
    with create(type="simdeck", config=toy(wrappers=["episodic_life", "clip_reward"])) as env:
        env.seed(0, dynamic_seed=False)
        env.reset()
        steps = [env.step(env.random_action()) for _ in range(12)]
    assert [step.done for step in steps] == [False] * 11 + [True]
    assert steps[-1].info["eval_episode_return"] == sum(range(13))


def test_what_cannot_be_built_is_named(create):
    with pytest.raises(ConfigError, match="did you mean max_steps"):
        create(type="nes_demo", max_stps=1)
    with pytest.raises(ConfigError, match="needs `config`"):
        create(type="simdeck")
    with (
        create(type="simdeck", config=config_of("cue_team")) as env,
        pytest.raises(ConfigError, match="multi-agent"),
    ):
        env.reset()
