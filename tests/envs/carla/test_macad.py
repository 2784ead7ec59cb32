"""Moving from macad-gym: its configs convert, and its faults do not come along."""

import copy
import gzip
import json
import math
import os
import subprocess
import sys

import carla
import numpy as np
import psutil
import pytest
from typer import Typer
from typer.testing import CliRunner

from simdeck import ConfigError, SimulatorError, load_config
from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions, cli
from simdeck.envs.carla.actions import FORWARD
from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.macad import convert
from simdeck.envs.carla.scenarios.actor_specs import actor_specs
from simdeck.envs.carla.scenarios.builtin import named_scenarios
from tests.envs.carla.helpers import (
    EASTWARDS,
    SHORT,
    SOUTHWARDS,
    WESTWARDS,
    positions,
    repeat,
    scene,
    server_of,
    session_of,
    spawned,
    standin_only,
)

# The keys of macad-gym's default config, among which are several that it never reads.
ACTOR = json.loads("""{
    "enable_planner": true, "render": true, "framestack": 1, "convert_images_to_video": false,
    "early_terminate_on_collision": true, "verbose": false, "reward_function": "corl2017", "x_res": 84,
    "y_res": 84, "use_depth_camera": false, "squash_action_logits": false, "manual_control": false,
    "auto_control": false, "camera_type": "rgb", "camera_position": 0, "collision_sensor": "on",
    "lane_sensor": "on", "server_process": false, "send_measurements": false, "log_images": false,
    "log_measurements": false
}""")
ENV = json.loads("""{
    "server_map": "/Game/Carla/Maps/Town01", "render": true, "render_x_res": 800, "render_y_res": 600,
    "x_res": 84, "y_res": 84, "framestack": 1, "discrete_actions": true, "squash_action_logits": false,
    "verbose": false, "use_depth_camera": false, "send_measurements": false, "enable_planner": true,
    "sync_server": true, "fixed_delta_seconds": 0.05
}""")
DEFAULT = {"scenarios": "DEFAULT_SCENARIO_TOWN1", "env": ENV, "actors": {"vehicle1": ACTOR}}
SCALE = {"scale": {"low": -1.0, "high": 1.0}}


def macad(trips, env=None, **actors):
    return {
        "scenarios": scene(**trips),
        "env": ENV | {"server_map": "DemoTown"} | (env or {}),
        "actors": {name: ACTOR | actors.get(name, {}) for name in trips},
    }


@pytest.fixture
def from_macad(shared_server, closed_later):
    options = {key: value for key, value in shared_server.items() if key != "scenarios"}
    return lambda config: closed_later(CarlaMultiEnv.from_macad(config, **options))


def run_convert(file):
    app = Typer()
    app.command()(cli.convert)
    return CliRunner().invoke(app, [str(file)], catch_exceptions=False).stdout


def test_the_default_config_needs_no_option_but_its_scenario():
    assert convert(DEFAULT)[0] == {
        "env": {"type": "carla_multi", "scenarios": "DEFAULT_SCENARIO_TOWN1"},
        "wrappers": [SCALE],
    }


def test_convert_prints_a_config_that_loads(tmp_path):
    original = macad(
        {"a": EASTWARDS, "b": WESTWARDS, "light": EASTWARDS},
        {"discrete_actions": False, "squash_action_logits": True, "framestack": 2},
        b={"auto_control": True, "type": "vehicle_2W", "camera_type": "semseg", "lane_sensor": "off"},
        light={"type": "traffic_light"},
    )
    (tmp_path / "old.json").write_text(
        json.dumps(original, indent="\t"), encoding="utf-8-sig", newline="\r\n"
    )
    (tmp_path / "new.yaml").write_text(run_convert(tmp_path / "old.json"))
    config = load_config(tmp_path / "new.yaml")
    options = CarlaOptions.parse(config.env.options)
    b = actor_specs(options)["b"]
    assert (b.driver, b.type, b.camera, b.lane_sensor) == ("autopilot", "vehicle_2W", "semantic", False)
    assert (options.squash_actions, len(config.wrappers)) == (True, 2)


