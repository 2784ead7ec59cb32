"""The score, the reward and the bird's-eye view, with no simulator."""

from types import SimpleNamespace

import numpy as np
import pytest

from simdeck.driving.drawing.raster import Camera, fill_box
from simdeck.driving.physics.contacts import Box
from simdeck.driving.road_users import CAR, OBSTACLE, WALKER, RoadUser
from simdeck.driving.task import birds_eye, rules
from simdeck.driving.task.drive import start_drive, update_drive
from simdeck.driving.task.progress import NO_LIGHT, RED, SIGN, Progress, RoutePoint, gap_ahead, link_entries
from simdeck.driving.task.reward import driving_reward
from simdeck.driving.task.score import SCORE_KEYS, Score, compare_pace, time_limit_s, touch
from simdeck.driving.task.views import Views
from simdeck.kernels import new_table


def cars(*positions, **columns):
    size = {"half_length_m": 2.0, "half_width_m": 1.0, "speed_m_s": 3.0, "direction": 1, "kind": CAR}
    return new_table(RoadUser, len(positions), position=positions, **size | columns)


class Drive:
    """A car on a straight route of 100 m, with a signal at 50 m if one is given."""

    def __init__(self, signal=NO_LIGHT, version=rules.LEADERBOARD_1):
        self.route = new_table(
            RoutePoint, 101, x=np.arange(101), along_m=np.arange(101), cos=1, light=NO_LIGHT
        )
        self.route["light"][50] = signal
        link_entries(self.route)
        self.progress, self.score = new_table(Progress), new_table(Score)[0]
        start_drive(self.progress[0], self.score, cars(0)[0], self.route, 100.0, 180.0)
        self.score["rules"] = version

    def at(self, position, time_s=0.0, speed_m_s=5.0):
        ego = cars(position, speed_m_s=speed_m_s)[0]
        update_drive(self.progress[0], self.score, ego, self.route, np.array([RED]), float(time_s))
        return self.score


@pytest.mark.parametrize(
    ("version", "penalty"),
    [
        (rules.LEADERBOARD_1, 0.5 * 0.6 * 0.65 * 0.7),
        (rules.LEADERBOARD_2_0, 0.5 * 0.6 * 0.65 * 0.7),
        (rules.LEADERBOARD_2_1, 1 / (1 + 1 + 0.7 + 0.6 + 0.4)),
    ],
)
def test_the_score_is_completion_times_the_leaderboards_penalties(version, penalty):
    drive = Drive(0, version)
    for number, kind in enumerate((WALKER, CAR, OBSTACLE)):
        touch(drive.at(10 * number), 10 * number + 0j, number, kind, 0.0)
    drive.at(60)["is_outside_lanes"] = True
    assert drive.at(80)["driving_score"] == pytest.approx(80 * penalty * 0.75)


@pytest.mark.parametrize(
    ("version", "stands_at_m", "score"),
    [
        (rules.LEADERBOARD_1, None, 80),
        (rules.LEADERBOARD_1, 20, 80),
        (rules.LEADERBOARD_1, 35, 100),
        (rules.LEADERBOARD_2_0, 35, 80),
        (rules.LEADERBOARD_2_0, 46, 100),
        (rules.LEADERBOARD_2_1, None, 100 / 1.25),
    ],
)
def test_a_stop_sign_counts_unless_the_car_has_stood_near_it(version, stands_at_m, score):
    drive = Drive(SIGN, version)
    for along_m in range(101):
        drive.at(along_m, speed_m_s=0.0 if along_m == stands_at_m else 5.0)
    assert drive.score["driving_score"] == pytest.approx(score)


def test_version_2_charges_for_half_the_traffics_speed_and_gives_time_for_each_metre():
    drive = Drive()
    score = drive.score = new_table(Score).view(np.recarray)[0]
    start_drive(drive.progress[0], score, cars(0)[0], drive.route, 100.0, 180.0)
    score.rules = rules.LEADERBOARD_2_0
    for along_m in range(101):
        compare_pace(drive.at(along_m), 10.0)
    assert (score.driving_score, time_limit_s(score)) == pytest.approx((100 * 0.85**4, 300 + 120))


