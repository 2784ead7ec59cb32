"""Random routes, route files, the score, and what the rewards pay for."""

import re

import numpy as np
import pytest

from benchmarks.scores.carla_leaderboard import DRIVING, RULES, drive
from simdeck import ConfigError, load_config, make
from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions, Measurements
from simdeck.envs.carla.actions import BRAKE, FORWARD, FORWARD_LEFT
from simdeck.envs.carla.driving.road_graph import town_from_file
from simdeck.envs.carla.opendrive.demo_town import opendrive
from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.scenarios.actor_specs import all_scenarios
from simdeck.envs.carla.scenarios.route_files import read_routes
from tests.envs.carla.helpers import (
    EASTWARDS,
    SOUTHWARDS,
    drive_scripted,
    repeat,
    scene,
    session_of,
    simulation_of,
    standin_only,
)

NO_SCENARIO = {"scenarios": CarlaOptions.model_fields["scenarios"].default}
ROUTES = """<?xml version="1.0" encoding="UTF-8"?>
<routes><!-- Round a block, to a goal that is 20 m ahead. -->
  <route id="4" town="DemoTown"><weather fog_density="40"/>
    <waypoint x="-60" y="1.75" z="0" yaw="360"/><waypoint x="-1.75" y="40" z="0" yaw="90"/>
    <waypoint x="-40" y="1.75" z="0" yaw="0"/>
  </route>
  <route id="5" town="Town12"><waypoints><position x="1" y="2" z="3"/>
    <position x="4" y="5" z="6"/></waypoints>
    <scenarios><scenario><waypoint x="9" y="9" z="9"/></scenario></scenarios></route>
</routes>"""


@pytest.fixture
def route_file(tmp_path):
    (tmp_path / "routes.xml").write_text(ROUTES, encoding="utf-8-sig", newline="\r\n")
    return tmp_path / "routes.xml"


def test_a_seed_fixes_a_random_route_of_the_wanted_length(make_env):
    env = make_env(**NO_SCENARIO, routes="random", route_length_m=[100, 120], camera="none", num_vehicles=2)
    infos = [env.reset(seed=seed)[1]["ego"] for seed in (0, 1, 2, 0)]
    assert len({(*info["start"], *info["end"]) for info in infos}) == 3
    assert all(99 < info["route_length"] < 122 for info in infos)
    assert infos[0]["max_steps"] == pytest.approx(20 * (0.8 * infos[0]["route_length"] + 5), abs=10)
    assert len(session_of(env).world.get_actors().filter("vehicle.*")) == 3


def test_the_scripted_driver_scores_100_on_the_town_preset(make_env):
    options = load_config("carla_town").env.options
    env = make_env(**NO_SCENARIO | {key: options[key] for key in options.keys() - {"engine", "server"}})
    last = drive_scripted(env)["ego"][-1]
    assert (last["route_completion"], last["driving_score"]) == (1, 100)


def test_a_route_file_gives_its_waypoints_weather_and_towns(make_env, route_file):
    scenarios = all_scenarios(CarlaOptions.parse(routes=route_file))
    assert [(each.name, each.actors["ego"].end) for each in scenarios][1] == ("Town12/5", (4, 5, 6))
    env = make_env(**NO_SCENARIO, routes=route_file, towns=["DemoTown"], camera="none")
    assert 280 < env.reset()[1]["ego"]["route_length"] < 330
    assert session_of(env).world.get_weather().fog_density == 40


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ('x="-60"', "", {}, "route 4 lacks 'x'"),
        ('x="-60"', 'x="nan"', {}, "route 4: .*start"),
        ('<position x="1" y="2" z="3"/>', "", {}, "route 5: it needs at least two"),
        ("</routes>", "", {}, "cannot be read as XML"),
        ("<routes>", "<routes>" + " " * (17 << 20), {}, "limit of 16 MiB"),
        ("", "", {"towns": ["Town02"]}, "has no route in Town02"),
        ("", "", {"scenarios": "DEMO_JUNCTION"}, "give only one"),
        ("", "", {"routes": "random", "route_length_m": [30, 20]}, "least length and then the greatest"),
    ],
    ids=range(8),
)
def test_a_bad_route_file_is_refused_with_its_route_named(route_file, old, new, options, message):
    route_file.write_text(ROUTES.replace(old, new))
    with pytest.raises(ConfigError, match=message):
        CarlaOptions.parse({"routes": route_file}, **options)


