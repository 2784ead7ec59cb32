"""The leaderboard's kinds of hazard that can be played, and its file of them."""

import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from simdeck.driving.hazards.options import SHIPPED
from simdeck.errors import ConfigError
from simdeck.registry import Options
from simdeck.stored import MIB, read_limited

if TYPE_CHECKING:
    from simdeck.envs.carla.options import CarlaOptions
    from simdeck.envs.carla.scenarios.model import Scenario

MAX_BYTES = 64 * MIB
OF_VERSION_1 = {
    "Scenario1": "ControlLoss",
    "Scenario2": "FollowLeadingVehicle",
    "Scenario3": "DynamicObjectCrossing",
    "Scenario4": "VehicleTurningRoute",
    "Scenario5": "OtherLeadingVehicle",
    "Scenario6": "ManeuverOppositeDirection",
    **dict.fromkeys(("Scenario7", "Scenario8", "Scenario9"), "SignalJunctionCrossingRoute"),
    "Scenario10": "NoSignalJunctionCrossingRoute",
}
"""Its file numbers them. Their names are those of scenario_runner's classes."""
OF_VERSION_2 = (
    "ControlLoss",
    "DynamicObjectCrossing",
    "HardBreakRoute",
    "OppositeVehicleRunningRedLight",
    "OppositeVehicleTakingPriority",
    "VehicleTurningRoute",
    "VehicleTurningRoutePedestrian",
)
OWN = "own"
KINDS = tuple(dict.fromkeys((OWN, *SHIPPED, *OF_VERSION_1.values(), *OF_VERSION_2)))
"""Every name under which hazards are counted."""
_REFUSAL = "hazards: none drives without any"


class Trigger(Options):
    """Where on a route one of the leaderboard's hazards begins."""

    kind: str
    """Its type in the leaderboard's files."""
    place: tuple[float, float, float, float]
    """x, y, z and the yaw of the lane there."""
    distance_m: float = Field(12.0, ge=0, le=1000)
    """For version 2's `DynamicObjectCrossing`, how much further on the pedestrian is."""
    direction: Literal["left", "right"] = "right"
    """The side that a pedestrian or a crossing car comes from, in version 2."""


def triggers_of(options: "CarlaOptions", scenario: "Scenario") -> tuple[Trigger, ...]:
    """Those of a hazards file in the scenario's town, or else its own. Raises for a kind that we lack."""
    if isinstance(options.hazards, Path):
        modified = options.hazards.stat().st_mtime_ns if options.hazards.exists() else None
        return _read(options.hazards, modified).get(scenario.map, ())
    return scenario.triggers if options.hazards is None else ()


def playable_kinds(options: "CarlaOptions", scenarios: "list[Scenario]") -> tuple[str, ...]:
    """The `KINDS` that an env's episodes can have. Raises `ValueError` for any other that they ask for."""
    wanted = {each.kind for scenario in scenarios for each in triggers_of(options, scenario)}
    if lacking := sorted(wanted - {*OF_VERSION_1, *OF_VERSION_2}):
        raise ValueError(f"simdeck cannot play the hazards {', '.join(lacking)}; {_REFUSAL}")
    names = {OF_VERSION_1.get(kind, kind) for kind in wanted}
    if options.hazards == "random":
        names = set(SHIPPED)
    elif isinstance(options.hazards, tuple):
        names = {each.kind or OWN for each in options.hazards}
    return tuple(kind for kind in KINDS if kind in names)


def count_keys(kinds: tuple[str, ...]) -> tuple[str, ...]:
    """The keys of `info` that count the hazards met: of all kinds, and of each."""
    return ("hazards_met", *(f"hazards_{kind}" for kind in kinds)) if kinds else ()


@lru_cache(maxsize=2)
def _read(path: Path, _modified: int | None) -> dict[str, tuple[Trigger, ...]]:
    text = read_limited(path, MAX_BYTES, gzipped=path.suffix == ".gz")
    try:
        return {
            town: tuple(
                Trigger.parse(kind=kind["scenario_type"], place=_place(event["transform"]))
                for kind in kinds
                for event in kind["available_event_configurations"]
            )
            for towns in json.loads(text)["available_scenarios"]
            for town, kinds in towns.items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a file of the leaderboard's scenarios: {cause}") from None


def _place(transform: dict[str, str]) -> list[float]:
    return [float(transform[key]) for key in ("x", "y", "z", "yaw")]