def test_only_the_configs_actors_take_part():
    config = DEFAULT | {"scenarios": "DEFAULT_SCENARIO_TOWN1_COMBINED"}
    scenario = convert(config)[0]["env"]["scenarios"]
    assert (list(scenario["actors"]), scenario["num_vehicles"]) == (["vehicle1"], 10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actors": {"car": ACTOR}}, "actors.car has no start in DEFAULT_SCENARIO_TOWN1"),
        ({"actors": {"vehicle1": {"reward_function": "fast"}}}, "actors.vehicle1.reward_function: should be"),
        ({"env": {}, "scenarios": {"actors": {"vehicle1": EASTWARDS}}}, "names a town"),
    ],
)
def test_a_config_that_contradicts_itself_is_refused(change, message):
    with pytest.raises(ConfigError, match=message):
        convert(DEFAULT | change)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("urban_2_car_1_ped", "no top-level `scenarios`"),
        ("urban_signal_intersection_3c", r":2: scenarios: .* did you mean SUI3C_TOWN3"),
    ],
)
def test_macad_gyms_broken_files_get_their_fault_named(test_data, name, message):
    with pytest.raises(ConfigError, match=message):
        run_convert(test_data / "carla" / "macad-configs" / f"{name}.json")


def test_macad_gyms_sound_file_converts(test_data):
    printed = run_convert(test_data / "carla" / "macad-configs" / "town01_combined.json")
    assert "scenarios: DEFAULT_SCENARIO_TOWN1_COMBINED\n  width: 80\n" in printed
    assert "vehicle2:\n      camera: semantic\n      camera_position: chase\n" in printed


def test_a_preset_equals_the_config_that_macad_gym_registers(test_data):
    original = json.loads(
        (test_data / "carla/macad-configs/stop_sign_urban_intersection_3c.json").read_text()
    )
    assert load_config(convert(original)[0]) == load_config("carla_macad_3c", ["env.reward=corl2017"])


def test_what_macad_gym_ignores_is_ignored_with_a_comment(tmp_path):
    original = macad({"a": EASTWARDS | {"colour": 1}}, {"synch_server": False}, a={"framestack": 2})
    original["scenarios"] |= {"map": "Town05", "city": "Town01"}
    (tmp_path / "old.json").write_text(json.dumps(original | {"comment": "mine"}))
    printed = run_convert(tmp_path / "old.json")
    comments = "".join(line for line in printed.splitlines() if line.startswith("#"))
    expected = ("env.synch_server; did you mean sync_server?", "actors.a.colour", "scenarios.city", "comment")
    assert all(each in comments for each in (*expected, "actors.a.framestack", "is set in Town05"))
    assert "map: DemoTown" in printed
    with pytest.warns(UserWarning, match="env.synch_server"):
        CarlaMultiEnv.from_macad(original, engine="standin")


def test_cars_that_are_all_on_autopilot_are_observed_and_logged(from_macad, tmp_path, monkeypatch):
    monkeypatch.setenv("CARLA_OUT", str(tmp_path))
    env = from_macad(macad({"a": SHORT}, a={"auto_control": True, "log_measurements": True}))
    env.reset(seed=0)
    observations, _, _, _, infos = repeat(env, {"a": 4}, 200)
    assert (observations["a"].shape, infos["a"]["reached_goal"]) == ((84, 84, 3), True)
    assert (tmp_path / "seed0-0000" / "a.jsonl").exists()


# Each test from here on is of something that macad-gym gets wrong.


def test_a_step_is_one_batch_and_one_tick_however_many_act(make_env, monkeypatch):
    env = make_env(camera="none")
    env.reset()
    batches, apply = [], carla.Client.apply_batch_sync
    monkeypatch.setattr(
        carla.Client, "apply_batch_sync", lambda c, each: batches.append(each) or apply(c, each)
    )
    frame = session_of(env).world.get_snapshot().frame
    env.step(dict.fromkeys(env.agents, FORWARD))
    assert session_of(env).world.get_snapshot().frame == frame + 1
    assert [len(batch) for batch in batches] == [3]


def test_the_previous_frame_is_the_actors_own_and_does_not_survive_reset(from_macad):
    env = from_macad(macad({"a": EASTWARDS, "b": SOUTHWARDS}, {"framestack": 2}))
    env.reset()
    before = repeat(env, {"a": FORWARD, "b": FORWARD}, 10)[0]
    after = env.step({})[0]
    assert all(np.array_equal(after[name][:, :, :3], before[name][:, :, 3:]) for name in "ab")
    assert all(np.array_equal(stack[:, :, :3], stack[:, :, 3:]) for stack in env.reset()[0].values())


def test_stacked_frames_have_the_shape_of_their_space(from_macad):
    env = from_macad(macad({"a": EASTWARDS}, {"framestack": 2}))
    stack = env.reset()[0]["a"]
    assert stack.shape == (84, 84, 6)
    assert stack in env.observation_space("a")
    assert -1 <= stack.min() < 0 < stack.max() <= 1


