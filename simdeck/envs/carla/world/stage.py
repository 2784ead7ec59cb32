"""Fills a world's tables from a scenario: its actors with their routes, and the background."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck import splitmix
from simdeck.driving.road_users import CAR, CYCLIST, WALKER
from simdeck.driving.task import rules
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.autopilot import BACKGROUND_PACE
from simdeck.envs.carla.driving.road_graph import Place, RoadGraph, position_at
from simdeck.envs.carla.driving.routes import lay_line, lay_random
from simdeck.envs.carla.hazards.plan import add_hazards
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.rewards import REWARDS
from simdeck.envs.carla.scenarios.actor_specs import hazards_ego
from simdeck.envs.carla.scenarios.model import Placement, Scenario
from simdeck.envs.carla.towns.lanes import direction_of
from simdeck.envs.carla.towns.tables import NONE
from simdeck.envs.carla.world import populate, tables
from simdeck.envs.carla.world.episodes import Episodes, Setup
from simdeck.envs.carla.world.models import MODELS, USUAL_BLUEPRINTS, set_extent
from simdeck.errors import ConfigError
from simdeck.kernels import kernel

_RULES = {
    "longest6": rules.LONGEST6,
    "leaderboard_2.0": rules.LEADERBOARD_2_0,
    "leaderboard_2.1": rules.LEADERBOARD_2_1,
}
_ACTORS = {"pedestrian": tables.PEDESTRIAN, "traffic_light": tables.TRAFFIC_LIGHT, "camera": tables.CAMERA}
_KINDS = {"vehicle_4W": CAR, "vehicle_2W": CYCLIST, "pedestrian": WALKER}
_OPTIONS = ("planner", "collision_sensor", "lane_sensor", "blocked_s")
_OPTIONS += ("end_on_collision", "end_on_off_road", "end_on_off_route", "end_on_blocked")  # type: ignore[assignment]
_REWARD_NUMBERS = {name: number for number, name in enumerate(REWARDS)}
_RANDOM_TRIES = 500
_ON_ROAD_M, _IN_TOWN_M, _NEAR_LIGHT_M = 10.0, 100.0, 30.0
_CORL_PACE_M_S, _CORL_GRACE_S = 10 / 3.6, 10.0


def scenario_error(scenario: Scenario, name: str, what: str) -> ConfigError:
    """The error for an actor that does not fit its town."""
    return ConfigError(f"scenario {scenario.name}: {name}: {what}")


class Stage:
    """Sets one episode up. An engine then gives the actors their sizes, and puts all on the ground."""

    def __init__(
        self, episodes: Episodes, world: int, options: CarlaOptions, scenario: Scenario, graph: RoadGraph
    ) -> None:
        self._episodes, self._world, self._options = episodes, world, options
        self._scenario, self._graph = scenario, graph
        self._places: dict[str, tuple[Any, Any]] = {}
        self._longest_m = 0.0

    def fill(self, seed: int) -> Setup:
        """Raises `ConfigError` if the scenario does not fit the town."""
        episodes, scenario, world = self._episodes, self._scenario, self._world
        setup = Setup(scenario, self._graph, self._places)
        episodes.enter(world, setup)
        episodes.make_room(users=len(episodes.specs) + scenario.num_vehicles + scenario.num_pedestrians)
        worlds = episodes.worlds
        for table in (
            worlds.clocks[world : world + 1],
            worlds.users[world],
            worlds.drivers[world],
            worlds.trips[world],
        ):
            table.view(np.uint8)[:] = 0
        clock = self._clock = worlds.clocks[world]
        clock["random_state"], clock["step_s"] = seed, self._options.fixed_delta_seconds
        clock["rules"] = _RULES.get(scenario.rules, rules.LEADERBOARD_1)
        clock["removes_finished"] = self._options.remove_finished
        # Those with a place of their own first, so that random starts keep clear of them.
        for name, placement in sorted(scenario.actors.items(), key=lambda each: each[1].start == "random"):
            self._add_actor(episodes.specs[name], placement)
        self._add_background()
        self._set_time_limit()
        if ego := hazards_ego(scenario, episodes.specs):
            first_row = len(episodes.specs) + scenario.num_vehicles + scenario.num_pedestrians
            add_hazards(episodes, world, self._options, episodes.rows[ego], first_row, seed)
        return setup

    def _add_actor(self, spec: ActorSpec, placement: Placement) -> None:
        worlds, at = self._episodes.worlds, (self._world, self._episodes.rows[spec.name])
        trip, driver = worlds.trips[at], worlds.drivers[at]
        trip["actor"] = _ACTORS.get(spec.type, tables.VEHICLE)
        trip["reward_number"] = _REWARD_NUMBERS.get(spec.reward, -1)
        if spec.type.startswith("vehicle"):
            start, end, node = self._route(spec, placement)
        else:
            start, end, node = self._given(spec, placement)
        self._places[spec.name] = start, end
        if not spec.moves:
            self._add_fixture(spec, start, trip, worlds.users[at])
            return
        for name in _OPTIONS:
            trip[name] = getattr(spec, name)
        trip["goal"] = position_at(end)
        trip["replans"] = self._scenario.rules == "corl2017" and not placement.via
        driver["role"] = tables.AUTOPILOT if spec.driver == "autopilot" else tables.AGENT
        driver["cruise_m_s"] = self._options.autopilot_speed_kmh / 3.6
        driver["obeys_signals"] = self._scenario.autopilot_obeys_lights
        driver["facing"] = self._put(spec, start, node, worlds.users[at])
        if spec.type == "pedestrian":
            self._lay_line(at[1], worlds.users[at], position_at(end))
        self._longest_m = max(self._longest_m, self._episodes.route(*at)["along_m"].item(-1))

    def _given(self, spec: ActorSpec, placement: Placement) -> tuple[Place, Place, int]:
        """The start and the end of an actor that has no route along lanes, and its nearest node."""
        start = self._scenario.point(placement.start)  # type: ignore[arg-type]
        end = start if placement.end is None else self._scenario.point(placement.end)  # type: ignore[arg-type]
        return start, end, self._near_road(spec, "start", start, _IN_TOWN_M) if spec.moves else NONE

    def _route(self, spec: ActorSpec, placement: Placement) -> tuple[Place, Place, int]:
        """Lay a vehicle's route. Returns its start and end, with random ones drawn, and its first node."""
        episodes, graph, row = self._episodes, self._graph, self._episodes.rows[spec.name]
        for _ in range(_RANDOM_TRIES):
            if placement.start == "random":
                node = populate.draw_start(episodes.worlds, self._world, graph.town, 0.0)
                if node == NONE:
                    break
                start = graph.place_of(node)
            else:
                start = self._scenario.point(placement.start)
                node = self._near_road(spec, "start", start, _IN_TOWN_M)
            end = (
                self._random_end(row, node)
                if placement.end == "random"
                else self._plan(spec, placement, start)
            )
            if end is not None:
                nodes = episodes.route(self._world, row)["node"]
                if self._scenario.rules == "corl2017":
                    return start, end, nodes.item(0)
                # The leaderboard moves a route's points onto the lanes.
                return graph.place_of(nodes.item(0)), graph.place_of(nodes.item(-1)), nodes.item(0)
        least_m = self._options.route_length_m[0]
        raise self._error(
            spec, f"{self._scenario.map} has no room for a random route of {least_m:g} m or more"
        )

    def _random_end(self, row: int, node: int) -> Place | None:
        least_m, most_m = self._options.route_length_m
        length_m = least_m + (most_m - least_m) * _uniform(self._clock)
        first, route = self._episodes.free_points(self._world, int(1.3 * length_m) + 30)
        if not (count := lay_random(route, self._graph.town, self._clock, node, length_m)):
            return None
        self._episodes.give_route(self._world, row, first, count)
        return self._graph.place_of(route["node"].item(count - 1))

    def _plan(self, spec: ActorSpec, placement: Placement, start: Place) -> Place | None:
        point = self._scenario.point
        end, via = point(placement.end), tuple(map(point, placement.via))  # type: ignore[arg-type]
        limit_m = _ON_ROAD_M if self._scenario.rules == "corl2017" else _IN_TOWN_M
        for place in via:
            self._near_road(spec, "via", place, limit_m)
        if spec.planner:
            self._near_road(spec, "end", end, limit_m)
        if plan := self._graph.cached_plan(start, end, via):
            self._episodes.lay(self._world, self._episodes.rows[spec.name], plan, self._graph)
            return end
        if placement.start != "random":
            raise self._error(spec, f"no lane leads from {list(start)} to {list(end)}")
        return None

    def _put(self, spec: ActorSpec, start: Place, node: int, user: Any) -> complex:
        """Place a moving actor, with the size of the usual model. Returns its direction."""
        position = position_at(start)
        direction = direction_of(start[3]) if len(start) > 3 else self._graph.directions.item(node)
        user["position"], user["direction"], user["kind"] = position, direction, _KINDS[spec.type]
        user["z"] = self._graph.surface(node, position, direction)[0]
        set_extent(user, MODELS[USUAL_BLUEPRINTS[spec.type]].extent)
        return direction

    def _lay_line(self, row: int, user: Any, goal: complex) -> None:
        start = complex(user["position"])
        end = goal if goal != start else start + user["direction"]
        first, line = self._episodes.free_points(self._world, int(abs(end - start)) + 2)
        lay_line(line, start, end, user["z"])
        self._episodes.give_route(self._world, row, first, len(line))

    def _add_fixture(self, spec: ActorSpec, start: Place, trip: Any, user: Any) -> None:
        """A camera has no measurements. A traffic light is the town's nearest."""
        if spec.type == "camera":
            return
        lights, trips = self._graph.town.lights, self._episodes.worlds.trips[self._world]
        distances_m = np.abs(lights["position"] - position_at(start))
        if distances_m.min(initial=np.inf) > _NEAR_LIGHT_M:
            raise self._error(spec, f"there is no traffic light within {_NEAR_LIGHT_M:g} m of {list(start)}")
        trip["own_light"] = nearest = int(distances_m.argmin())
        for name, other in zip(self._episodes.specs, trips, strict=True):
            if name != spec.name and (other["actor"], other["own_light"]) == (tables.TRAFFIC_LIGHT, nearest):
                raise self._error(spec, f"the nearest traffic light is already {name}")
        trip["holds_junction"] = spec.driver != "autopilot"
        # As in CARLA, a light's x points across the lanes.
        position, direction = lights["position"][nearest], -1j * lights["direction"][nearest]
        user["position"], user["direction"], user["z"] = position, direction, lights["z"][nearest]
        trip["x"], trip["y"], trip["z"] = position.real, -position.imag, user["z"]
        trip["yaw"] = -np.angle(direction, deg=True)

    def _add_background(self) -> None:
        episodes, scenario, options, town = self._episodes, self._scenario, self._options, self._graph.town
        first, cars, walkers = len(episodes.specs), scenario.num_vehicles, scenario.num_pedestrians
        first_point, _ = episodes.free_points(self._world, cars * populate.WANDER_POINTS)
        self._clock["used_points"] = first_point + cars * populate.WANDER_POINTS
        starts = range(first_point, self._clock["used_points"], populate.WANDER_POINTS)
        episodes.worlds.drivers["first_point"][self._world, first : first + cars] = starts
        cruise_m_s = BACKGROUND_PACE * options.autopilot_speed_kmh / 3.6
        added_cars = populate.add_cars(episodes.worlds, self._world, town, first, cars, cruise_m_s)
        added_walkers = populate.add_walkers(episodes.worlds, self._world, town, first + cars, walkers)
        for option, wanted, added in (
            ("num_vehicles", cars, added_cars),
            ("num_pedestrians", walkers, added_walkers),
        ):
            # Of a route's own traffic, the leaderboard spawns as much as fits.
            if added < wanted and (scenario.rules == "corl2017" or getattr(options, option) is not None):
                raise ConfigError(f"{option} is {wanted}, and the town has room for only {added}")

    def _set_time_limit(self) -> None:
        scenario, clock = self._scenario, self._clock
        limit_s = self._longest_m / _CORL_PACE_M_S + _CORL_GRACE_S
        if scenario.rules in ("leaderboard", "longest6"):
            limit_s = self._longest_m * rules.SECONDS_PER_M + rules.GRACE_S
        elif scenario.rules != "corl2017":
            limit_s, clock["has_growing_limit"] = rules.FIRST_S, scenario.max_steps is None
        clock["max_steps"] = scenario.max_steps or math.ceil(limit_s / self._options.fixed_delta_seconds)

    def _near_road(self, spec: ActorSpec, which: str, place: Sequence[float], limit_m: float) -> int:
        """The node that is nearest to a place."""
        node = self._graph.cached_nearest(place)[0]
        if (distance_m := abs(self._graph.positions.item(node) - position_at(place))) > limit_m:
            town = self._scenario.map
            raise self._error(
                spec, f"its {which} {list(place)} is {distance_m:.0f} m from any lane of {town}"
            )
        return node

    def _error(self, spec: ActorSpec, what: str) -> ConfigError:
        return scenario_error(self._scenario, spec.name, what)


@kernel
def _uniform(clock: tables.Clock) -> float:
    """The world's next random number. In Python its state would overflow."""
    return splitmix.uniform(clock)
