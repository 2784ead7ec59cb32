"""The route files of the CARLA leaderboard, as scenarios."""

from functools import lru_cache
from pathlib import Path
from typing import Any, get_args
from xml.etree.ElementTree import Element

from simdeck.envs.carla.hazards.kinds import OF_VERSION_2
from simdeck.envs.carla.opendrive.files import read_xml
from simdeck.envs.carla.scenarios.model import Scenario, WeatherParameter
from simdeck.errors import ConfigError
from simdeck.stored import MIB

MAX_BYTES = 16 * MIB
# The background cars and the weather of the leaderboard 1.0.
_CARS = {
    "Town01": 120, "Town02": 100, "Town03": 120, "Town04": 200, "Town05": 120, "Town06": 150, "Town07": 110,
    "Town08": 180, "Town09": 300, "Town10": 120,
}  # fmt: skip
_DEFAULT_WEATHER = {"sun_altitude_angle": "70", "cloudiness": "30"}


def read_routes(path: Path, actor: str, town: str | None = None, cars: int = 0) -> tuple[Scenario, ...]:
    """A scenario for each route, named `TOWN/ID`. Raises `ConfigError` with a bad route's id.

    Args:
        town: That of a route that names none, as in Roach's files.
        cars: The background cars in a town for which the leaderboard 1.0 has no number.
    """
    return _read(path, actor, town, cars, path.stat().st_mtime_ns if path.exists() else None)


@lru_cache(maxsize=4)
def _read(path: Path, actor: str, town: str | None, cars: int, _modified: int | None) -> tuple[Scenario, ...]:
    scenarios = []
    for position, route in enumerate(read_xml(path, MAX_BYTES).iter("route")):
        name = route.get("id", str(position))
        try:
            scenarios.append(Scenario.parse(_scenario(route, name, actor, route.get("town", town), cars)))
        except KeyError as error:
            raise ConfigError(f"{path}: route {name} lacks {error}") from None
        except ValueError as error:
            raise ConfigError(f"{path}: route {name}: {error}") from None
    if not scenarios:
        raise ConfigError(f"{path} has no <route>")
    return tuple(scenarios)


def _scenario(route: Element, name: str, actor: str, town: str | None, cars: int) -> dict[str, Any]:
    if town is None:
        raise ValueError("it names no town; give exactly one in towns")
    if len(vehicles := route.findall("ego_vehicle")) > 1:
        raise ValueError(f"it has {len(vehicles)} ego vehicles, and a route file can have only one")
    of_version_2 = route.findall("waypoints/position")
    points = of_version_2 or (vehicles[0] if vehicles else route).findall("waypoint")
    # The leaderboard reads no yaw, so nobody keeps them right.
    places = [[float(point.attrib[key]) for key in "xyz"] for point in points]
    if len(places) < 2:
        raise ValueError("it needs at least two waypoints")
    weather = next(route.iter("weather"), None)
    given = _DEFAULT_WEATHER if weather is None else weather.attrib
    return {
        "name": f"{town}/{name}",
        "map": town,
        "actors": {actor: {"start": places[0], "via": places[1:-1], "end": places[-1]}},
        "num_vehicles": cars if of_version_2 else _CARS.get(town, cars),
        "weather_parameters": {key: float(given[key]) for key in get_args(WeatherParameter) if key in given},
        "triggers": [_trigger(each) for each in route.iterfind("scenarios/scenario[trigger_point]")],
        "rules": "leaderboard_2.0" if of_version_2 else "leaderboard",
    }


def _trigger(scenario: Element) -> dict[str, Any]:
    values = {each.tag: each.attrib for each in scenario}
    place = [float(values["trigger_point"][key]) for key in ("x", "y", "z", "yaw")]
    trigger: dict[str, Any] = {"kind": scenario.attrib["type"], "place": place}
    if scenario.attrib["type"] in OF_VERSION_2:
        if "distance" in values:
            trigger["distance_m"] = float(values["distance"]["value"])
        if "direction" in values:
            trigger["direction"] = values["direction"]["value"]
    return trigger
