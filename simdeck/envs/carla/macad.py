"""macad-gym's configs, read and turned into simdeck's."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from simdeck.envs.carla.actor_options import ActorType
from simdeck.envs.carla.options import CarlaOptions, ScenarioName
from simdeck.envs.carla.scenarios.actor_specs import all_scenarios
from simdeck.envs.carla.scenarios.builtin import ACTOR_TYPES
from simdeck.envs.carla.scenarios.model import Place, Weather, town_name
from simdeck.envs.carla.sensors.options import CameraPosition
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry import Options

_CAMERAS = {"semseg": "semantic", "semseg_raw": "semantic_raw"}
_UNREAD = ("framestack", "squash_action_logits", "scenarios", "server_process", "convert_images_to_video")
_TYPES = {name.lower(): name for name in get_args(ActorType)}


def _spelt(value: Any) -> Any:
    """macad-gym's own configs have `vehicle_4w`."""
    return _TYPES.get(value.lower(), value) if isinstance(value, str) else value


class _Section(Options):
    """A part of a config. macad-gym runs whatever other keys it has."""

    model_config = ConfigDict(extra="allow")


class _Shared(_Section):
    """The keys of both `env` and an actor."""

    x_res: int | None = Field(None, ge=1)
    y_res: int | None = Field(None, ge=1)
    enable_planner: bool = True
    use_depth_camera: bool | None = None
    send_measurements: bool | None = None
    # macad-gym reads these two only under `env`.
    framestack: Literal[1, 2] = 1
    squash_action_logits: bool = False
    render: bool = False
    render_x_res: int | None = None
    render_y_res: int | None = None
    verbose: bool = False


class _Env(_Shared):
    """macad-gym's section `env`."""

    server_map: str | None = None
    discrete_actions: bool = True
    sync_server: bool = True
    fixed_delta_seconds: float | None = None
    spectator_loc: tuple[float, ...] | None = None


class _Actor(_Shared):
    """One entry of macad-gym's section `actors`."""

    type: Annotated[ActorType, BeforeValidator(_spelt)] = "vehicle_4W"
    early_terminate_on_collision: bool = True
    reward_function: Literal["corl2017", "lane_keep", "custom"] = "corl2017"
    manual_control: bool = False
    auto_control: bool = False
    camera_type: Literal["rgb", "depth_raw", "depth", "semseg_raw", "semseg"] = "rgb"
    camera_position: int = Field(0, ge=0, le=2)
    collision_sensor: bool = True
    lane_sensor: bool = True
    log_images: bool = False
    log_measurements: bool = False
    # macad-gym never reads these.
    scenarios: Any = None
    server_process: Any = None
    convert_images_to_video: Any = None


class _Trip(_Section):
    """An actor's start and end."""

    start: Place
    end: Place | None = None


class _Scenario(_Section):
    """A scenario written out in macad-gym's keys."""

    map: str | None = None
    actors: dict[str, _Trip]
    max_steps: int | None = None
    weather_distribution: tuple[Weather, ...] = ("ClearNoon",)
    num_vehicles: int = 0
    num_pedestrians: int = 0


