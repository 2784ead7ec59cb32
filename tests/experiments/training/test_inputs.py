import numpy as np
import pytest
from gymnasium import spaces

from simdeck import ConfigError, make
from simdeck.learners.inputs import NetworkInput
from tests.experiments.training.envs import config_of


def test_an_image_gets_its_channels_first_and_is_scaled_unless_the_library_does_that():
    space = spaces.Box(0, 255, (40, 50, 3), np.uint8, seed=0)
    image = space.sample()
    np.testing.assert_array_equal(
        NetworkInput(space, keep_bytes=True).one(image), np.moveaxis(image, 2, 0), strict=True
    )
    np.testing.assert_allclose(
        NetworkInput(space, keep_bytes=False).one(image), np.moveaxis(image, 2, 0) / 255
    )


@pytest.mark.parametrize("size", [1, 40])
@pytest.mark.parametrize("wrappers", [[], ["channels_first"]])
def test_the_input_is_the_same_with_and_without_channels_first(wrappers, size):
    with make(config_of(sees="image", wrappers=[{"frame_stack": {"size": size}}, *wrappers])) as env:
        assert NetworkInput(env.observation_space, keep_bytes=True).space.shape == (size, 36, 40)


def test_an_image_without_a_channel_axis_gets_one():
    network_input = NetworkInput(spaces.Box(0, 255, (40, 50), np.uint8), keep_bytes=True)
    assert network_input.space.shape == network_input.one(np.zeros((40, 50), np.uint8)).shape == (1, 40, 50)


def test_all_that_is_no_image_joins_one_vector():
    tiny = spaces.Box(0, 255, (1, 2, 1), np.uint8)
    space = spaces.Dict(a=spaces.Discrete(3, start=1), b=spaces.Tuple([tiny, spaces.Box(-9, 9, ())]))
    batch = {"a": np.array([1, 3]), "b": (np.uint8([[[[0], [255]]], [[[51], [0]]]]), np.float32([-2, 7]))}
    network_input = NetworkInput(space, keep_bytes=True)
    assert network_input.space.shape == (6,)
    np.testing.assert_allclose(network_input.batch(batch), [[1, 0, 0, 0, 1, -2], [0, 0, 1, 0.2, 0, 7]])


def test_a_part_that_no_network_takes_is_named():
    with pytest.raises(ConfigError, match="Text space at mission; drop it"):
        NetworkInput(spaces.Dict(mission=spaces.Text(5), side=spaces.Discrete(2)), keep_bytes=True)
