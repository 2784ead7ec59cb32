"""The pictures, against geometry: a pixel is 0.5 m, and the ego is at the centre, heading up."""

import cv2
import numpy as np
import pytest

from simdeck.driving.world import PARKED
from tests.envs.metadrive.helpers import EMPTY_ROAD, STAGED_MODEL, cars, drive, stage_car


def centre_of(channel):
    return [np.average(indices, weights=channel) for indices in np.indices(channel.shape)]


def test_the_route_is_grey_and_the_other_carriageway_has_only_lines(fast):
    env = fast(**EMPTY_ROAD)
    env.reset(seed=0)
    road = drive(env, "IIII")[-1][0][..., 0]
    # From lane 2, the route spans 8.75 m to the left and 1.75 m to the right.
    assert np.median(road[:, 83:103]) == pytest.approx(0.5, abs=0.01)
    assert not road[:, 105:].any()
    assert not road[:, :60].any()
    assert 0 < road[:, 60:81].max() < 0.3


def test_past_positions_lie_on_the_scale_of_the_other_channels(fast):
    env = fast(**EMPTY_ROAD)
    env.reset(seed=0)
    results = drive(env, "I" * 6)
    behind_m = results[-1][4]["distance_m"] - np.array([info["distance_m"] for *_, info in results[::-1]])
    rows, columns = np.nonzero(results[-1][0][..., 1])
    assert rows == pytest.approx(99.5 + 2 * behind_m[behind_m < 50], abs=0.51)
    assert set(columns) <= {99, 100}


def test_traffic_is_drawn_where_it_was_seen_now_and_one_and_two_steps_ago(fast):
    env = fast(**EMPTY_ROAD)
    env.reset(seed=0)
    stage_car(env, place=0, x=60, state=PARKED)
    results = drive(env, "III")
    observation = results[-1][0]
    for age, (*_, info) in enumerate(reversed(results)):
        channel = observation[..., 2 + age]
        assert centre_of(channel) == pytest.approx([99.5 - 2 * (60 - info["distance_m"]), 99.5 - 14], abs=0.7)
        assert channel.max() == pytest.approx(0.69, abs=0.005)
        assert channel.sum() / 0.69 / 4 == pytest.approx(
            STAGED_MODEL.length_m * STAGED_MODEL.width_m, rel=0.25
        )


def test_the_trail_stays_on_the_road_through_a_bend(fast):
    env = fast(**EMPTY_ROAD, map="C")
    observation, _ = env.reset(seed=0)
    for observation, *_ in drive(env, "S" * 2 + "L" + "FS" * 6)[5:]:
        assert observation[..., 0][observation[..., 1] > 0].min() > 0.3
    assert np.ptp(np.nonzero(observation[..., 1])[1]) > 10


def test_without_rgb_clip_the_same_picture_comes_as_bytes(fast):
    floats, octets = (fast(rgb_clip=clip, traffic_density=0.1).reset(seed=0)[0] for clip in (True, False))
    assert (floats.dtype, octets.dtype) == (np.float32, np.uint8)
    np.testing.assert_allclose(floats * 255, octets, atol=1e-4)


def test_the_colour_picture_has_a_green_ego_and_blue_traffic(fast):
    env = fast(**EMPTY_ROAD, render_mode="rgb_array")
    env.reset(seed=0)
    stage_car(env, place=2, x=45)
    *_, info = env.step(1)
    picture = env.render()
    assert picture.shape == (512, 512, 3)
    assert picture[256, 256].argmax() == 1
    assert picture[round(256 - 5.12 * info["traffic"][0, 0]), 256].tolist() == [100, 200, 255]


def test_a_film_has_15_pictures_a_step_that_show_the_speed_and_the_action(fast):
    env = fast(**EMPTY_ROAD, render_mode="rgb_array_list")
    env.reset(seed=0)
    stage_car(env, place=0, x=48, state=PARKED)
    drive(env, "IF")
    film = np.array(env.render())
    assert (film.shape, env.render()) == ((30, 512, 512, 3), [])
    assert env.metadata["render_fps"] == pytest.approx(15 / 0.9)
    rows = [np.nonzero((picture == (250, 120, 50)).all(axis=2))[0].mean() for picture in film]
    assert np.diff(rows) / 5.12 / 0.06 == pytest.approx(np.linspace(9, 14, 29), abs=2)  # In m/s.
    speeds, actions = (film[:, :34, part].min(axis=3) > 200 for part in (np.s_[:140], np.s_[140:]))
    assert [len(np.unique(text, axis=0)) for text in (speeds, actions)] == [pytest.approx(18, abs=1), 2]


def test_the_picture_is_the_one_that_opencv_would_draw(fast):
    env = fast(map="CrO", lane_num=3, traffic_density=0, exit_length=20, rgb_clip=False)
    env.reset(seed=0)
    ours, (ego, *_), scene = drive(env, "SSS")[-1][0][..., 0], cars(env), env.simulator.episode.map

    def pixels(points):
        places = (points @ (1, 1j) - complex(ego["x"], ego["y"])) * 4j * np.exp(-1j * ego["heading"])
        return np.rint(16 * (199.5 + np.stack([places.real, -places.imag], axis=-1))).astype(np.int32)

    canvas = np.zeros((400, 400), np.uint8)
    for outline in scene.route_quads:
        cv2.fillPoly(canvas, [pixels(outline)], 128, cv2.LINE_8, 4)
    cv2.polylines(canvas, pixels(scene.segments), False, 70, 1, cv2.LINE_AA, 4)
    theirs = cv2.resize(canvas, (200, 200), interpolation=cv2.INTER_AREA)
    assert np.abs(ours - theirs.astype(int))[theirs > 0].mean() < 3
