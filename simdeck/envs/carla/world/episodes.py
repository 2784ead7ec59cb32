"""Holds the tables of a batch of episodes, and runs the shared kernels over them, town by town."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.hazards.script import Hazard
from simdeck.driving.nearby import Rank
from simdeck.driving.road_users import RoadUser
from simdeck.driving.task.progress import SIGNALS, join_route
from simdeck.driving.task.views import Views
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.driving.road_graph import Plan, RoadGraph, yaw_of
from simdeck.envs.carla.driving.routes import MOST_POINTS_PER_NODE, lay_plan
from simdeck.envs.carla.hazards.kinds import KINDS, count_keys
from simdeck.envs.carla.hazards.play import open_lights, play_hazards
from simdeck.envs.carla.measurements import COMMANDS, Measurements
from simdeck.envs.carla.scenarios.model import Scenario
from simdeck.envs.carla.world import step
from simdeck.envs.carla.world.tables import Clock, Driver, Part, TownPoint, Trip, Worlds
from simdeck.envs.carla.world.trips import locate_goal
from simdeck.kernels import new_table

_COMMANDS, _SIGNALS = np.array(COMMANDS, object), np.array(SIGNALS, object)


class Setup(NamedTuple):
    """What an episode was set up with, beyond its tables."""

    scenario: Scenario
    graph: RoadGraph
    places: dict[str, tuple[Any, Any]]
    """Each actor's start and end, as CARLA has them."""


