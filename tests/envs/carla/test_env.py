import json
import time
from contextlib import closing

import carla
import cv2
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import parallel_api_test, parallel_seed_test

from simdeck import ConfigError
from simdeck.driving.drawing.picture import GREEN as EGO_COLOUR
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.actions import BRAKE, FORWARD, FORWARD_LEFT, LEFT, RIGHT
from simdeck.envs.carla.scenarios.model import UNNUMBERED_WEATHERS, WEATHERS
from simdeck.envs.carla.server.collisions import Collisions
from simdeck.errors import BadResultError
from simdeck.testing import check_env
from tests.envs.carla.helpers import (
    EASTWARDS,
    PARKED,
    SHORT,
    SOUTHWARDS,
    WESTWARDS,
    repeat,
    scene,
    session_of,
    spawned,
    standin_only,
)

IN_THE_WAY = {"start": [-50, 1.75, 0], "end": [60, 1.75, 0]}
RED, YELLOW, GREEN = range(3)


def test_pettingzoos_api_test_passes(make_env):
    parallel_api_test(make_env(max_steps=15, send_measurements=True), num_cycles=20)


@standin_only
@pytest.mark.slow
def test_pettingzoos_seed_test_passes(own_server):
    busy = scene(30, a=EASTWARDS, b=WESTWARDS) | {
        "num_vehicles": 5,
        "num_pedestrians": 5,
        "weathers": [0, 5, 7],
    }
    parallel_seed_test(lambda: CarlaMultiEnv(own_server, scenarios=busy))


@pytest.mark.slow
def test_it_keeps_every_envs_promises(own_server):
    check_env({"env": {"type": "carla_multi", **own_server}}, steps=20)


def test_stepping_needs_an_episode(make_env):
    env = make_env(max_steps=1)
    with pytest.raises(ResetNeeded):
        env.step({})
    env.reset()
    env.step({})
    with pytest.raises(ResetNeeded):
        env.step({})


def test_an_agent_that_is_left_out_keeps_its_control(make_env):
    env = make_env(camera="none")
    env.reset()
    env.step({"car1": FORWARD})
    infos = repeat(env, {}, 30)[4]
    assert (infos["car1"]["throttle"], infos["car2"]["throttle"]) == (0.6, 0.0)
    assert infos["car1"]["forward_speed"] > 1
    assert abs(infos["car2"]["forward_speed"]) < 0.1


@pytest.mark.parametrize("remove", [False, True])
def test_a_finished_actor_leaves_the_agents_and_stops_or_is_removed(make_env, remove):
    env = make_env(scenarios=scene(quick=SHORT, other=PARKED), remove_finished=remove)
    env.reset()
    while "quick" in env.agents:
        _, _, terminated, truncated, infos = env.step({"quick": FORWARD})
    assert (terminated, truncated["quick"]) == ({"quick": True, "other": False}, False)
    assert (infos["quick"]["next_command"], infos["quick"]["distance_to_goal"]) == ("REACH_GOAL", 0)
    assert infos["quick"]["x"] == pytest.approx(-50, abs=0.6)
    with pytest.raises(ValueError, match="not among the agents"):
        env.step({"quick": FORWARD})
    assert list(repeat(env, {}, 40)[0]) == ["other"]
    cars = session_of(env).world.get_actors().filter("vehicle.*")
    assert len(cars) == (1 if remove else 2)
    assert max(car.get_velocity().length() for car in cars) < 0.1


def ram(env):
    env.reset(seed=0)
    while "car" in env.agents:
        infos = env.step({"car": FORWARD})[4]
    return infos


@pytest.mark.parametrize(
    ("kind", "counter"),
    [("vehicle_4W", "vehicles"), ("vehicle_2W", "vehicles"), ("pedestrian", "pedestrians")],
)
def test_a_collision_is_counted_by_kind_and_ends_the_episode(make_env, kind, counter):
    env = make_env(
        scenarios=scene(car=EASTWARDS, other=IN_THE_WAY), actors={"other": {"type": kind}}, camera="none"
    )
    info = ram(env)["car"]
    assert info["collided"]
    assert {key for key in info if key.startswith("collision_") and info[key]} == {f"collision_{counter}"}


@standin_only
def test_a_slow_callback_does_not_move_a_collision_to_another_step(make_env, monkeypatch):
    env = make_env(scenarios=scene(car=EASTWARDS, other=IN_THE_WAY), camera="none")
    prompt = ram(env)
    receive = Collisions.receive
    monkeypatch.setattr(Collisions, "receive", lambda *arguments: (time.sleep(0.05), receive(*arguments)))
    assert ram(env) == prompt


