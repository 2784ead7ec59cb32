"""What can be spawned. The ids are CARLA's; the sizes are round figures for each kind of vehicle."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from simdeck.standins.carla.geometry import ZERO, Vector
from simdeck.standins.carla.protocol.wire import Stream
from simdeck.standins.carla.rendering.meshes import Tag
from simdeck.standins.carla.simulation.dynamics import Handling

_USUAL_HANDLING = Handling()
_RECORDED_HANDLING = {
    "lincoln.mkz_2017": Handling(
        neutral_s=0.5,
        pull_m_s2=7.67,
        pull_per_gear=0.83,
        engine_braking_per_s=0.86,
        engine_braking_per_gear=0.58,
        brakes_m_s2=11.7,
    ),
    "nissan.patrol": Handling(neutral_s=0.7),
}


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
    "bicycle": (2, Tag.BICYCLE, 90.0),
    "motorcycle": (2, Tag.MOTORCYCLE, 270.0),
}
_VEHICLES = (
    ("tesla.model3", "car", (2.4, 1.05, 0.75)),
    ("audi.a2", "car", (1.85, 0.9, 0.77)),
    ("audi.tt", "car", (2.1, 1.0, 0.7)),
    ("lincoln.mkz_2017", "car", (2.45, 1.05, 0.75)),
    ("mini.cooper_s", "car", (1.9, 0.95, 0.74)),
    ("nissan.patrol", "car", (2.3, 0.95, 0.92)),
    ("toyota.prius", "car", (2.25, 1.0, 0.76)),
    ("bh.crossbike", "bicycle", (0.75, 0.4, 0.8)),
    ("diamondback.century", "bicycle", (0.82, 0.3, 0.8)),
    ("gazelle.omafiets", "bicycle", (0.92, 0.33, 0.88)),
    ("yamaha.yzf", "motorcycle", (1.1, 0.43, 0.8)),
    ("kawasaki.ninja", "motorcycle", (1.02, 0.4, 0.76)),
)
_WALKERS = 4


def _role(default: str) -> Attribute:
    return Attribute("role_name", Kind.STRING, (default,))


def _fixed(name: str, value: int | str) -> Attribute:
    return Attribute(name, Kind.INT if isinstance(value, int) else Kind.STRING, (str(value),), False)


def _vehicle(index: int, name: str, base_type: str, extent: Vector) -> Blueprint:
    wheels, tag, mass_kg = _BODIES[base_type]
    first = index % len(_PAINTS)
    attributes = (
        _role("autopilot"),
        Attribute("color", Kind.COLOUR, _PAINTS[first:] + _PAINTS[:first]),
        _fixed("number_of_wheels", wheels),
        _fixed("base_type", base_type),
        _fixed("generation", 1),
    )
    handling = _RECORDED_HANDLING.get(name, _USUAL_HANDLING)
    return Blueprint(f"vehicle.{name}", attributes, extent, tag, mass_kg, handling)


def _walker(number: int) -> Blueprint:
    attributes = (
        _role("pedestrian"),
        Attribute("is_invincible", Kind.BOOL, ("true",)),
        Attribute("speed", Kind.FLOAT, ("0.0", "1.4", "3.0")),  # Standing, walking, running.
        _fixed("generation", 1),
    )
    return Blueprint(f"walker.pedestrian.{number:04}", attributes, (0.19, 0.19, 0.93), Tag.PEDESTRIAN, 75.0)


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
        *(_vehicle(index, *row) for index, row in enumerate(_VEHICLES)),
        *(_walker(number + 1) for number in range(_WALKERS)),
        *(Blueprint(name, _LENS) for name in CAMERAS),
        Blueprint(LIDAR, (_role("front"), *_LIDAR_ATTRIBUTES)),
        *(Blueprint(name, (_role("front"),)) for name in (IMU, GNSS)),
        Blueprint(COLLISION_SENSOR, (_role("front"),)),
        Blueprint("sensor.other.lane_invasion", (_role("front"),)),  # The client computes its events.
    )
}
