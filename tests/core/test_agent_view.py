import av
import numpy as np
import pytest
from gymnasium import spaces

from simdeck.core.agent_view import AgentView
from simdeck.core.images import declare_channels_first
from simdeck.experiments.run import run
from tests.toys import toy

SCENE = np.full((400, 300, 3), 7, np.uint8)


def panel(space, observation):
    frame = AgentView({"agent": space}).beside(SCENE, {"agent": observation})
    assert np.array_equal(frame[:, :300], SCENE)
    return frame[:, 300:]


def test_an_rgb_image_keeps_its_colour():
    picture = np.full((20, 20, 3), (200, 10, 90), np.uint8)
    assert panel(spaces.Box(0, 255, picture.shape, np.uint8), picture)[200, 200].tolist() == [200, 10, 90]


@pytest.mark.parametrize("channels_first", [False, True])
def test_other_channels_are_grey_tiles_in_reading_order(channels_first):
    image = np.ones((20, 20, 1), np.float32) * np.float32([0, 0.2, 0.6, 1])
    image = np.moveaxis(image, -1, 0) if channels_first else image
    space = spaces.Box(0, 1, image.shape)
    drawn = panel(declare_channels_first(space) if channels_first else space, image)
    assert drawn[100::200, 100::200, 0].tolist() == [[0, 51], [153, 255]]


def test_a_layer_of_flags_is_brightened():
    assert panel(spaces.Box(0, 255, (20, 20), np.uint8), np.ones((20, 20), np.uint8))[200, 200, 0] == 255


def test_a_vector_is_a_bar_for_each_number_within_its_bounds():
    drawn = panel(spaces.Box(-1, 1, (3,)), np.float32([-0.5, 0, 1]))
    heights = (drawn[16:, [70, 200, 330], 2] > 200).sum(axis=0)
    assert heights / heights[2] == pytest.approx([0.25, 0.5, 1], abs=0.02)


def test_a_runs_video_gains_the_panels(tmp_path):
    options = ["run.episodes=1", "run.videos=1", "run.show_observations=true"]
    with av.open(run(toy("Team"), options, out=tmp_path).folder / "videos/episode-0000.mp4") as file:
        # The scene of 33 by 47 is enlarged 10 times, and two panels of 165 stand in one column.
        assert [(frame.height, frame.width) for frame in file.decode(video=0)] == [(330, 470 + 165 + 1)] * 9