def test_pushing_one_car_for_long_is_one_collision(make_env):
    env = make_env(scenarios=scene(car=EASTWARDS, other=IN_THE_WAY), end_on_collision=False, camera="none")
    env.reset()
    infos = repeat(env, {"car": FORWARD, "other": BRAKE}, 90)[4]
    assert [info["collision_vehicles"] for info in infos.values()] == [1, 1]
    assert env.agents == ["car", "other"]


def test_drifting_left_crosses_a_marking_and_later_leaves_the_road(make_env):
    env = make_env(scenarios=scene(car=EASTWARDS), camera="none")
    env.reset()
    first_y = {}
    while len(first_y) < 2:
        info = env.step({"car": FORWARD_LEFT})[4]["car"]
        for key in ("intersection_otherlane", "intersection_offroad"):
            if info[key]:
                first_y.setdefault(key, info["y"])
    # The car is about 2.1 m wide, the centre line is at y = 0, and the far lane ends at y = -3.5.
    assert first_y["intersection_otherlane"] == pytest.approx(1.05, abs=0.2)
    assert first_y["intersection_offroad"] == pytest.approx(-3.9, abs=0.4)


def test_after_a_wrong_turn_the_route_is_planned_again(make_env):
    turning = {"start": [-25, 1.75, 0], "end": [-1.75, 30, 0]}
    env = make_env(scenarios=scene(car=turning), camera="none")
    info = env.reset()[1]["car"]
    assert info["next_command"] == "TURN_RIGHT"
    while info["x"] < 30:
        info = env.step({"car": FORWARD})[4]["car"]
    assert info["distance_to_goal"] > 200 > info["distance_to_goal_euclidean"]


def test_a_pedestrian_turns_ten_degrees_for_full_steer_and_walks_three_times_the_throttle(make_env):
    walker = {"start": [-40, 5.5, 0, 0], "end": [-20, 5.5, 0]}
    env = make_env(scenarios=scene(w=walker), actors={"w": {"type": "pedestrian"}}, discrete_actions=False)
    env.reset()
    repeat(env, {"w": [0.0, -1.0]}, 3)
    info = repeat(env, {"w": [0.5, 0.0]}, 30)[4]["w"]
    assert (info["yaw"], info["forward_speed"]) == pytest.approx((-30, 1.5), abs=0.2)


def test_a_light_obeys_its_agent_and_the_autopilot_obeys_the_light(make_env):
    env = make_env(
        scenarios=scene(light={"start": [-13, 4.3, 0]}, car={"start": [-30, 1.75, 0], "end": [20, 1.75, 0]}),
        actors={"light": {"type": "traffic_light"}, "car": {"driver": "autopilot"}},
        camera="none",
        fixed_delta_seconds=0.1,
    )
    env.reset()
    assert env.agents == ["light"]
    # For longer than a whole cycle.
    assert {env.step({"light": RED})[4]["light"]["light"] for _ in range(320)} == {"red"}
    info = env.step({"light": YELLOW})[4]["light"]
    assert (info["light"], info["waiting_vehicles"]) == ("yellow", 1)
    assert repeat(env, {"light": GREEN}, 150)[2] == {"light": True}


def test_each_camera_type_shows_the_road_ahead_in_its_own_way(make_env):
    images = {}
    for kind in ("depth", "depth_log", "depth_raw", "semantic", "semantic_raw", "rgb"):
        env = make_env(scenarios=scene(car=EASTWARDS), camera=kind)
        images[kind] = env.reset()[0]["car"]
        assert images[kind] in env.observation_space("car")
    road, sky = (83, 42), (0, 42)
    assert images["semantic_raw"][road].tolist() == [1]
    assert images["semantic"][road].tolist() == [128, 64, 128]
    # The lowest row looks down at 45 degrees from a height of 1.7 m.
    assert images["depth_raw"][road] @ [1, 256, 65536] / (2**24 - 1) * 1000 == pytest.approx(1.72, abs=0.15)
    assert images["depth"][sky] == 255
    assert images["depth"][60, 42] < images["depth_log"][45, 42] < 255
    assert images["rgb"][sky][2] > images["rgb"][sky][0]


