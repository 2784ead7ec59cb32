"""The route follower, as the scripted policy, the autopilot and the background traffic."""

import json
import subprocess
import sys

import pytest

from benchmarks.scores.carla_corl2017 import drives
from simdeck import make
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.actions import BRAKE
from tests.envs.carla.helpers import (
    EASTWARDS,
    PARKED,
    SOUTHWARDS,
    drive_scripted,
    positions,
    repeat,
    scene,
    session_of,
    simulation_of,
    spawned,
    standin_only,
)


def faults(info):
    return [key for key in ("collided", "intersection_otherlane", "intersection_offroad") if info[key]]


@pytest.mark.parametrize(
    "actions", [{}, {"discrete_actions": False}, {"discrete_actions": False, "squash_actions": True}]
)
def test_the_scripted_driver_brings_all_three_cars_home(make_env, actions):
    history = drive_scripted(make_env(camera="none", max_steps=1500, **actions))
    assert [(infos[-1]["reached_goal"], faults(infos[-1])) for infos in history.values()] == [(True, [])] * 3


def test_the_scripted_driver_copes_with_skipped_frames(shared_server, closed_later):
    options = {"type": "carla_multi", **shared_server, "camera": "none", "max_steps": 1500}
    history = drive_scripted(closed_later(make({"env": options, "wrappers": [{"frame_skip": {"skip": 4}}]})))
    assert [infos[-1]["reached_goal"] for infos in history.values()] == [True] * 3


@standin_only
@pytest.mark.parametrize("obeys", [True, False])
def test_it_waits_at_a_red_light_unless_told_not_to(make_env, obeys):
    env = make_env(scenarios=scene(200, car=SOUTHWARDS), camera="none", autopilot_obeys_lights=obeys)
    last = drive_scripted(env)["car"][-1]
    # The junction begins at y = -12, and the car's nose is 2.4 m ahead of its centre.
    assert (-20 < last["y"] < -14.4 and last["light"] == "red") if obeys else last["y"] > 12


def test_the_autopilot_stops_short_of_a_standing_car(make_env):
    standing = {"start": [-25, 1.75, 0], "end": [60, 1.75, 0]}
    env = make_env(scenarios=scene(rear=EASTWARDS, front=standing), actors={"rear": {"driver": "autopilot"}})
    env.reset()
    assert not repeat(env, {"front": BRAKE}, 200)[4]["front"]["collided"]
    rear, front = positions(env)
    assert 1.5 < abs(front - rear) - 2 * env._episode.actors["rear"].body.extent.x < 3.5


def test_a_pedestrian_walks_round_a_car_and_a_bike_rides_to_its_goal(make_env):
    walker = {"start": [30, 86, 0], "end": [30, 76, 0]}
    bike = {"start": [-60, 1.75, 0], "end": [-30, 1.75, 0]}
    env = make_env(
        scenarios=scene(400, car=PARKED | {"end": PARKED["start"]}, walker=walker, bike=bike),
        actors={"walker": {"type": "pedestrian"}, "bike": {"type": "vehicle_2W"}},
        camera="none",
    )
    history = drive_scripted(env)
    assert [(infos[-1]["reached_goal"], faults(infos[-1])) for infos in history.values()] == [(True, [])] * 3
    assert max(abs(info["x"] - 30) for info in history["walker"]) > 2.4


@pytest.mark.slow
def test_background_traffic_keeps_moving_and_never_touches(make_env):
    crowded = scene(car=PARKED | {"start": [30, 89, 0, 0]}) | {"num_vehicles": 20, "num_pedestrians": 15}
    env = make_env(scenarios=crowded, camera="none", fixed_delta_seconds=0.1)
    env.reset(seed=1)
    session, hits = session_of(env), []
    bodies = list(simulation_of(env).bodies.values())[1:]
    assert sum(kind.startswith("walker.") for kind in spawned(session.world)) == 15

    class Witness:
        receive = staticmethod(hits.append)

    for body in bodies[:20]:
        session.add_sensor("sensor.other.collision", Witness, body.actor.get_transform(), body.actor)
    travelled_m = 0.0
    for _ in range(90):
        before = positions(env)
        repeat(env, {"car": BRAKE}, 10)
        travelled_m += abs(positions(env) - before)[1:]
    assert hits == []
    assert min(travelled_m) > 40


