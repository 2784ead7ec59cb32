"""The two base classes of sensors: those that the server simulates, and those that the client computes."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.core.batch import Mask
from simdeck.envs.carla.sensors.options import KINDS, SensorOptions
from simdeck.errors import ConfigError
from simdeck.registry import import_object

if TYPE_CHECKING:
    from simdeck.envs.carla.sensors.scene import Scene
    from simdeck.envs.carla.world.episodes import Episodes

Image = NDArray[np.uint8]
POSE_KEYS = ("x", "y", "z", "pitch", "yaw", "roll")


class Sensor:
    """One sensor in one episode. A kind of sensor is a subclass of `ServerSensor` or `ClientSensor`."""

    space: spaces.Box
    """The space of its observations. A subclass sets it."""

    def __init__(self, options: SensorOptions) -> None:
        self.options = options
        self.value: Any = None
        """The latest observation."""

    def picture(self, value: Any) -> Image | None:
        """An observation as an image of one or three channels, for videos and logs; None if it has none."""
        return None

    def from_world(self, episodes: "Episodes", world: int, row: int) -> Any:
        """The observation of the actor in a row of a world, with no server."""
        raise NotImplementedError


class WorldSensor(Sensor):
    """A built-in sensor that is computed for a whole batch of worlds at once."""

    def fill(self, episodes: "Episodes", row: int, active: Mask, observations: NDArray[Any]) -> None:
        """Write the observation of the actor in a row, for each active world."""
        raise NotImplementedError

    def from_world(self, episodes: "Episodes", world: int, row: int) -> Any:
        observations = np.empty((episodes.count, *self.space.shape), self.space.dtype)
        self.fill(episodes, row, np.arange(episodes.count) == world, observations)
        return observations[world]


class ClientSensor(Sensor):
    """A sensor that is computed from the map and the actors' poses."""

    def observe(self, scene: "Scene") -> Any:
        """This step's observation, as a new array."""
        raise NotImplementedError

    def from_world(self, episodes: "Episodes", world: int, row: int) -> Any:
        from simdeck.envs.carla.sensors.scene import Scene

        return self.observe(Scene(episodes, world, row))


class ServerSensor(Sensor):
    """One of CARLA's sensors that report at every frame."""

    blueprint: str
    """The id of its blueprint."""
    renders = False
    """Whether the server has to render for it."""

    def __init__(self, options: SensorOptions) -> None:
        super().__init__(options)
        self._newest: Any = None
        self._arrival = threading.Lock()  # Used as a signal: it is several times quicker than an Event.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options,)  # A copy has no stream.

    def decode(self, measurement: Any) -> Any:
        """The observation for one of the client's measurements, as a new array."""
        raise NotImplementedError

    def attributes(self, step_s: float) -> dict[str, Any]:
        """The blueprint's attributes. Those in the options take precedence."""
        return {}

    def default_pose(self, extent: Any) -> dict[str, float]:
        """What its pose has where the options are silent, on an actor of that half size."""
        return {}

    def receive(self, measurement: Any) -> None:
        """The callback of its stream."""
        self._newest = measurement
        if self._arrival.locked():
            self._arrival.release()

    def has(self, frame: int, timeout_s: float) -> bool:
        """Wait for that frame's measurement, or a later one if the server runs by itself."""
        while self._newest is None or self._newest.frame < frame:
            if not self._arrival.acquire(timeout=timeout_s):
                return False
        return True

    def wait_for(self, frame: int, timeout_s: float) -> Any:
        """That frame's measurement. Raises `RuntimeError`, as the client does, if none comes."""
        if not self.has(frame, timeout_s):
            raise RuntimeError(f"nothing came from {self.blueprint} within {timeout_s:g} s")
        return self._newest


def make_sensor(options: SensorOptions) -> Sensor:
    built_in = options.type in KINDS
    kind = import_object(f"{__package__}.{KINDS[options.type][0]}" if built_in else options.type)
    if not (isinstance(kind, type) and issubclass(kind, ServerSensor | ClientSensor | WorldSensor)):
        raise ConfigError(f"the sensor {options.type} is no subclass of ServerSensor or ClientSensor")
    if issubclass(kind, ClientSensor) and any(getattr(options, key) is not None for key in POSE_KEYS):
        raise ConfigError(f"the sensor {options.type} is computed by the client, and has no pose")
    return kind(options)
