"""The options of one actor. Most of them can also be set on the env, for all actors."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, create_model

from simdeck.envs.carla.rewards import REWARDS
from simdeck.errors import did_you_mean
from simdeck.registry import Options
from simdeck.registry.options import absolute_import_path

ActorType = Literal["vehicle_4W", "vehicle_2W", "pedestrian", "traffic_light", "camera"]
CameraType = Literal["rgb", "depth", "depth_log", "depth_raw", "semantic", "semantic_raw", "none"]
CameraPosition = Literal["dash", "chase", "spring_arm"]
MAX_PIXELS = 4096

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
    if not isinstance(value, str) or value in REWARDS:
        return value
    if value.isidentifier():
        hint = did_you_mean(value, REWARDS) or f"; choose from {', '.join(REWARDS)}, or give an import path"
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
    send_measurements: bool = False
    """Observe a mapping of `image`, `command` and `measurements` (speed and distance to the goal)."""
    reward: Annotated[str, BeforeValidator(_reward_name_or_path)] = "corl2017"
    """`corl2017`, `lane_keep`, `custom`, or the import path of `reward(previous, current)`."""
    planner: bool = True
    """Measure the distance to the goal along a route, and give its commands; or else in a straight line."""
    end_on_collision: bool = True
    """End an actor's episode at its first collision."""
    collision_sensor: bool = True
    """Count collisions."""
    lane_sensor: bool = True
    """Count lane crossings and departures from the road."""
    log_measurements: bool = False
    """Write the measurements at every step."""
    log_images: bool = False
    """Write the image at every step."""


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
    """Who acts; by default `agent`. Only those and `observed` ones are in `agents`. A camera has no driver."""
    blueprint: str | None = None
    """A blueprint's id, or a wildcard pattern from whose matches each episode draws one."""
    observed: bool | None = None
    """List an autopilot or keyboard actor in `agents`. Its actions are ignored."""


class ActorSpec(SharedOptions):
    """One actor's complete options: its own, with the env's filled in."""

    name: str
    type: ActorType
    driver: str | None
    blueprint: str | None = None
    observed: bool = False

    @property
    def moves(self) -> bool:
        return self.type not in ("traffic_light", "camera")

    @property
    def is_agent(self) -> bool:
        return self.driver == "agent" or self.observed

    def is_watched(self, render_mode: str | None) -> bool:
        """Whether anything reads its sensors."""
        return self.is_agent or self.driver == "keyboard" or self.log_images or render_mode is not None
