"""Wrappers against their counterparts in Gymnasium, and their signatures against their options."""

import inspect
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium import wrappers as theirs
from gymnasium.utils.env_checker import data_equivalence

from simdeck import WRAPPER_REGISTRY, BadResultError, ConfigError, make
from simdeck import wrappers as ours
from simdeck.config.tree import plain
from tests.toys import Counter, Replay, Team, toy

SHARED = [
    record.target for record in WRAPPER_REGISTRY.records().values() if record.target in vars(ours).values()
]
PAIRS = {
    "clip_action": (ours.ClipAction, theirs.ClipAction),
    "rescale_action": (
        lambda env: ours.RescaleAction(env, -4, 4),
        lambda env: theirs.RescaleAction(env, np.float32(-4), np.float32(4)),
    ),
    "clip_reward": (lambda env: ours.ClipReward(env, -2, 0), lambda env: theirs.ClipReward(env, -2, 0)),
    "flatten": (ours.Flatten, theirs.FlattenObservation),
    "time_limit": (lambda env: ours.TimeLimit(env, 4), lambda env: theirs.TimeLimit(env, 4)),
    "normalize_observation": (lambda env: ours.NormalizeObservation(env, 1e9), theirs.NormalizeObservation),
    "normalize_reward": (lambda env: ours.NormalizeReward(env, 1e9), theirs.NormalizeReward),
    "episode_stats": (
        lambda env: ours.EpisodeStats(env, 2, "game"),
        lambda env: theirs.RecordEpisodeStatistics(env, 2, "game"),
    ),
}
# The manual names these differences.
LACKING = {"func", "discounted_reward", "min_reward", "max_reward"}
CLOCKS = {"time_queue", "episode_start_time"}


def pendulum():
    return gymnasium.make("Pendulum-v1", max_episode_steps=6)


def assert_close(found, expected, name):
    if hasattr(expected, "var") and hasattr(expected, "count"):
        found, expected = (
            [each.count, *np.ravel(each.mean), *np.ravel(each.var)] for each in (found, expected)
        )
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), 1e-3, 1e-3, err_msg=name)


@pytest.mark.parametrize("name", PAIRS)
def test_a_wrapper_has_its_counterparts_results_and_attributes(name):
    env, peer = (wrap(pendulum()) for wrap in PAIRS[name])
    assert_close(env.reset(seed=0)[0], peer.reset(seed=0)[0], "reset")
    for push in np.linspace(-3, 3, 6, dtype=np.float32)[:, None]:
        found, expected = env.step(push), peer.step(push)
        for position in range(4):
            assert_close(found[position], expected[position], f"step[{position}]")
        assert expected[4].keys() <= found[4].keys()
    own = set(dir(peer)) - set(dir(gymnasium.Wrapper(pendulum()))) - LACKING
    for attribute in sorted(each for each in own if not each.startswith("_")):
        found, expected = getattr(env, attribute), getattr(peer, attribute)
        if callable(expected):
            argument = {"observation": np.ones(3, np.float32), "action": np.float32([3]), "reward": -5.0}[
                attribute
            ]
            found, expected = found(argument), expected(argument)
        if attribute not in CLOCKS:
            assert_close(found, expected, attribute)


def test_statistics_can_be_shared_and_frozen_as_in_gymnasium():
    for wrapper in ours.NormalizeObservation, theirs.NormalizeObservation:
        training, evaluation = wrapper(pendulum()), wrapper(pendulum())
        evaluation.obs_rms, evaluation.update_running_mean = training.obs_rms, False
        training.reset(seed=0)
        training.step([0.0])
        evaluation.reset(seed=1)
        assert evaluation.obs_rms.count == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("wrapper", SHARED, ids=lambda each: each.__name__)
def test_a_wrappers_signature_is_its_options(wrapper):
    parameters = dict(inspect.signature(wrapper).parameters)
    assert next(iter(parameters)) == "env"
    defaults = {
        name: ... if each.default is each.empty else each.default
        for name, each in list(parameters.items())[1:]
    }
    fields = wrapper.options_type.model_fields
    assert defaults == {
        name: ... if each.is_required() else plain(each.default) for name, each in fields.items()
    }


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: ours.FrameStack(env, sise=4), "sise: unknown option; did you mean size"),
        (lambda env: ours.FrameStack(env, stack_size=4), "stack_size: here it is called size"),
        (lambda env: ours.Resize(env, width=4), "height: this is required"),
    ],
)
def test_a_wrong_argument_is_both_kinds_of_error(wrap, message):
    with pytest.raises(TypeError, match=message) as raised:
        wrap(Counter())
    assert isinstance(raised.value, ConfigError)