def test_render_tiles_every_view_and_a_passive_camera_is_no_agent(make_env):
    above = {"start": [-60, 1.75, 6], "pitch": -90}
    options = {
        "scenarios": scene(car=EASTWARDS, above=above),
        "actors": {"above": {"type": "camera", "camera": "semantic"}},
    }
    env = make_env(**options, render_mode="rgb_array")
    image = env.reset()[0]["car"]
    assert env.possible_agents == ["car"]
    picture = env.render()
    assert picture.shape == (356, 672, 3)
    assert np.array_equal(picture[:336:4, :336:4], image)
    assert picture[168, 504].tolist() == [0, 0, 142]  # A car, in the Cityscapes palette.
    env = make_env(**options)
    env.reset()
    assert [kind for kind in spawned(session_of(env).world) if "camera" in kind] == ["sensor.camera.rgb"]


def test_every_weather_is_one_of_carlas_and_reaches_the_server(make_env):
    assert len({str(getattr(carla.WeatherParameters, name)) for name in WEATHERS + UNNUMBERED_WEATHERS}) == 22
    env = make_env(scenarios=scene(car=EASTWARDS), camera="none")
    assert env.reset(options={"weather": 5})[1]["car"]["choice"]["weather"] == "HardRainNoon"
    assert session_of(env).world.get_weather() == carla.WeatherParameters.HardRainNoon


def test_scenarios_are_taken_in_order_and_bring_their_own_agents(make_env):
    scenarios = [scene(a=EASTWARDS), scene(a=WESTWARDS, b=SOUTHWARDS) | {"name": "pair"}]
    env = make_env(scenarios=scenarios, scenario_order="sequential", camera="none")
    assert [list(env.reset(seed=seed)[0]) for seed in (1, None, None, 1)] == [["a"], ["a", "b"], ["a"], ["a"]]
    assert env.reset(options={"scenario": "pair"})[1]["b"]["choice"] == {
        "scenario": "pair",
        "weather": "ClearNoon",
    }
    for wanted in ({"scenario": "pear"}, {"scenario": 2}, {"weather": 14}):
        with pytest.raises(ConfigError):
            env.reset(options=wanted)
    assert env.agents == ["a", "b"]


def test_the_default_time_limit_is_the_route_at_ten_kmh_and_ten_seconds(make_env):
    env = make_env(scenarios=scene(None, car=EASTWARDS), camera="none")
    assert env.reset()[1]["car"]["max_steps"] == pytest.approx((120 * 0.36 + 10) * 20, abs=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenarios": scene(a=EASTWARDS, b=EASTWARDS)}, r"b: it cannot be placed at \[-60"),
        ({"scenarios": scene(a={"start": [900, 0, 0], "end": [60, 1.75, 0]})}, "m from any lane of DemoTown"),
        ({"scenarios": scene(a={"start": [60, 1.75, 0], "end": [40, 40, 0]})}, "its end .* from any lane"),
        (
            {"scenarios": scene(a={"start": [40, 40, 0]}), "actors": {"a": {"type": "traffic_light"}}},
            "no traffic",
        ),
        ({"scenarios": scene(a=EASTWARDS) | {"num_vehicles": 500}}, "room for only"),
        ({"scenarios": scene(a=EASTWARDS) | {"map": "Town99"}}, "no such town"),
        ({"actors": {"car2": {"blueprint": "vehicle.audi.t"}}}, "did you mean vehicle.audi.tt"),
        ({"actors": {"car2": {"blueprint": "walker.pedestrian.*"}}}, "is not a vehicle"),
    ],
)
def test_a_scenario_that_does_not_fit_the_world_says_why(make_env, options, message):
    with pytest.raises(ConfigError, match=message):
        make_env(**options).reset()


def test_a_users_reward_gets_the_previous_and_current_measurements(make_env):
    env = make_env(actors={"car2": {"reward": "tests.envs.carla.helpers:speed_reward"}}, reward="lane_keep")
    env.reset()
    assert repeat(env, {}, 3)[1] == pytest.approx({"car1": 0, "car2": 302, "car3": 0}, abs=0.01)


def test_a_fault_in_a_users_reward_is_not_blamed_on_the_server(make_env):
    env = make_env(reward="tests.envs.carla.helpers:broken_reward", camera="none")
    env.reset()
    session = session_of(env)
    with pytest.raises(
        RuntimeError, match=r"^a fault in the user's own code\nThis is from the reward .*broken_reward"
    ):
        env.step({})
    env.reset()
    assert session_of(env) is session


