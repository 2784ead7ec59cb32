"""The options of `carla_multi`."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simdeck.driving.hazards.options import HazardList, as_list
from simdeck.envs.carla.actor_options import MACAD_KEYS, ActorOptions, SharedOptions, check_sensors
from simdeck.envs.carla.hazards.kinds import playable_kinds
from simdeck.envs.carla.scenarios.actor_specs import actor_specs, all_scenarios, hazards_ego, uses_cameras
from simdeck.envs.carla.scenarios.builtin import DEMO_TOWN, named_scenarios
from simdeck.envs.carla.scenarios.model import ActorName, Rules, Scenario, Weather, town_name
from simdeck.envs.carla.sensors.options import KINDS, NATIVE_TYPES, NEEDS_SERVER
from simdeck.registry import RUNS_CODE, EnvOptions, FilePath, Options
from simdeck.registry.options import absolute_path


def _random_or_path(value: Any) -> Any:
    return "random" if value == "random" else absolute_path(value)


def _list_or_path(value: Any) -> Any:
    is_file = isinstance(value, Path) or (isinstance(value, str) and value.lower().endswith((".json", ".gz")))
    return absolute_path(value) if is_file else value and as_list(value)


def _known_scenario(name: str) -> str:
    named_scenarios(name)
    return name


ScenarioName = Annotated[str, AfterValidator(_known_scenario)]
_RouteLength = Annotated[float, Field(ge=10, le=50_000)]
_Gpu = Annotated[int, Field(ge=0)]
OneScenario = ScenarioName | Scenario


class ServerOptions(Options):
    """How to start or reach the server."""

    binary: Annotated[FilePath | None, RUNS_CODE] = None
    """For `launch`: CarlaUE4.sh; by default the environment variable `CARLA_SERVER`."""
    gpu: _Gpu | Annotated[tuple[_Gpu, ...], Field(min_length=1)] | None = None
    """For `launch`: the number of the GPU that renders. Of a list, each server takes the least used."""
    args: Annotated[tuple[str, ...], RUNS_CODE] = ()
    """For `launch`: more arguments for the binary. With `-nullrhi` it needs no GPU, and has no cameras."""
    exposed: bool = False
    """Let a launched CARLA and the Traffic Manager listen on all interfaces, outside a private network."""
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


class CarlaOptions(SharedOptions, EnvOptions):
    """The engine, the scenarios and the actors of `carla_multi`."""

    refused: ClassVar[dict[str, str]] = MACAD_KEYS

    engine: Literal["launch", "attach", "standin", "native"] = "launch"
    """`launch` starts CARLA, `attach` joins a server, `standin` starts a stand-in; `native` needs none."""
    server: ServerOptions = ServerOptions()
    """The binary or the address of the server, and its deadlines."""
    maps_dir: FilePath | None = None
    """A folder of OpenDRIVE files, `NAME.xodr` or `NAME.xodr.gz`, for towns that the server lacks."""
    scenarios: OneScenario | Annotated[tuple[OneScenario, ...], Field(min_length=1)] = (
        "DEFAULT_SCENARIO_TOWN1"
    )
    """The name of a scenario or suite, a scenario written out, or a list of these."""
    routes: Annotated[Literal["random"] | Path | None, BeforeValidator(_random_or_path)] = None
    """In place of `scenarios`: `random`, or a route file of the CARLA leaderboard."""
    towns: tuple[Annotated[str, AfterValidator(town_name)], ...] | None = Field(None, min_length=1)
    """The towns of random routes, by default DemoTown; or those whose routes are taken from the file."""
    route_length_m: tuple[_RouteLength, _RouteLength] = (200.0, 400.0)
    """The least and the greatest length of a random route."""
    rules: Rules | None = None
    """Replaces every scenario's rules. A route file of version 2 has those of 2.0."""
    default_vehicles: int = Field(0, ge=0, le=500)
    """The background cars of a route that has no number of its own, as a random one has not."""
    default_pedestrians: int = Field(0, ge=0, le=500)
    """The background walkers of a random route."""
    num_vehicles: int | None = Field(None, ge=0, le=500)
    """Replaces every scenario's number of background cars."""
    num_pedestrians: int | None = Field(None, ge=0, le=500)
    """Replaces every scenario's number of background walkers."""
    hazards: Annotated[HazardList | Path | None, BeforeValidator(_list_or_path)] = None
    """`none`, `random`, a list, or the leaderboard's JSON file. By default a route file's own."""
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

    remove_finished: bool = False
    """Take an actor out of the world when its episode ends, instead of braking it where it is."""

    autopilot: Literal["follower", "traffic_manager"] = "follower"
    """What drives autopilot and background vehicles."""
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

    def reward_name(self) -> str:
        own = {name: dict(actor)["reward"] for name, actor in self.actors.items()}
        return ", ".join([self.reward, *(f"{reward} for {name}" for name, reward in own.items() if reward)])

    def idle_options(self) -> dict[str, str]:
        idle = {}
        if self.routes != "random":
            idle["route_length_m"] = "without routes: random"
        if self.engine == "native":
            idle["server"] = "on engine: native"
        if self.squash_actions:
            idle["max_throttle"] = "with squash_actions, whose throttle is not capped"
        return idle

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
        if self.server.exposed and self.engine != "launch" and self.autopilot != "traffic_manager":
            raise ValueError("server.exposed is for engine: launch, or autopilot: traffic_manager")
        check_sensors(self)
        if self.routes is not None and self.scenarios != type(self).model_fields["scenarios"].default:
            raise ValueError("routes takes the place of scenarios; give only one of them")
        if self.routes is None and self.towns is not None:
            raise ValueError("towns needs routes; a scenario's town is its map")
        if self.route_length_m[0] > self.route_length_m[1]:
            raise ValueError("route_length_m is the least length and then the greatest")
        towns = sorted({scenario.map for scenario in all_scenarios(self)} - {DEMO_TOWN})
        if self.engine in ("standin", "native") and towns and self.maps_dir is None:
            which = "the stand-in" if self.engine == "standin" else "native"
            raise ValueError(
                f"{which} has only {DEMO_TOWN}; set maps_dir to a folder that holds {towns[0]}.xodr"
            )
        if self.engine == "native":
            self._check_native()
        if playable_kinds(self, all_scenarios(self)):
            specs = actor_specs(self)
            for each in all_scenarios(self):
                if not hazards_ego(each, specs):
                    raise ValueError(
                        f"hazards lie along an agent's vehicle's route; scenario {each.name} has none"
                    )
        if uses_cameras(self) and "-nullrhi" in self.server.args:
            raise ValueError("with -nullrhi in server.args the server renders nothing; set camera: none")
        return self

    def _check_native(self) -> None:
        if self.autopilot == "traffic_manager" or not self.sync_server:
            option = "sync_server: false" if self.autopilot == "follower" else "autopilot: traffic_manager"
            raise ValueError(f"{option} {NEEDS_SERVER}")
        for name, spec in actor_specs(self).items():
            if not spec.is_watched(self.render_mode):
                continue
            for sensor in spec.all_sensors.values():
                if sensor.type in KINDS and sensor.type not in NATIVE_TYPES:
                    own = f"Or set camera: none, or sensors of the types {', '.join(NATIVE_TYPES)}"
                    raise ValueError(f"{name}: the sensor {sensor.type} {NEEDS_SERVER}. {own}")
                if sensor.attributes and sensor.type in KINDS:
                    raise ValueError(f"{name}: a sensor with attributes {NEEDS_SERVER}")
