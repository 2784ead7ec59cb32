"""The Traffic Manager is global to its process and listens on all interfaces, so it runs in a child."""

import json
import subprocess
import sys
from pathlib import Path

import carla
import pytest

from simdeck.envs.carla.server.traffic_manager import deadlock_guard
from simdeck.processes import free_ports
from tests.standins.carla.driving import CAR, TIMEOUT_S, Stage, at, connect

CARS, STEPS = 10, 700


def drive(port):
    stage = Stage(connect(port))
    manager = stage.client.get_trafficmanager(free_ports()[0])
    manager.set_synchronous_mode(True)
    manager.set_random_device_seed(1)
    cars = [
        stage.world.spawn_actor(stage.blueprint(CAR), p) for p in stage.map.get_spawn_points()[::8][:CARS]
    ]
    crashes = [stage.listen("sensor.other.collision", at(), car) for car in cars]
    for car in cars:
        car.set_autopilot(True, manager.get_port())
        manager.update_vehicle_lights(car, True)
    driven_m, off_lane_m, waits = [0.0] * CARS, 0.0, 0
    for _ in range(STEPS):
        with deadlock_guard(manager.get_port(), stage.world):
            stage.tick()
        for index, car in enumerate(cars):
            place, speed_ms = car.get_location(), car.get_velocity().length()
            driven_m[index] += 0.05 * speed_ms
            off_lane_m = max(off_lane_m, stage.map.get_waypoint(place).transform.location.distance(place))
            waits += speed_ms == 0 and car.get_traffic_light_state() == carla.TrafficLightState.Red
    result = {"driven_m": driven_m, "off_lane_m": off_lane_m, "waits": waits}
    result["crashes"] = sum(each.qsize() for each in crashes)
    with deadlock_guard(manager.get_port(), stage.world):
        stage.clear()  # Under the manager, which must survive the loss of its vehicles.
        stage.tick(3)
    manager.shut_down()
    return result


@pytest.mark.isolated
def test_the_traffic_manager_drives_in_lane_stops_at_red_and_repeats_itself(server):
    def run():
        command = [sys.executable, "-m", "tests.standins.carla.test_traffic_manager", str(server.port)]
        root = Path(__file__).parents[3]
        # Waking a stalled manager can give it an extra turn, after which no run repeats another.
        for _ in range(5):
            child = subprocess.run(command, cwd=root, timeout=TIMEOUT_S, capture_output=True, text=True)
            assert child.returncode == 0, child.stderr
            if "was woken" not in child.stderr:
                return json.loads(child.stdout)
        pytest.fail("the Traffic Manager stalled in every run")

    first = run()
    assert min(first["driven_m"]) > 50
    assert first["off_lane_m"] < 1.75
    assert first["waits"] > 100
    assert first["crashes"] == 0
    assert run() == first


if __name__ == "__main__":
    sys.stdout.write(json.dumps(drive(int(sys.argv[1]))))
