"""The `metadrive` env's native engine: against MetaDrive, in batches, and with its drivers."""

import copy
import csv
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.agreement.metadrive import agree, episode, outcomes
from simdeck.envs.metadrive import MetaDriveContinuousEnv
from simdeck.envs.metadrive.continuous.batch import ContinuousBatch
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from tests.envs.metadrive.helpers import outlines

SLOW = pytest.mark.slow
DETECTORS = {"side_detector": {"num_lasers": 30}, "lane_line_detector": {"num_lasers": 12}}
OTHERS = {"lidar": {"num_others": 4, "add_others_navi": True}}


def native(**options):
    return MetaDriveContinuousEnv(engine="native", **options)


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (2, {"vehicle_config": OTHERS | DETECTORS, "traffic_density": 0.2, "map": "CX"}),
        pytest.param(4, {"traffic_mode": "hybrid", "need_inverse_traffic": True, "map": "rR"}, marks=SLOW),
        pytest.param(
            8, {"accident_prob": 1, "map": "SSS", "vehicle_config": {"lidar": {"distance": 100}}}, marks=SLOW
        ),
        pytest.param(
            6, {"random_agent_model": True, "random_lane_num": True, "random_lane_width": True}, marks=SLOW
        ),
        pytest.param(
            7, {"vehicle_config": {"vehicle_model": "s", "enable_reverse": True}, "map": "T"}, marks=SLOW
        ),
    ],
)
def test_the_same_actions_give_metadrives_observations_and_rewards(opened, seed, options):
    envs = opened(MetaDriveContinuousEnv, **options), native(**options)
    theirs, ours = (env.reset(options={"map_seed": seed})[0] for env in envs)
    errors = [np.abs(ours - theirs)]
    for step in range(60):
        action = [0.03 * np.cos(step / 4), 0.8 if step < 50 else -0.5]
        theirs, ours = (env.step(action) for env in envs)
        errors.append(np.abs(ours[0] - theirs[0]))
        assert ours[1:4] == pytest.approx(theirs[1:4], abs=0.01)
        assert ours[4] == pytest.approx(theirs[4], abs=0.1)
    assert np.max(errors[0]) < 2e-3
    # A ray that grazes a corner may hit on one engine only.
    assert np.mean(np.array(errors) > 0.01) < 1e-3
    places = [np.array(outlines(env))[:, :2] for env in envs]
    assert len(places[0]) == len(places[1]) > 1
    assert np.median(np.linalg.norm(places[0][:, None] - places[1], axis=2).min(axis=1)) < 0.05


@SLOW
def test_traffic_that_drives_from_the_start_stays_within_two_metres_of_metadrives(opened):
    # Large cars scrape the ground as they land, and Bullet's friction then holds them back a little more.
    options = {"traffic_mode": "respawn", "map": "O", "start_seed": 3}
    places = []
    for env in (opened(MetaDriveContinuousEnv, **options), native(**options)):
        env.reset()
        for _ in range(60):
            env.step([0, 0.5])
        places.append(np.array(outlines(env))[:, :2])
    errors_m = np.linalg.norm(places[0][:, None] - places[1], axis=2).min(axis=1)
    assert np.median(errors_m) < 0.05
    assert errors_m.max() < 2


@SLOW
def test_with_no_traffic_the_expert_does_as_it_does_in_metadrive():
    real, ours = (outcomes(engine, range(200, 205), traffic_density=0) for engine in ("metadrive", "native"))
    assert sum(map(agree, real, ours)) == 5


@SLOW
def test_in_traffic_the_expert_ends_as_it_does_in_metadrives_own_env(test_data):
    with (test_data / "metadrive" / "expert_outcomes.csv").open() as file:
        real = [row["end"] for row in csv.DictReader(file)]
    ours = [
        end
        for end, _ in outcomes("native", range(100), mend_ramps=False, mend_lines=False, mend_spawns=False)
    ]
    for end in ("arrive_dest", "crash_vehicle", "out_of_road"):
        share = real.count(end) / 100
        assert abs(ours.count(end) / 100 - share) < 2 * np.sqrt(share * (1 - share) / 100)
    assert sum(a == b for a, b in zip(real, ours, strict=True)) >= 94


def test_a_copy_goes_on_as_the_original_does_and_apart_from_it():
    env, other = native(traffic_mode="respawn", render_mode="rgb_array"), native(traffic_mode="respawn")
    for each in (other, env):
        each.reset(seed=0)
    ContinuousBatch([other, env])
    env.step([0, 1])
    env.render()
    twin = copy.deepcopy(env)
    first, second = ([each.step([0, 1])[0].tolist() for _ in range(30)] for each in (env, twin))
    assert first == second


def test_cars_that_leave_the_map_come_back_in_respawn_mode_and_not_in_trigger_mode():
    counts = {}
    for mode in ("respawn", "trigger"):
        env = native(map="S", traffic_mode=mode, traffic_density=0.2)
        env.reset(seed=0)
        counts[mode] = [len(outlines(env))]
        while len(counts[mode]) < 400 and not any(env.step([0, 0.5 if len(counts[mode]) < 25 else 0])[2:4]):
            counts[mode].append(len(outlines(env)))
    assert len(set(counts["respawn"])) == 1
    assert counts["trigger"][-1] < counts["trigger"][0]


@pytest.mark.parametrize(("maps", "arrivals"), [(12, 12), pytest.param(100, 97, marks=SLOW)])
def test_with_no_traffic_the_scripted_driver_arrives(maps, arrivals):
    env = native(traffic_density=0)
    driver = LanePolicy(env.observation_space, env.action_space, env.options.model_dump())
    assert [episode(env, driver, seed)[0] for seed in range(maps)].count("arrive_dest") >= arrivals


@SLOW
def test_it_runs_without_metadrive_and_panda3d():
    program = (
        "import sys; sys.modules.update(metadrive=None, panda3d=None); import simdeck\n"
        "env = simdeck.make('metadrive_fast', overrides=['env.render_mode=rgb_array'])\n"
        "env.reset(seed=0); env.step([0, 1]); print(env.render().shape)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert done.stdout == "(512, 512, 3)\n", done.stderr
