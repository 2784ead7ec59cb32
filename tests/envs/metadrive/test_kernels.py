"""The compiled kernels against plain arithmetic."""

import cmath
import math

import cv2
import numpy as np
import pytest

from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.maps.network import LANE, NONE, Line, coordinates, point_on, points_on
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.envs.metadrive.traffic import controllers, sensing, tracking

HIGHWAY = generate_network(MapSpec(0, "SSS", 3, 3.5, 70, 0))
LANES = HIGHWAY.lanes


def scattered_cars(rng, count):
    """Cars on the route, with their x and their lane's place."""
    route_lanes = np.flatnonzero(np.isin(LANES["road"], HIGHWAY.route))
    cars = np.zeros(count, tracking.CAR)
    cars["lane"] = cars["target_lane"] = rng.choice(route_lanes, count)
    cars["along_m"] = rng.random(count) * LANES["length_m"][cars["lane"]]
    cars["x"], cars["y"], _ = points_on(LANES[cars["lane"]], cars["along_m"], rng.uniform(-1, 1, count)).T
    return cars, cars["x"], LANES["place"][cars["lane"]]


@pytest.mark.parametrize("radius_m", [30, -12])
def test_lane_coordinates_on_an_arc_are_angle_and_radius(radius_m):
    lane = np.zeros(1, LANE)[0]
    lane["x"], lane["y"], lane["heading"] = 5, -3, 2.5
    lane["cos"], lane["sin"] = math.cos(2.5), math.sin(2.5)
    lane["curvature"], lane["length_m"] = 1 / radius_m, 4 * abs(radius_m)
    leftwards = cmath.rect(1, 2.5 + math.pi / 2)
    centre = complex(5, -3) + radius_m * leftwards
    for along_m, right_m in [(0, 0), (-2, 1), (10, -1.5), (3.9 * abs(radius_m), 2)]:
        point = centre - (radius_m + right_m) * leftwards * cmath.rect(1, along_m / radius_m)
        assert coordinates(lane, point.real, point.imag) == pytest.approx((along_m, right_m), abs=1e-9)
        assert point_on(lane, along_m, right_m) == pytest.approx((point.real, point.imag))
        assert points_on(lane, along_m, right_m)[:2] == pytest.approx((point.real, point.imag))


def test_neighbours_are_those_that_a_search_of_all_cars_finds():
    cars, x, place = scattered_cars(np.random.default_rng(0), 40)
    first_in_lane = np.empty(len(LANES), np.int32)
    tracking.chain_by_lane(cars, first_in_lane)
    for number in np.flatnonzero(x < HIGHWAY.route_length_m):
        for beside in range(3):
            lane = int(cars["lane"][number] - place[number] + beside)
            offsets_m = x[place == beside] - x[number]
            search = cars[number], lane, cars, LANES, first_in_lane, 30.0
            leader, gap_m = tracking.car_ahead(*search)
            assert gap_m == pytest.approx(min([30, *offsets_m[offsets_m > 0]]))
            assert gap_m == (30 if leader == NONE else pytest.approx(x[leader] - x[number]))
            assert tracking.car_behind(*search)[1] == pytest.approx(min([30, *-offsets_m[offsets_m < 0]]))


def test_traffic_steers_by_two_pids_and_accelerates_by_the_idm():
    rng = np.random.default_rng(1)
    cars, x, place = scattered_cars(rng, 25)
    cars["speed_kmh"], cars["heading"] = rng.uniform(0, 22, 25), rng.uniform(-0.05, 0.05, 25)
    cars["wake_road"], cars["target_kmh"] = tracking.AWAKE, 65
    cars["engine_force"], cars["brake_force"], cars["max_steering_deg"] = 700, 100, 40
    tracking.chain_by_lane(cars, first_in_lane := np.empty(len(LANES), np.int32))
    controllers.drive_traffic(cars, 25, LANES, first_in_lane)
    for number, car in enumerate(cars[1:], start=1):
        speed = car["speed_kmh"]
        throttle = 1 - (speed / (18, 15, 21)[place[number]]) ** 10
        if ahead := [other for other in cars[place == place[number]] if 0 < other["x"] - x[number] < 30]:
            leader = min(ahead, key=lambda other: other["x"])
            closing = speed - leader["speed_kmh"] * math.cos(leader["heading"] - car["heading"])
            wanted_m = 10 + 1.5 * speed + speed * closing / (2 * math.sqrt(5))
            throttle -= (wanted_m / (leader["x"] - x[number])) ** 2
        right_m = LANES["y"][car["lane"]] - car["y"]
        steering = -(1.7 + 0.01 + 3.5) * car["heading"] + (0.3 + 0.002 + 0.05) * right_m
        pedals = (700 * throttle, 2) if throttle >= 0 else (0, 100 * min(-throttle, 1))
        assert car[["steering_deg", "applied_engine", "applied_brake"]].item() == pytest.approx(
            (40 * steering, *pedals)
        )


def test_a_car_touches_a_line_where_opencv_says_their_outlines_meet():
    rng, verdicts = np.random.default_rng(2), []
    car = np.zeros(1, tracking.CAR)[0]
    car["length_m"], car["width_m"] = 4.5, 1.85
    for _ in range(300):
        car["heading"], segment = rng.uniform(-3, 3), rng.uniform(-5, 5, (1, 2, 2))
        length_m, angle = cmath.polar(complex(*(segment[0, 1] - segment[0, 0])))
        line = tuple(segment[0].mean(axis=0)), (length_m, 1e-3), math.degrees(angle)
        meet = cv2.rotatedRectangleIntersection(((0, 0), (4.5, 2.0), math.degrees(car["heading"])), line)[0]
        verdicts.append(sensing.touches_solid_line(car, segment, np.array([Line.SOLID], np.int32)))
        assert verdicts[-1] == (meet != cv2.INTERSECT_NONE)
    assert 50 < sum(verdicts) < 250
