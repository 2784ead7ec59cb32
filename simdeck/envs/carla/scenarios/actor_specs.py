"""Resolves the env's options into a list of scenarios and each actor's complete options."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simdeck.envs.carla.actor_options import CAMERA_KEYS, ActorSpec, SharedOptions
from simdeck.envs.carla.scenarios.builtin import ACTOR_TYPES, DEMO_TOWN, named_scenarios
from simdeck.envs.carla.scenarios.model import Placement, Scenario
from simdeck.envs.carla.scenarios.route_files import read_routes
from simdeck.envs.carla.sensors.options import CAMERA_TYPES, CLIENT_TYPES
from simdeck.errors import did_you_mean

if TYPE_CHECKING:
    from simdeck.envs.carla.options import CarlaOptions

_REPLACEABLE = ("max_steps", "weathers", "autopilot_obeys_lights", "num_vehicles", "num_pedestrians", "rules")
_ROUTE_ACTOR = "ego"
_FOR_MOVERS = (
    "blueprint",
    "camera_position",
    "planner",
    "end_on_collision",
    "end_on_off_road",
    "end_on_off_route",
    "end_on_blocked",
    "blocked_s",
    "collision_sensor",
    "lane_sensor",
)
_MEANINGLESS = {
    "traffic_light": _FOR_MOVERS,
    "camera": (
        *_FOR_MOVERS,
        "driver",
        "send_measurements",
        "reward",
        "cost",
        "features",
        "log_measurements",
        "observed",
    ),
}


def all_scenarios(options: "CarlaOptions") -> list[Scenario]:
    """Every scenario, with suites spelt out and each under a name of its own."""
    scenarios: list[Scenario] = []
    for entry in _entries(options):
        scenarios += named_scenarios(entry) if isinstance(entry, str) else [entry]
    replaced = {key: value for key in _REPLACEABLE if (value := getattr(options, key)) is not None}
    if options.weathers is not None:
        replaced["weather_parameters"] = {}
    scenarios = [
        scenario.model_copy(update={"name": scenario.name or str(position), **replaced})
        for position, scenario in enumerate(scenarios)
    ]
    by_name: dict[str | None, Scenario] = {}
    for scenario in scenarios:
        if by_name.setdefault(scenario.name, scenario) != scenario:
            raise ValueError(f"two different scenarios are named {scenario.name}")
    return scenarios


def actor_specs(options: "CarlaOptions") -> dict[str, ActorSpec]:
    """The actors of all the scenarios. Raises `ValueError` if a scenario cannot be played with them."""
    scenarios = all_scenarios(options)
    names = list(dict.fromkeys(name for scenario in scenarios for name in scenario.actors))
    for name in options.actors:
        if name not in names:
            hint = did_you_mean(name, names) or f"; they have {', '.join(names)}"
            raise ValueError(f"actors.{name} is in none of the scenarios{hint}")
    built_in = [
        each for entry in _entries(options) if isinstance(entry, str) for each in named_scenarios(entry)
    ]
    types = {name: ACTOR_TYPES[name] for each in built_in for name in each.actors if name in ACTOR_TYPES}
    specs = {name: _spec(name, types.get(name, "vehicle_4W"), options) for name in names}
    for scenario in scenarios:
        _check_scenario(scenario, specs)
    return specs


def uses_cameras(options: "CarlaOptions") -> bool:
    """Whether the server has to render."""
    specs = actor_specs(options).values()
    watched = [spec for spec in specs if spec.is_watched(options.render_mode)]
    return any(each.type in CAMERA_TYPES for spec in watched for each in spec.all_sensors.values())


def hazards_ego(scenario: Scenario, specs: Mapping[str, ActorSpec]) -> str | None:
    """The first vehicle that is an agent. Hazards lie along its route."""
    names = (
        name for name in scenario.actors if specs[name].is_agent and specs[name].type.startswith("vehicle")
    )
    return next(names, None)


def _entries(options: "CarlaOptions") -> tuple[str | Scenario, ...]:
    if isinstance(options.routes, Path):
        only_town = options.towns[0] if options.towns and len(options.towns) == 1 else None
        actor = next(iter(options.actors), _ROUTE_ACTOR)
        routes = read_routes(options.routes, actor, only_town, options.default_vehicles)
        for town in sorted(set(options.towns or ()) - {route.map for route in routes}):
            raise ValueError(f"towns: {options.routes} has no route in {town}")
        return tuple(route for route in routes if options.towns is None or route.map in options.towns)
    if options.routes == "random":
        trips = dict.fromkeys(options.actors or [_ROUTE_ACTOR], Placement(start="random", end="random"))
        towns = options.towns or [DEMO_TOWN]
        traffic = {"num_vehicles": options.default_vehicles, "num_pedestrians": options.default_pedestrians}
        common = {"actors": trips, "rules": "leaderboard", **traffic}
        return tuple(Scenario.parse(common, name=town, map=town) for town in towns)
    return options.scenarios if isinstance(options.scenarios, tuple) else (options.scenarios,)


def _spec(name: str, default_type: str, options: "CarlaOptions") -> ActorSpec:
    own = options.actors[name].model_dump(exclude_none=True) if name in options.actors else {}
    kind = own.get("type", default_type)
    for key in _MEANINGLESS.get(kind, ()):
        if key in own:
            raise ValueError(f"actors.{name}.{key} does not apply to a {kind}")
    values: dict[str, Any] = {key: getattr(options, key) for key in SharedOptions.model_fields}
    values |= {"name": name, "type": kind, "driver": None if kind == "camera" else "agent"}
    if kind in _MEANINGLESS or own.keys() & set(CAMERA_KEYS):
        values["sensors"] = {}  # The env's sensors are for those that move, and have no camera of their own.
    spec = ActorSpec(**values | own)
    types = {each.type for each in spec.all_sensors.values()}
    if types <= {"state", "lidar", "imu", "gnss"} and (
        kind == "camera" or spec.log_images or spec.driver == "keyboard"
    ):
        raise ValueError(f"{name} needs an image, so its camera cannot be none")
    if not spec.moves and types.intersection(CLIENT_TYPES):
        raise ValueError(f"{name} is a {kind}, and {' and '.join(CLIENT_TYPES)} need a route")
    if not spec.moves and "imu" in types:
        raise ValueError(f"{name} is a {kind}, and CARLA's server crashes on an imu that no actor carries")
    if spec.end_on_off_road and not spec.lane_sensor:
        raise ValueError(f"{name}: end_on_off_road needs lane_sensor")
    return spec


def _check_scenario(scenario: Scenario, specs: dict[str, ActorSpec]) -> None:
    where = f"scenario {scenario.name}"
    for name, placement in scenario.actors.items():
        spec = specs[name]
        if spec.moves and placement.end is None:
            raise ValueError(f"{where}: {name} is a {spec.type} and needs an end")
        if not spec.moves and placement.end is not None:
            raise ValueError(f"{where}: {name} is a {spec.type}, which stays put; remove its end")
        is_random = "random" in (placement.start, placement.end)
        if (is_random or placement.via) and not spec.type.startswith("vehicle"):
            raise ValueError(f"{where}: {name} is a {spec.type}, and only a vehicle has via or random places")
        if placement.end == "random" and placement.via:
            raise ValueError(f"{where}: {name} has a random end, so it cannot have via")
        if spec.type != "camera" and placement.pitch is not None:
            raise ValueError(f"{where}: {name} is a {spec.type}, and only a camera has a pitch")
    drivers = Counter(specs[name].driver for name in scenario.actors)
    if not any(specs[name].is_agent for name in scenario.actors):
        raise ValueError(f"{where} has no agent; at least one actor needs driver: agent")
    if drivers["keyboard"] > 1:
        raise ValueError(f"{where} has {drivers['keyboard']} keyboard actors, and there can be only one")
    if scenario.max_steps is None and not any(specs[name].moves for name in scenario.actors):
        raise ValueError(f"{where} has no route to take a time limit from; give it max_steps")
