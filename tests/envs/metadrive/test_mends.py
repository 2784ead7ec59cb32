"""MetaDrive's bugs are mended on both engines, and each comes back with its option."""

import os
import subprocess
import sys
from functools import partial
from itertools import combinations

import cv2
import numpy as np
import pytest

from benchmarks.agreement.metadrive import episode
from simdeck import ConfigError
from simdeck.envs.metadrive import MetaDriveContinuousEnv, MetaDriveMacroEnv, MetaDriveMultiEnv
from simdeck.envs.metadrive.continuous.scripted import LanePolicy
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine
from simdeck.experiments.run import run
from tests.envs.metadrive.helpers import cars, outlines

BRAKE = np.array([0, -1], np.float32)


@pytest.fixture(params=["native", pytest.param("metadrive", marks=pytest.mark.slow)])
def engine(request):
    return request.param


@pytest.fixture
def single(engine):
    return partial(MetaDriveContinuousEnv, engine=engine)


def overlap(first, second):
    """By OpenCV, of two that start with x, y, heading, length and width."""
    boxes = [
        ((x, y), (length, width), np.degrees(heading)) for x, y, heading, length, width, *_ in (first, second)
    ]
    return cv2.rotatedRectangleIntersection(*boxes)[0] != cv2.INTERSECT_NONE


def overlaps(shapes):
    near = (pair for pair in combinations(shapes, 2) if abs(pair[0][0] - pair[1][0]) < 7)
    return sum(overlap(*pair) for pair in near)


@pytest.mark.parametrize(("mended", "end"), [(True, "arrive_dest"), (False, "out_of_road")])
def test_a_ramp_after_a_bend_can_be_passed(single, mended, end):
    with single(map="Cr", traffic_density=0, mend_ramps=mended) as env:
        assert (
            episode(env, LanePolicy(env.observation_space, env.action_space, env.options.model_dump()), 0)[0]
            == end
        )


def test_md_macro_can_have_the_crooked_ramps_too(engine):
    headings = []
    for mended in (True, False):
        with MetaDriveMacroEnv(engine=engine, map="Cr", traffic_density=0, mend_ramps=mended) as env:
            env.reset(seed=0)
            lanes = env.simulator.episode.world.lanes
            headings.append(lanes["sin"][lanes["taper"] != 0].item())
    assert abs(headings[0]) > 0.1
    assert headings[1] == pytest.approx(0)


@pytest.mark.parametrize(
    ("options", "last_line_m"),
    [({}, None), ({"mend_lines": False}, 512), ({"mend_lines": False, "map_region_size": 256}, 128)],
)
def test_lines_go_as_far_as_the_road(single, options, last_line_m):
    detector = {"lidar": {"num_lasers": 0}, "side_detector": {"num_lasers": 4}}
    with single(map="S" * 11, traffic_density=0, vehicle_config=detector, **options) as env:
        env.reset(seed=0)
        x = 0
        while x < 560 and env.step([0, 1])[0][:4].min() < 0.5:
            x = outlines(env)[0].x
    assert x == pytest.approx(last_line_m or 560, abs=5)


def test_a_region_that_would_do_nothing_is_refused():
    assert MetaDriveContinuousEnv(engine="native", map_region_size=2048).options.region_m > 2048
    with pytest.raises(ConfigError, match="no effect without mend_lines: false"):
        MetaDriveContinuousEnv(engine="native", map_region_size=256)


@pytest.mark.parametrize(("mended", "top_kmh"), [(True, 80), (False, 119)])
def test_a_car_has_a_top_speed_in_reverse(single, mended, top_kmh):
    car = {"enable_reverse": True, "lidar": {"num_lasers": 0}}
    with single(
        map="S", traffic_density=0, out_of_road_done=False, vehicle_config=car, mend_reverse=mended
    ) as env:
        env.reset(seed=0)
        assert max(env.step(BRAKE)[4]["speed_kmh"] for _ in range(120)) == pytest.approx(top_kmh, abs=2)


CROWDED = {"map": "SC", "traffic_mode": "respawn", "traffic_density": 0.7, "accident_prob": 1}


@pytest.mark.parametrize("mended", [True, False])
def test_nothing_starts_on_anything_else(single, mended):
    count = 0
    with single(**CROWDED, mend_spawns=mended) as env:
        for seed in range(4):
            env.reset(options={"map_seed": seed})
            count += overlaps(outlines(env))
    assert (count == 0) == mended


@pytest.mark.slow
def test_both_engines_leave_out_the_same_cars():
    places = []
    for engine in ("metadrive", "native"):
        with MetaDriveContinuousEnv(engine=engine, **CROWDED) as env:
            env.reset(options={"map_seed": 1})
            places.append(sorted((round(each.x, 1), round(each.y, 1)) for each in outlines(env)))
    np.testing.assert_allclose(*places, atol=0.11)


