"""Against outputs of DI-drive 8d5244b on MetaDrive 0.2.4."""

import json
import math
import statistics

import pytest

from benchmarks.scores.md_macro import SEEDS, play
from tests.envs.metadrive.helpers import EMPTY_ROAD, cars, drive

# The map's seed (None for three lanes of 3.5 m on map 0), the actions, the lane after each, and at the end
# the speed, x, y, return and whether the ego is off the road.
SEQUENCES = [
    (None, "SSLRSSSFSSRFSFFSLRSF", "22211111111122222222", 13.48, 110.35, 4.84, -3.50, False),
    (None, "LIRRIIIRIIILLRRIILIR", "22222222222212222222", 63.70, 306.39, 6.76, 6.21, False),
    (None, "LIILLRILIRLLLRLRRI", "222212222221111122", 57.23, 252.24, 8.03, -2.27, True),
    (None, "ILFLFFRLFFFRRI", "22110011000122", 65.28, 240.57, 7.83, -0.87, True),
    (2, "RIIRSFLSFSLFLFIISLRS", "33344443333211111101", 42.48, 277.56, 5.32, 2.20, False),
    (3, "LSLLRSSLRLFSSSSFSFRS", "21100111111000000000", 5.00, 146.34, 1.26, -2.59, False),
    (5, "ILLIRLRLIIIRILLLRIRR", "22112222222333222234", 61.72, 297.55, 12.25, 5.10, False),
]


def y_of(info):
    return info["lane"] * info["lane_width_m"] + info["lateral_m"]


def assert_same_state(info, recorded):
    assert info["speed_kmh"] == pytest.approx(recorded["speed_kmh"], abs=0.5)
    assert info["distance_m"] == pytest.approx(recorded["x"], rel=0.005)
    assert y_of(info) == pytest.approx(recorded["y"], abs=0.1)
    assert info["lane"] == recorded["lane"]


def test_the_ego_follows_the_recorded_traces_step_by_step(either, test_data):
    recording = json.loads((test_data / "metadrive" / "empty_road_traces.json").read_text())
    env = either(**EMPTY_ROAD)
    for trace in recording["traces"].values():
        assert_same_state(env.reset(seed=0)[1], trace["start"])
        for step in trace["steps"]:
            _, reward, terminated, _, info = env.step(step["action"])
            assert_same_state(info, step)
            assert (reward, terminated) == (pytest.approx(step["reward"], abs=0.005), step["done"])


@pytest.mark.parametrize("random_lanes", [False, True])
def test_braking_swerving_and_aborted_lane_changes_end_as_in_the_reference(either, random_lanes):
    env = either(traffic_density=0) if random_lanes else either(**EMPTY_ROAD)
    for map_seed, letters, lanes, speed_kmh, x, y, score, off_road in SEQUENCES:
        if random_lanes == (map_seed is not None):
            env.reset(options={"map_seed": map_seed or 0})
            _, rewards, _, _, infos = zip(*drive(env, letters), strict=True)
            assert "".join(str(info["lane"]) for info in infos) == lanes
            assert_same_state(infos[-1], {"speed_kmh": speed_kmh, "x": x, "y": y, "lane": int(lanes[-1])})
            assert (sum(rewards), infos[-1]["out_of_road"]) == (pytest.approx(score, abs=0.02), off_road)


def test_a_map_seed_gives_the_references_lanes_forces_and_number_of_cars(fast):
    env = fast()
    for seed, lane_count, width_m, engine, brake, traffic in [
        (0, 6, 3.08154, 759.4636, 89.4636, 38),
        (1, 4, 4.21109, 808.9219, 138.9219, 26),
        (2, 5, 4.27032, 801.9578, 131.9578, 31),
    ]:
        _, info = env.reset(seed=0, options={"map_seed": seed})
        ego, *others = cars(env)
        found = info["road_ahead"][0, 1], info["lane_width_m"], ego["engine_force"], ego["brake_force"]
        assert found == pytest.approx((lane_count, width_m, engine, brake), abs=1e-3)
        assert len(others) == traffic


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "score", "score_sd", "steps"), [("always IDLE", 0.89, 0.55, 8.7), ("random", -0.47, 1.54, 9.1)]
)
def test_simple_policies_fare_as_in_the_references_15_episodes(either, policy, score, score_sd, steps):
    env = either(rgb_clip=False)
    scores, lengths, endings = zip(*(play(env, policy, seed) for seed in SEEDS), strict=True)
    score_error = math.sqrt(score_sd**2 / 15 + statistics.variance(scores) / len(SEEDS))
    length_error = statistics.stdev(lengths) * math.sqrt(1 / 15 + 1 / len(SEEDS))
    assert statistics.mean(scores) == pytest.approx(score, abs=2 * score_error)
    assert statistics.mean(lengths) == pytest.approx(steps, abs=2 * length_error)
    assert endings.count("crash") >= 0.85 * len(SEEDS)
