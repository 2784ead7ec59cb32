"""Each kind of sensor, against the geometry of DemoTown."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.driving.state import state_names
from simdeck.driving.task.birds_eye import LIGHT, LINES, ROAD, ROUTE, VEHICLES, WALKERS
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.actions import BRAKE, FORWARD, FORWARD_RIGHT
from tests.envs.carla.helpers import EASTWARDS, REAL, repeat, scene, session_of, standin_only

# Heading along +y, 14 m before the middle junction, whose light for this street starts at red.
AT_RED = {
    "car": {"start": [-1.75, -30, 0], "end": [-1.75, 40, 0]},
    "oncoming": {"start": [1.75, -20, 0], "end": [1.75, -60, 0]},
    "walker": {"start": [-5.5, -24, 0], "end": [-5.5, -50, 0]},
}


def at_red(make_env, **sensors):
    others = {"oncoming": {"camera": "none"}, "walker": {"type": "pedestrian", "camera": "none"}}
    env = make_env(scenarios=scene(**AT_RED), sensors=sensors, actors=others)
    observation = env.reset(seed=0)[0]["car"]
    assert observation in env.observation_space("car")
    assert list(observation) == list(sensors)
    return env, observation


def pixel(ahead_m, right_m):
    return int(72 - 2 * ahead_m), int(48 + 2 * right_m)


@standin_only
def test_the_birds_eye_view_has_each_thing_in_its_place(make_env):
    env, seen = at_red(make_env, above={"type": "birds_eye"})
    masks = seen["above"]
    assert session_of(env).world.get_settings().no_rendering_mode
    assert [masks[pixel(0, right_m)][ROAD] for right_m in (-6, -3.5, 0, 3)] == [0, 255, 255, 0]
    assert masks[pixel(0, -1.75)][LINES] > 0 == masks[pixel(0, 0)][LINES]
    assert [masks[pixel(*place)][ROUTE] for place in ((30, 0), (-5, 0), (10, -3.5))] == [255, 0, 0]
    for channel, place in ((VEHICLES, (10, -3.5)), (WALKERS, (6, 3.75)), (LIGHT, (15, 0))):
        assert np.argwhere(masks[:, :, channel] == 255).mean(axis=0) == pytest.approx(pixel(*place), abs=2)
    assert (masks[:, :, VEHICLES] > 0).sum() == pytest.approx(4.8 * 2.1 * 4, rel=0.25)


def test_its_history_shows_where_a_car_was(make_env):
    env, _ = at_red(make_env, above={"type": "birds_eye", "history_s": [0.5]})
    ys = [env.step({"oncoming": FORWARD, "car": BRAKE})[4]["oncoming"]["y"] for _ in range(39)]
    observations, *_, infos = env.step({})
    now, before = (np.argwhere(observations["car"]["above"][:, :, each])[:, 0].mean() for each in (4, 6))
    assert (now - before) / 2 == pytest.approx(ys[-10] - infos["oncoming"]["y"], abs=0.5)
    assert now - before > 3


@standin_only
def test_the_state_is_in_metres_with_right_positive(make_env):
    env, seen = at_red(make_env, state={"type": "state", "waypoints": 1, "neighbours": 3})
    names = state_names(1, 3)
    state = dict(zip(names, seen["state"].tolist(), strict=True))
    expected = {"waypoint0_x": 4, "waypoint0_y": 0, "light": 1, "neighbour0_x": 6, "neighbour0_y": 3.75}
    expected |= {"neighbour0_is_walker": 1, "neighbour1_x": 10, "neighbour1_y": -3.5, "neighbour2_present": 0}
    assert {key: state[key] for key in expected} == pytest.approx(expected, abs=0.05)
    assert state["room"] == state["light_distance"] == pytest.approx(15 - 2.4, abs=1.1)
    state = dict(zip(names, repeat(env, {"car": FORWARD_RIGHT}, 40)[0]["car"]["state"], strict=True))
    assert min(state[key] for key in ("speed", "yaw_rate", "steer", "offset", "heading_error")) > 0
    assert state["waypoint0_y"] < 0


def test_the_lidar_finds_the_ground_and_the_side_of_a_car(make_env):
    _, seen = at_red(make_env, points={"type": "lidar", "range_m": 12}, grid={"type": "lidar_grid"})
    x, y, z, intensity = seen["points"][seen["points"][:, 3] > 0].T
    assert intensity == pytest.approx(np.exp(-0.004 * np.sqrt(x * x + y * y + z * z)), abs=1e-4)
    assert np.median(z) == pytest.approx(-2.4, abs=0.1)
    on_it = (z > -2) & (y < -2) & (y > -5) & (x > 5)
    assert (x[on_it].min(), y[on_it].max()) == pytest.approx((10 - 2.4, -3.5 + 1.05), abs=0.3)
    row, column = pixel(7.7, -3.5)
    assert seen["grid"][row - 1 : row + 2, column - 1 : column + 2, 1].any()
    assert not seen["grid"][50:60, 46:50, 1].any()


def test_the_imu_feels_a_right_turn_and_the_gnss_follows_the_car(make_env):
    env = make_env(scenarios=scene(car=EASTWARDS), sensors={"imu": {"type": "imu"}, "gnss": {"type": "gnss"}})
    env.reset()
    before = repeat(env, {"car": FORWARD_RIGHT}, 29)[4]["car"]
    observations, *_, infos = env.step({})
    imu, gnss, info = observations["car"]["imu"], observations["car"]["gnss"], infos["car"]
    yaw_rate = math.radians(info["yaw"] - before["yaw"]) / 0.05
    assert imu[[0, 2]] == pytest.approx(
        [(info["forward_speed"] - before["forward_speed"]) / 0.05, 9.81], rel=0.1
    )
    assert imu[5:] == pytest.approx([yaw_rate, math.radians(info["yaw"] + 90)], rel=0.05)
    assert gnss[1] * 111_320 == pytest.approx(info["x"], abs=0.2)


def test_cameras_have_their_own_poses_and_each_gets_a_tile_and_a_log(make_env, tmp_path):
    tags = {"type": "semantic_raw", "width": 20, "height": 10}
    sensors = {
        "down": tags | {"x": 0, "z": 3, "pitch": -90, "fov": 20},
        "up": tags | {"pitch": 80, "fov": 20},
    }
    options = {"render_mode": "rgb_array", "log_images": True, "log_dir": tmp_path, "send_measurements": True}
    env = make_env(scenarios=scene(car=EASTWARDS), sensors=sensors | {"n": {"type": "state"}}, **options)
    seen = env.reset(seed=0)[0]["car"]
    assert (np.unique(seen["down"]).tolist(), np.unique(seen["up"]).tolist()) == ([14], [11])
    assert sorted(seen) == ["command", "down", "measurements", "n", "up"]
    assert env.render().shape == (140, 480, 3)
    assert sorted(file.parent.name for file in tmp_path.glob("*/car/*/000000.png")) == ["down", "up"]


def test_a_kind_of_ones_own_is_one_class(make_env):
    env = make_env(
        scenarios=scene(car=EASTWARDS), sensors={"c": {"type": "tests.envs.carla.helpers:Compass", "yaw": 30}}
    )
    assert env.reset()[0]["car"]["c"] == pytest.approx([120], abs=0.1)


def test_an_attribute_reaches_the_server_or_is_refused(make_env):
    lidar = {"type": "lidar", "points": 256, "attributes": {"channels": 1, "upper_fov": -45.0}}
    points = make_env(scenarios=scene(car=EASTWARDS), sensors={"l": lidar}).reset()[0]["car"]["l"]
    assert np.hypot(points[:, 0], points[:, 1]) == pytest.approx(-points[:, 2], abs=0.01)
    with pytest.raises(ConfigError, match="no attribute chanels; did you mean channels"):
        make_env(sensors={"l": lidar | {"attributes": {"chanels": 1}}}).reset()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensors": {"a": {"type": "lidr"}}}, "did you mean lidar"),
        ({"sensors": {"a": {"type": "state", "fov": 9}}}, "fov does not apply to the sensor state"),
        ({"sensors": {"a": {"type": "imu", "attributes": {"sensor_tick": 1}}}}, "at every step"),
        ({"sensors": {"a": {"type": "math:pi"}}}, "no subclass of ServerSensor"),
        ({"sensors": {"command": {"type": "imu"}}}, "belongs to send_measurements"),
        ({"sensors": {"a": {"type": "imu"}}, "width": 64}, "take the place of width"),
        ({"actors": {"car1": {"sensors": {"a": {"type": "imu"}}, "camera": "depth"}}}, "place of camera"),
    ],
)
def test_a_sensor_that_cannot_work_is_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        CarlaMultiEnv(engine="standin", scenarios="DEMO_JUNCTION", **options)


def test_carla_check_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    command = [sys.executable, "-m", "simdeck", "carla-check", "env.engine=standin", "--out", "notes.json"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300).returncode == 2
    assert (tmp_path / "notes.json").read_text() == "{}"


@pytest.mark.slow
def test_carla_check_writes_a_report(tmp_path):
    engine = f"env.engine={'launch' if REAL else 'standin'}"
    command = [sys.executable, "-m", "simdeck", "carla-check", engine]
    subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)
    checks = {
        each["name"]: each for each in json.loads((tmp_path / "carla-report.json").read_text())["checks"]
    }
    assert checks["start"]["server_version"] == "0.9.16"
    assert checks["junction"]["reached_goal"] == 3
    assert REAL or checks["native"]["swerve_apart_m"] < 0.01
