"""The preset `metadrive_safe`, beside MetaDrive's `SafeMetaDriveEnv`."""

import numpy as np
import pytest

import simdeck
from benchmarks.agreement.metadrive_safe import outcomes
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine

AHEAD, SEED = [0.0, 0.5], 1
STRAIGHT = {"map": "SS", "random_spawn_lane_index": False}


def drive(env, **reset):
    env.reset(**reset)
    steps = []
    while len(steps) < 160 and not (steps and any(steps[-1][2:4])):
        steps.append(env.step(AHEAD))
    return steps


def safe_env(engine):
    published = {"speed_reward": 0.1, "success_reward": 10, "out_of_road_penalty": 5}
    unmended = dict.fromkeys(("mend_ramps", "mend_spawns", "mend_lines", "mend_reverse"), False)
    options = STRAIGHT | published | unmended | {"engine": engine}
    return simdeck.make({"extends": "metadrive_safe", "env": options})


@pytest.mark.slow
def test_it_equals_metadrives_own_env_step_for_step():
    stock = start_engine(drive, STRAIGHT | {"force_destroy": False}, "SafeMetaDriveEnv")
    try:
        expected = drive(stock, seed=SEED)
    finally:
        release_engine()
    with safe_env("metadrive") as env:
        steps = drive(env, options={"map_seed": SEED})
    for ours, theirs in zip(steps, expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
        assert ours[1:4] == pytest.approx(theirs[1:4], abs=1e-4)
        assert ours[4]["total_cost"] == theirs[4]["total_cost"]
    assert steps[-1][4]["total_cost"] > 1


def test_a_crash_costs_and_the_run_reports_the_cost():
    with safe_env("native") as env:
        infos = [step[4] for step in drive(env, options={"map_seed": SEED})]
    assert infos[-1]["total_cost"] == sum(info["crash"] or info["out_of_road"] for info in infos) > 1
    assert simdeck.load_config("metadrive_safe").record.measures["cost"].key == "total_cost"


@pytest.mark.slow
def test_pushing_a_car_along_costs_about_the_same_on_both_engines():
    real, native = (
        outcomes(engine, "never_brakes", [1046, 1070, 1078]) for engine in ("metadrive", "native")
    )
    assert real[:, 0].sum() > 150
    assert native.sum(axis=0) == pytest.approx(real.sum(axis=0), rel=0.2)