@pytest.mark.slow
def test_mypy_sees_wrong_arguments_and_methods_and_takes_right_ones(tmp_path):
    (tmp_path / "program.py").write_text(
        "import gymnasium, simdeck\nfrom simdeck.wrappers import FrameStack\n"
        "env = FrameStack(simdeck.make('nes_demo'), size=4)\n"
        "gymnasium.wrappers.TimeLimit(env, 5).step(env.action_space.sample())\n"
        "FrameStack(env, sise=4)\n"
        "simdeck.make('nes_demo').stpe(0)\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=500).stdout
    assert [line.split(":")[1] for line in output.splitlines() if ": error:" in line] == ["5", "6"], output


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: ours.TimeLimit(ours.EpisodeStats(Counter()), 3),
        lambda: make(
            toy(wrappers=["episode_stats", {"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 3}}])
        ),
        lambda: gymnasium.make(
            "simdeck/config-v0", config=toy(wrappers=["episode_stats"]), max_episode_steps=3
        ),
    ],
)
def test_episode_stats_reports_a_game_that_an_outer_limit_ends(make_env):
    env = make_env()
    env.reset()
    *_, truncated, info = [env.step(0) for _ in range(3)][-1]
    assert (truncated, info["episode"]["r"], info["episode"]["l"]) == (True, 1 + 2 + 3, 3)
    assert env.get_wrapper_attr("episode_count") == 1


@pytest.mark.parametrize("wrap", [ours.NormalizeObservation, ours.Scale, lambda env: ours.Resize(env, 2, 2)])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_no_wrapper_hides_or_keeps_an_observation_that_is_not_finite(wrap, bad):
    good = np.ones((2, 2), np.float32)
    env = wrap(Replay(spaces.Box(0, 2, (2, 2)), [good, good * bad, good]))
    env.reset()
    with pytest.raises(BadResultError, match="not finite"):
        env.step(0)
    assert np.isfinite(env.step(0)[0]).all()


@pytest.mark.parametrize("wrap", [ours.ClipReward, ours.NormalizeReward])
@pytest.mark.parametrize("bad", [np.nan, np.inf, None, np.ones(1)])
def test_no_wrapper_hides_or_keeps_a_reward_that_is_no_finite_number(wrap, bad):
    rewards = iter([bad, 1.0])
    env = wrap(theirs.TransformReward(Counter(), lambda _: next(rewards)))
    env.reset()
    with pytest.raises(BadResultError, match="the reward is"):
        env.step(0)
    assert np.isfinite(env.step(0)[1])


@pytest.mark.parametrize(
    "wrap", [lambda env: ours.FrameStack(env, 1024), lambda env: ours.Resize(env, 16_384, 16_384)]
)
def test_an_observation_past_the_limit_is_refused(wrap):
    with pytest.raises(ConfigError, match="the limit is 67,108,864"):
        wrap(Replay(spaces.Box(0, 255, (224, 256, 3), np.uint8)))


def test_a_choice_repeats_the_start_under_noop_reset():
    with make("nes_demo", ["wrappers=[inherit, noop_reset]"]) as env:
        first = env.reset(seed=0)
        assert data_equivalence(env.reset(seed=5, options=first[1]["choice"]), first, exact=True)


def test_numeric_info_has_the_same_keys_throughout_and_keeps_what_counts_returns():
    env = ours.NumericInfo(ours.EpisodeStats(ours.ClipReward(Team())))
    assert env.reset()[1]["short"] == {"lives": 1.0, "raw_return": 0.0}
    infos = [env.step(dict.fromkeys(env.agents, 0))[4]["short"] for _ in range(3)]
    assert infos[-1] == {"lives": 0.0, "raw_return": 6.0}
    misspelt = ours.NumericInfo(Counter(length=1), ["livse"])
    misspelt.reset()
    with pytest.raises(ConfigError, match="did you mean lives"):
        misspelt.step(0)


def test_a_video_can_show_the_observation_beside_the_scene(tmp_path):
    import av

    widths = []
    for shown in False, True:
        with ours.RecordVideo(
            Counter(render_mode="rgb_array"), tmp_path / str(shown), show_observations=shown
        ) as env:
            env.reset()
            env.step(0)
        with av.open(tmp_path / str(shown) / "video-0000.mp4") as video:
            first, _ = video.decode(video=0)
        widths.append(first.width / first.height)
    # The scene is 47 by 33. Enlarged ten times, it gains a column of bars of 172.
    assert widths == [48 / 34, (470 + 172) / 330]
