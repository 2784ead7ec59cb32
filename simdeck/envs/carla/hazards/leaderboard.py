"""The leaderboard's hazards as rows of the shared script. The figures are scenario_runner's."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from simdeck.driving.hazards.options import HazardOptions
from simdeck.driving.hazards.plan import hazard_row
from simdeck.driving.hazards.script import COME_ON
from simdeck.driving.task.progress import NO_ENTRY
from simdeck.envs.carla.hazards.kinds import OF_VERSION_1, Trigger
from simdeck.envs.carla.towns.tables import NONE
from simdeck.envs.carla.world.tables import GO_STRAIGHT, TURN_LEFT, TURN_RIGHT

_MATCH_M, _MATCH_COS = 2.0, np.cos(np.radians(10))
_NOSE_M = 2.4  # The leaderboard's distances are from the middle of its car, and a trigger's from the bumper.
_AT_ONCE = {"distance_m": 200}
_TURNS = {"Scenario4": (TURN_LEFT, TURN_RIGHT), "Scenario8": (TURN_LEFT,), "Scenario9": (TURN_RIGHT,)}
_TURNS |= dict.fromkeys(("Scenario7", "Scenario10"), (TURN_LEFT, TURN_RIGHT, GO_STRAIGHT))
_TURNS |= dict.fromkeys(("VehicleTurningRoute", "VehicleTurningRoutePedestrian"), _TURNS["Scenario7"])
_TURNS |= dict.fromkeys(
    ("OppositeVehicleRunningRedLight", "OppositeVehicleTakingPriority"), _TURNS["Scenario7"]
)
# The way that other traffic heads, where the ego heads along 1: from its left, its right, and ahead.
_FROM_LEFT, _FROM_RIGHT, _ONCOMING = -1j, 1j, -1
_CLASHING = {
    TURN_LEFT: (_FROM_LEFT, _ONCOMING, _FROM_RIGHT),
    TURN_RIGHT: (_FROM_LEFT, _ONCOMING),
    GO_STRAIGHT: (_FROM_RIGHT, _FROM_LEFT, _ONCOMING),
}


class Planned(NamedTuple):
    """One hazard of an episode: its kind, and a table of one `Hazard` for each of its parts."""

    kind: str
    parts: list[Any]
    lights: tuple[int, int] = (NONE, NONE)
    """The ego's next light, and another that is green whenever that one is."""


def plan_triggers(triggers: Sequence[Trigger], route: Any, lights: Any, seed: int) -> Iterator[Planned]:
    """The hazards whose triggers lie on a route. Of version 1's at one place, the highest number wins."""
    places = np.array([each.place for each in triggers])
    nearby = KDTree(np.column_stack([route["x"], -route["y"], route["z"]])).query_ball_point(
        places[:, :3], _MATCH_M
    )
    sites: list[_Site] = []
    rng, headings = np.random.default_rng([seed, 3]), route["cos"] - 1j * route["sin"]
    for trigger, points in sorted(zip(triggers, nearby, strict=True), key=lambda pair: -_number(pair[0])):
        along = np.exp(-1j * np.radians(trigger.place[3])) if points else 0
        if aligned := [point for point in sorted(points) if (headings[point] * along).real > _MATCH_COS]:
            site = _Site(trigger, route, aligned[0], rng)
            is_taken = _number(trigger) and any(abs(site.at_m - other.at_m) < _MATCH_M for other in sites)
            if site.fits and not is_taken:
                sites.append(site)
    for site in sorted(sites, key=lambda site: site.at_m):
        kind = site.trigger.kind
        parts = _of_version_1(site) if kind in OF_VERSION_1 else _of_version_2(site)
        yield Planned(OF_VERSION_1.get(kind, kind), parts, _clashing_lights(site, lights))


def _number(trigger: Trigger) -> int:
    return int(trigger.kind.removeprefix("Scenario")) if trigger.kind in OF_VERSION_1 else 0


class _Site:
    """A trigger's point of a route, and the junction that comes next."""

    def __init__(self, trigger: Trigger, route: Any, index: int, rng: np.random.Generator) -> None:
        self.trigger, self.point, self.rng = trigger, route[index], rng
        self.at_m, self.width_m = float(self.point["along_m"]), 2 * self.point["half_width_m"] or 3.5
        self.lanes = max(round(self.point["right_m"] / self.width_m + 0.5), 1)
        """From the ego's to the right kerb."""
        entry = route["next_entry"][max(index - 1, 0)]
        self.entry = route[entry]
        self.entry_m = np.inf if entry == NO_ENTRY else float(self.entry["along_m"])
        beyond = route[entry + 1 :]
        self.exit_m = beyond["along_m"][~beyond["in_junction"]].min(initial=np.inf)
        turns = _TURNS.get(trigger.kind)
        self.fits = turns is None or (entry != NO_ENTRY and self.entry["command"] in turns)

    def part(self, at_m: float, actor: str, behaviour: str, trigger: dict[str, Any], **more: Any) -> Any:
        """A row for so far along the route."""
        options = _options(actor, behaviour, tuple(trigger.items()), tuple(more.items()))
        return hazard_row(options, at_m, self.width_m, self.rng)

    def skid(self, at_m: float, steering: float, duration_s: float) -> Any:
        """With no steering, it only counts the hazard as met."""
        row = self.part(at_m, "ego", "skid", {"distance_m": 0}, steering=steering or 1, duration_s=duration_s)
        row["steering"] *= bool(steering)
        return row

    def crossing(self, at_m: float, actor: str, speed_m_s: float, way_m: float, **trigger: float) -> Any:
        """From a pavement. The leaderboard puts its actors a lane's width beyond the last lane's middle."""
        is_left = self.trigger.direction == "left"
        place = {"side": "left_kerb" if is_left else "right_kerb", "right_m": -0.75 if is_left else 0.75}
        pace = {"speed_kmh": 3.6 * speed_m_s, "duration_s": way_m / speed_m_s}
        return self.part(at_m, actor, "cross", trigger, **place, **pace)


