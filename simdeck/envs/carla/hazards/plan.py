"""Plans an episode's hazards along an agent's route, and writes them into its world."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simdeck.driving.hazards.options import ACTORS, SIDES
from simdeck.driving.hazards.plan import Course, hazard_row, place_hazards
from simdeck.driving.road_users import CAR, CYCLIST, WALKER
from simdeck.driving.roads.polyline import index_at
from simdeck.envs.carla.hazards.kinds import KINDS, OWN, triggers_of
from simdeck.envs.carla.hazards.leaderboard import Planned, plan_triggers
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.towns.tables import NONE
from simdeck.envs.carla.world.episodes import Episodes
from simdeck.envs.carla.world.models import MODELS, set_extent

BLUEPRINTS = {
    "car": "vehicle.nissan.patrol",
    "truck": "vehicle.carlamotors.carlacola",
    "pedestrian": "walker.pedestrian.0001",
    "cyclist": "vehicle.diamondback.century",
}
_KINDS = {"car": CAR, "truck": CAR, "pedestrian": WALKER, "cyclist": CYCLIST}
_SIDE_STREET_M, _IN_JUNCTION_M, _ON_LANE_M = 24.0, 12.0, 4.0


def add_hazards(
    episodes: Episodes, world: int, options: CarlaOptions, ego: int, first_row: int, seed: int
) -> None:
    """Fill in a world's `hazards`. Their actors take the rows from `first_row` on, absent until due."""
    setup, route = episodes.setups[world], episodes.route(world, ego)
    if options.hazards is None or isinstance(options.hazards, Path):
        triggers = triggers_of(options, setup.scenario)
        planned = list(plan_triggers(triggers, route, setup.graph.town.lights, seed)) if triggers else []
    else:
        planned = list(_plan_shared(options.hazards, route, setup.graph, seed)) if options.hazards else []
    parts = [
        (each, part[0]) for each in planned for part in each.parts if part["at_m"] < route["along_m"][-1]
    ]
    actors = [ACTORS[part["actor"]] for _, part in parts]
    episodes.make_room(hazards=len(parts), users=first_row + len(actors) - actors.count("ego"))
    worlds, row = episodes.worlds, first_row
    worlds.clocks[["hazard_count", "ego"]][world] = len(parts), ego
    for number, ((whole, part), actor) in enumerate(zip(parts, actors, strict=True)):
        worlds.scripts[world, number] = part
        script, hazard = worlds.scripts[world, number], worlds.hazards[world, number]
        is_first = not number or parts[number - 1][0] is not whole
        hazard["counter"] = KINDS.index(whole.kind) if is_first else NONE
        hazard["own_light"], hazard["other_light"] = whole.lights
        hazard["row"] = NONE if actor == "ego" else row
        if actor != "ego":
            extent, user = MODELS[BLUEPRINTS[actor]].extent, worlds.users[world, row]
            set_extent(user, extent)
            user["is_scripted"], hazard["kind"], script["half_length_m"] = True, _KINDS[actor], extent[0]
            row += 1
        if SIDES[part["side"]] == "next_lane":  # Never the oncoming one: then the car comes from the kerb.
            has_left_lane = setup.graph.nodes["has_left_lane"][route["node"][index_at(route, part["at_m"])]]
            script["side"] = SIDES.index("left_lane" if has_left_lane else "right_lane")


def _plan_shared(wanted: Any, route: Any, graph: Any, seed: int) -> Iterator[Planned]:
    rng = np.random.default_rng([seed, 2])
    course = Course(route, 2 * route["half_width_m"].item(0), _crossroads_m(route, graph))
    for options, mark_m in place_hazards(wanted, course, 0.0, rng):
        yield Planned(options.kind or OWN, [hazard_row(options, mark_m, course.lane_width_m, rng)])


def _crossroads_m(route: Any, graph: Any) -> list[float]:
    """The entries of the junctions that have a street on the left, from which a car can come."""
    entries = route[:-1][route["in_junction"][1:] & ~route["in_junction"][:-1]]
    directions = entries["cos"] + 1j * entries["sin"]
    streets = entries["x"] + 1j * entries["y"] + directions * (_IN_JUNCTION_M + 1j * _SIDE_STREET_M)
    return [
        float(entry_m)
        for entry_m, street in zip(entries["along_m"], streets, strict=True)
        if graph.tree.query([street.real, street.imag])[0] < _ON_LANE_M
    ]
