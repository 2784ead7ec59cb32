"""The preset `md_tactical`, and the options behind it."""

from functools import partial

import numpy as np
import pytest

from benchmarks.scores.md_macro import play
from benchmarks.scores.md_tactical import STANDSTILL_S, traffic_alone
from simdeck import ConfigError, load_config
from simdeck.driving.world import PARKED
from simdeck.envs.metadrive import Action
from simdeck.testing import check_env
from tests.envs.metadrive.helpers import STAGED_MODEL, cars, drive, network, places, stage_car

EMPTY = {"map": "SSS", "exit_length": 200, "traffic_density": 0}


@pytest.fixture
def tactical(fast):
    return partial(fast, **load_config("md_tactical").env.options)


def test_it_keeps_every_promise():
    check_env("md_tactical", steps=12)


@pytest.mark.parametrize("engine", ["native", "metadrive"])
def test_idle_holds_the_speed_and_the_ego_can_stop_and_go_on(tactical, engine):
    env = tactical(**EMPTY, engine=engine)
    env.reset(seed=0)
    moves = ("FIIII", "SSSSSI", "III", "FFII", "FFFFFFII")
    cruising, stopped, still, again, fastest = (drive(env, letters)[-1][4] for letters in moves)
    speeds = [info["speed_kmh"] for info in (cruising, stopped, again, fastest)]
    assert speeds == pytest.approx([40, 0, 20, 60], abs=0.5)
    assert still["distance_m"] == pytest.approx(stopped["distance_m"], abs=0.05)


def test_idle_lets_a_lane_change_finish(tactical):
    env = tactical(**EMPTY)
    env.reset(seed=0)
    *_, info = drive(env, "LIIII")[-1]
    assert (info["lane"], info["lateral_m"]) == (1, pytest.approx(0, abs=0.1))


def test_the_state_holds_the_ego_the_gaps_and_the_nearest_cars(tactical):
    env = tactical(**EMPTY)
    env.reset(seed=0)
    stage_car(env, place=1, x=60, state=PARKED)
    state, *_, info = drive(env, "II")[-1]
    ahead_m = 60 - info["distance_m"]
    gap_m = ahead_m - (4.515 + STAGED_MODEL.length_m) / 2
    to_go = (network(env).route_length_m - 5 - info["distance_m"]) / 500
    assert state[:10] == pytest.approx([30 / 80, 30 / 80, 0, 0, 0, 1, 0, 1, 1, to_go], abs=0.01)
    assert not state[10:22].any()
    assert state[22:34] == pytest.approx([gap_m / 60, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0], abs=0.02)
    assert state[34:39] == pytest.approx([1, ahead_m / 60, -3.5 / 60, 0, 0], abs=0.02)
    assert not state[39:].any()


def test_free_cars_drive_at_speeds_from_the_range(tactical):
    env = tactical(map="S" * 8, traffic_density=0.08, traffic_speed_kmh=(40, 45), traffic_mode="synch")
    env.reset(seed=0)
    drive(env, "SSS")
    speeds = cars(env)["speed_kmh"][1:]
    assert 40 < np.median(speeds) < speeds.max() < 45.5


def test_a_car_steers_round_a_parked_one(tactical):
    env = tactical(**EMPTY)
    env.reset(seed=0)
    stage_car(env, place=2, x=100, target_kmh=40)
    stage_car(env, place=2, x=125, state=PARKED)
    drive(env, "SSS" + "I" * 15)
    assert (places(env)[1], cars(env)["x"][1] > 140) == (1, True)
    assert cars(env)["x"][2] == pytest.approx(125, abs=0.5)


def test_a_car_from_an_on_ramp_lets_the_one_beside_it_pass_and_then_merges(tactical):
    env = tactical(map="rSS", traffic_density=0)
    env.reset(seed=0)
    for place in (3, 2):
        stage_car(env, place, x=13, road=3, target_kmh=40)
    drive(env, "SSS" + "I" * 13)
    _, merged, passed = cars(env)
    assert (merged["y"] > -1, merged["speed_kmh"] > 30) == (True, True)
    assert (passed["y"], passed["x"] > merged["x"] + 6) == (pytest.approx(0, abs=0.2), True)


@pytest.mark.parametrize("blocks", ["X", "T", "O"])
def test_traffic_gives_way_without_colliding_or_jamming(tactical, blocks):
    flow = traffic_alone(tactical(map=blocks, traffic_density=0.35), seed=1, seconds=200)
    assert (flow.collisions, flow.trips > 25, 2 < flow.longest_wait_s < STANDSTILL_S) == (0, True, True)


def test_a_car_that_overtakes_does_not_block_a_queue_at_a_junction(tactical):
    assert traffic_alone(tactical(), seed=20_026).longest_wait_s < STANDSTILL_S


def test_arriving_beats_crashing_crawling_and_standing(tactical):
    env = tactical(map="SS", traffic_density=0)

    def outcome(letters, parked_x=None):
        env.reset(seed=0, options={"map_seed": 0})
        if parked_x:
            stage_car(env, place=2, x=parked_x, state=PARKED)
        _, rewards, _, _, infos = zip(*drive(env, letters + "I" * 200), strict=True)
        return sum(rewards), infos[-1]["arrive_dest"]

    brisk, crawling, standing, crashing = outcome("FF"), outcome("SS"), outcome("SSS"), outcome("FF", 60)
    assert [arrived for _, arrived in (brisk, crawling, standing, crashing)] == [True, True, False, False]
    assert brisk[0] - 2 > crawling[0] > max(standing[0], crashing[0]) + 10


@pytest.mark.slow
def test_scripted_arrives_on_unseen_maps_and_no_constant_action_earns_as_much(tactical):
    env, seeds = tactical(), range(30_000, 30_020)
    scripted = [play(env, "scripted", seed) for seed in seeds]
    assert [outcome.ending for outcome in scripted].count("arrive_dest") >= 18
    for action in Action:
        total = sum(play(env, f"always {action.name}", seed).score for seed in seeds)
        assert total < sum(outcome.score for outcome in scripted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"traffic_speed_kmh": (30, 40)}, "needs traffic_model: yielding"),
        ({"traffic_speed_kmh": (40, 30), "traffic_model": "yielding"}, "the lower speed first"),
        ({"observation": "state", "rgb_clip": False}, "needs observation: topdown"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(fast, options, message):
    with pytest.raises(ConfigError, match=message):
        fast(**options)
