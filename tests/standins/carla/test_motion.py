import math
import random
from itertools import combinations

import carla
import cv2
import numpy as np
import pytest

from benchmarks.agreement.carla_dynamics import errors
from simdeck.driving.physics.carla_car import Handling, accelerate
from simdeck.driving.physics.carla_motion import mover_of
from tests.standins.carla.driving import BIKE, CAR, LANE_Y, STEP_S, TIMEOUT_S, WALKER, at, in_gear

COLLISIONS = "sensor.other.collision"


def shared_area_m2(first, second):
    def rectangle(actor):
        transform, extent = actor.get_transform(), actor.bounding_box.extent
        size = (2 * extent.x, 2 * extent.y)
        return (transform.location.x, transform.location.y), size, transform.rotation.yaw

    _, corners = cv2.rotatedRectangleIntersection(rectangle(first), rectangle(second))
    return 0.0 if corners is None else cv2.contourArea(cv2.convexHull(corners))


def test_a_new_car_falls_to_the_road_and_a_walker_stands_on_it(stage):
    car, walker = stage.spawn(CAR, -40, z=3), stage.spawn(WALKER, -30, z=3)
    stage.tick(10)
    assert car.get_velocity().z == pytest.approx(-9.81 * 0.5)
    stage.tick(10)
    assert car.get_location().z == pytest.approx(0, abs=0.01)
    assert walker.get_location().z == pytest.approx(walker.bounding_box.extent.z, abs=0.01)
    assert car.get_velocity().length() == 0


def test_a_new_car_stays_in_neutral_for_two_seconds_of_throttle(stage):
    car = stage.spawn(CAR, -40)
    car.apply_control(carla.VehicleControl(throttle=1))
    stage.tick(38)
    assert (car.get_control().gear, car.get_velocity().length()) == (0, 0)
    stage.tick(4)
    assert (car.get_control().gear, car.get_velocity().x > 0) == (1, True)


@pytest.mark.parametrize("name", ["following_mkz", "following_patrol", "weaving_mkz"])
def test_its_cars_predict_recordings_of_the_real_server(test_data, name):
    speed_m_s, yaw_rate_deg_s = errors(test_data / "carla" / "drives" / f"{name}.csv")
    assert speed_m_s < 1
    assert yaw_rate_deg_s < 3


@pytest.mark.parametrize(("yaw", "reverse"), [(0, False), (90, False), (180, False), (0, True)])
def test_throttle_moves_a_car_along_its_heading_as_on_the_real_server(stage, yaw, reverse):
    car = stage.spawn(CAR, 0, 0, yaw=yaw)
    car.apply_control(in_gear(throttle=1, reverse=reverse))
    stage.tick(20)
    forward = car.get_transform().get_forward_vector()
    # A recorded Lincoln has 5.8 m/s a second after it is in gear.
    assert car.get_velocity().dot(forward) == pytest.approx(-5.8 if reverse else 5.8, abs=0.6)


def test_brakes_stop_a_car_and_hold_it_exactly(stage):
    car = stage.spawn(CAR, -60)
    car.set_target_velocity(carla.Vector3D(8, 0, 0))
    car.apply_control(in_gear(brake=1, steer=0.1))
    stage.tick(21)
    stopped = car.get_transform()
    assert stopped.location.x + 60 == pytest.approx(2.7, rel=0.25)  # Recorded: 3.4 m from 9.4 m/s.
    stage.tick(50)
    assert car.get_transform() == stopped


def test_positive_steering_turns_right_on_the_recorded_circle(stage):
    car = stage.spawn("vehicle.lincoln.mkz_2017", 0, 0)
    car.apply_control(in_gear(throttle=0.3, steer=0.3))
    stage.tick(40)
    assert car.get_location().y > 0
    turn_rate = math.radians(car.get_angular_velocity().z)
    assert car.get_velocity().length() / turn_rate == pytest.approx(3.25 / math.radians(20.6), rel=0.12)


def test_grip_limits_a_fast_turn():
    car = mover_of((2.4, 1.0), Handling())[0]
    for _ in range(40):
        car["speed_m_s"], car["wanted_steer"] = 20.0, 1.0
        accelerate(car, STEP_S)
    assert car["curvature"] * car["speed_m_s"] ** 2 == pytest.approx(25, rel=0.01)


def test_a_walker_goes_where_it_is_told(stage):
    walker = stage.spawn(WALKER, 0, 0)
    walker.apply_control(carla.WalkerControl(carla.Vector3D(0, -1, 0), 1.5))
    stage.tick(40)
    transform = walker.get_transform()
    assert (transform.location.y, transform.rotation.yaw) == pytest.approx((-3, -90))


def test_a_car_without_physics_stays_where_it_is_put(stage):
    car = stage.spawn(CAR, -40)
    car.set_simulate_physics(False)
    car.apply_control(in_gear(throttle=1))
    car.set_location(carla.Location(5, 6, 7))
    stage.tick(5)
    assert car.get_location() == carla.Location(5, 6, 7)


def test_spawning_above_another_body_or_in_a_building_fails(stage):
    stage.spawn(CAR, -40)
    for place in (at(-38, LANE_Y, 10), at(24, 24, 1)):
        assert stage.world.try_spawn_actor(stage.blueprint(WALKER), place) is None


