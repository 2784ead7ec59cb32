import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from simdeck import ConfigError
from simdeck import wrappers as w
from tests.toys import Counter, Replay, Team

RANGES = {
    np.uint8: (0, 255),
    np.int32: (-7, 900),
    np.float16: (0, 1),
    np.float32: (-0.3, 0.7),
    np.float64: (0, 0.1),
}
SIDE = st.integers(2, 12)


@st.composite
def images(draw):
    dtype = draw(st.sampled_from(list(RANGES)))
    channels = draw(st.sampled_from([(), (1,), (3,), (3,), (4,), (5,), (200,)]))
    return spaces.Box(*RANGES[dtype], (draw(SIDE), draw(SIDE), *channels), dtype)


FILTERS = st.sampled_from(["area", "linear", "nearest"])
STAGES = st.one_of(
    st.tuples(
        st.just(w.Resize), st.fixed_dictionaries({"width": SIDE, "height": SIDE, "interpolation": FILTERS})
    ),
    st.tuples(st.just(w.Crop), st.fixed_dictionaries({"top": st.integers(0, 2), "right": st.integers(0, 2)})),
    st.tuples(st.just(w.FrameStack), st.fixed_dictionaries({"size": st.integers(1, 3)})),
    st.tuples(st.just(w.Scale), st.fixed_dictionaries({"low": st.sampled_from([-1, 0, 0.1])})),
    st.tuples(
        st.sampled_from([w.Grayscale, w.ChannelsFirst, w.Flatten, w.NormalizeObservation]), st.just({})
    ),
    st.just((w.FrameSkip, {"skip": 2, "max_pool": True})),
)
NESTINGS = {
    None: lambda box: box,
    "camera": lambda box: spaces.Dict(camera=box, speed=spaces.Discrete(3)),
    1: lambda box: spaces.Tuple([spaces.Discrete(2), box]),
    "sensors.0": lambda box: spaces.Dict(sensors=spaces.Tuple([box])),
}


@settings(max_examples=250)
@given(images(), st.lists(STAGES, min_size=1, max_size=4), st.sampled_from(list(NESTINGS)), st.booleans())
def test_any_stack_stays_in_its_space_and_acts_alike_on_both_kinds_of_env(box, stages, key, saturated):
    space = NESTINGS[key](box)
    shown = [box.high, box.low] * 40 if saturated and key is None else None
    single = Replay(deepcopy(space), shown)
    team = Team({"other": Replay(deepcopy(space)), "twin": Replay(deepcopy(space), shown)})
    for wrapper, options in stages:
        try:
            single = wrapper(single, key=key, **options)
        except ConfigError:
            continue
        team = wrapper(team, key=key, **options)
    assert team.observation_space("twin") == single.observation_space
    alone = [single.reset(seed=1)[0], *(single.step(0)[0] for _ in range(3))]
    together = [team.reset(seed=1)[0], *(team.step({"other": 0, "twin": 0})[0] for _ in range(3))]
    for one, both in zip(alone, together, strict=True):
        assert single.observation_space.contains(one)
        np.testing.assert_equal(both["twin"], one)


def first(wrapper, observation, low=0, high=255, **options):
    box = spaces.Box(low, high, observation.shape, observation.dtype)
    return wrapper(Replay(box, [observation]), **options).reset()[0]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_grey_has_the_luma_weights(dtype):
    primaries = (200 * np.eye(3)).astype(dtype)[None]
    np.testing.assert_allclose(first(w.Grayscale, primaries).ravel(), [59.8, 117.4, 22.8], atol=0.5)


def test_area_resize_is_the_mean_of_each_block_in_every_channel():
    image = np.random.default_rng(0).random((4, 6, 7), np.float32)
    expected = image.reshape(2, 2, 2, 3, 7).mean(axis=(1, 3))
    np.testing.assert_allclose(first(w.Resize, image, high=1, width=2, height=2), expected, atol=1e-6)


def test_crop_drops_the_edges_and_channels_first_moves_the_axis():
    image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    np.testing.assert_array_equal(first(w.Crop, image, top=1, left=2, right=1), image[1:, 2:4])
    np.testing.assert_array_equal(first(w.ChannelsFirst, image)[2], image[:, :, 2])


def test_scale_maps_the_bounds():
    np.testing.assert_allclose(first(w.Scale, np.array([0, 51, 255], np.uint8)), [0, 0.2, 1], atol=1e-6)


def test_a_stack_is_the_same_before_and_after_channels_first_and_a_reset_clears_it():
    before, after = (
        w.ChannelsFirst(w.FrameStack(Counter(), 3)),
        w.FrameStack(w.Scale(w.ChannelsFirst(Counter())), 3),
    )
    assert before.observation_space.shape == after.observation_space.shape == (9, 6, 8)
    for env, unit in ((before, 1), (after, 255)):
        env.reset()
        env.step(0)
        np.testing.assert_allclose(env.step(0)[0][:, 0, 0] * unit, [0, 0, 0, 1, 1, 1, 2, 2, 2], atol=1e-4)
        assert not env.reset()[0].any()


def test_select_keys_keeps_only_those_named():
    space = spaces.Dict(a=spaces.Discrete(5), b=spaces.Discrete(6), c=spaces.Discrete(7))
    env = Replay(space, [{"a": 1, "b": 2, "c": 3}])
    assert w.SelectKeys(env, keys=["c", "a"]).reset()[0] == {"a": 1, "c": 3}
    assert w.SelectKeys(env, keys=["b"], unwrap=True).reset()[0] == 2


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (w.Grayscale, r"grayscale.*Box\(.*\(4,\).*needs an image"),
        (lambda env: w.Resize(env, width=2, height=2), r"resize.*Box"),
        (w.Scale, r"scale.*finite bounds"),
        (w.ClipAction, r"clip_action.*Discrete\(2\)"),
        (lambda env: w.FrameStack(env, key="camera"), r"frame_stack.*'camera'.*Dict or Tuple"),
        (lambda env: w.NoopReset(env, action=5), r"noop_reset.*Discrete\(2\)"),
        (lambda env: w.FrameStack(env, sise=2), r"sise: unknown option; did you mean size"),
        (w.RecordVideo, r"record_video.*rgb_array"),
    ],
)
def test_a_wrapper_that_does_not_fit_names_itself_and_the_space(wrap, message):
    with pytest.raises(ConfigError, match=message):
        wrap(gymnasium.make("CartPole-v1"))


def test_a_wrapped_env_is_of_the_wrappers_class_and_can_be_copied():
    env = w.FrameStack(w.Resize(w.Grayscale(Counter()), width=4, height=4), size=2)
    assert isinstance(env, w.FrameStack)
    assert isinstance(env, gymnasium.Wrapper)
    env.reset()
    env.step(0)
    assert pickle.loads(pickle.dumps(env)).step(0)[0][0, 0].tolist() == [1, 2]
    assert env.unwrapped.t == 1


def test_gymnasium_can_rebuild_a_wrapped_env_from_its_spec():
    env = w.FrameStack(gymnasium.make("CartPole-v1"), size=3)
    assert env.spec.make().observation_space.shape == (12,)
