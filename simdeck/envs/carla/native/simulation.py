"""The simulation of `engine: native`."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.physics.carla_motion import Contact, Mover, first_overlap, mover_of
from simdeck.envs.carla.driving.road_graph import town_from_file
from simdeck.envs.carla.native.step import start_world, tick
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.sampling import Draw
from simdeck.envs.carla.world import step
from simdeck.envs.carla.world.models import (
    BACKGROUND_CARS,
    MODELS,
    USUAL_BLUEPRINTS,
    draw_blueprint,
    set_extent,
)
from simdeck.envs.carla.world.simulation import Simulation
from simdeck.envs.carla.world.stage import Stage, scenario_error
from simdeck.kernels import new_table

_MOST_CONTACTS = 1024


class NativeSimulation(Simulation):
    """Moves a batch of worlds by the stand-in's physics."""

    def __init__(self, options: CarlaOptions, count: int) -> None:
        super().__init__(options, count)
        self._movers, self._contacts = new_table(Mover, (count, 0)), new_table(Contact, _MOST_CONTACTS)
        rows = [_mover(name) for name in (*BACKGROUND_CARS, USUAL_BLUEPRINTS["pedestrian"])]
        self._models: Any = np.concatenate(rows, dtype=self._movers.dtype)
        self._town = cache(lambda name: town_from_file(options.maps_dir, name))

    def start(self, draws: Mapping[int, Draw], active: Mask) -> None:
        episodes = self.episodes
        for world, (scenario, _, seed) in draws.items():
            graph = self._town(scenario.map)
            Stage(episodes, world, self.options, scenario, graph).fill(seed)
            self._make_room()
            self._choose_models(world, seed)
            start_world(episodes.worlds, world, graph.town, self._movers[world], self._models)
            step.begin(episodes.worlds, world)
            self.sensors[world] = self._new_sensors(scenario, reuse=True)
        episodes.measure(active, 0.0)

    def step(self, active: Mask) -> None:
        episodes = self.episodes
        episodes.choose_controls(active)
        for graph, inside in episodes.by_town(active):
            tick(episodes.worlds, graph.town, self._movers, self._contacts, inside)
        episodes.measure(active, self.options.fixed_delta_seconds)

    def saved(self, world: int) -> Any:
        return super().saved(world), self._movers[world].copy()

    def restore(self, world: int, saved: Any) -> None:
        super().restore(world, saved[0])
        self._make_room()
        self._movers[world, : len(saved[1])] = saved[1]

    def _make_room(self) -> None:
        shape, before = self.episodes.worlds.users.shape, self._movers
        if before.shape != shape:
            self._movers = new_table(Mover, shape)
            self._movers[:, : before.shape[1]] = before

    def _choose_models(self, world: int, seed: int) -> None:
        """Give each named actor its model. As on a server, none can be put into something solid."""
        setup, users = self.episodes.setups[world], self.episodes.worlds.users[world]
        rows = {name: self.episodes.rows[name] for name in setup.places if self.specs[name].moves}
        for name, row in rows.items():
            spec = self.specs[name]
            model = draw_blueprint(
                spec, _matches(spec.blueprint or USUAL_BLUEPRINTS[spec.type]), MODELS, seed
            )
            set_extent(users[row], MODELS[model].extent)
            self._movers[world, row] = _mover(model)[0]
        for name, row in rows.items():
            if any(
                first_overlap(users[row], others) >= 0 for others in (users[:row], setup.graph.town.fixtures)
            ):
                start = list(setup.places[name][0])
                raise scenario_error(
                    setup.scenario, name, f"it cannot be placed at {start}: something is there"
                )


@cache
def _matches(pattern: str) -> list[str]:
    """As on a server, a pattern may match an id or any of its parts."""
    return [name for name in MODELS if any(fnmatchcase(each, pattern) for each in (name, *name.split(".")))]


@cache
def _mover(model: str) -> Any:
    """A model at rest and in gear, as an episode starts."""
    mover = mover_of(MODELS[model].extent, MODELS[model].handling)
    mover["neutral_s"], mover["brake"], mover["is_placed"] = 0.0, 1.0, False
    return mover