@pytest.mark.parametrize("step_s", [0.05, 1.0])
@pytest.mark.parametrize("victim", [CAR, BIKE, WALKER])
def test_nothing_passes_through_at_any_speed(stage_in, victim, step_s):
    stage = stage_in(step_s=step_s)
    car, other = stage.spawn(CAR, -60), stage.spawn(victim, -30, yaw=90)
    felt = [stage.listen(COLLISIONS, at(), each) for each in (car, other)]
    car.set_target_velocity(carla.Vector3D(90, 0, 0))
    car.apply_control(in_gear(throttle=1))
    stage.tick(60)
    assert car.get_location().x == pytest.approx(-30 - other.bounding_box.extent.y - 2.4, abs=0.01)
    assert car.get_velocity().length() < 0.01
    given, taken = (each.get(timeout=TIMEOUT_S) for each in felt)
    assert (given.actor.id, given.other_actor.id, taken.other_actor.id) == (car.id, other.id, car.id)
    assert given.frame == taken.frame
    assert given.normal_impulse.x == -taken.normal_impulse.x < 0


@pytest.mark.parametrize(("start", "name"), [((-24, 0), "static.building"), ((-12, 0), "static.pole")])
def test_buildings_and_poles_are_solid(stage, start, name):
    car = stage.spawn(CAR, *start, yaw=90)
    events = stage.listen(COLLISIONS, at(), car)
    car.apply_control(in_gear(throttle=1))
    stage.tick(100)
    while (hit := events.get(timeout=TIMEOUT_S).other_actor).type_id == "static.sidewalk":
        pass
    assert (hit.id, hit.type_id) == (0, name)
    assert car.get_location().y < 14 - 2.39


def test_mounting_a_kerb_is_a_collision_with_the_sidewalk(stage):
    car = stage.spawn(CAR, -40, yaw=90)
    events = stage.listen(COLLISIONS, at(), car)
    car.apply_control(in_gear(throttle=1))
    stage.tick(30)
    assert events.get(timeout=TIMEOUT_S).other_actor.type_id == "static.sidewalk"


def test_a_glancing_blow_slides_along_the_wall(stage):
    car = stage.spawn(CAR, -31, 12, yaw=10)
    car.apply_control(in_gear(throttle=0.6))
    stage.tick(55)
    assert car.get_location().x > -25  # Its corner meets the wall at about -28.
    assert car.get_location().y < 14 - 1.05


def test_a_close_follower_at_the_same_speed_does_not_touch(stage_in):
    stage = stage_in(step_s=0.1)
    follower, leader = stage.spawn(CAR, -60), stage.spawn(CAR, -54.7)
    for car in (follower, leader):
        car.set_target_velocity(carla.Vector3D(25, 0, 0))
    stage.tick(10)
    assert leader.get_location().x - follower.get_location().x == pytest.approx(5.3, abs=1e-3)


def test_a_car_put_into_another_collides_and_comes_out(stage):
    first, second = stage.spawn(CAR, -60), stage.spawn(CAR, -40)
    events = stage.listen(COLLISIONS, at(), first)
    stage.tick()
    second.set_transform(at(-57, LANE_Y))
    stage.tick()
    assert events.get(timeout=TIMEOUT_S).other_actor.id == second.id
    assert shared_area_m2(first, second) < 1e-3


def scrum(stage, seed, steps):
    """Bodies around the middle junction that all head into it."""
    chance = random.Random(seed)
    bodies = []
    for index, name in enumerate([CAR, BIKE, WALKER, CAR] * 2):
        angle = index * math.tau / 8
        bodies.append(
            stage.spawn(name, 9 * math.cos(angle), 9 * math.sin(angle), yaw=math.degrees(angle) + 180)
        )
    for step in range(steps):
        for body in bodies if step % 20 == 0 else ():
            if body.type_id == WALKER:
                inward = (
                    (carla.Location() - body.get_location()).make_unit_vector() if step else carla.Vector3D(1)
                )
                body.apply_control(carla.WalkerControl(inward, 3))
            else:
                steer = chance.uniform(-1, 1) * (0.5 if step else 0.05)
                body.apply_control(in_gear(1, steer, reverse=step > 60 and chance.random() < 0.3))
        stage.tick()
        yield bodies


@pytest.mark.parametrize("seed", range(2))
def test_no_two_bodies_overlap_in_a_pile_up(stage, seed):
    touched = False
    for bodies in scrum(stage, seed, 120):
        for first, second in combinations(bodies, 2):
            if first.get_location().distance(second.get_location()) < 5.3:
                assert shared_area_m2(first, second) < 1e-3
        touched |= any(body.get_acceleration().length() > 1 / STEP_S * 4 for body in bodies)
    assert touched


def test_an_episode_does_not_depend_on_what_the_server_did_before(stage):
    def record(seed):
        stage.world.reset_all_traffic_lights()
        camera = stage.camera("rgb", at(-25, 0, 8, pitch=-20), size=48)
        poses = [[body.get_transform() for body in bodies] for bodies in scrum(stage, seed, 100)]
        (picture,) = stage.pictures(camera)
        stage.clear()
        return poses, picture

    first = record(0)
    other = record(1)
    stage.tick(137)
    again = record(0)
    assert first[0] == again[0] != other[0]
    assert np.array_equal(first[1], again[1])
