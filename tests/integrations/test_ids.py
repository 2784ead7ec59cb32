import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import simdeck


def test_an_id_with_its_module_needs_no_import():
    program = "import gymnasium; print(gymnasium.make('simdeck:simdeck/nes_demo-v0').reset()[0].shape)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout == "(60, 64, 1)\n", done.stderr


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "preset",
    [
        "nes_demo",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("md_macro_fast", "md_macro", "sc2_demo", "sc2_train")
        ),
    ],
)
def test_an_id_gives_what_make_gives(preset):
    results = []
    for build in (lambda: gymnasium.make(f"simdeck/{preset}-v0"), lambda: simdeck.make(preset)):
        with build() as env:
            env.action_space.seed(0)
            results.append([env.reset(seed=3)[0], *env.step(env.action_space.sample())[:4]])
    np.testing.assert_equal(*results)
    envs = gymnasium.make_vec(f"simdeck/{preset}-v0")
    try:
        assert envs.reset(seed=3)[0] in envs.observation_space
    finally:
        envs.close()


def test_keywords_are_options_and_gymnasiums_own_work_too():
    keywords = {"overrides": ["wrappers.resize.width=32"], "max_steps": 8, "render_mode": "rgb_array_list"}
    with gymnasium.make("simdeck/nes_demo-v0", **keywords) as env:
        assert env.reset()[0].shape == (60, 32, 1)
        assert [env.step(0)[3] for _ in range(2)] == [False, True]
        assert [frame.shape for frame in env.render()] == [(224, 256, 3)] * 3
        gymnasium.make(env.spec).close()
    with pytest.raises(simdeck.ConfigError, match="did you mean max_steps"):
        gymnasium.make("simdeck/nes_demo-v0", max_stps=8)


@pytest.mark.parametrize("mode", [None, "sync"])
def test_make_vec_takes_a_count_and_a_time_limit(mode):
    keywords = {"max_episode_steps": 2, "overrides": ["vector.executor=serial"]}
    envs = gymnasium.make_vec("simdeck/nes_demo-v0", 3, mode, **keywords)
    try:
        assert envs.reset(seed=0)[0].shape == (3, 60, 64, 1)
        assert [envs.step(np.zeros(3, int))[3].tolist() for _ in range(2)] == [[False] * 3, [True] * 3]
    finally:
        envs.close()


def test_a_multi_agent_preset_is_refused_with_the_way_out():
    with pytest.raises(simdeck.ConfigError, match=r"use simdeck\.make\('sc2_1v1'\)"):
        gymnasium.make("simdeck/sc2_1v1-v0")
