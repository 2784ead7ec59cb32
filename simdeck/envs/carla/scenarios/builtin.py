"""The scenarios that have names: the demo's, macad-gym's and the CoRL 2017 routes."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from simdeck.envs.carla.opendrive import demo_town
from simdeck.envs.carla.scenarios.model import Scenario, read_table
from simdeck.errors import did_you_mean

DEMO_TOWN = demo_town.NAME
"""The town that needs no file: the stand-in has it, and CARLA builds it from our OpenDRIVE."""

ACTOR_TYPES = {"pedestrian1": "pedestrian", "bike1": "vehicle_2W"}
"""The actors of these scenarios that are not cars."""

# macad-gym's split: the test weathers in Town01 and the training weathers in Town02.
_CORL_WEATHERS = {"1": (0, 2, 5, 7, 9, 10, 11, 12, 13), "2": (1, 3, 4, 6, 8)}
_CORL_TRAFFIC = {"1": (20, 50), "2": (15, 50)}
_STOP_SIGN_CARS = {"car1": ((170.5, 80, 0.4), (144, 59, 0)), "car2": ((188, 59, 0.4), (167, 75.7, 0.13))}
_STOP_SIGN_THROUGH = ((147.6, 62.6, 0.4), (191.2, 62.7, 0))
_TOWN1_PAIR = {"vehicle1": ((217.51, 198.76, 0.5, -0.16), (299.4, 199.06, 0.5)), "vehicle2": (133, 65)}


def _scenario(
    town: str, max_steps: int | None, npcs: tuple[int, int] = (0, 0), **trips: Any
) -> dict[str, Any]:
    return {
        "map": town,
        "actors": {name: {"start": start, "end": end} for name, (start, end) in trips.items()},
        "max_steps": max_steps,
        "num_vehicles": npcs[0],
        "num_pedestrians": npcs[1],
    }


_SINGLES = {
    "DEMO_JUNCTION": _scenario(
        DEMO_TOWN,
        600,
        car1=((-35, 1.75, 0), (40, 1.75, 0)),
        car2=((35, -1.75, 0), (-1.75, 30, 0)),
        car3=((-1.75, -35, 0), (-30, -1.75, 0)),
    ),
    "SSUI3C_TOWN3": _scenario("Town03", 500, (0, 0), **_STOP_SIGN_CARS, car3=_STOP_SIGN_THROUGH),
    "SSUI1B2C1P_TOWN3": _scenario(
        "Town03",
        500,
        (0, 0),
        **_STOP_SIGN_CARS,
        pedestrian1=((158, 75, 0.4), (185, 71, 0)),
        bike1=_STOP_SIGN_THROUGH,
    ),
    "SUI3C_TOWN3": _scenario(
        "Town03",
        500,
        car1=((70, -132.8, 8), (127, -132, 8)),
        car2=((84.3, -118, 9), (120, -132, 8)),
        car3=((43, -133, 4), (100, -132, 8)),
    ),
    "SUI1B2C1P_TOWN3": _scenario(
        "Town03",
        200,
        car1=((94, -132.7, 10), (106, -132.7, 8)),
        car2=((84, -115, 10), (41, -137, 8)),
        pedestrian1=((74, -126, 10, 0), (92, -125, 8)),
        bike1=((69, -132, 8), (104, -132, 8)),
    ),
    "DEFAULT_SCENARIO_TOWN1": _scenario("Town01", 2000, vehicle1=(128, 133)),
    "DEFAULT_SCENARIO_TOWN1_2": _scenario("Town01", 2000, vehicle1=(133, 65)),
    "DEFAULT_SCENARIO_TOWN1_COMBINED": _scenario("Town01", 2000, (10, 10), **_TOWN1_PAIR),
    "DEFAULT_SCENARIO_TOWN1_COMBINED_WITH_MANUAL": _scenario(
        "Town01", 2000, (0, 0), **_TOWN1_PAIR, manual=((299.4, 194.76, 0.5, 180), (217.51, 194.06, 0.5))
    ),
    "DEFAULT_SCENARIO_TOWN2": _scenario("Town02", 200, (20, 40), vehicle1=(47, 52)),
    "DEFAULT_CURVE_TOWN1": _scenario("Town01", 200, (20, 40), vehicle1=(133, 150)),
    "LANE_KEEP_TOWN1": _scenario("Town01", 2000, vehicle1=(36, 40)),
    "LANE_KEEP_TOWN2": _scenario("Town02", 2000, vehicle1=(36, 40)),
    "CURVE_TOWN1": _scenario("Town01", 2000, vehicle1=(131, 65), vehicle2=(133, 64)),
    "CURVE_TOWN2": _scenario("Town02", 2000, vehicle1=(16, 74), vehicle2=(27, 75)),
}


def named_scenarios(name: str) -> list[Scenario]:
    """The scenario of that name, or each route of a suite. `TOWN1_STRAIGHT/3` is one route."""
    known = _catalogue()
    routes = [each for each in known if each.partition("/")[0] == name]
    if name not in known and not routes:
        suites = dict.fromkeys(each.partition("/")[0] for each in known)
        suite = name.partition("/")[0]
        count = sum(each.startswith(f"{suite}/") for each in known)
        hint = f"; the routes of {suite} are 0 to {count - 1}" if count else did_you_mean(name, suites)
        raise ValueError(f"unknown scenario {name!r}{hint or '; choose from ' + ', '.join(suites)}")
    return [_validated(each) for each in routes or [name]]


@cache
def _validated(name: str) -> Scenario:
    return Scenario(name=name, **_catalogue()[name])


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    return _SINGLES | dict(_corl_routes())


def _corl_routes() -> Iterator[tuple[str, dict[str, Any]]]:
    for row in read_table("corl2017.csv"):
        town = row["town"]
        # The benchmark asks nobody to stop at lights, and its time limit leaves no room for it.
        rules = {"weathers": _CORL_WEATHERS[town], "autopilot_obeys_lights": False}
        for suffix, npcs in (("", (0, 0)), ("_DYNAMIC", _CORL_TRAFFIC[town])):
            for number, pair in enumerate(row["routes"].split()):
                route = _scenario(f"Town0{town}", None, npcs, vehicle1=tuple(map(int, pair.split(">"))))
                yield f"TOWN{town}_{row['task']}{suffix}/{number}", route | rules
