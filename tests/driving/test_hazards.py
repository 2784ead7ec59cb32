"""Hazards, on each env that plays them."""

import copy

import numpy as np
import pytest

import simdeck
from benchmarks.scores.hazards import ENVS, drive, scripted
from simdeck import ConfigError
from simdeck.driving.hazards.options import SHIPPED
from simdeck.driving.world import SCRIPTED
from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.testing import check_env

ROAD = {"map": "SXSC", "traffic_density": 0}
OWN_CUT_IN = """
env:
  type: metadrive
  engine: native
  map: SSS
  traffic_density: 0
  random_spawn_lane_index: false
  hazards:
    - actor: truck
      at_m: 70
      side: right_lane
      speed_kmh: 15
      behaviour: cut_in
      duration_s: 2
      trigger: {distance_m: 12}
"""


def native(**options):
    return MetaDriveContinuousEnv(engine="native", **ROAD | options)


@pytest.mark.parametrize("name", ["metadrive", "drive_metadrive"])
@pytest.mark.parametrize("kind", SHIPPED)
def test_a_hazard_catches_a_driver_who_ignores_it_and_not_scripted(name, kind):
    with simdeck.make({"env": ENVS[name] | ROAD}) as plain:
        drives = [drive(plain, scripted(plain, name), seed) for seed in range(5)]
    with simdeck.make({"env": ENVS[name] | ROAD | {"hazards": kind}}) as env:
        policy = scripted(env, name)
        caught = [not drive(env, policy, seed, actions)[1] for seed, (actions, *_) in enumerate(drives)]
        through = [drive(env, policy, seed)[1:] == (True, 1) for seed in range(5)]
    assert all(arrived for _, arrived, _ in drives)
    assert (sum(caught) >= 3, sum(through) >= 4) == (True, True)


def test_a_cut_in_of_ones_own_does_as_it_is_written(tmp_path):
    (tmp_path / "cut_in.yaml").write_text(OWN_CUT_IN)
    assert len(OWN_CUT_IN.strip().splitlines()) <= 15
    with simdeck.make(tmp_path / "cut_in.yaml") as env:
        _, info = env.reset(seed=0)
        ego, truck = env.unwrapped.simulator.bodies
        seen = []
        while not info["crash"]:
            *_, info = env.step([0, float(info["speed_kmh"] < 30)])
            gap_m = truck["x"] - ego["x"] - (truck["length_m"] + ego["length_m"]) / 2
            seen += [(gap_m, ego["y"] - truck["y"], truck["speed_kmh"], truck["x"])] * bool(truck["kind"])
    gaps_m, offsets_m, speeds_kmh, places_m = np.array(seen).T
    moving = np.flatnonzero((offsets_m < 3.45) & (offsets_m > 0.05))
    assert (places_m[0], offsets_m[0], truck["length_m"]) == pytest.approx((75, 3.5, 5.74), abs=0.05)
    assert (gaps_m[moving[0]], len(moving), speeds_kmh[moving[0]]) == pytest.approx(
        (11.4, 19, np.hypot(15, 3.5 / 2 * 3.6)), abs=1
    )
    assert info["crash_vehicle"]


def test_a_pedestrian_who_is_hit_ends_the_episode_as_a_crash_into_a_person():
    env, ends = native(hazards="crossing_pedestrian"), ()
    _, info = env.reset(seed=0)
    while not any(ends):
        _, reward, *ends, info = env.step([0, float(info["speed_kmh"] < 30)])
    assert (reward, info["cost"], info["crash_human"], info["crash_vehicle"]) == (-5, 1, True, False)


def test_traffic_brakes_for_a_hazard_in_its_lane():
    stalled = {
        "actor": "car",
        "at_m": 100,
        "behaviour": "brake",
        "duration_s": 600,
        "trigger": {"distance_m": 200},
    }
    env = native(hazards=stalled, map="SSS", lane_num=1, traffic_density=0.3, traffic_mode="respawn")
    _, info = env.reset(seed=0)
    for _ in range(400):
        *_, info = env.step([0, 1 if info["distance_m"] < 50 and info["speed_kmh"] < 10 else -1])
    bodies, roles = env.simulator.bodies, env.simulator.roles
    assert roles[-1] == SCRIPTED
    assert not bodies["hit_car"].any()


def test_random_hazards_are_spread_along_the_route_and_follow_the_traffic_seed():
    env, plans = native(hazards="random", map=10), []
    for traffic_seed in (1, 1, *range(2, 12)):
        env.reset(options={"map_seed": 0, "traffic_seed": traffic_seed})
        plans.append(env.simulator.episode.stage.hazards[["at_m", "actor", "behaviour"]].tolist())
    assert plans[0] == plans[1] != plans[2]
    assert len({each[1:] for plan in plans for each in plan}) == len(SHIPPED)
    assert min(np.diff([at_m for at_m, *_ in plan]).min() for plan in plans) > 30


def test_a_hazard_whose_place_the_route_lacks_is_not_met():
    env = native(hazards=["red_light_runner", "cyclist_after_turn"], map="SS")
    assert drive(env, scripted(env, "metadrive"), 0)[1:] == (True, 0)


def test_a_copy_goes_on_with_its_own_hazards():
    env = native(hazards="cut_in")
    env.reset(seed=0)
    for _ in range(60):
        env.step([0, 0.5])
    twin = copy.deepcopy(env)
    first, second = ([each.step([0, 0.1])[0].tolist() for _ in range(20)] for each in (env, twin))
    assert first == second


@pytest.mark.parametrize("name", ["metadrive", "drive_metadrive", "md_tactical"])
def test_an_env_with_hazards_keeps_every_promise(name):
    check_env({"env": ENVS[name] | {"hazards": "random"}}, steps=12)


def test_md_macro_gives_way_to_a_crossing_hazard_or_hits_it():
    with simdeck.make({"env": ENVS["md_tactical"] | ROAD | {"hazards": "crossing_pedestrian"}}) as env:
        policy = scripted(env, "md_tactical")
        assert drive(env, policy, 0)[1:] == (True, 1)
        assert drive(env, policy, 0, [1])[1:] == (False, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hazards": "cutin"}, "no hazard 'cutin' is shipped.*cut_in"),
        ({"hazards": "cut_in", "engine": "metadrive"}, "hazards need engine: native"),
        ({"hazards": {"kind": "cut_in", "side": "own_lane"}}, "starts beside the ego's lane"),
        ({"hazards": {"kind": "cut_in", "trigger": {}}}, "give distance_m, time_s"),
        ({"hazards": {"kind": "cut_in", "speed": 3}}, "speed_kmh"),
        ({"hazards": {"kind": "hard_brake", "steering": 0.1}}, "steering.*no effect"),
        ({"hazards": {"kind": "hard_brake", "actor": "ego"}}, "go together|no effect"),
        ({"hazards": ["cut_in"] * 101}, "at most 100"),
    ],
)
def test_a_hazard_that_cannot_be_played_is_refused_with_the_cause(options, cause):
    with pytest.raises(ConfigError, match=cause):
        MetaDriveContinuousEnv({"engine": "native"} | options)
