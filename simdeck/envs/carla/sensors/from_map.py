"""The bird's-eye view and the state vector, which need nothing of a server but the actors' poses."""

from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from simdeck.core.batch import Mask
from simdeck.driving.state import state_space
from simdeck.driving.task.birds_eye import WALKERS, coloured, draw_views
from simdeck.driving.task.state_vector import write_states
from simdeck.envs.carla.sensors.base import Image, WorldSensor
from simdeck.envs.carla.sensors.options import SensorOptions
from simdeck.kernels import Array, kernel

if TYPE_CHECKING:
    from simdeck.envs.carla.world.episodes import Episodes


class BirdsEye(WorldSensor):
    """Masks of the road, the lanes' lines, the route, the next light and the actors, seen from above."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._history_s = np.array(options.get("history_s"), float)
        self._scale = float(options.get("pixels_per_m"))
        shape = options.get("height"), options.get("width"), WALKERS + 1 + 2 * len(self._history_s)
        self.space = spaces.Box(0, 255, shape, np.uint8)
        self._ego_half_size_m = 0.0, 0.0

    def fill(self, episodes: "Episodes", row: int, active: Mask, observations: Array) -> None:
        worlds, views = episodes.worlds, episodes.views(row)
        earlier = _earlier_copies(worlds.clocks, worlds.past_s, self._history_s)
        for graph, inside in episodes.by_town(active):
            draw_views(observations, views, graph.survey.roads, worlds.past, earlier, inside, self._scale)

    def from_world(self, episodes: "Episodes", world: int, row: int) -> Image:
        user = episodes.worlds.users[world, row]
        self._ego_half_size_m = user["half_length_m"], user["half_width_m"]
        image: Image = super().from_world(episodes, world, row)
        return image

    def picture(self, value: Image) -> Image:
        half_length_m, half_width_m = self._ego_half_size_m
        return coloured(value, (half_length_m * self._scale, half_width_m * self._scale))


class State(WorldSensor):
    """The actor's motion, its place on its route, the next light and the nearest actors, as numbers."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._counts = options.get("waypoints"), options.get("neighbours")
        self.space = state_space(*self._counts)

    def fill(self, episodes: "Episodes", row: int, active: Mask, observations: Array) -> None:
        write_states(observations, episodes.views(row), active, *self._counts)


@kernel(allocates=True)
def _earlier_copies(clocks: Array, past_s: Array, history_s: Array) -> Array:
    """For each world and each time ago, the latest copy that is as old. Before the start, all stand still."""
    earlier, room = np.zeros((len(clocks), len(history_s)), np.int64), past_s.shape[1]
    for world in range(len(clocks)):
        clock = clocks[world]
        for age in range(len(history_s) if clock.copies else 0):
            copy, oldest = clock.copies - 1, max(clock.copies - room, 0)
            while copy > oldest and past_s[world, copy % room] > clock.time_s - history_s[age] + 1e-4:
                copy -= 1
            earlier[world, age] = copy % room
    return earlier
