"""What can be spawned."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from simdeck.driving.physics.carla_car import Handling
from simdeck.driving.physics.vectors import ZERO, Vector
from simdeck.envs.carla.world.models import MODELS, Model
from simdeck.standins.carla.protocol.wire import Stream
from simdeck.standins.carla.rendering.meshes import Tag

_USUAL_HANDLING = Handling()


class Kind(IntEnum):
    """The type of an attribute, by its number on the wire."""

    BOOL = 1
    INT = 2
    FLOAT = 3
    STRING = 4
    COLOUR = 5


class Attribute(NamedTuple):
    """One attribute of a blueprint, with its recommended values."""

    name: str
    kind: Kind
    values: tuple[str, ...]
    modifiable: bool = True


@dataclass(frozen=True)
class Blueprint:
    """A kind of actor."""

    id: str
    attributes: tuple[Attribute, ...] = ()
    extent: Vector = ZERO
    tag: Tag | None = None
    mass_kg: float = 0.0
    handling: Handling = _USUAL_HANDLING

    def definition(self, uid: int) -> list[Any]:
        attributes = [
            [each.name, each.kind, each.values[0], each.values, each.modifiable, False]
            for each in self.attributes
        ]
        return [uid, self.id, self.id.replace(".", ","), attributes]


CAMERAS = {
    "sensor.camera.rgb": Stream.RGB,
    "sensor.camera.depth": Stream.DEPTH,
    "sensor.camera.semantic_segmentation": Stream.SEMANTIC,
}
COLLISION_SENSOR = "sensor.other.collision"
LIDAR, IMU, GNSS = "sensor.lidar.ray_cast", "sensor.other.imu", "sensor.other.gnss"
_PAINTS = ("200,30,30", "30,70,200", "235,235,235", "240,170,20", "20,150,150", "130,50,170", "240,110,30")
_BODIES = {
    "car": (4, Tag.CAR, 1600.0),
    "truck": (4, Tag.TRUCK, 5000.0),
    "bicycle": (2, Tag.BICYCLE, 90.0),
    "motorcycle": (2, Tag.MOTORCYCLE, 270.0),
}


def _role(default: str) -> Attribute:
    return Attribute("role_name", Kind.STRING, (default,))


def _fixed(name: str, value: int | str) -> Attribute:
    return Attribute(name, Kind.INT if isinstance(value, int) else Kind.STRING, (str(value),), False)


def _vehicle(index: int, name: str, model: Model) -> Blueprint:
    base_type, extent, handling = model
    wheels, tag, mass_kg = _BODIES[base_type]
    first = index % len(_PAINTS)
    attributes = (
        _role("autopilot"),
        Attribute("color", Kind.COLOUR, _PAINTS[first:] + _PAINTS[:first]),
        _fixed("number_of_wheels", wheels),
        _fixed("base_type", base_type),
        _fixed("generation", 1),
    )
    return Blueprint(name, attributes, extent, tag, mass_kg, handling)


def _walker(name: str, model: Model) -> Blueprint:
    attributes = (
        _role("pedestrian"),
        Attribute("is_invincible", Kind.BOOL, ("true",)),
        Attribute("speed", Kind.FLOAT, ("0.0", "1.4", "3.0")),  # Standing, walking, running.
        _fixed("generation", 1),
    )
    return Blueprint(name, attributes, model.extent, Tag.PEDESTRIAN, 75.0)


_LENS = (
    _role("front"),
    Attribute("image_size_x", Kind.INT, ("800",)),
    Attribute("image_size_y", Kind.INT, ("600",)),
    Attribute("fov", Kind.FLOAT, ("90.0",)),
    Attribute("sensor_tick", Kind.FLOAT, ("0.0",)),
)
_SCANNER = {
    "channels": 32, "range": 10.0, "points_per_second": 56000, "rotation_frequency": 10.0, "upper_fov": 10.0,
    "lower_fov": -30.0, "horizontal_fov": 360.0, "atmosphere_attenuation_rate": 0.004, "noise_seed": 0,
    "dropoff_general_rate": 0.45, "dropoff_intensity_limit": 0.8, "dropoff_zero_intensity": 0.4,
    "noise_stddev": 0.0,
}  # fmt: skip
_LIDAR_ATTRIBUTES = tuple(
    Attribute(name, Kind.INT if isinstance(value, int) else Kind.FLOAT, (str(value),))
    for name, value in _SCANNER.items()
)
BLUEPRINTS = {
    each.id: each
    for each in (
        *(
            _vehicle(index, *each)
            for index, each in enumerate(MODELS.items())
            if each[1].base_type in _BODIES
        ),
        *(_walker(name, model) for name, model in MODELS.items() if model.base_type == "walker"),
        *(Blueprint(name, _LENS) for name in CAMERAS),
        Blueprint(LIDAR, (_role("front"), *_LIDAR_ATTRIBUTES)),
        *(Blueprint(name, (_role("front"),)) for name in (IMU, GNSS)),
        Blueprint(COLLISION_SENSOR, (_role("front"),)),
        Blueprint("sensor.other.lane_invasion", (_role("front"),)),  # The client computes its events.
    )
}
