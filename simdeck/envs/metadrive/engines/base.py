"""What the task needs from an engine."""

from typing import Any, NamedTuple, Protocol

from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.envs.metadrive.traffic.vehicles import Model

# MetaDrive's names for bodies. Any other is an obstacle.
VEHICLE_NAME, GROUND_NAME = "VEHICLE", "GROUND"


class Body(NamedTuple):
    """A car in a Bullet world, as Panda3D's objects."""

    path: Any
    chassis: Any
    vehicle: Any


class World(Protocol):
    physics: Any
    """The `BulletWorld` of this episode."""

    def load(self, spec: MapSpec) -> Network:
        """Start afresh on this map, with its fixed obstacles and no car."""

    def add_car(self, model: Model) -> Body:
        """A new car, which the caller then places."""

    def remove_car(self, body: Body) -> None: ...

    def close(self) -> None: ...