@pytest.mark.isolated
def test_the_traffic_manager_drives_autopilot_and_background_cars(own_server, closed_later):
    busy = scene(agent=PARKED, managed={"start": [-60, 1.75, 0], "end": [-30, 1.75, 0]}) | {"num_vehicles": 3}
    options = {
        "autopilot": "traffic_manager",
        "actors": {"managed": {"driver": "autopilot"}},
        "camera": "none",
    }
    env = closed_later(CarlaMultiEnv(own_server, scenarios=busy, **options))
    for seed in (0, 1):
        env.reset(seed=seed)
        starts = positions(env)
        repeat(env, {"agent": BRAKE}, 250)
        assert session_of(env).manager.port != 8000
        assert env._episode.actors["managed"].now.reached_goal
        assert env._episode.actors["managed"].body.actor.get_velocity().length() < 0.1
        assert max(abs(positions(env) - starts)[2:]) > 10


@standin_only
@pytest.mark.slow
def test_the_demo_succeeds_and_one_seed_gives_one_digest(tmp_path):
    def run(folder):
        arguments = ["run", "carla_demo", "seed=3", "run.episodes=1", "run.policy=scripted", "--json"]
        command = [sys.executable, "-m", "simdeck", *arguments, "--out", tmp_path / folder]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    assert run("first")["digest"] == run("second")["digest"]
    assert json.loads((tmp_path / "first" / "episodes.jsonl").read_text())["measures"] == {
        "success": 1,
        "crash": 0,
        "route_completion": 1,
        "driving_score": 100,
        **{
            f"infractions_{kind}": 0 for kind in ("pedestrian", "vehicle", "static", "red_light", "stop_sign")
        },
    }


@pytest.mark.slow
def test_macad_gyms_scenarios_run_on_carlas_towns(towns, closed_later):
    names = ["SSUI3C_TOWN3", "SSUI1B2C1P_TOWN3", "SUI3C_TOWN3", "SUI1B2C1P_TOWN3"]
    names += ["DEFAULT_SCENARIO_TOWN1", "DEFAULT_SCENARIO_TOWN1_2", "DEFAULT_SCENARIO_TOWN1_COMBINED"]
    env = closed_later(CarlaMultiEnv(towns, scenarios=names, camera="none"))
    for name in names:
        history = drive_scripted(env, scenario=name)
        assert any(infos[-1]["reached_goal"] for infos in history.values()), name
        assert not any(infos[-1]["collided"] for infos in history.values()), name


@pytest.mark.slow
def test_the_scripted_driver_finishes_a_corl_route_of_each_kind(towns, closed_later):
    """`python -m benchmarks.scores.carla_corl2017` drives all 150."""
    routes = ["TOWN1_STRAIGHT/0", "TOWN1_ONE_CURVE/3", "TOWN1_NAVIGATION/7"]
    routes += ["TOWN2_STRAIGHT/0", "TOWN2_ONE_CURVE/2", "TOWN2_NAVIGATION/5"]
    env = closed_later(CarlaMultiEnv(towns, scenarios=routes, camera="none"))
    assert [str(drive) for drive in drives(env, routes) if not drive.last["reached_goal"]] == []


def test_the_autopilot_cruises_at_autopilot_speed_kmh(make_env):
    env = make_env(
        scenarios=scene(car=EASTWARDS), camera="none", discrete_actions=False, autopilot_speed_kmh=18
    )
    assert drive_scripted(env, steps=120)["car"][-1]["forward_speed"] == pytest.approx(5, abs=0.3)
