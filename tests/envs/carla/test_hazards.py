"""Hazards in a town: the shipped ones, and the leaderboard's."""

import json

import numpy as np
import pytest

from simdeck import ConfigError, load_config
from simdeck.driving.hazards.options import SHIPPED
from simdeck.driving.task.progress import GREEN
from simdeck.envs.carla import CarlaMultiEnv, CarlaOptions
from simdeck.envs.carla.hazards.kinds import OF_VERSION_1, OF_VERSION_2
from simdeck.experiments.run import run
from tests.envs.carla.helpers import drive_scripted, scene, session_of, simulation_of, standin_only

# East to the middle junction, which begins at x = -12 and is green at first.
STRAIGHT_ON = {"start": [-66, 1.75, 0], "end": [66, 1.75, 0]}
LEFT, RIGHT = (STRAIGHT_ON | {"end": end} for end in ([1.75, -66, 0], [-1.75, 66, 0]))
DRIVING = {"camera": "none", "discrete_actions": False, "fixed_delta_seconds": 0.1}
ROUTE = """<routes><route id="0" town="DemoTown">
<waypoints><position x="-66" y="1.75" z="0"/><position x="{}" y="{}" z="0"/></waypoints>
<scenarios><scenario type="{}"><trigger_point x="-40" y="1.75" z="0" yaw="0"/></scenario></scenarios>
</route></routes>"""


def native(trip, hazards, **more):
    return CarlaMultiEnv(DRIVING, engine="native", scenarios=scene(600, ego=trip), hazards=hazards, **more)


def without_braking(env, speed_m_s=7):
    info = env.reset(seed=0)[1]["ego"]
    while env.agents:
        info = env.step(
            {"ego": [min(0.35 + 0.1 * (speed_m_s - info["forward_speed"]), 1), info["autopilot_steer"]]}
        )[4]["ego"]
    return info


def version_1_file(folder, *kinds, x=-55, yaw=0):
    event = {"transform": {"x": str(x), "y": 1.75, "z": 1.0, "yaw": yaw, "pitch": "0"}}
    town = [{"scenario_type": kind, "available_event_configurations": [event]} for kind in kinds]
    text = json.dumps({"available_scenarios": [{"DemoTown": town}]})
    (folder / "scenarios.json").write_text(text, encoding="utf-8-sig")
    return folder / "scenarios.json"


def version_2_file(folder, kind, trip=STRAIGHT_ON):
    (folder / "routes.xml").write_text(ROUTE.format(*trip["end"][:2], kind))
    return folder / "routes.xml"


@pytest.mark.parametrize("kind", [kind for kind in SHIPPED if kind != "loss_of_control"])
def test_a_shipped_hazard_catches_a_driver_who_never_brakes_and_not_the_autopilot(kind):
    trip = RIGHT if kind == "cyclist_after_turn" else STRAIGHT_ON
    env = native(
        trip,
        [{"kind": kind} if "near" in SHIPPED[kind] else {"kind": kind, "at_m": 45}],
        autopilot_speed_kmh=40,
    )
    assert without_braking(env, 11 if kind == "hard_brake" else 7)["collided"]
    last = drive_scripted(env)["ego"][-1]
    assert (last["driving_score"], last[f"hazards_{kind}"], last["hazards_met"]) == (100, 1, 1)


def test_a_skid_pushes_the_car_aside():
    calm, skidding = (
        drive_scripted(native(STRAIGHT_ON, each))["ego"] for each in ("none", "loss_of_control")
    )
    assert max(abs(info["route_offset"]) for info in calm) < 0.01
    assert max(abs(info["route_offset"]) for info in skidding) > 0.1
    assert "hazards_met" not in calm[-1]


@pytest.mark.parametrize("number", range(1, 11))
def test_each_of_the_ten_kinds_of_version_1_is_played(tmp_path, number):
    trip = {4: RIGHT, 8: LEFT, 9: RIGHT}.get(number, STRAIGHT_ON)
    env = native(trip, version_1_file(tmp_path, f"Scenario{number}"))
    last = drive_scripted(env)["ego"][-1]
    assert last[f"hazards_{OF_VERSION_1[f'Scenario{number}']}"] == 1
    # The autopilot does not overtake, and the sixth blocks its lane.
    assert (last["reached_goal"], last["collided"]) == (number != 6, False)
    if number in (2, 5, 6):
        assert without_braking(env)["infractions_vehicle"] == 1


def test_version_1s_pedestrian_runs_out_12_m_after_the_trigger(tmp_path):
    env = native(STRAIGHT_ON, version_1_file(tmp_path, "Scenario3"))
    drive_scripted(env, steps=1)
    walker = simulation_of(env).episodes.worlds.users[0, 1]
    drive_scripted(env, steps=5)
    assert walker["position"] == pytest.approx(-43 - 5.25j, abs=2.1)
    while not walker["speed_m_s"]:
        x = env.step({"ego": [0.4, 0]})[4]["ego"]["x"]
    assert (walker["position"].real - x, walker["velocity"]) == pytest.approx((13.6, 3.8j), abs=0.7)