def test_forward_speed_is_along_the_car_whichever_way_it_faces(make_env):
    env = make_env(scenarios=scene(east=EASTWARDS, west=WESTWARDS, south=SOUTHWARDS), camera="none")
    env.reset()
    before = repeat(env, dict.fromkeys(env.agents, FORWARD), 30)[4]
    for name, info in env.step({})[4].items():
        moved_m = math.dist((info["x"], info["y"]), (before[name]["x"], before[name]["y"]))
        assert info["forward_speed"] == pytest.approx(moved_m / 0.05, rel=0.05)
        assert moved_m > 0.05


def test_a_bad_action_raises_and_the_episode_goes_on(make_env):
    env = make_env(camera="none")
    env.reset()
    with pytest.raises(ValueError, match="99 is not an action of car2"):
        env.step({"car1": FORWARD, "car2": 99})
    info = env.step({})[4]["car1"]
    assert (info["step"], info["throttle"]) == (1, 0)


def test_reset_in_mid_episode_puts_everyone_back(make_env):
    env = make_env()
    env.reset()
    repeat(env, {"car1": FORWARD}, 20)
    assert env.reset()[1]["car1"]["x"] == pytest.approx(-35, abs=0.05)
    assert list(env.step({"car1": FORWARD})[0]) == ["car1", "car2", "car3"]


@pytest.mark.parametrize(("position", "sees_itself"), [(0, False), (1, True), (2, True)])
def test_the_camera_position_is_honoured(from_macad, position, sees_itself):
    env = from_macad(macad({"a": EASTWARDS}, a={"camera_position": position, "camera_type": "semseg_raw"}))
    env.reset()
    car_tag = 14
    assert (car_tag in env.unwrapped.step({})[0]["a"]) == sees_itself


def test_a_pedestrian_can_be_on_autopilot(from_macad):
    trips = {"car": WESTWARDS, "walker": {"start": [-40, 5.5, 0], "end": [-37, 5.5, 0]}}
    env = from_macad(macad(trips, walker={"type": "pedestrian", "auto_control": True}))
    env.reset()
    repeat(env, {}, 60)
    assert env.unwrapped._episode.actors["walker"].now.reached_goal


def test_the_planner_ends_on_a_town_with_dead_ends(test_data):
    text = gzip.decompress((test_data / "carla/towns/Town03.xodr.gz").read_bytes()).decode()
    town = RoadGraph(carla.Map("Town03", text))
    dead_end = town.nodes["successor_count"].tolist().index(0)
    town.plan(town.place_of(dead_end)[:3], (144, 59, 0))
    assert 11 < town.plan((170.5, 80, 0.4), (144, 59, 0)).length_m < 81


def test_without_the_planner_progress_pays_and_the_goal_is_seen(make_env):
    env = make_env(scenarios=scene(car=SHORT), planner=False, camera="none")
    env.reset()
    total = 0.0
    while env.agents:
        _, rewards, _, _, infos = env.step({"car": FORWARD})
        total += rewards["car"]
    assert infos["car"]["reached_goal"]
    assert total == pytest.approx(infos["car"]["x"] + 60 + 0.05 * infos["car"]["forward_speed"], abs=0.05)


def test_the_start_and_end_are_reported_in_metres(make_env):
    info = make_env(scenarios=scene(car=EASTWARDS), camera="none").reset()[1]["car"]
    assert (info["start"].tolist(), info["end"].tolist()) == (EASTWARDS["start"], EASTWARDS["end"])


def test_sensors_can_be_off_and_a_town_needs_no_node_table(from_macad):
    env = from_macad(macad({"a": EASTWARDS}, a={"collision_sensor": "off", "lane_sensor": "off"}))
    env.reset()
    info = repeat(env, {"a": 5}, 70)[4]["a"]
    assert (info["y"] < 0.5, info["intersection_otherlane"], info["collision_other"]) == (True, 0, 0)
    assert "sensor.other.collision" not in spawned(session_of(env).world)


@pytest.mark.parametrize(
    ("name", "town", "count"),
    [
        ("LANE_KEEP_TOWN1", "Town01", 1),
        ("DEFAULT_SCENARIO_TOWN2", "Town02", 1),
        ("CURVE_TOWN2", "Town02", 1),
        ("TOWN1_STRAIGHT", "Town01", 25),
        ("TOWN2_NAVIGATION_DYNAMIC", "Town02", 25),
    ],
)
def test_single_agent_scenarios_load_in_their_own_town(name, town, count):
    assert "vehicle1" in actor_specs(CarlaOptions.parse(scenarios=name))
    assert [scenario.map for scenario in named_scenarios(name)] == [town] * count


