"""The named actors of one episode, as views of its tables."""

from typing import Any

from simdeck.driving.road_users import ABSENT
from simdeck.driving.task.picture import TaskPainter
from simdeck.driving.task.progress import SIGNALS
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.measurements import COMMANDS, Measurements
from simdeck.envs.carla.sensors.base import Image, WorldSensor
from simdeck.envs.carla.world.simulation import Simulation

_COMMAND, _LIGHT = map(Measurements._fields.index, ("next_command", "light"))


class Actor:
    """A vehicle, pedestrian, traffic light or camera that the scenario places."""

    def __init__(self, spec: ActorSpec, simulation: Simulation, world: int) -> None:
        self.spec, self._simulation, self._episodes = spec, simulation, simulation.episodes
        self._at = world, simulation.episodes.rows[spec.name]
        self.sensors = simulation.sensors[world].get(spec.name, {})
        self.trip = self._episodes.worlds.trips[self._at]
        """Its row of `Trip`."""
        self._measured = self._episodes.worlds.trips[list(Measurements._fields)]

    @property
    def now(self) -> Measurements:
        return Measurements._make(self.info().values())

    @property
    def body(self) -> Any:
        """On a server, what it is there."""
        return self._simulation.bodies[self._at[1]]  # type: ignore[attr-defined]

    @property
    def is_present(self) -> bool:
        return not self.spec.moves or self._episodes.worlds.users["kind"].item(self._at) != ABSENT

    def info(self) -> dict[str, Any]:
        """Its `Measurements`, as a new dict."""
        values = self._measured.item(self._at)
        info = dict(zip(Measurements._fields, values, strict=True))
        info["next_command"], info["light"] = COMMANDS[values[_COMMAND]], SIGNALS[values[_LIGHT]]
        return info

    def apply(self, control: Any) -> None:
        """Set a throttle and a steer, or for a light the name of a colour, until further notice."""
        if self.spec.moves:
            driver = self._episodes.worlds.drivers[self._at]
            driver["throttle"], driver["steer"] = control
        else:
            self.trip["wanted_colour"] = SIGNALS.index(control)

    def read_sensors(self, only_built_in: bool) -> None:
        """Set each sensor's `value`. One whose actor has gone keeps its last."""
        if not self.is_present:
            return
        for sensor in self.sensors.values():
            if not only_built_in or isinstance(sensor, WorldSensor):
                sensor.value = self._simulation.read(sensor, *self._at)

    def pictures(self) -> dict[str, Image]:
        """The picture of each sensor that has one."""
        pictures = {name: sensor.picture(sensor.value) for name, sensor in self.sensors.items()}
        return {name: picture for name, picture in pictures.items() if picture is not None}

    def from_above(self, painter: TaskPainter) -> Image:
        """The town around it."""
        (world, row), now = self._at, self.now
        roads = self._episodes.setups[world].graph.survey.roads
        return painter.picture(self._episodes.views(row), roads, world, now.step, now.collided)


class Episode:
    """One env's episode, as its `actors` and its `setup`."""

    def __init__(self, simulation: Simulation, world: int) -> None:
        self.simulation, self.setup = simulation, simulation.episodes.setups[world]
        self.clock = simulation.episodes.worlds.clocks[world]
        self.actors = {
            name: Actor(simulation.specs[name], simulation, world) for name in self.setup.scenario.actors
        }
        self.has_keyboard = any(actor.spec.driver == "keyboard" for actor in self.actors.values())

    @property
    def active(self) -> list[Actor]:
        """Those whose trips had not ended before this step."""
        return [actor for actor in self.actors.values() if not actor.trip["is_finished"]]

    @property
    def _received(self) -> Any:
        """On a server, each sensor's measurement of this step."""
        return self.simulation.received  # type: ignore[attr-defined]

    def read_sensors(self, only_built_in: bool = False) -> None:
        """Turn the step's measurements into observations. It makes no call to a server."""
        for actor in self.actors.values():
            actor.read_sensors(only_built_in)
