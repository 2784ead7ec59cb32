import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence

import simdeck
import simdeck.wrappers
from tests.toys import toy

STACK = [{"frame_skip": {"skip": 2}}, "grayscale", {"time_limit": {"max_steps": 3}}]


def episode(env):
    with env:
        steps = [env.reset(seed=1), env.step(1)]
        while not any(steps[-1][2:4]):
            steps.append(env.step(1))
    return steps


@pytest.mark.parametrize(
    "config",
    [
        toy(),
        toy(wrappers=STACK) | {"seed": 3},
        toy(wrappers=["gymnasium.wrappers.RenderCollection"], render_mode="rgb_array"),
        {"env": {"type": "gymnasium", "id": "CartPole-v1"}, "wrappers": STACK[::2]},
    ],
)
@pytest.mark.parametrize(
    "make", [simdeck.make, lambda config: gymnasium.make("simdeck/config-v0", config=config)]
)
def test_a_spec_rebuilds_its_env_through_json_with_wrappers_added_by_hand(config, make):
    env = gymnasium.wrappers.ClipReward(simdeck.wrappers.ScaleReward(make(config), 2), 0, 5)
    rebuilt = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(episode(rebuilt), episode(env), exact=True)


def test_the_id_for_any_config_takes_a_file_keywords_and_a_number_of_envs(tmp_path):
    (tmp_path / "exp.yaml").write_text("env: tests.toys:Counter")
    assert (
        len(episode(gymnasium.make("simdeck:simdeck/config-v0", config=str(tmp_path / "exp.yaml"), length=2)))
        == 3
    )
    with gymnasium.make_vec(
        "simdeck/config-v0", 2, config=toy(), overrides=["vector.executor=serial"]
    ) as envs:
        assert envs.num_envs == 2
    with (
        simdeck.make_vec(toy(), ["vector={num_envs: 3, executor: serial}"]) as envs,
        gymnasium.make_vec(envs.spec) as again,
    ):
        assert again.num_envs == 3
    with pytest.raises(simdeck.ConfigError, match="needs a config"):
        gymnasium.make("simdeck/config-v0")


def test_an_unknown_keyword_is_a_type_error_and_a_config_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as raised:
        gymnasium.make("simdeck/nes_demo-v0", frameskip=4)
    assert isinstance(raised.value, simdeck.ConfigError)


def test_a_time_limit_shows_in_the_spec_as_gymnasiums_does():
    ours, theirs = (
        each(gymnasium.make("CartPole-v1"), 7)
        for each in (simdeck.wrappers.TimeLimit, gymnasium.wrappers.TimeLimit)
    )
    assert ours.spec == theirs.spec
    assert simdeck.make(toy(wrappers=STACK)).spec.max_episode_steps == 3
