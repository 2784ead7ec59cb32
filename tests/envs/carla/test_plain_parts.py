"""Rewards, actions, routes and collision counting, with no server."""

import cmath
import gzip
import math
from types import SimpleNamespace

import carla
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simdeck import ConfigError
from simdeck.driving.physics.carla_car import Handling
from simdeck.driving.road_users import CAR, OBSTACLE, WALKER, RoadUser
from simdeck.envs.carla import CarlaMultiEnv, Measurements
from simdeck.envs.carla.actions import ContinuousActions, DiscreteActions
from simdeck.envs.carla.driving.pedestrian import walk_towards
from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.opendrive.demo_town import opendrive
from simdeck.envs.carla.opendrive.files import read_town_file
from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.server.collisions import Collisions
from simdeck.envs.carla.server.poses import take_poses
from simdeck.kernels import new_table
from tests.envs.carla.helpers import scene, simulation_of

BEFORE = Measurements(distance_to_goal=30.0, forward_speed=4.0, intersection_otherlane=1)
CRASH = BEFORE._replace(
    distance_to_goal=28.0,
    forward_speed=6.0,
    collision_other=1,
    intersection_otherlane=2,
    intersection_offroad=1,
)
LEAP = BEFORE._replace(distance_to_goal=0.0, forward_speed=40.0, reached_goal=True)


@pytest.mark.parametrize(
    ("name", "current", "expected"),
    [
        ("corl2017", CRASH, 2 + 0.1 - 0.00002 - 2 - 2),
        ("corl2017", LEAP, 10 + 1.8),
        ("corl2017", BEFORE._replace(distance_to_goal=317.0), -287),
        ("lane_keep", CRASH, 0.6 - 100 - 1 - 2),
        ("lane_keep", LEAP, 3 - 1),
        ("custom", CRASH, 2 + 0.6 - 100 - 0.05 - 0.1),
        ("custom", LEAP, 10 + 3 - 0.05 + 100),
    ],
)
def test_rewards_follow_macad_gyms_formulas(name, current, expected):
    assert REWARDS[name](BEFORE, current) == pytest.approx(expected, abs=1e-9)


def test_the_throttle_is_capped_and_the_brake_is_not():
    assert DiscreteActions(0.6).decode(np.array(3)) == (0.6, 0.0)
    assert DiscreteActions(0.6).decode(np.uint8(7)) == (-0.5, -0.5)
    assert ContinuousActions(0.6, squash=False).decode([1, -1]) == (0.6, -1.0)
    assert ContinuousActions(0.6, squash=False).decode([-1, 0.25]) == (-1.0, 0.25)


@given(st.floats(-10, 10, width=32), st.floats(-10, 10, width=32))
def test_squashing_is_twice_the_sigmoid_less_one(throttle, steer):
    expected = [2 * (1 / (1 + math.exp(-logit)) - 0.5) for logit in (throttle, steer)]
    assert ContinuousActions(0.6, squash=True).decode([throttle, steer]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "action", [9, -1, 3.0, "3", None, [3], [0.5, 1.5], [math.nan, 0], ["a", "b"], [[0], []]]
)
def test_what_is_in_neither_space_is_refused_by_both(action):
    for actions in (DiscreteActions(0.6), ContinuousActions(0.6, squash=False)):
        with pytest.raises(ValueError, match=r"should be|inhomogeneous"):
            actions.decode(action)


def native(**actors):
    options = {
        "camera": "none",
        "discrete_actions": False,
        "max_throttle": 1,
        "autopilot_obeys_lights": False,
    }
    return CarlaMultiEnv(options, engine="native", scenarios=scene(**actors))


@pytest.fixture(scope="module")
def town():
    return RoadGraph(carla.Map("DemoTown", opendrive()))


@pytest.mark.parametrize(
    ("end", "command", "length_m"),
    [
        ((40, 1.75, 0), "GO_STRAIGHT", 80),
        # 28 m to the junction, a quarter circle, and 28 m more.
        ((-1.75, 40, 0), "TURN_RIGHT", 56 + math.pi / 2 * 10.25),
        ((1.75, -40, 0), "TURN_LEFT", 56 + math.pi / 2 * 13.75),
    ],
)
def test_the_planner_names_the_turn_and_measures_the_way(town, end, command, length_m):
    assert town.plan((-40, 1.75, 0), end).length_m == pytest.approx(length_m, abs=1)
    env = native(car={"start": [-25, 1.75, 0], "end": end})
    assert env.reset()[1]["car"]["next_command"] == command


