"""The options of `carla_multi`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.scenarios.actor_specs import cast, playlist
from simdeck.envs.carla.scenarios.builtin import DEMO_TOWN, named_scenarios
from simdeck.envs.carla.scenarios.model import ActorName, Scenario, Weather
from simdeck.errors import did_you_mean
from simdeck.registry import EnvOptions, FilePath, Options
from simdeck.registry.options import absolute_import_path

ActorType = Literal["vehicle_4W", "vehicle_2W", "pedestrian", "traffic_light", "camera"]
CameraType = Literal["rgb", "depth", "depth_log", "depth_raw", "semantic", "semantic_raw", "none"]
CameraPosition = Literal["dash", "chase", "spring_arm"]
MAX_PIXELS = 4096


def _reward_name_or_path(value: Any) -> Any:
    if not isinstance(value, str) or value in REWARDS:
        return value
    if value.isidentifier():
        hint = did_you_mean(value, REWARDS) or f"; choose from {', '.join(REWARDS)}, or give an import path"
        raise ValueError(f"unknown reward {value!r}{hint}")
    return absolute_import_path(value)


def _known_scenario(name: str) -> str:
    named_scenarios(name)
    return name


Reward = Annotated[str, BeforeValidator(_reward_name_or_path)]
ScenarioName = Annotated[str, AfterValidator(_known_scenario)]
OneScenario = ScenarioName | Scenario


class ServerOptions(Options):
    """How to start or reach the server."""

    binary: FilePath | None = None
    """For `launch`: CarlaUE4.sh or CarlaUE4.exe; by default the environment variable `CARLA_SERVER`."""
    gpu: int | None = Field(None, ge=0)
    """For `launch`: the number of the GPU that renders."""
    args: tuple[str, ...] = ()
    """For `launch`: more arguments for the binary, such as `-quality-level=Low`."""
    host: str = Field("127.0.0.1", min_length=1)
    """For `attach`: where the server runs."""
    port: int = Field(2000, ge=1, le=65535)
    """For `attach`: its RPC port."""
    start_timeout_s: float = Field(120.0, ge=0.1, le=3600)
    """How long the server may take to start, to load a town, and to show that town's first frames."""
    timeout_s: float = Field(30.0, ge=0.1, le=3600)
    """How long it may take over anything else."""


_SERVER_OPTION_ENGINES = {
    "binary": "launch",
    "gpu": "launch",
    "args": "launch",
    "host": "attach",
    "port": "attach",
}


class ActorOptions(Options):
    """One actor. Where an option is unset, the env's option of the same name holds."""

    type: ActorType | None = None
    """By default a car, or what a built-in scenario has under this name."""
    driver: Literal["agent", "autopilot", "keyboard"] | None = None
    """Who acts; by default `agent`. Only those actors are in `agents`. A camera has no driver."""
    blueprint: str | None = None
    """A blueprint's id, or a wildcard pattern from whose matches each episode draws one."""
    camera: CameraType | None = None
    """What its camera gives."""
    camera_position: CameraPosition | None = None
    """Where its camera is mounted."""
    width: int | None = Field(None, ge=1, le=MAX_PIXELS)
    """Its image's width in pixels."""
    height: int | None = Field(None, ge=1, le=MAX_PIXELS)
    """Its image's height in pixels."""
    send_measurements: bool | None = None
    """Whether it observes its command, speed and distance too."""
    reward: Reward | None = None
    """Its reward."""
    planner: bool | None = None
    """Whether its distance and commands follow the roads."""
    end_on_collision: bool | None = None
    """Whether a collision ends its episode."""
    collision_sensor: bool | None = None
    """Whether its collisions are counted."""
    lane_sensor: bool | None = None
    """Whether its lane crossings are counted."""
    log_measurements: bool | None = None
    """Whether its measurements are logged."""
    log_images: bool | None = None
    """Whether its images are logged."""


