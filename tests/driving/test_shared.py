"""The score, the reward and the top-down view, with no simulator."""

from types import SimpleNamespace

import numpy as np
import pytest

from simdeck.driving.reward import driving_reward
from simdeck.driving.route import Polyline
from simdeck.driving.scene import Scene, gap_ahead
from simdeck.driving.score import Score, Scorer
from simdeck.driving.topdown import ROAD, VEHICLES, RoadMap, TopDown, strips

STRAIGHT = Polyline(np.arange(101) + 0j)


def car(point, z=0.0, heading=1 + 0j):
    size = {"half_length_m": 2.0, "half_width_m": 1.0}
    return SimpleNamespace(point=point, z=z, heading=heading, speed_m_s=3.0, is_walker=False, **size)


def at(scorer, along_m, time_s=0.0, away_m=0.0, speed_m_s=5.0, **flags):
    return scorer.update(time_s, along_m + 0j, speed_m_s, (along_m, away_m, away_m), arrived=False, **flags)


def test_the_score_is_completion_times_the_leaderboards_penalties():
    scorer = Scorer(0, 100)
    for kind in ("pedestrian", "vehicle", "static", "red_light"):
        scorer.charge(kind)
    at(scorer, 60)
    assert at(scorer, 80, outside_lanes=True).driving_score == pytest.approx(
        80 * 0.5 * 0.6 * 0.65 * 0.7 * 0.75
    )


def test_a_contact_counts_again_only_elsewhere_and_for_one_actor_only_after_five_seconds():
    scorer = Scorer(0, 100)
    contacts = [(7, 0, 0), (7, 10, 4), (7, 10, 6), (8, 12, 6), (0, 20, 7), (0, 22, 7), (0, 24, 7)]
    counts = []
    for other, along_m, time_s in contacts:
        scorer.touch("vehicle", other, along_m + 0j, time_s)
        counts.append(at(scorer, along_m, time_s).infractions_vehicle)
    assert counts == [1, 1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize("ending", [{"away_m": 30}, {"time_s": 181, "speed_m_s": 0.05}])
def test_completion_stops_once_the_leaderboard_would_have_ended_the_route(ending):
    scorer = Scorer(0, 100)
    at(scorer, 10)
    at(scorer, 10, **ending)
    assert at(scorer, 90).route_completion == 0.1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"route_completion": 0.6}, 1),
        ({"route_completion": 0.6, "route_offset": -1.625}, 0.5),
        ({"route_completion": 0.6, "forward_speed": 14}, 0.2),
        ({"route_completion": 1}, 10),
        ({"infractions_vehicle": 1, "infractions_red_light": 1}, -14),
        ({"off_road": True}, -8),
    ],
)
def test_the_reward_pays_for_metres_and_charges_for_infractions(change, expected):
    before = Score(100, 0.5)._asdict() | {"forward_speed": 5}
    assert driving_reward(SimpleNamespace(**before), SimpleNamespace(**before | change)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (car(20), (16, 3)),
        (car(20, heading=1j), (17, 0)),
        (car(20 + 3j), (np.inf, 0)),
        (car(20, 7), (np.inf, 0)),
    ],
)
def test_the_gap_is_to_what_stands_on_the_route(other, expected):
    assert gap_ahead(car(0j), STRAIGHT, 0, lambda *_: [other], 40) == pytest.approx(expected)


def test_a_bridge_and_its_traffic_are_drawn_faintly():
    across = 20 + 1j * np.arange(-40, 41)
    lanes = [strips(line[:-1], line[1:], z, 1.75, ROAD) for line, z in ((STRAIGHT.array, 0), (across, 7))]
    roads, others = RoadMap(np.concatenate(lanes)), [car(20 + 10j, 7, 1j), car(10)]
    scene = Scene(0, car(0j), 0, 0, 0, STRAIGHT, 0, 0, "none", 0, lambda *_: others, lambda: roads)
    masks = TopDown(96, 96, 2).draw(scene)
    assert masks[32, [20, 48], ROAD].tolist() == [63, 255]
    assert (masks[32, 68, VEHICLES], masks[52, 48, VEHICLES]) == (63, 255)
