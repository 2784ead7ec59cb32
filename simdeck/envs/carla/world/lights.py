"""A town's traffic lights: which lanes each one stops, and taking one out of its cycle."""

from dataclasses import dataclass
from typing import Any

import carla

from simdeck.envs.carla.driving.road_graph import RoadGraph, point_of
from simdeck.envs.carla.server.restore import Restorer, set_light_times

STATES = {
    "red": carla.TrafficLightState.Red,
    "yellow": carla.TrafficLightState.Yellow,
    "green": carla.TrafficLightState.Green,
}
_STATE_NAMES = {state: name for name, state in STATES.items()}
_MAX_SETBACK_M = 40
_FOR_EVER_S = [1e6] * 3


def state_of(light: Any) -> str:
    return _STATE_NAMES.get(light.get_state(), "none")


@dataclass(frozen=True)
class StopLine:
    """Where one lane stops for a traffic light."""

    light: Any
    setback_m: float
    """From the stop line to the junction."""


class Lights:
    """A town's traffic lights and their stop lines."""

    def __init__(self, world: Any, town: RoadGraph, restorer: Restorer | None) -> None:
        self._restorer = restorer
        self._held: dict[str, tuple[Any, list[float]]] = {}
        self.all = sorted(world.get_actors().filter("traffic.traffic_light"), key=lambda each: each.id)
        self.stop_lines: dict[int, StopLine] = {}
        """By the last node before a junction."""
        for light in self.all:
            for waypoint in light.get_stop_waypoints():
                self._add_stop_line(town, light, waypoint)

    def nearest(self, point: complex) -> tuple[Any, float]:
        """A light and its distance."""
        lights = [(light, abs(point_of(light.get_location()) - point)) for light in self.all]
        return min(lights, key=lambda pair: pair[1], default=(None, float("inf")))

    def hold(self, light: Any) -> None:
        """Stop the cycle of the light's junction. CARLA's `freeze` would stop every junction's."""
        for each in [light, *light.get_group_traffic_lights()]:
            times_s = [each.get_green_time(), each.get_yellow_time(), each.get_red_time()]
            self._held.setdefault(each.get_opendrive_id(), (each, times_s))
        self._report()
        for each, _ in self._held.values():
            set_light_times(each, _FOR_EVER_S)

    def release(self) -> None:
        if self._held:
            for light, times_s in self._held.values():
                set_light_times(light, times_s)
            self._held.clear()
            self._report()

    def _report(self) -> None:
        if self._restorer is not None:
            self._restorer.remember(light_times_s={key: times_s for key, (_, times_s) in self._held.items()})

    def _add_stop_line(self, town: RoadGraph, light: Any, waypoint: Any) -> None:
        for _ in range(_MAX_SETBACK_M):
            if not waypoint.is_junction or not (behind := waypoint.previous(1.0)):
                break
            waypoint = behind[0]
        node = town.node_of(waypoint)
        for setback_m in range(_MAX_SETBACK_M):
            if node is None or not town.successors[node]:
                return
            following = town.successors[node][0]
            if town.junctions[following] >= 0:
                # A light's box may reach into a lane that leaves its junction, so the nearest light wins.
                if node not in self.stop_lines or setback_m < self.stop_lines[node].setback_m:
                    self.stop_lines[node] = StopLine(light, setback_m)
                return
            node = following