class CarlaOptions(EnvOptions):
    """The options of `carla_multi`."""

    engine: Literal["launch", "attach", "standin"] = "launch"
    """`launch` starts CARLA, `attach` joins a running server, and `standin` starts simdeck's CPU stand-in."""
    server: ServerOptions = ServerOptions()
    """The binary or the address of the server, and its deadlines."""
    maps_dir: FilePath | None = None
    """A folder of OpenDRIVE files, `NAME.xodr` or `NAME.xodr.gz`, for towns that the server lacks."""
    scenarios: OneScenario | Annotated[tuple[OneScenario, ...], Field(min_length=1)] = (
        "DEFAULT_SCENARIO_TOWN1"
    )
    """The name of a scenario or suite, a scenario written out, or a list of these."""
    scenario_order: Literal["random", "sequential"] = "random"
    """Whether each episode draws a scenario or takes the next one."""
    max_steps: int | None = Field(None, ge=1)
    """Replaces every scenario's time limit."""
    weathers: tuple[Weather, ...] | None = Field(None, min_length=1)
    """Replaces every scenario's weathers."""
    actors: dict[ActorName, ActorOptions] = Field(default_factory=dict)
    """Options for single actors of the scenarios, by name."""

    discrete_actions: bool = True
    """Nine fixed actions, or else a pair of numbers: throttle (negative to brake) and steer."""
    squash_actions: bool = False
    """Take continuous actions as logits, from -10 to 10. Their throttle is not capped."""
    max_throttle: float = Field(0.6, gt=0, le=1)
    """The cap on the throttle."""

    camera: CameraType = "rgb"
    """What each actor's camera gives. With `none` an agent observes only its measurements."""
    camera_position: CameraPosition = "dash"
    """Where the camera of a vehicle or pedestrian is mounted."""
    width: int = Field(84, ge=1, le=MAX_PIXELS)
    """The images' width in pixels."""
    height: int = Field(84, ge=1, le=MAX_PIXELS)
    """The images' height in pixels."""
    send_measurements: bool = False
    """Observe a mapping of `image`, `command` and `measurements` (speed and distance to the goal)."""

    reward: Reward = "corl2017"
    """`corl2017`, `lane_keep`, `custom`, or the import path of `reward(previous, current)`."""
    planner: bool = True
    """Measure the distance to the goal along a route, and give its commands; or else in a straight line."""
    end_on_collision: bool = True
    """End an actor's episode at its first collision."""
    collision_sensor: bool = True
    """Count collisions."""
    lane_sensor: bool = True
    """Count lane crossings and departures from the road."""
    remove_finished: bool = False
    """Take an actor out of the world when its episode ends, instead of braking it where it is."""

    autopilot: Literal["follower", "traffic_manager"] = "follower"
    """What drives autopilot and background vehicles. The Traffic Manager listens on all interfaces."""
    autopilot_speed_kmh: float = Field(30.0, gt=0, le=120)
    """The cruising speed of the follower and the scripted policy. Background cars go 30% slower."""
    autopilot_obeys_lights: bool | None = None
    """Replaces every scenario's choice of whether the autopilot and the scripted policy stop at lights."""
    sync_server: bool = True
    """Advance the world only in `step`. Otherwise it runs in real time, and no seed repeats an episode."""
    fixed_delta_seconds: float = Field(0.05, ge=0.001, le=0.1)
    """The simulated time of one step of a synchronous server."""

    log_dir: FilePath | None = None
    """Where the logs go; `simdeck run` sets it to `logs` in the run folder."""
    log_measurements: bool = False
    """Write each actor's measurements at every step."""
    log_images: bool = False
    """Write each actor's image at every step."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.squash_actions and self.discrete_actions:
            raise ValueError("squash_actions needs discrete_actions: false")
        for name, engine in _SERVER_OPTION_ENGINES.items():
            if (
                self.engine != engine
                and getattr(self.server, name) != ServerOptions.model_fields[name].default
            ):
                raise ValueError(f"server.{name} is for engine: {engine}, and the engine is {self.engine}")
        towns = sorted({scenario.map for scenario in playlist(self)} - {DEMO_TOWN})
        if self.engine == "standin" and towns and self.maps_dir is None:
            raise ValueError(
                f"the stand-in has only {DEMO_TOWN}; set maps_dir to a folder that holds {towns[0]}.xodr"
            )
        cast(self)
        return self