@standin_only
def test_running_a_red_light_costs_thirty_percent(make_env):
    env = make_env(scenarios=scene(car=SOUTHWARDS), camera="none", autopilot_obeys_lights=False)
    last = drive_scripted(env)["car"][-1]
    assert (last["infractions_red_light"], last["driving_score"]) == (1, pytest.approx(70))


def test_a_crash_is_one_infraction_and_scales_the_score(make_env):
    ahead = {"start": [-50, 1.75, 0], "end": [60, 1.75, 0]}
    env = make_env(scenarios=scene(car=EASTWARDS, other=ahead), camera="none", end_on_collision=False)
    env.reset()
    info = repeat(env, {"car": FORWARD, "other": BRAKE}, 90)[4]["car"]
    assert info["infractions_vehicle"] == 1
    assert info["driving_score"] == pytest.approx(100 * (info["x"] + 60) / 120 * 0.6, abs=0.1)


@pytest.mark.parametrize(
    ("ending", "action", "end"),
    [
        ("off_road", FORWARD_LEFT, [60, 1.75, 0]),
        ("blocked", BRAKE, [60, 1.75, 0]),
        ("off_route", FORWARD, [-1.75, 30, 0]),
    ],
)
def test_an_episode_can_end_on(make_env, ending, action, end):
    options = {
        f"end_on_{ending}": True,
        "blocked_s": 3,
        "fixed_delta_seconds": 0.1,
        "end_on_collision": False,
    }
    env = make_env(scenarios=scene(car=EASTWARDS | {"end": end}), camera="none", **options)
    env.reset()
    _, _, terminated, _, infos = repeat(env, {"car": action}, 300)
    assert terminated["car"]
    assert [key for key in ("off_road", "off_route", "blocked") if infos["car"][key]] == [ending]
    assert (infos["car"]["outside_lanes"] > 0) == (ending == "off_road")


@standin_only
@pytest.mark.slow
def test_no_deviation_from_a_route_outscores_following_it(make_env):
    turn = {"start": [-35, 1.75, 0], "end": [1.75, -30, 0]}
    env = make_env(scenarios=scene(700, car=turn), autopilot_obeys_lights=False, **DRIVING)

    def returns(first=0, steps=0, throttle=None, steer=None):
        info, totals = env.reset(seed=0)[1]["car"], np.zeros(2)
        while env.agents:
            control = [info["autopilot_throttle"], info["autopilot_steer"]]
            if first <= info["step"] < first + steps:
                control = [
                    control[0] if throttle is None else throttle,
                    control[1] if steer is None else steer,
                ]
            before, info = info, env.step({"car": control})[4]["car"]
            pair = [Measurements(*(each[key] for key in Measurements._fields)) for each in (before, info)]
            totals += [REWARDS[name](*pair) for name in ("corl2017", "driving")]
        # corl2017's term for speed adds up to a twentieth of the last speed, whatever the way.
        return totals - [0.05 * info["forward_speed"], 0]

    best, rng = returns(), np.random.default_rng(0)
    assert best[1] == pytest.approx(0.1 * (23 + np.pi / 2 * 13.75 + 18) + 5, abs=0.1)
    # Straight on and round the block: corl2017 pays as much for that, and driving far less.
    assert (returns(0, 90, steer=0.0) <= best + np.array([1e-6, -10])).all()
    for _ in range(25):
        throttle = rng.choice([None, -1.0, 0.6])
        steer = rng.choice([None, 0.0, rng.uniform(-0.1, 0.1), rng.uniform(-0.6, 0.6)])
        deviation = rng.integers(100), rng.integers(1, 60), throttle, steer
        assert (returns(*deviation) <= best + 1e-6).all(), deviation


@pytest.mark.slow
def test_the_scripted_driver_finishes_a_leaderboard_route_in_traffic(towns, test_data, closed_later):
    """`python -m benchmarks.scores.carla_leaderboard` drives them all."""
    routes = {
        "routes": test_data / "carla/routes/routes_training.xml",
        "towns": ["Town01"],
        "num_vehicles": 10,
    }
    last = drive(closed_later(CarlaMultiEnv(towns | RULES | DRIVING | routes)), "Town01/1")
    assert (last["reached_goal"], last["driving_score"]) == (True, 100)