def test_an_image_is_of_its_own_step_and_a_time_out_is_truncation_at_max_steps(make_env):
    wall = {"start": [-45, 1.75, 0], "end": [60, 1.75, 0]}
    env = make_env(scenarios=scene(30, car=EASTWARDS, wall=wall), camera="depth_raw")
    env.reset()
    sums_m = []
    while env.agents:
        observations, _, terminated, truncated, infos = env.step({"car": FORWARD})
        depth_m = observations["car"][47, 42] @ [1, 256, 65536] / (2**24 - 1) * 1000
        sums_m.append(depth_m + infos["car"]["x"])
    # A frame's lag would show as the 0.2 m that the car moves in a step.
    assert np.ptp(sums_m[:22]) < 0.05 < infos["car"]["forward_speed"] * 0.05
    assert (len(sums_m), terminated["car"], truncated["car"]) == (30, False, True)


def test_connecting_gives_up(tmp_path):
    silent = tmp_path / "CarlaUE4.sh"
    silent.write_text("#!/bin/sh\nsleep 600\n")
    silent.chmod(0o755)
    env = CarlaMultiEnv(server={"binary": silent, "start_timeout_s": 0.2})
    children = set(psutil.Process().children())
    with pytest.raises(SimulatorError, match=r"did not answer within 0\.2 s"):
        env.reset()
    assert set(psutil.Process().children()) <= children


@pytest.mark.slow
def test_reset_tries_again_when_the_server_died_between_episodes(own_server, closed_later):
    env = closed_later(CarlaMultiEnv(own_server, server={"timeout_s": 4}))
    env.reset()
    server = psutil.Process(server_of(env).child.pid)
    for process in [*server.children(recursive=True), server]:
        process.kill()
    with pytest.warns(UserWarning, match="starting over, because the CARLA server failed"):
        assert len(env.reset()[0]) == 3


def test_importing_and_building_touch_nothing(tmp_path):
    program = """
import random, signal
before = random.getstate(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
from simdeck.envs.carla import CarlaMultiEnv
CarlaMultiEnv(engine="standin", scenarios="DEMO_JUNCTION")
assert before == (random.getstate(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
"""
    variables = {key: value for key, value in os.environ.items() if key != "CARLA_SERVER"}
    subprocess.run(
        [sys.executable, "-c", program], check=True, cwd=tmp_path, env=variables | {"HOME": tmp_path}
    )
    # The client makes its own cache folder when it is loaded.
    assert {path.name for path in tmp_path.iterdir()} <= {"carlaCache"}


@standin_only
def test_a_seed_fixes_the_blueprints_the_traffic_and_the_weather(make_env):
    busy = scene(car=EASTWARDS) | {"num_vehicles": 6, "num_pedestrians": 4, "weathers": list(range(14))}
    env = make_env(scenarios=busy, actors={"car": {"blueprint": "vehicle.*", "camera_position": "chase"}})

    def episode(seed):
        choice = env.reset(seed=seed)[1]["car"]["choice"]
        image = repeat(env, {"car": FORWARD}, 15)[0]["car"]
        poses = positions(env).tolist()
        return choice, spawned(session_of(env).world), poses, image.tobytes()

    first, other, again = episode(1), episode(2), episode(1)
    assert first == again
    assert all(one != two for one, two in zip(first, other, strict=True))


def test_the_callers_config_and_earlier_results_are_left_alone(from_macad):
    config = macad({"a": EASTWARDS})
    kept = copy.deepcopy(config)
    env = from_macad(config).unwrapped
    env.reset()
    first, second = env.step({"a": FORWARD}), env.step({"a": FORWARD})
    assert config == kept
    assert not any(one is two for one, two in zip(first, second, strict=True))
    assert (first[4]["a"]["step"], session_of(env).manager) == (1, None)


def test_spaces_follow_each_actors_own_options_and_hold_long_routes(from_macad):
    far = {"start": [-40, 1.75, 0], "end": [-50, 1.75, 0]}
    own = {"x_res": 40, "y_res": 30, "use_depth_camera": True, "send_measurements": True}
    env = from_macad(macad({"a": WESTWARDS, "b": far}, b=own))
    observations = env.reset()[0]
    assert all(observations[name] in env.observation_space(name) for name in "ab")
    assert observations["b"]["image"].shape == (30, 40, 1)
    assert observations["b"]["measurements"][1] > 128


def test_a_misspelt_type_is_understood_and_walkers_leave_nothing_behind(from_macad):
    config = macad({"a": EASTWARDS}, a={"type": "vehicle_4w"})
    config["scenarios"]["num_pedestrians"] = 3
    env = from_macad(config)
    for _ in range(2):
        env.reset()
    kinds = [kind.partition(".")[0] for kind in spawned(session_of(env).world)]
    assert kinds == ["sensor"] * 2 + ["vehicle"] + ["walker"] * 3
