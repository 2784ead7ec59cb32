from itertools import groupby

import carla
import pytest

from tests.standins.carla.driving import CAR, LANE_Y

RED, YELLOW, GREEN = (getattr(carla.TrafficLightState, name) for name in ("Red", "Yellow", "Green"))
WEST_ARM, NORTH_ARM = (-12, 4), (-4, -12)


def test_the_streets_of_a_junction_take_turns(stage_in):
    stage = stage_in(step_s=0.1)
    west, north = stage.light_at(*WEST_ARM), stage.light_at(*NORTH_ARM)
    stage.world.reset_all_traffic_lights()
    seen = [(stage.tick(), west.state, north.state)[1:] for _ in range(399)]
    assert [(colours, len(list(ticks))) for colours, ticks in groupby(seen)] == [
        ((GREEN, RED), 99),
        ((YELLOW, RED), 30),
        ((RED, RED), 20),
        ((RED, GREEN), 100),
        ((RED, YELLOW), 30),
        ((RED, RED), 20),
        ((GREEN, RED), 100),
    ]


def test_frozen_lights_keep_the_colour_that_they_are_given(stage_in):
    stage = stage_in(step_s=0.1)
    light = stage.light_at(*WEST_ARM)
    light.freeze(True)
    light.set_state(YELLOW)
    stage.tick(200)
    assert (light.state, light.is_frozen()) == (YELLOW, True)
    light.freeze(False)
    stage.tick(140)
    assert light.state == RED


def test_times_and_resets_hold_for_one_junction(stage):
    light, elsewhere = stage.light_at(*WEST_ARM), stage.light_at(68, 4)
    light.set_green_time(0.5)
    light.set_yellow_time(0.25)
    light.set_red_time(7)
    stage.tick(20)
    assert (light.get_green_time(), light.get_yellow_time(), light.get_red_time()) == (0.5, 0.25, 7)
    assert (light.state, elsewhere.state) == (RED, GREEN)
    light.reset_group()
    stage.tick()
    assert light.state == GREEN
    assert elsewhere.get_elapsed_time() > 1
    assert sorted(each.get_pole_index() for each in light.get_group_traffic_lights()) == [0, 1, 2, 3]


def test_the_client_finds_where_to_stop(stage):
    (stop,) = stage.light_at(*WEST_ARM).get_stop_waypoints()
    assert stop.transform.location.distance(carla.Location(-15, LANE_Y)) < 0.3
    lights = stage.world.get_actors().filter("traffic.traffic_light")
    assert len(lights) == 4 + 4 * 3
    for light in lights:
        (stop,), (lane,) = light.get_stop_waypoints(), light.get_affected_lane_waypoints()
        assert (stop.road_id, stop.lane_id) == (lane.road_id, lane.lane_id)
        assert stop.next(3.5)[0].is_junction


@pytest.mark.parametrize(
    ("x", "y", "yaw", "waits"),
    [(-16, LANE_Y, 0, True), (-30, LANE_Y, 0, False), (-5, LANE_Y, 0, False), (-16, -LANE_Y, 180, False)],
)
def test_a_vehicle_knows_the_light_that_it_is_at(stage, x, y, yaw, waits):
    car, light = stage.spawn(CAR, x, y, yaw=yaw), stage.light_at(*WEST_ARM)
    light.set_state(RED)
    stage.tick()
    assert car.is_at_traffic_light() == waits
    assert car.get_traffic_light_state() == (RED if waits else GREEN)
    if waits:
        assert car.get_traffic_light().id == light.id
