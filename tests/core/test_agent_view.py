import av
import numpy as np
import pytest
from gymnasium import spaces

from simdeck.core.agent_view import AgentView
from simdeck.core.entries import Entry, declare_entries
from simdeck.core.images import declare_channels_first
from simdeck.experiments.run import run
from simdeck.wrappers import NormalizeObservation
from tests.toys import Replay, toy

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


def bars(drawn):
    """The first and last column of each bar, from the top."""
    is_bar = drawn[..., 2].astype(int) - drawn[..., 0] > 100
    return [(columns[0], columns[-1]) for row in is_bar[20::12] if len(columns := row.nonzero()[0])]


def test_a_vector_is_a_bar_from_zero_for_each_number_within_its_bounds():
    (left, zero), none, (_, right) = bars(panel(spaces.Box(-1, 1, (3,)), np.float32([-0.5, 0, 1])))
    assert (none, (zero - left) / (right - zero)) == ((zero, zero), pytest.approx(0.5, abs=0.05))


@pytest.mark.parametrize("normalised", [False, True])
def test_entries_are_drawn_under_their_names_and_a_series_under_one(monkeypatch, normalised):
    entries = map(Entry, ["speed", "gap1", "gap2", *(f"ray{number}" for number in range(30))])
    env = Replay(declare_entries(spaces.Box(0, 1, (33,)), entries))
    space, written = (NormalizeObservation(env) if normalised else env).observation_space, []
    monkeypatch.setattr("simdeck.core.bars.write", lambda picture, text, *place: written.append(text))
    panel(spaces.Dict(car=space, gear=spaces.Discrete(3)), {"car": space.sample(), "gear": 2})
    assert written == ["speed", "gap1", "gap2", "ray0 to 29", "gear"]


def test_what_does_not_fit_is_counted(monkeypatch):
    space = declare_entries(spaces.Box(0, 1, (200,)), [Entry(f"unit{number}_x") for number in range(200)])
    written = []
    monkeypatch.setattr("simdeck.core.bars.write", lambda picture, text, *place: written.append(text))
    panel(space, space.sample())
    assert written[-1] == f"and {200 - len(written[:-1])} more"


def test_a_runs_video_gains_the_panels(tmp_path):
    options = ["run.episodes=1", "run.videos=1", "run.show_observations=true"]
    with av.open(run(toy("Team"), options, out=tmp_path).folder / "videos/episode-0000.mp4") as file:
        # The scene of 33 by 47 is enlarged 10 times, with the caption under it and the panels beside it.
        assert [(frame.height, frame.width) for frame in file.decode(video=0)] == [(330 + 36, 470 + 172)] * 9
