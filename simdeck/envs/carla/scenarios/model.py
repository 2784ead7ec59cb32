"""What a scenario is: a town, where each actor starts and ends, the weather and the traffic."""

import csv
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from simdeck.envs.carla.hazards.kinds import Trigger
from simdeck.errors import did_you_mean
from simdeck.registry import Options

# In macad-gym's order, which gives them their numbers.
WEATHERS = (
    "ClearNoon",
    "CloudyNoon",
    "WetNoon",
    "WetCloudyNoon",
    "MidRainyNoon",
    "HardRainNoon",
    "SoftRainNoon",
    "ClearSunset",
    "CloudySunset",
    "WetSunset",
    "WetCloudySunset",
    "MidRainSunset",
    "HardRainSunset",
    "SoftRainSunset",
)
UNNUMBERED_WEATHERS = (
    "ClearNight",
    "CloudyNight",
    "WetNight",
    "WetCloudyNight",
    "SoftRainNight",
    "MidRainyNight",
    "HardRainNight",
    "DustStorm",
)


def weather_name(weather: Any) -> str:
    if isinstance(weather, Integral) and not isinstance(weather, bool) and 0 <= int(weather) < len(WEATHERS):
        return WEATHERS[int(weather)]
    names = WEATHERS + UNNUMBERED_WEATHERS
    if isinstance(weather, str) and weather in names:
        return str(weather)
    hint = did_you_mean(str(weather), names) or "; give a number from 0 to 13 or a name such as ClearNoon"
    raise ValueError(f"unknown weather {weather!r}{hint}")


def town_name(path: str) -> str:
    """`Town03` from that or from `/Game/Carla/Maps/Town03`."""
    return path.rpartition("/")[2]


def _check_name(name: str) -> str:
    # Actors' names become file names in the logs.
    if not name.replace("_", "").replace("-", "").isalnum():
        raise ValueError(f"the name {name!r} may hold only letters, digits, _ and -")
    return name


def _check_point(point: tuple[float, ...]) -> tuple[float, ...]:
    if len(point) not in (3, 4):
        raise ValueError(f"should be a node id, [x, y, z] or [x, y, z, yaw], not {len(point)} numbers")
    return point


Weather = Annotated[str | int, BeforeValidator(weather_name)]
ActorName = Annotated[str, AfterValidator(_check_name)]
WeatherParameter = Literal[
    "cloudiness", "precipitation", "precipitation_deposits", "wind_intensity", "sun_azimuth_angle",
    "sun_altitude_angle", "fog_density", "fog_distance", "fog_falloff", "wetness", "scattering_intensity",
    "mie_scattering_scale", "rayleigh_scattering_scale", "dust_storm",
]  # fmt: skip
Rules = Literal["corl2017", "leaderboard", "leaderboard_2.0", "leaderboard_2.1", "longest6"]
Metres = Annotated[float, Field(ge=-100_000, le=100_000)]
Place = StrictInt | Annotated[tuple[Metres, ...], AfterValidator(_check_point)]


class Placement(Options):
    """Where one actor starts and ends."""

    start: Place | Literal["random"]
    """A node id of Town01 to Town04, `[x, y, z]` in metres with an optional yaw in degrees, or `random`."""
    via: tuple[Place, ...] = Field((), max_length=10_000)
    """Places that a vehicle's route passes, in order."""
    end: Place | Literal["random"] | None = None
    """The goal, in the same form. Vehicles and pedestrians need one; lights and cameras have none."""
    pitch: float | None = Field(None, ge=-90, le=90)
    """The tilt of a passive camera in degrees; -90 looks straight down."""


class Scenario(Options):
    """One kind of episode."""

    refused: ClassVar[dict[str, str]] = {"weather_distribution": "this is macad-gym's key; use weathers"}

    name: str | None = None
    """What `reset` and the results call it; by default its position in the list."""
    map: Annotated[str, Field(min_length=1), AfterValidator(town_name)]
    """The town."""
    actors: dict[ActorName, Placement] = Field(min_length=1)
    """The actors that take part, by name."""
    max_steps: int | None = Field(None, ge=1)
    """The time limit. By default CoRL 2017's: the longest route at 10 km/h, and 10 s more."""
    weathers: tuple[Weather, ...] = Field(("ClearNoon",), min_length=1)
    """One is drawn for each episode: names of CARLA's presets, or their numbers from 0 to 13."""
    num_vehicles: int = Field(0, ge=0, le=500)
    """Background cars."""
    num_pedestrians: int = Field(0, ge=0, le=500)
    """Background walkers."""
    autopilot_obeys_lights: bool = True
    """Whether the autopilot and the scripted policy stop at lights. Background cars always do."""

    weather_parameters: dict[WeatherParameter, float] = Field(default_factory=dict)
    """Fields of `carla.WeatherParameters` that replace those of `weathers`, such as `fog_density`."""
    rules: Rules = "corl2017"
    """The score and the time limit. The leaderboard's move places onto lanes, and never plan again."""
    triggers: tuple[Trigger, ...] = ()
    """The leaderboard's hazards on the route, as a route file of version 2 lists them."""

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        for placement in self.actors.values():
            for place in (placement.start, *placement.via, placement.end):
                if place is not None and place != "random":
                    self.point(place)
        return self

    def point(self, place: int | tuple[float, ...]) -> tuple[float, ...]:
        """The coordinates of a start or an end."""
        if not isinstance(place, int):
            return place
        nodes = _node_tables().get(self.map)
        if nodes is None:
            raise ValueError(f"{self.map} has no numbered nodes; give [x, y, z] in place of {place}")
        if place not in nodes:
            raise ValueError(f"{self.map} has no node {place}; its nodes are 0 to {max(nodes)}")
        return nodes[place]


@cache
def _node_tables() -> dict[str, dict[int, tuple[float, ...]]]:
    tables: dict[str, dict[int, tuple[float, ...]]] = {}
    for row in read_table("nodes.csv"):
        tables.setdefault(row["town"], {})[int(row["node"])] = tuple(float(row[axis]) for axis in "xyz")
    return tables


def read_table(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