@cache
def _options(actor: str, behaviour: str, trigger: tuple[Any, ...], more: tuple[Any, ...]) -> HazardOptions:
    return HazardOptions.parse(dict(more), actor=actor, behaviour=behaviour, trigger=dict(trigger))


def _of_version_1(site: _Site) -> list[Any]:
    at_m, lanes, width_m = site.at_m, site.lanes, round(site.width_m, 1)
    match _number(site.trigger):
        case 1:
            return [site.skid(at_m + ahead_m, 0.008, 4.0) for ahead_m in (12, 46, 72)]
        case 2:
            lead = site.part(at_m + 25, "car", "brake", {"distance_m": 0}, speed_kmh=36, duration_s=5)
            lead["until_m"] = max(site.entry_m - 20, at_m + 25)
            return [lead]
        case 3:
            speed_m_s, way_m = 3.4 + 0.4 * lanes, 1.5 * width_m * (2.25 + 1.25 * lanes)
            walker_m = min(at_m + 10.5 + 1.5 * lanes, site.entry_m)
            return [site.crossing(walker_m, "pedestrian", speed_m_s, way_m, distance_m=13 + lanes - _NOSE_M)]
        case 4:
            way_m = width_m * (1 + 1.1 * lanes)
            return [
                site.crossing(
                    site.exit_m + 8 + lanes, "cyclist", 10.0, way_m, distance_m=13 + way_m - _NOSE_M
                )
            ]
        case 5:
            slow = site.part(at_m + 35, "car", "drive", _AT_ONCE, speed_kmh=55 / 3.2, duration_s=30)
            return [slow, site.part(at_m + 36, "car", "drive", _AT_ONCE, side="left_lane", speed_kmh=45)]
        case 6:
            return [site.part(at_m + 50, "car", "drive", _AT_ONCE, duration_s=600), *_oncoming(site)]
        case _:
            return [site.skid(site.entry_m - 10, 0.0, 600.0)]


def _oncoming(site: _Site) -> Iterator[Any]:
    """Cars that keep coming towards a blocked lane, 40 m apart."""
    for source_m in (60, 20):
        car = site.part(
            site.at_m + 50, "car", "drive", _AT_ONCE, side="left_lane", speed_kmh=20, duration_s=600
        )
        car["behaviour"], car["until_m"] = COME_ON, site.at_m + 50 + source_m
        yield car


def _of_version_2(site: _Site) -> list[Any]:
    at_m, way_m, near_m = site.at_m, 2 * round(site.width_m, 1) * (site.lanes + 0.5), 6 - _NOSE_M
    match site.trigger.kind:
        case "ControlLoss":
            return [site.skid(at_m + ahead_m, 0.055, 0.5) for ahead_m in (14, 48, 74)]
        case "DynamicObjectCrossing":
            walker_m = at_m + site.trigger.distance_m
            return [site.crossing(walker_m, "pedestrian", 2.0, way_m, time_s=2.1, distance_m=near_m)]
        case "VehicleTurningRoute":
            return [site.crossing(site.exit_m + 11, "cyclist", 1.8, way_m, time_s=1.8, distance_m=near_m)]
        case "VehicleTurningRoutePedestrian":
            return [site.crossing(site.exit_m, "pedestrian", 1.8, way_m, time_s=2.2, distance_m=near_m)]
        case "HardBreakRoute":
            lead = site.part(at_m, "car", "brake", {"distance_m": 0}, speed_kmh=25, duration_s=10)
            lead["until_m"] = at_m + 20
            return [lead]
        case _:
            side = site.trigger.direction
            place = {"side": f"{side}_kerb", "right_m": 30 if side == "right" else -30}
            trigger = {"collision_course": True, "distance_m": 12 - _NOSE_M}
            middle_m = (site.entry_m + min(site.exit_m, site.entry_m + 24)) / 2
            car = site.part(middle_m, "car", "cross", trigger, speed_kmh=60, duration_s=4, **place)
            car["facing_m"] = site.entry_m - 2
            return [car]


def _clashing_lights(site: _Site, lights: Any) -> tuple[int, int]:
    """Kinds 7 to 9 give green to the ego and to one stream that it conflicts with."""
    own = int(site.entry["light"])
    if _number(site.trigger) not in (7, 8, 9) or own < 0:
        return NONE, NONE
    ways = (_ONCOMING,) if _number(site.trigger) == 8 else _CLASHING[site.entry["command"]]
    heads_so = (lights["direction"][:, None] / lights["direction"][own] / np.array(ways)).real.max(
        axis=1
    ) > 0.7
    others = np.flatnonzero(heads_so & (lights["junction"] == lights["junction"][own]))
    return (own, int(site.rng.choice(others))) if len(others) else (NONE, NONE)