def test_cars_keep_coming_towards_a_blocked_lane(tmp_path):
    env = native(STRAIGHT_ON, version_1_file(tmp_path, "Scenario6"))
    info, xs = env.reset(seed=0)[1]["ego"], []
    while env.agents:
        info = env.step({"ego": [info["autopilot_throttle"], info["autopilot_steer"]]})[4]["ego"]
        xs.append(simulation_of(env).episodes.worlds.users["position"][0, 2:].real.copy())
    passes = (np.diff(np.array(xs) < info["x"], axis=0) & (np.diff(xs, axis=0) < 0)).sum()
    assert passes == pytest.approx(60 * 5.56 / 40, abs=1.5)


def test_the_eighth_kind_gives_oncoming_traffic_green_too(tmp_path):
    def greens(hazards):
        env = native(LEFT, hazards)
        drive_scripted(env, steps=85)
        return np.count_nonzero(simulation_of(env).episodes.worlds.colours == GREEN)

    lights = simulation_of(env := native(LEFT, "none")).episodes
    env.reset()
    middle = lights.setups[0].graph.town.lights
    together = np.count_nonzero((abs(middle["position"]) < 20) & (middle["phase"] == 0)) > 1
    assert greens(version_1_file(tmp_path, "Scenario8")) == greens("none") + (not together)


@pytest.mark.parametrize(
    ("kinds", "place", "met"),
    [
        (("Scenario1", "Scenario3"), {}, {"DynamicObjectCrossing"}),
        (("Scenario4",), {}, set()),  # The route does not turn.
        (("Scenario3",), {"yaw": 180}, set()),
        (("Scenario3",), {"x": -100}, set()),
    ],
)
def test_a_trigger_counts_only_on_the_route_and_the_highest_number_wins(tmp_path, kinds, place, met):
    last = drive_scripted(native(STRAIGHT_ON, version_1_file(tmp_path, *kinds, **place)))["ego"][-1]
    assert {key.removeprefix("hazards_") for key in last if key.startswith("hazards_") and last[key]} - {
        "met"
    } == met


@pytest.mark.parametrize("kind", OF_VERSION_2)
def test_a_route_file_of_version_2_brings_its_own_hazards(tmp_path, kind):
    routes = version_2_file(tmp_path, kind, RIGHT if "Turning" in kind else STRAIGHT_ON)
    last = drive_scripted(CarlaMultiEnv(DRIVING, engine="native", routes=routes))["ego"][-1]
    assert last[f"hazards_{kind}"] == 1
    assert last["reached_goal"] or kind.startswith(
        "Opposite"
    )  # At 60 km/h it is too quick for the autopilot.


def test_a_kind_that_we_lack_is_refused_by_name_unless_hazards_are_off(tmp_path):
    routes = version_2_file(tmp_path, "ParkingExit")
    with pytest.raises(ConfigError, match="cannot play the hazards ParkingExit; hazards: none"):
        CarlaOptions.parse(routes=routes)
    env = CarlaMultiEnv(DRIVING, engine="native", routes=routes, hazards="none")
    assert drive_scripted(env)["ego"][-1]["driving_score"] == 100
    with pytest.raises(ConfigError, match="cannot play the hazards Scenario11"):
        native(LEFT, version_1_file(tmp_path, "Scenario11"))


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "Expecting"), ("{}", "lacks 'available_scenarios'"), ("[]", "")]
)
def test_a_bad_file_of_hazards_is_refused(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ConfigError, match=f"not a file of the leaderboard's scenarios: .*{cause}"):
        native(LEFT, tmp_path / "bad.json")


def test_a_summary_says_which_hazards_were_played_and_its_config_opens(tmp_path):
    overrides = {"env.hazards": str(version_1_file(tmp_path, "Scenario3")), "run.policy": "scripted"}
    overrides |= {"env.routes": str(version_2_file(tmp_path, "ControlLoss")), "run.episodes": 1}
    summary = run("drive_carla", overrides, out=tmp_path / "run").summary
    assert [key for key in summary["measures"] if "hazard" in key] == [
        "hazards_met",
        "hazards_DynamicObjectCrossing",
    ]
    assert load_config(tmp_path / "run" / "config.yaml").env_options.hazards == tmp_path / "scenarios.json"


@standin_only
def test_on_a_server_the_actor_is_there_to_be_seen_and_hit(make_env):
    walker = [{"kind": "crossing_pedestrian", "at_m": 85}]
    env = make_env(**DRIVING, scenarios=scene(600, ego=STRAIGHT_ON), hazards=walker)
    env.reset(seed=0)
    [actor] = session_of(env).world.get_actors().filter("walker.*")
    assert actor.get_location().z < -100
    last, on_native = without_braking(env), without_braking(native(STRAIGHT_ON, walker))
    assert (last["step"], last["infractions_pedestrian"]) == (on_native["step"], 1)
    [actor] = session_of(env).world.get_actors().filter("walker.*")
    assert actor.get_location().x - last["x"] == pytest.approx(2.4, abs=0.6)
