"""A server's traffic lights: their colours, and taking one out of its cycle."""

from typing import Any

import carla

from simdeck.driving.task.progress import GREEN, NO_SIGNAL, RED, YELLOW
from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.server.restore import Restorer, set_light_times

_STATES = {
    RED: carla.TrafficLightState.Red,
    YELLOW: carla.TrafficLightState.Yellow,
    GREEN: carla.TrafficLightState.Green,
}
_COLOURS = {state: colour for colour, state in _STATES.items()}
_FOR_EVER_S = [1e6] * 3


class Lights:
    """The server's actor for each light of a town's tables, matched by the id in its OpenDRIVE."""

    def __init__(self, world: Any, town: RoadGraph, restorer: Restorer | None) -> None:
        self._restorer = restorer
        self._held: dict[str, tuple[Any, list[float]]] = {}
        by_id = {each.get_opendrive_id(): each for each in world.get_actors().filter("traffic.traffic_light")}
        self.all = [by_id.pop(name, None) for name in town.survey.light_ids.tolist()]
        """None where the server has no such light."""
        self.unmatched = len(by_id) + self.all.count(None)

    def colours(self) -> list[int]:
        return [_COLOURS.get(light.get_state(), NO_SIGNAL) if light else NO_SIGNAL for light in self.all]

    def show(self, number: int, colour: int) -> None:
        """The Python client has no batch command for this."""
        self.all[number].set_state(_STATES[colour])
        self.all[number].get_group_traffic_lights()  # Unlike `set_state` it waits, so the tick comes later.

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
