"""The compiled kernels against plain arithmetic."""

import cmath
import math

import cv2
import numpy as np
import pytest

from simdeck.driving.physics.bodies import Body, place
from simdeck.driving.roads.lanes import NONE, Lane, coordinates, point_on, points_on
from simdeck.driving.traffic.lane_driver import DI_DRIVE_HABITS, drive_traffic
from simdeck.driving.traffic.neighbours import car_ahead, car_behind, chain_by_lane
from simdeck.driving.world import DRIVING, new_world
from simdeck.envs.metadrive.macro.sensing import touches_line
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.kernels import kernel, new_table

HIGHWAY = generate_network(MapSpec(0, "SSS", 3, 3.5, 70, 0))
LANES = HIGHWAY.lanes


def scattered_cars(rng, count):
    """A world with cars on the route, with their x and their lane's place."""
    world = bodies, cars, *_ = new_world(count, LANES, HIGHWAY.roads)
    cars["lane"] = cars["target_lane"] = rng.choice(HIGHWAY.lanes_of(HIGHWAY.route), count)
    lanes = LANES[cars["lane"]]
    cars["role"], cars["road"], cars["next_road"] = DRIVING, lanes["road"], NONE
    cars["along_m"], cars["lateral_m"] = rng.random(count) * lanes["length_m"], rng.uniform(-1, 1, count)
    bodies["shown_x"], bodies["shown_y"], _ = points_on(lanes, cars["along_m"], cars["lateral_m"]).T
    chain_by_lane(world)
    return world, bodies["shown_x"], lanes["place"]


@pytest.mark.parametrize("radius_m", [30, -12])
def test_lane_coordinates_on_an_arc_are_angle_and_radius(radius_m):
    lane = new_table(Lane)[0]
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


@kernel
def look(world, number, lane, sight_m):
    return car_ahead(world, number, lane, sight_m), car_behind(world, number, lane, sight_m)


def test_neighbours_are_those_that_a_search_of_all_cars_finds():
    world, x, place = scattered_cars(np.random.default_rng(0), 40)
    for number in np.flatnonzero(x < HIGHWAY.route_length_m):
        for beside in range(3):
            lane = int(world.cars["lane"][number] - place[number] + beside)
            offsets_m = x[place == beside] - x[number]
            search = world, int(number), lane, 30.0
            leader, gap_m = look(*search)[0]
            assert gap_m == pytest.approx(min([30, *offsets_m[offsets_m > 0]]))
            assert gap_m == (30 if leader == NONE else pytest.approx(x[leader] - x[number]))
            assert look(*search)[1].distance_m == pytest.approx(min([30, *-offsets_m[offsets_m < 0]]))


def test_traffic_steers_by_two_pids_and_accelerates_by_the_idm():
    rng = np.random.default_rng(1)
    world, x, place = scattered_cars(rng, 25)
    bodies, cars, *_ = world
    speeds, headings = rng.uniform(0, 22, 25), rng.uniform(-0.05, 0.05, 25)
    bodies["speed_kmh"], bodies["shown_heading"] = speeds, headings
    bodies["shown_forward_x"], bodies["shown_forward_y"] = np.cos(headings), np.sin(headings)
    bodies["vx"], bodies["vy"] = speeds / 3.6 * np.cos(headings), speeds / 3.6 * np.sin(headings)
    cars["engine_force"], cars["brake_force"], cars["max_steering_rad"] = 700, 100, 0.7
    drive_traffic(world, DI_DRIVE_HABITS)
    for number, speed in enumerate(speeds):
        throttle = 1 - (speed / (18, 15, 21)[place[number]]) ** 10
        if ahead := [
            other for other in np.flatnonzero(place == place[number]) if 0 < x[other] - x[number] < 30
        ]:
            leader = min(ahead, key=x.__getitem__)
            closing = speed - speeds[leader] * math.cos(headings[leader] - headings[number])
            wanted_m = 10 + 1.5 * speed + speed * closing / (2 * math.sqrt(5))
            throttle -= (wanted_m / (x[leader] - x[number])) ** 2
        steering = -(1.7 + 0.01 + 3.5) * headings[number] + (0.3 + 0.002 + 0.05) * cars["lateral_m"][number]
        pedals = (700 * throttle, 2) if throttle >= 0 else (0, 100 * min(-throttle, 1))
        wheels = bodies[["steering_rad", "engine_force", "brake_impulse"]].item(number)
        assert wheels == pytest.approx((0.7 * steering, *pedals))


def test_a_car_touches_a_line_where_opencv_says_their_outlines_meet():
    rng, verdicts = np.random.default_rng(2), []
    car = new_table(Body, length_m=4.5, width_m=1.85)[0]
    for _ in range(300):
        heading, segment = rng.uniform(-3, 3), rng.uniform(-5, 5, (1, 2, 2))
        place(car, 0.0, 0.0, 0.0, heading)
        length_m, angle = cmath.polar(complex(*(segment[0, 1] - segment[0, 0])))
        line = tuple(segment[0].mean(axis=0)), (length_m, 0.15), math.degrees(angle)
        meet = cv2.rotatedRectangleIntersection(((0, 0), (4.5, 1.85), math.degrees(heading)), line)[0]
        verdicts.append(touches_line(car, segment))
        assert verdicts[-1] == (meet != cv2.INTERSECT_NONE)
    assert 50 < sum(verdicts) < 250