class Episodes:
    """The `worlds` of so many envs. A table grows when an episode needs more room, so none may be kept.

    Args:
        specs: The named actors, which are the first rows of each world in this order.
        kinds: Those of the hazards that the episodes can have.
    """

    def __init__(
        self, specs: Mapping[str, ActorSpec], step_s: float, count: int, kinds: tuple[str, ...]
    ) -> None:
        self._kinds, self._has_clashes = kinds, "SignalJunctionCrossingRoute" in kinds
        self.specs, self.count, self.rows = specs, count, {name: row for row, name in enumerate(specs)}
        sensors = [each for spec in specs.values() for each in spec.all_sensors.values()]
        history_s = [ago for each in sensors if each.type == "birds_eye" for ago in each.get("history_s")]
        copies, named = math.ceil(max(history_s) / step_s) + 2 if history_s else 0, (count, len(specs))
        self.worlds = Worlds(
            clocks=new_table(Clock, count),
            users=new_table(RoadUser, named),
            drivers=new_table(Driver, named),
            ranks=new_table(Rank, named, user=np.arange(len(specs))),
            points=new_table(TownPoint, (count, 0)),
            trips=new_table(Trip, named),
            previous=new_table(Trip, named),
            colours=np.zeros((count, 0), np.int8),
            first_in_block=np.zeros((count, 0), np.int32),
            scripts=new_table(Hazard, (count, 0)),
            hazards=new_table(Part, (count, 0)),
            past=new_table(RoadUser, (count, copies, len(specs))),
            past_s=np.zeros((count, copies)),
        )
        self.setups: list[Any] = [None] * count
        self._columns: dict[int, dict[str, Any]] = {}
        self._graphs: list[RoadGraph] = []
        self._graph_numbers = np.full(count, -1)

    def views(self, row: int) -> Views:
        """The tables as one actor's sensors read them."""
        return Views(self.worlds.users, self.worlds.points, self.worlds.drivers[:, row], row)

    def measurements(self, row: int) -> dict[str, Any]:
        """An actor's `Measurements`, with an array over the worlds for each."""
        if row not in self._columns:
            self._columns[row] = {key: self.worlds.trips[key][:, row] for key in Measurements._fields}
        columns = self._columns[row]
        return columns | {
            "next_command": _COMMANDS[columns["next_command"]],
            "light": _SIGNALS[columns["light"]],
        }

    def hazard_counts(self) -> dict[str, Any]:
        """The part of the info that counts the hazards met, with an array over the worlds for each key."""
        if not self._kinds:
            return {}
        met = self.worlds.clocks["hazards_met"]
        columns = met.sum(axis=1), *(met[:, KINDS.index(kind)] for kind in self._kinds)
        return dict(zip(count_keys(self._kinds), columns, strict=True))

    def by_town(self, active: Mask) -> Iterator[tuple[RoadGraph, Mask]]:
        """Each town, with the active worlds that are in it."""
        if len(self._graphs) == 1:
            yield self._graphs[0], active
            return
        for number, graph in enumerate(self._graphs):
            if (inside := active & (self._graph_numbers == number)).any():
                yield graph, inside

    def choose_controls(self, active: Mask) -> None:
        for graph, inside in self.by_town(active):
            step.choose_controls(self.worlds, graph.town, inside)
        if self._kinds:
            play_hazards(self.worlds, active)

    def measure(self, active: Mask, elapsed_s: float) -> None:
        """Take in the poses and the lights that an engine has filled in. A lost vehicle gets a new route."""
        if self._has_clashes:
            open_lights(self.worlds, active)
        for graph, inside in self.by_town(active):
            if step.measure(self.worlds, graph.town, inside, elapsed_s):
                for world, row in np.argwhere(self.worlds.trips["wants_plan"] & inside[:, None]).tolist():
                    self._replan(world, row)

    def enter(self, world: int, setup: Setup | None) -> None:
        """Note which town a world is in."""
        self.setups[world] = setup
        if setup is not None:
            if setup.graph not in self._graphs:
                self._graphs.append(setup.graph)
            self._graph_numbers[world] = self._graphs.index(setup.graph)
            town = setup.graph.town
            self.make_room(colours=len(town.lights), first_in_block=len(town.zones))

    def make_room(self, **lengths: int) -> None:
        """Lengthen these tables, if need be, for every world. `users` stands for all that have a row each."""
        if (count := lengths.get("users", 0)) > self.worlds.users.shape[1]:
            lengths |= dict.fromkeys(("drivers", "ranks", "past"), count)
        lengths["scripts"] = lengths.get("hazards", 0)
        for name, length in lengths.items():
            table = getattr(self.worlds, name)
            if length > (before := table.shape[-1]):
                longer = np.zeros((*table.shape[:-1], length), table.dtype)
                longer[..., :before] = table
                if name == "ranks":
                    longer["user"][:, before:] = np.arange(before, length)
                self.worlds = self.worlds._replace(**{name: longer})

    def free_points(self, world: int, count: int) -> tuple[int, Any]:
        """Where a world's unused points begin, and so many of them. The caller adds to `used_points`."""
        first = self.worlds.clocks["used_points"].item(world)
        if first + count > self.worlds.points.shape[1]:
            self.make_room(points=(first + count) * 9 // 8)
        return first, self.worlds.points[world, first : first + count]

    def give_route(self, world: int, row: int, first: int, count: int) -> None:
        """Make points from `free_points` a road user's route."""
        driver = self.worlds.drivers[world, row]
        driver["first_point"], driver["point_count"] = first, count
        self.worlds.clocks["used_points"][world] = first + count

    def lay(self, world: int, row: int, plan: Plan, graph: RoadGraph) -> None:
        """Give a vehicle the route of a plan."""
        first, route = self.free_points(world, len(plan.nodes) + int(plan.length_m) + MOST_POINTS_PER_NODE)
        self.give_route(world, row, first, lay_plan(route, graph.town, plan.nodes))

    def route(self, world: int, row: int) -> Any:
        """The points of a road user's present route."""
        driver = self.worlds.drivers[world, row]
        return self.worlds.points[world, driver["first_point"] :][: driver["point_count"]]

    def saved(self, world: int) -> Any:
        """A copy of one world, for `restore`."""
        return self.setups[world], [np.array(table[world]) for table in self.worlds]

    def restore(self, world: int, saved: Any) -> None:
        setup, rows = saved
        tables = Worlds(*rows)
        self.enter(world, setup)
        self.make_room(**{name: row.shape[-1] for name, row in tables._asdict().items() if row.ndim})
        for table, row in zip(self.worlds, tables, strict=True):
            table[world] = 0
            table[(world, ..., *map(slice, row.shape[-1:]))] = row
        ranks = self.worlds.ranks["user"][world]
        ranks[len(tables.ranks) :] = np.arange(len(tables.ranks), len(ranks))

    def _replan(self, world: int, row: int) -> None:
        setup, user, trip = self.setups[world], self.worlds.users[world, row], self.worlds.trips[world, row]
        trip["wants_plan"] = False
        here = trip["x"], trip["y"], user["z"], yaw_of(user["direction"])
        if plan := setup.graph.plan(here, setup.places[list(self.specs)[row]][1]):
            self.lay(world, row, plan, setup.graph)
            join_route(self.worlds.drivers[world, row], user, self.route(world, row))
            locate_goal(trip, self.route(world, row))
