"""The bird's-eye view and the state vector, which need nothing of the server but the actors' poses."""

from typing import Any

from simdeck.driving.scene import Scene
from simdeck.driving.state import state_space, state_vector
from simdeck.driving.topdown import TopDown
from simdeck.envs.carla.sensors.base import ClientSensor, Image
from simdeck.envs.carla.sensors.options import SensorOptions


class BirdsEye(ClientSensor):
    """Masks of the road, the lanes' lines, the route, the next light and the actors, seen from above."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._view = TopDown(*map(options.get, ("width", "height", "pixels_per_m", "history_s")))
        self.space = self._view.space

    def observe(self, scene: Scene) -> Image:
        return self._view.draw(scene)

    def picture(self, value: Image) -> Image:
        return self._view.picture(value)


class State(ClientSensor):
    """The actor's motion, its place on its route, the next light and the nearest actors, as numbers."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._counts = options.get("waypoints"), options.get("neighbours")
        self.space = state_space(*self._counts)

    def observe(self, scene: Scene) -> Any:
        return state_vector(scene, *self._counts)