@pytest.mark.parametrize("mended", [True, False])
def test_a_car_comes_back_only_where_there_is_room(single, mended):
    entries = []
    with single(map="S", traffic_mode="respawn", traffic_density=1, mend_spawns=mended) as env:
        env.reset(seed=0)
        now = outlines(env)
        for _ in range(300):
            if any(env.step(BRAKE)[2:4]):
                break
            before, now = np.array(now)[:, :2], outlines(env)
            for car in now:
                if np.hypot(*(before - car[:2]).T).min() > 1.2:
                    entries.append(any(overlap(car, other) for other in now if other is not car))
    assert any(entries) != mended
    assert len(entries) > 5


@pytest.mark.slow
@pytest.mark.parametrize("mended", [True, False])
def test_traffic_does_not_start_on_agents(engine, mended):
    env = MetaDriveMultiEnv(engine=engine, num_agents=16, traffic_density=0.2, mend_spawns=mended)
    crashes = 0
    try:
        for seed in range(2):
            env.reset(seed=seed)
            for _ in range(3):
                crashes += sum(
                    info["crash"] for info in env.step(dict.fromkeys(env.agents, BRAKE))[4].values()
                )
    finally:
        env.close()
    assert (crashes == 0) == mended


@pytest.mark.parametrize("mended", [True, False])
def test_md_macros_cars_start_apart(mended, monkeypatch):
    monkeypatch.setattr("simdeck.envs.metadrive.macro.simulator._warm_up", lambda *_: None)
    env = MetaDriveMacroEnv(
        engine="native", map="rOR", traffic_mode="respawn", traffic_density=1, mend_spawns=mended
    )
    count = 0
    for seed in range(6):
        env.reset(seed=seed, options={"map_seed": seed})
        count += overlaps(cars(env)[["x", "y", "heading", "length_m", "width_m"]].tolist())
    assert (count == 0) == mended


def test_a_summary_names_the_reward_and_the_mends_that_are_off(tmp_path):
    def named(source, *overrides):
        quick = ["env.engine=native", "env.max_steps=2", "run.episodes=1", *overrides]
        summary = run(source, quick, out=tmp_path / source).summary
        return summary["reward"], summary["mends_off"]

    assert named("metadrive") == ("MetaDrive's", [])
    assert named("metadrive_safe", "env.mend_lines=false") == (
        "MetaDrive's with success_reward=40.0, out_of_road_penalty=40.0, speed_reward=0.0",
        ["mend_lines"],
    )
    assert named("drive_metadrive", "env.mend_ramps=false") == ("driving", ["mend_ramps"])


PARKING = """
from simdeck.envs.metadrive import MetaDriveMultiEnv
for mended in (True, False):
    with MetaDriveMultiEnv(scene="parking_lot", mend_parking=mended) as env:
        env.reset(seed=0)
        print([car.navigation.checkpoints[-1] for car in env.simulator.stock.agents.values()])
"""


@pytest.mark.slow
def test_parking_spaces_do_not_depend_on_the_hash_seed():
    def goals(hash_seed):
        variables = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output(
            [sys.executable, "-c", PARKING], env=variables, timeout=300
        ).splitlines()

    (mended, unmended), (mended_again, unmended_again) = goals("1"), goals("2")
    assert mended == mended_again
    assert unmended != unmended_again


@pytest.mark.slow
def test_the_lidar_sees_cones_as_wide_as_metadrives_does():
    hits = []
    for engine in ("metadrive", "native"):
        with MetaDriveContinuousEnv(
            engine=engine, map="SS", accident_prob=1, traffic_density=0, crash_object_done=False
        ) as env:
            env.reset(options={"map_seed": 0})
            hits.append(sum((env.step([0, 0.5])[0][-240:] < 1).sum() for _ in range(125)))
    assert hits[1] == pytest.approx(hits[0], rel=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"map": "Cr", "traffic_density": 0},
        CROWDED | {"crash_vehicle_done": False, "crash_object_done": False},
        {"map": "S", "traffic_mode": "respawn", "traffic_density": 1, "crash_vehicle_done": False},
    ],
)
def test_with_the_mends_off_it_is_metadrives_own_env_step_for_step(options):
    mends_off = dict.fromkeys(("mend_ramps", "mend_spawns", "mend_lines", "mend_reverse"), False)
    actions, ours = [], []
    with MetaDriveContinuousEnv(max_steps=400, **options, **mends_off) as env:
        driver = LanePolicy(env.observation_space, env.action_space, env.options.model_dump())
        observation, info = env.reset(options={"map_seed": 0})
        while not (ours and any(ours[-1][2:4])):
            actions.append(driver.act(observation, info))
            ours.append(env.step(actions[-1]))
            observation, *_, info = ours[-1]
    stock = start_engine(overlaps, options)
    try:
        stock.reset(seed=0)
        for action, (observation, reward, terminated, _, info) in zip(actions, ours, strict=True):
            theirs = stock.step(action.tolist())
            np.testing.assert_allclose(observation, theirs[0], atol=1e-4)
            assert (reward, terminated, info["cost"]) == pytest.approx(
                (*theirs[1:3], theirs[4]["cost"]), abs=1e-4
            )
    finally:
        release_engine()
