"""CARLA's own autopilot. It runs inside this process, and listens on all network interfaces."""

from collections.abc import Iterable
from typing import Any

import carla

from simdeck.envs.carla.follower import BACKGROUND_PACE, GAP_M, Follower
from simdeck.processes import free_ports

_PATH_SPACING = 8


class TrafficManager:
    def __init__(self, client: Any) -> None:
        self.port = free_ports()[0]
        self._manager = client.get_trafficmanager(self.port)
        self._manager.set_synchronous_mode(True)
        self._manager.set_global_distance_to_leading_vehicle(GAP_M)
        self._manager.global_percentage_speed_difference(100 * (1 - BACKGROUND_PACE))
        self._vehicles: dict[int, Any] = {}

    def seed(self, seed: int) -> None:
        self._manager.set_random_device_seed(seed)

    def drive(self, vehicle: Any) -> None:
        vehicle.set_autopilot(True, self.port)
        self._vehicles[vehicle.id] = vehicle

    def direct(self, vehicle: Any, follower: Follower, heights: Any) -> None:
        """Send a vehicle that it drives along the follower's route."""
        if not follower.obeys_lights:
            self._manager.ignore_lights_percentage(vehicle, 100.0)
        route = follower.route
        marks = [*range(_PATH_SPACING, len(route.points) - 1, _PATH_SPACING), -1]
        places = [(route.points[mark], float(heights[route.nodes[mark]])) for mark in marks]
        self._manager.set_path(vehicle, [carla.Location(point.real, point.imag, z) for point, z in places])

    def release(self, actor_ids: Iterable[int]) -> None:
        for actor_id in actor_ids:
            if actor_id in self._vehicles:
                self._vehicles.pop(actor_id).set_autopilot(False, self.port)

    def set_synchronous(self, synchronous: bool) -> None:
        self._manager.set_synchronous_mode(synchronous)

    def shut_down(self) -> None:
        self._manager.shut_down()