def test_a_goal_behind_the_start_is_reached_round_the_block(town):
    assert 250 < town.plan((-40, 1.75, 0), (-50, 1.75, 0)).length_m < 320


@given(st.floats(-math.pi, math.pi), st.floats(-math.pi, math.pi), st.floats(3.0, 7.0))
def test_a_pedestrian_gets_past_a_car_however_it_stands(car_yaw, bearing, distance_m):
    users = new_table(RoadUser, 2, kind=[WALKER, CAR], half_length_m=[0.19, 2.4], half_width_m=[0.19, 1.05])
    (walker, car), facing, goal = users, 1 + 0j, 4 + 0j
    car["direction"], walker["position"] = cmath.rect(1, car_yaw), cmath.rect(distance_m, bearing)
    for _ in range(300):
        throttle, steer = walk_towards(users, 0, facing, goal)
        facing *= cmath.rect(1, -math.radians(10 * steer))
        walker["position"] += facing * 3 * throttle * 0.05
        local = walker["position"] / car["direction"]
        assert abs(local.real) > 2.4 + 0.19 or abs(local.imag) > 1.05 + 0.19
        if abs(walker["position"] - goal) < 0.5:
            return
    pytest.fail(f"it is still at {walker['position']}")


def test_collision_counts_do_not_depend_on_how_late_a_frames_later_events_come():
    def event(frame, actor_id, type_id):
        return SimpleNamespace(frame=frame, other_actor=SimpleNamespace(id=actor_id, type_id=type_id))

    events = [event(5, 7, "vehicle.audi.tt"), event(5, 0, "static.wall"), event(5, 0, "static.pole")]
    events += [event(6, 7, "vehicle.audi.tt"), event(6, 9, "walker.pedestrian.0001")]
    for in_time in (1, 2, 3):
        collisions = Collisions()
        for each in events[:in_time]:
            collisions.receive(each)
        assert collisions.update(5) == [(7, CAR)]
        for each in events[in_time:]:
            collisions.receive(each)
        assert collisions.update(6) == [(-1, OBSTACLE), (-2, OBSTACLE), (7, CAR)]
        assert collisions.update(7) == [(9, WALKER)]


@pytest.mark.parametrize("generated", [True, False])
def test_what_has_no_tag_is_ground_only_in_a_generated_town(generated):
    collisions = Collisions(generated)
    collisions.receive(SimpleNamespace(frame=1, other_actor=SimpleNamespace(id=0, type_id="static.unknown")))
    assert collisions.update(1) == ([] if generated else [(-1, OBSTACLE)])


def test_a_pose_from_the_server_that_is_not_finite_is_an_error():
    lost = carla.Transform(carla.Location(z=math.nan))
    state = SimpleNamespace(get_transform=lambda: lost, get_velocity=carla.Vector3D)
    with pytest.raises(RuntimeError, match=r"actor 7 .* not finite"):
        take_poses(SimpleNamespace(find=lambda actor_id: state), {0: SimpleNamespace(id=7)}, None)


def test_a_town_that_unpacks_past_the_limit_is_refused(tmp_path):
    bomb = tmp_path / "Bomb.xodr.gz"
    bomb.write_bytes(gzip.compress(bytes(1 << 20)) * 6000)
    with pytest.raises(ConfigError, match="limit of 128 MiB once unpacked"):
        read_town_file(bomb)


@pytest.mark.parametrize("gain", [0.7, 0.98, 1.25])
@pytest.mark.parametrize("sluggishness", [0.3, 1, 2])
@pytest.mark.parametrize("end", [(-1.75, 40, 0), (1.75, -40, 0)])
def test_the_follower_keeps_its_lane_in_cars_that_handle_otherwise(gain, sluggishness, end):
    usual = Handling()
    handling = usual._replace(
        steering_gain=gain,
        steering_lag_s_per_m_s=usual.steering_lag_s_per_m_s * sluggishness,
        engine_lag_s=usual.engine_lag_s * sluggishness,
        pull_m_s2=usual.pull_m_s2 / sluggishness**0.5,
        brakes_m_s2=usual.brakes_m_s2 / sluggishness,
    )
    env = native(car={"start": [-60, 1.75, 0], "end": end})
    info = env.reset()[1]["car"]
    for name, value in handling._asdict().items():
        simulation_of(env)._movers[name] = value
    while env.agents:
        info = env.step({"car": [info["autopilot_throttle"], info["autopilot_steer"]]})[4]["car"]
        assert abs(info["route_offset"]) < 1.75 - 1.05
    assert info["reached_goal"]
