"""The options of one sensor, and the kinds that are built in."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from simdeck.errors import did_you_mean
from simdeck.registry import RUNS_CODE, Options
from simdeck.registry.options import absolute_import_path

CameraType = Literal["rgb", "depth", "depth_log", "depth_raw", "semantic", "semantic_raw", "none"]
CameraPosition = Literal["dash", "chase", "spring_arm"]
MAX_PIXELS = 4096
CAMERA_TYPES = get_args(CameraType)[:-1]
CLIENT_TYPES = ("birds_eye", "state")
NATIVE_TYPES = (*CLIENT_TYPES, "imu", "gnss")
NEEDS_SERVER = "needs a server, and engine: native has none; choose standin, launch or attach"

_ON_SERVER = dict.fromkeys(("x", "y", "z", "pitch", "yaw", "roll", "attributes"))
_CAMERA = _ON_SERVER | {"position": "dash", "width": 84, "height": 84, "fov": 90.0}
_LIDAR = _ON_SERVER | {"points": 4096, "range_m": 50.0}
_GRID = {"width": 96, "height": 96, "pixels_per_m": 2.0}
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    **dict.fromkeys(CAMERA_TYPES, ("cameras:Camera", _CAMERA)),
    "birds_eye": ("from_map:BirdsEye", _GRID | {"history_s": (0.5, 1.0)}),
    "state": ("from_map:State", {"waypoints": 5, "neighbours": 4}),
    "lidar": ("lidar:Lidar", _LIDAR),
    "lidar_grid": ("lidar:LidarGrid", _LIDAR | _GRID),
    "imu": ("navigation:Imu", _ON_SERVER),
    "gnss": ("navigation:Gnss", _ON_SERVER),
}
"""Each kind's class in this package, and the options that it takes with their defaults."""
_SET_BY_US = {
    "sensor_tick": "every sensor reports at every step",
    "role_name": "it marks the actors that simdeck has to remove",
    "image_size_x": "use width",
    "image_size_y": "use height",
    "fov": "use the option fov",
    "range": "use range_m",
    "points_per_second": "use points",
}
_Metres = Annotated[float, Field(ge=-1000, le=1000)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]


def _kind_or_path(value: Any) -> Any:
    if not isinstance(value, str) or value in KINDS:
        return value
    if ":" not in value:
        hint = did_you_mean(value, KINDS) or f"; choose from {', '.join(KINDS)}, or give an import path"
        raise ValueError(f"unknown sensor {value!r}{hint}")
    return absolute_import_path(value)


class SensorOptions(Options):
    """One sensor. Each kind takes only the options that apply to it."""

    type: Annotated[str, BeforeValidator(_kind_or_path), RUNS_CODE]
    """A camera type, `birds_eye`, `state`, `lidar`, `lidar_grid`, `imu`, `gnss`, or a class's import path."""
    position: CameraPosition | None = None
    """For a camera, the mount that gives its pose's defaults; by default `dash`."""
    x: _Metres | None = None
    """Metres ahead of the actor's origin."""
    y: _Metres | None = None
    """Metres to its right."""
    z: _Metres | None = None
    """Metres above it; for a lidar 2.4 by default."""
    pitch: _Degrees | None = None
    """Degrees upwards."""
    yaw: _Degrees | None = None
    """Degrees to the right."""
    roll: _Degrees | None = None
    """Degrees about the forward axis."""
    width: int | None = Field(None, ge=1, le=MAX_PIXELS)
    """In pixels; by default 84 for a camera and 96 for a grid."""
    height: int | None = Field(None, ge=1, le=MAX_PIXELS)
    """In pixels, with the same defaults."""
    fov: float | None = Field(None, gt=0, lt=180)
    """A camera's horizontal field of view in degrees; by default 90."""
    pixels_per_m: float | None = Field(None, ge=0.1, le=50)
    """The scale of `birds_eye` and `lidar_grid`; by default 2."""
    history_s: tuple[Annotated[float, Field(gt=0, le=10)], ...] | None = Field(None, max_length=8)
    """For `birds_eye`, how long ago its earlier pictures of the actors are; by default 0.5 and 1 s."""
    waypoints: int | None = Field(None, ge=0, le=100)
    """For `state`, the points of the route ahead, 4 m apart; by default 5."""
    neighbours: int | None = Field(None, ge=0, le=100)
    """For `state`, the nearest actors; by default 4."""
    points: int | None = Field(None, ge=128, le=1 << 18)
    """A lidar's rays in each step, which is one full turn; by default 4096."""
    range_m: float | None = Field(None, gt=0, le=1000)
    """A lidar's range; by default 50."""
    attributes: dict[str, bool | int | float | str] | None = None
    """More attributes of CARLA's blueprint, such as `channels` or `motion_blur_intensity`."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.type in KINDS:
            for key in self.model_dump(exclude_none=True).keys() - {"type", *KINDS[self.type][1]}:
                raise ValueError(f"{key} does not apply to the sensor {self.type}")
        for key in (self.attributes or {}).keys() & _SET_BY_US.keys():
            if self.type in KINDS or key in ("sensor_tick", "role_name"):
                raise ValueError(f"attributes.{key} cannot be set: {_SET_BY_US[key]}")
        return self

    def get(self, key: str) -> Any:
        """An option, or its default for this kind."""
        value = getattr(self, key)
        return KINDS[self.type][1][key] if value is None and self.type in KINDS else value