class MacadConfig(_Section):
    """A whole macad-gym config."""

    scenarios: ScenarioName | _Scenario | tuple[ScenarioName | _Scenario, ...]
    env: _Env = _Env()
    actors: dict[str, _Actor] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _needs_scenario(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "actors" in values and "scenarios" not in values:
            raise ValueError(
                "there is no top-level `scenarios`, so no actor has a start or an end (macad-gym does not "
                'read the key of that name under an actor); add one, such as "scenarios": "SUI1B2C1P_TOWN3"'
            )
        return values

    @model_validator(mode="after")
    def _needs_town(self) -> Self:
        if self.env.server_map is None and any(isinstance(s, _Scenario) and not s.map for s in self.entries):
            raise ValueError("neither the scenario's `map` nor `env.server_map` names a town")
        return self

    @property
    def entries(self) -> tuple[str | _Scenario, ...]:
        return self.scenarios if isinstance(self.scenarios, tuple) else (self.scenarios,)


def convert(config: MacadConfig | Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A simdeck config, and a note on each thing that it does differently."""
    macad = MacadConfig.parse(config)
    actors = {name: _actor(actor, macad.env) for name, actor in macad.actors.items()}
    agents = [each for each in actors.values() if each.get("driver") == "agent"]
    if unattended := not agents:
        agents = [each for each in actors.values() if "driver" in each]
        for each in agents:
            each["observed"] = True
    wrappers, notes = _wrappers(macad.env, agents)
    scenarios = [each for entry in macad.entries for each in _scenarios(entry, macad, notes)]
    if unattended:
        notes.append(
            "No actor is an agent, so all are `observed`: their actions are ignored, as in macad-gym."
        )
    settings = {
        "discrete_actions": macad.env.discrete_actions,
        "squash_actions": macad.env.squash_action_logits and not macad.env.discrete_actions,
        "sync_server": macad.env.sync_server,
        "fixed_delta_seconds": macad.env.fixed_delta_seconds or 0.05,
        **_hoist(actors),
    }
    env: dict[str, Any] = {"scenarios": scenarios[0] if len(scenarios) == 1 else scenarios}
    env |= {key: value for key, value in settings.items() if value != CarlaOptions.model_fields[key].default}
    for name, actor in actors.items():
        if actor["type"] == "vehicle_4W" and name not in ACTOR_TYPES:
            del actor["type"]
        if actor.get("driver") == "agent":
            del actor["driver"]
        if actor:
            env.setdefault("actors", {})[name] = actor
    CarlaOptions.parse(env)
    notes += [f"Ignored, as by macad-gym: {each}" for each in unknown_keys(macad)]
    if unread := [
        f"actors.{name}.{key}"
        for name, actor in macad.actors.items()
        for key in _UNREAD
        if _differs(actor, macad.env, key)
    ]:
        notes.append(f"Ignored, since macad-gym does not read them there: {', '.join(unread)}.")
    if macad.env.verbose:
        notes.append("verbose: nothing is printed. Use log_measurements.")
    if macad.env.render or any(actor.render for actor in macad.actors.values()):
        notes.append("render, spectator_loc: no window opens. Use run.videos, or render_mode: rgb_array.")
    if macad.env.squash_action_logits and macad.env.discrete_actions:
        notes.append("squash_action_logits: dropped, because the actions are discrete.")
    return {"env": {"type": "carla_multi", **env}, **({"wrappers": wrappers} if wrappers else {})}, notes


def unknown_keys(config: MacadConfig | Mapping[str, Any]) -> list[str]:
    """The keys that macad-gym does not have, each with the one that was probably meant."""
    macad = MacadConfig.parse(config)
    sections: list[tuple[str, Options]] = [("", macad), ("env.", macad.env)]
    sections += [(f"actors.{name}.", actor) for name, actor in macad.actors.items()]
    for entry in macad.entries:
        if isinstance(entry, _Scenario):
            sections += [("scenarios.", entry)]
            sections += [(f"scenarios.actors.{name}.", trip) for name, trip in entry.actors.items()]
    return [
        f"{prefix}{key}{did_you_mean(key, type(section).model_fields)}"
        for prefix, section in sections
        for key in section.model_extra or ()
    ]


def _differs(actor: _Actor, env: _Env, key: str) -> bool:
    """Whether an actor's key asks for something that the env's does not."""
    return (
        key in actor.model_fields_set
        and bool(value := getattr(actor, key))
        and value != getattr(env, key, None)
    )


def _scenarios(entry: str | _Scenario, macad: MacadConfig, notes: list[str]) -> list[Any]:
    """macad-gym spawns the actors of the config, which may be only some of the scenario's."""
    if isinstance(entry, str):
        written = [
            each.model_dump(mode="json", exclude={"rules", "weather_parameters"})
            for each in all_scenarios(CarlaOptions(scenarios=entry))
        ]
    else:
        written = [
            entry.model_dump(mode="json", include=set(_Scenario.model_fields))
            | {"map": entry.map or macad.env.server_map}
        ]
        written[0]["weathers"] = written[0].pop("weather_distribution")
    unchanged = isinstance(entry, str)
    for scenario in written:
        own, label = town_name(scenario["map"]), scenario.get("name", "the scenario")
        scenario["map"] = town_name(macad.env.server_map or own)
        if scenario["map"] != own:
            notes.append(f"{label} is set in {own}, but as in macad-gym it runs in env.server_map.")
            unchanged = False
        trips = scenario["actors"]
        if missing := [name for name in macad.actors if name not in trips]:
            raise ConfigError(f"actors.{missing[0]} has no start in {label}, which has {', '.join(trips)}")
        scenario["actors"] = {
            name: {key: trips[name][key] for key in (("start", "end") if _moves(actor) else ("start",))}
            for name, actor in macad.actors.items()
        }
        unchanged &= len(trips) == len(macad.actors) and all(map(_moves, macad.actors.values()))
    return [entry] if unchanged else written


def _moves(actor: _Actor) -> bool:
    return actor.type not in ("traffic_light", "camera")


def _actor(actor: _Actor, env: _Env) -> dict[str, Any]:
    depth = env.use_depth_camera if actor.use_depth_camera is None else actor.use_depth_camera
    measured = env.send_measurements if actor.send_measurements is None else actor.send_measurements
    options = {
        "type": actor.type,
        "camera": "depth" if depth else _CAMERAS.get(actor.camera_type, actor.camera_type),
        "width": actor.x_res or env.x_res or 84,
        "height": actor.y_res or env.y_res or 84,
        "log_images": actor.log_images,
    }
    if actor.type != "camera":
        driver = "autopilot" if actor.auto_control else "agent"
        options |= {
            "driver": "keyboard" if actor.manual_control else driver,
            "send_measurements": bool(measured),
            "reward": actor.reward_function,
            "log_measurements": actor.log_measurements,
        }
    if _moves(actor):
        options |= {
            "camera_position": get_args(CameraPosition)[actor.camera_position],
            "planner": actor.enable_planner and env.enable_planner,
            "end_on_collision": actor.early_terminate_on_collision,
            "collision_sensor": actor.collision_sensor,
            "lane_sensor": actor.lane_sensor,
        }
    return options


def _hoist(actors: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Move to the env what the actors agree on, and drop what is the default."""
    shared = {}
    for key, field in CarlaOptions.model_fields.items():
        owners = [actor for actor in actors.values() if key in actor]
        values = {actor[key] for actor in owners}
        if values:
            shared[key] = values.pop() if len(values) == 1 else field.default
        for actor in owners:
            if actor[key] == shared[key]:
                del actor[key]
    return shared


def _wrappers(env: _Env, agents: Sequence[Mapping[str, Any]]) -> tuple[list[Any], list[str]]:
    measured = {agent["send_measurements"] for agent in agents}
    depth = {agent["camera"] == "depth" for agent in agents}
    part = {"key": "image"} if True in measured else {}
    wrappers, notes = [], []
    if len(measured) > 1 and env.framestack > 1:
        raise ConfigError("env.framestack is 2, which needs send_measurements on all agents or on none")
    if len(measured) > 1 or len(depth) > 1:
        notes.append("The agents' observations differ in kind, so their images are left unscaled, as uint8.")
    elif depth == {False}:
        wrappers.append({"scale": {"low": -1.0, "high": 1.0, **part}})
    if env.framestack > 1:
        wrappers.append({"frame_stack": {"size": env.framestack, **part}})
    if True in measured:
        notes.append("send_measurements: an observation is a mapping of image, command and measurements.")
    return wrappers, notes