def first_info(tmp_path, text, **options):
    (tmp_path / "routes.xml").write_text(f"<routes>{text}</routes>")
    env = make(
        "carla_town",
        {f"env.{key}": value for key, value in options.items()}
        | {"env.routes": str(tmp_path / "routes.xml")},
    )
    return env, env.reset(seed=0)[1]["ego"]


def waypoints(*places):
    return "".join(f'<waypoint x="{x}" y="{y}" z="0" yaw="180"/>' for x, y in places)


def test_a_files_points_are_moved_onto_lanes_and_their_yaws_are_ignored(tmp_path):
    _, info = first_info(
        tmp_path, f'<route town="DemoTown">{waypoints((-50, 7), (-25, 14), (40, 5))}</route>'
    )
    assert (info["y"], info["yaw"], info["end"][1]) == pytest.approx((1.75, 0, 1.75), abs=0.01)
    assert info["route_length"] == pytest.approx(90, abs=1)


def test_roachs_files_take_the_one_town_that_is_named(tmp_path):
    text = f'<route id="0"><ego_vehicle id="car">{waypoints((-50, 1.75), (40, 1.75))}</ego_vehicle></route>'
    assert first_info(tmp_path, text, towns=["DemoTown"])[1]["route_length"] == pytest.approx(90, abs=1)
    with pytest.raises(ConfigError, match="names no town; give exactly one in towns"):
        first_info(tmp_path, text)


def test_a_route_files_traffic_outranks_a_presets_and_is_as_much_as_fits(tmp_path):
    (tmp_path / "Town09.xodr").write_text(opendrive())  # The leaderboard asks for 300 cars there.
    text = f'<route town="Town09">{waypoints((-50, 1.75), (40, 1.75))}</route>'
    counts = [
        np.count_nonzero(
            simulation_of(
                first_info(tmp_path, text, maps_dir=str(tmp_path), **more)[0]
            ).episodes.worlds.users["kind"]
        )
        for more in ({}, {"num_vehicles": 4})
    ]
    assert 80 < counts[0] < 300
    assert counts[1] == 5


def test_a_file_of_version_2_has_its_time_limit_and_a_hero(make_env, route_file):
    route_file.write_text(ROUTES.replace("Town12", "DemoTown").replace('x="4" y="5"', 'x="40" y="2"'))
    env = make_env(**NO_SCENARIO, routes=route_file, camera="none")
    assert env.reset(options={"scenario": "DemoTown/5"})[1]["ego"]["max_steps"] == 300 * 20
    assert "hero" in env._episode.actors["ego"].body.actor.attributes["role_name"]


@pytest.mark.parametrize(
    ("obeys", "rules", "score"), [(True, None, 100), (False, None, 80), (False, "longest6", 100)]
)
def test_a_stop_sign_is_obeyed_and_scored(tmp_path, obeys, rules, score):
    signs = re.sub(r"<controller[^>]*/>|<controller.*?</controller>", "", opendrive(), flags=re.DOTALL)
    (tmp_path / "Signs.xodr").write_text(signs.replace('type="1000001"', 'type="206"'))
    options = {"scenarios": scene(car=EASTWARDS) | {"map": "Signs"}, "maps_dir": tmp_path, "rules": rules}
    infos = drive_scripted(CarlaMultiEnv(DRIVING | options, engine="native", autopilot_obeys_lights=obeys))[
        "car"
    ]
    assert "stop_sign" in {info["light"] for info in infos}
    assert infos[-1]["driving_score"] == pytest.approx(score)
    assert (min(info["forward_speed"] for info in infos[30:]) < 0.1) == obeys


@pytest.mark.parametrize(
    ("file", "name", "length_m"),
    [
        ("routes_training", "Town03/17", 1823),
        ("routes_training", "Town04/32", 2586),
        ("longest6", "Town06/31", 1947),
    ],
)
def test_a_route_is_as_long_as_carlas_planner_makes_it(test_data, file, name, length_m):
    """A short section, a wrong yaw and a solid line. `benchmarks.agreement.carla_planner` compares all."""
    [route] = (
        each for each in read_routes(test_data / f"carla/routes/{file}.xml", "ego") if each.name == name
    )
    trip, town = route.actors["ego"], town_from_file(test_data / "carla/towns", route.map)
    assert town.plan(trip.start, trip.end, trip.via).length_m == pytest.approx(length_m, rel=0.02)