def test_logs_hold_every_step_and_never_replace_an_earlier_episode(make_env, tmp_path):
    env = make_env(
        log_dir=tmp_path, log_measurements=True, actors={"car2": {"log_images": True}}, max_steps=2
    )
    for _ in range(2):
        env.reset(seed=4)
        observations, rewards, _, _, infos = repeat(env, {"car2": FORWARD}, 2)
    assert sorted(folder.name for folder in tmp_path.iterdir()) == ["seed4-0000", "seed4-0001"]
    folder = tmp_path / "seed4-0001"
    assert json.loads((folder / "episode.json").read_text())["format"] == 1
    lines = [json.loads(line) for line in (folder / "car2.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == [0, 1, 2]
    assert lines[-1] == infos["car2"] | {"reward": rewards["car2"]}
    assert np.array_equal(cv2.imread(str(folder / "car2" / "000002.png"))[:, :, ::-1], observations["car2"])
    assert not (folder / "car1").exists()


def test_the_keyboard_drives_its_actor(make_env, monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = make_env(actors={"car1": {"driver": "keyboard"}})
    env.reset()
    assert env.agents == ["car2", "car3"]
    env.step({})
    car = env._episode.actors["car1"].body.actor
    for key in (pygame.K_UP, pygame.K_a):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    repeat(env, {}, 2)
    assert (car.get_control().throttle, car.get_control().steer) == pytest.approx((0.6, -0.5))
    pygame.event.post(pygame.event.Event(pygame.KEYUP, key=pygame.K_UP))
    repeat(env, {}, 2)
    assert car.get_control().throttle == 0
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    with pytest.raises(KeyboardInterrupt):
        env.step({})


def test_an_asynchronous_world_moves_on_between_steps(make_env):
    env = make_env(sync_server=False, camera="semantic", remove_finished=True)
    for _ in range(2):
        env.reset()
        world = session_of(env).world
        assert not world.get_settings().synchronous_mode
        assert world.wait_for_tick().frame < world.wait_for_tick().frame
        observations = repeat(env, {"car1": LEFT, "car2": RIGHT}, 3)[0]
        assert observations["car1"][83, 42].tolist() == [128, 64, 128]


def test_a_reward_that_is_not_finite_is_an_error(make_env):
    env = make_env(actors={"car2": {"reward": "tests.envs.carla.helpers:nan_reward"}}, camera="none")
    env.reset()
    with pytest.raises(BadResultError, match=r"nan_reward returned has nan.*not finite"):
        env.step({})


def test_max_throttle_caps_what_reaches_the_car(make_env):
    env = make_env(max_throttle=0.25, camera="none")
    env.reset()
    env.step({"car1": FORWARD})
    assert env._episode.actors["car1"].body.actor.get_control().throttle == 0.25


@pytest.mark.parametrize(("step_s", "fps"), [(0.05, "20"), (0.08, "12.5")])
def test_render_fps_is_an_int_where_it_is_whole(make_env, step_s, fps):
    assert repr(make_env(fixed_delta_seconds=step_s).metadata["render_fps"]) == fps


def test_cars_start_at_rest_and_in_gear(make_env):
    env = make_env(camera="none")
    assert env.reset()[1]["car1"]["z"] == pytest.approx(0, abs=0.1)
    assert repeat(env, {"car1": FORWARD}, 6)[4]["car1"]["forward_speed"] > 0.2


def test_mounting_a_kerb_is_no_collision(make_env):
    env = make_env(scenarios=scene(car=EASTWARDS | {"start": [-40, 1.75, 0, 90]}), camera="none")
    info = env.reset()[1]["car"]
    while info["y"] < 6:
        info = env.step({"car": FORWARD})[4]["car"]
    assert (info["collided"], info["intersection_offroad"]) == (False, 1)


def test_a_spawn_that_fails_is_tried_higher(make_env, monkeypatch):
    monkeypatch.setattr("simdeck.envs.carla.server.spawn.VEHICLE_LIFT_M", -0.3)  # As if the mesh lay higher.
    assert make_env(camera="none").reset()[1]["car1"]["z"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("engine", ["native", "standin"])
def test_a_car_without_a_picture_of_its_own_is_rendered_from_above(engine):
    options = {"scenarios": scene(car=EASTWARDS), "camera": "none", "render_mode": "rgb_array"}
    with closing(CarlaMultiEnv(engine=engine, **options)) as env:
        env.reset(seed=0)
        assert tuple(env.render()[168, 168]) == EGO_COLOUR
