"""The options of one actor. Most of them can also be set on the env, for all actors."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, create_model, model_validator

from simdeck.driving.task.rules import BLOCKED_S
from simdeck.envs.carla.scenarios.model import ActorName
from simdeck.envs.carla.sensors.options import MAX_PIXELS, CameraPosition, CameraType, SensorOptions
from simdeck.errors import did_you_mean
from simdeck.registry import RUNS_CODE, ImportPath, Options
from simdeck.registry.options import absolute_import_path

ActorType = Literal["vehicle_4W", "vehicle_2W", "pedestrian", "traffic_light", "camera"]
REWARD_NAMES = ("corl2017", "lane_keep", "custom", "driving")
CAMERA_KEYS = ("camera", "camera_position", "width", "height")

MACAD_KEYS = {
    key: f"this is macad-gym's key; {advice}. `simdeck convert` translates a whole config"
    for keys, advice in {
        "x_res": "use width",
        "y_res": "use height",
        "framestack": "use the wrapper frame_stack",
        "server_map": "the town is the scenario's map",
        "enable_planner": "use planner",
        "use_depth_camera camera_type": "use camera",
        "squash_action_logits": "use squash_actions",
        "early_terminate_on_collision": "use end_on_collision",
        "reward_function": "use reward",
        "manual_control": "use an actor's driver: keyboard",
        "auto_control": "use an actor's driver: autopilot",
        "render render_x_res render_y_res spectator_loc convert_images_to_video": "use run.videos",
        "verbose": "use log_measurements",
        "server_process": "use engine",
    }.items()
    for key in keys.split()
}


def _reward_name_or_path(value: Any) -> Any:
    if not isinstance(value, str) or value in REWARD_NAMES:
        return value
    if value.isidentifier():
        hint = (
            did_you_mean(value, REWARD_NAMES)
            or f"; choose from {', '.join(REWARD_NAMES)}, or give an import path"
        )
        raise ValueError(f"unknown reward {value!r}{hint}")
    return absolute_import_path(value)


class SharedOptions(Options):
    """The options that the env sets for all actors, and that each actor can override."""

    camera: CameraType = "rgb"
    """What the camera gives. With `none` an agent observes only its measurements."""
    camera_position: CameraPosition = "dash"
    """Where the camera of a vehicle or pedestrian is mounted."""
    width: int = Field(84, ge=1, le=MAX_PIXELS)
    """The image's width in pixels."""
    height: int = Field(84, ge=1, le=MAX_PIXELS)
    """The image's height in pixels."""
    sensors: dict[ActorName, SensorOptions] = Field(default_factory=dict)
    """Sensors by name, in place of `camera`. An observation is then a mapping with those names."""
    send_measurements: bool = False
    """Observe a mapping of `image`, `command` and `measurements` (speed and distance to the goal)."""
    reward: Annotated[str, BeforeValidator(_reward_name_or_path), RUNS_CODE] = "corl2017"
    """`driving`, `corl2017`, `lane_keep`, `custom`, or the import path of `reward(previous, current)`."""
    cost: ImportPath | None = None
    """Your own `cost(previous, current)`, for `info["cost"]`."""
    features: ImportPath | None = None
    """Your own `features(current)`, whose numbers the observation has under `features`."""
    planner: bool = True
    """Measure the distance to the goal along a route, and give its commands; or else in a straight line."""
    end_on_collision: bool = True
    """End an actor's episode at its first collision."""
    end_on_off_road: bool = False
    """End it when its centre leaves the road."""
    end_on_off_route: bool = False
    """End it when it is 30 m from its route."""
    end_on_blocked: bool = False
    """End it when it has stood for `blocked_s`."""
    blocked_s: float = Field(BLOCKED_S, gt=0)
    """After standing this long it counts as blocked, and its route completion stops."""
    collision_sensor: bool = True
    """Count collisions."""
    lane_sensor: bool = True
    """Count lane crossings and departures from the road."""
    log_measurements: bool = False
    """Write the measurements at every step."""
    log_images: bool = False
    """Write the image at every step."""


def check_sensors(options: Any) -> None:
    """Refuse `sensors` beside a camera option that they would make idle."""
    if not options.sensors:
        return
    for key in CAMERA_KEYS:
        if getattr(options, key) not in (None, "none", SharedOptions.model_fields[key].default):
            raise ValueError(f"sensors take the place of {key}; make the camera one of the sensors")
    for name in {"command", "measurements"}.intersection(options.sensors):
        raise ValueError(f"sensors.{name}: that name belongs to send_measurements")


def _all_optional(model: type[Options]) -> Any:
    """A model with the same fields, of which each is None unless it is given."""
    fields: dict[str, Any] = {
        name: (field.rebuild_annotation() | None, Field(None, description=f"Overrides the env's `{name}`."))
        for name, field in model.model_fields.items()
    }
    return create_model("Overrides", __base__=Options, **fields)


if TYPE_CHECKING:
    _Overrides = Options
else:
    _Overrides = _all_optional(SharedOptions)


class ActorOptions(_Overrides):
    """One actor. Where an option is unset, the env's option of the same name holds."""

    refused: ClassVar[dict[str, str]] = MACAD_KEYS

    type: ActorType | None = None
    """By default a car, or what a built-in scenario has under this name."""
    driver: Literal["agent", "autopilot", "keyboard"] | None = None
    """Who acts; by default `agent`. Those and the `observed` are in `agents`. A camera has no driver."""
    blueprint: str | None = None
    """A blueprint's id, or a wildcard pattern from whose matches each episode draws one."""
    observed: bool | None = None
    """List an autopilot or keyboard actor in `agents`. Its actions are ignored."""

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        check_sensors(self)
        return self


class ActorSpec(SharedOptions):
    """One actor's complete options: its own, with the env's filled in."""

    name: str
    type: ActorType
    driver: str | None
    blueprint: str | None = None
    observed: bool = False

    @property
    def all_sensors(self) -> dict[str, SensorOptions]:
        """`sensors`, or else the camera under the name `image`."""
        if self.sensors or self.camera == "none":
            return self.sensors
        size = {"width": self.width, "height": self.height}
        return {"image": SensorOptions.parse(size, type=self.camera, position=self.camera_position)}

    @property
    def moves(self) -> bool:
        return self.type not in ("traffic_light", "camera")

    @property
    def is_agent(self) -> bool:
        return self.driver == "agent" or self.observed

    def is_watched(self, render_mode: str | None) -> bool:
        """Whether anything reads its sensors."""
        return self.is_agent or self.driver == "keyboard" or self.log_images or render_mode is not None