def test_a_contact_counts_again_only_elsewhere_and_for_one_actor_only_after_five_seconds():
    drive, counts = Drive(), []
    contacts = [(7, 0, 0), (7, 10, 4), (7, 10, 6), (8, 12, 6), (-1, 20, 7), (-1, 22, 7), (-1, 24, 7)]
    for other, along_m, time_s in contacts:
        touch(drive.score, along_m + 0j, other, CAR, float(time_s))
        counts.append(drive.at(along_m, time_s)["infractions_vehicle"])
    assert counts == [1, 1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize(
    "ending", [{"position": 10 + 30j}, {"position": 10, "time_s": 181, "speed_m_s": 0.05}]
)
def test_completion_stops_once_the_leaderboard_would_have_ended_the_route(ending):
    drive = Drive()
    drive.at(10)
    drive.at(**ending)
    assert drive.at(90)["route_completion"] == 0.1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"route_completion": 0.6}, 1),
        ({"route_completion": 0.6, "route_offset": -1.625}, 0.5),
        ({"route_completion": 0.6, "forward_speed": 14}, 0.2),
        ({"route_completion": 1}, 10),
        ({"infractions_vehicle": 1, "infractions_red_light": 1}, -14),
        ({"infractions_stop_sign": 1}, -4),
        ({"off_road": True}, -8),
    ],
)
def test_the_reward_pays_for_metres_and_charges_for_infractions(change, expected):
    before = dict.fromkeys(SCORE_KEYS, 0) | {"route_length": 100, "route_completion": 0.5, "forward_speed": 5}
    assert driving_reward(SimpleNamespace(**before), SimpleNamespace(**before | change)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (cars(20), (16, 3)),
        (cars(20, direction=1j), (17, 0)),
        (cars(20 + 3j), (40, 0)),
        (cars(20, z=7), (40, 0)),
        (cars(20 - 8j, direction=1j, velocity=3j), (17, 0)),
        (cars(20 + 8j, direction=1j, velocity=3j), (40, 0)),
    ],
)
def test_the_gap_is_to_what_is_on_the_route_or_about_to_cross_it(other, expected):
    drive = Drive()
    assert gap_ahead(other, cars(0)[0], drive.progress[0], drive.route, 0.0) == pytest.approx(expected)


def test_a_bridge_and_its_traffic_are_drawn_faintly():
    drive, lines = Drive(), ((np.arange(101) + 0j, 0), (20 + 1j * np.arange(-40, 41), 7))
    roads = birds_eye.road_map(
        [birds_eye.strips(at[:-1], at[1:], z, 1.75, birds_eye.ROAD) for at, z in lines]
    )
    users, masks = cars(0, 20 - 10j, 10, z=[0, 7, 0], direction=[1, 1j, 1]), np.ones((1, 96, 96, 6), np.uint8)
    views, no_history = Views(users[None], drive.route[None], drive.progress, 0), np.zeros((1, 0), int)
    birds_eye.draw_views(masks, views, roads, users[None, None], no_history, np.ones(1, bool), 2.0)
    assert masks[0, 32, [20, 48], birds_eye.ROAD].tolist() == [63, 255]
    assert masks[0, [32, 52, 72], [68, 48, 48], birds_eye.VEHICLES].tolist() == [63, 255, 0]


@pytest.mark.parametrize("seed", range(10))
def test_a_box_fills_the_pixels_whose_centres_are_in_it(seed):
    x, y, turn, length_m, width_m = np.random.default_rng(seed).uniform((-9, -9, 0, 0, 0), (9, 9, 7, 9, 2))
    turn, plane = turn * (seed > 0), np.zeros((40, 30), np.uint8)
    fill_box(
        plane, Camera(0, 0, 1, 0, 2, 15, 20), Box(x, y, np.cos(turn), np.sin(turn), length_m, width_m), 1
    )
    rows, columns = np.indices(plane.shape)
    local = ((20 - rows + 1j * (15 - columns)) / 2 - complex(x, y)) * np.exp(-1j * turn)
    assert np.array_equal(
        plane, (abs(local.real) <= max(length_m, 0.25)) & (abs(local.imag) <= max(width_m, 0.25))
    )
