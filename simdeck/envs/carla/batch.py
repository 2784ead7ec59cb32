"""The batch of `carla_multi`. Every env is in one: alone, unless it has one agent and is on `native`."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simdeck.backend import BatchResults
from simdeck.core.batch import InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.core.info_keys import CHOICE
from simdeck.envs.carla.observations import fill_observations
from simdeck.envs.carla.own_functions import AgentFunctions
from simdeck.envs.carla.scenarios.sampling import Draw
from simdeck.envs.carla.world.simulation import open_simulation
from simdeck.kernels import Array


class CarlaBatch:
    """Holds its envs' episodes. `reset` and `step` are for envs with one agent and built-in sensors."""

    def __init__(self, envs: Sequence[Any]) -> None:
        first = envs[0]
        self.count, self.simulation = len(envs), open_simulation(first.options, len(envs))
        self.episodes = self.simulation.episodes
        self.has_scene, self.running = np.zeros(self.count, np.bool_), np.zeros(self.count, np.bool_)
        self.weathers = np.zeros(self.count, object)
        self.functions = {
            name: AgentFunctions(self.simulation.specs[name], functions, self.count)
            for name, functions in first.functions.items()
            if functions
        }
        self._agent = first.possible_agents[0]
        self._row, self._actions = self.episodes.rows[self._agent], first.actions[self._agent]
        self._envs = [weakref.proxy(env) for env in envs]
        for position, env in enumerate(envs):
            env.join(self, position)
        if self.count > 1:
            first.functions[self._agent].warn_if_plain()

    def start(self, draws: Mapping[int, Draw], active: Mask) -> None:
        """Begin the episodes of the active envs, which are the keys of `draws`."""
        self.has_scene[active] = self.running[active] = False
        self.simulation.start(draws, active)
        self.weathers[list(draws)] = [draw.weather for draw in draws.values()]
        self.has_scene[active] = self.running[active] = True

    def reset(self, active: Mask, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> InfoColumns:
        envs = active.nonzero()[0].tolist()
        draws = {env: self._envs[env].draw_start(seeds.get(env), options.get(env)) for env in envs}
        self.start(draws, active)
        own = self.functions.get(self._agent)
        self._observe(active, results, own.after_reset(self.episodes, active) if own else None)
        names = np.zeros(self.count, object)
        maps = np.zeros(self.count, object)
        places = np.zeros((2, self.count, 3))
        for env in envs:
            setup = self.episodes.setups[env]
            names[env], maps[env] = str(setup.scenario.name), setup.scenario.map
            places[:, env] = [place[:3] for place in setup.places[self._agent]]
        facts = {"map": maps, "max_steps": self.episodes.worlds.clocks["max_steps"]}
        choice = {"scenario": names, "weather": self.weathers}
        return self._infos() | {CHOICE: choice, **facts, "start": places[0], "end": places[1]}

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        controls = self._actions.decode_rows(actions, active)
        drivers = self.episodes.worlds.drivers[:, self._row]
        np.copyto(drivers["throttle"], controls[:, 0], where=active)
        np.copyto(drivers["steer"], controls[:, 1], where=active)
        self.simulation.step(active)
        own = self.functions.get(self._agent)
        self._observe(active, results, own.after_step(self.episodes, active) if own else None)
        trips = self.episodes.worlds.trips[:, self._row]
        np.copyto(results.rewards, trips["reward"], where=active)
        np.copyto(results.terminated, trips["terminated"], where=active)
        np.copyto(results.truncated, trips["truncated"], where=active)
        self.running &= ~(trips["terminated"] | trips["truncated"])
        return self._infos()

    def is_running(self, env: int) -> bool:
        return bool(self.running[env])

    def saved(self, env: int) -> Any:
        """An env's episode, for `restore`."""
        return self.simulation.saved(env), [table[env : env + 1].copy() for table in self._kept()]

    def restore(self, env: int, saved: Any) -> None:
        self.simulation.restore(env, saved[0])
        for table, row in zip(self._kept(), saved[1], strict=True):
            table[env : env + 1] = row

    def _kept(self) -> list[Array]:
        own = [table for functions in self.functions.values() for table in functions.kept]
        return [self.has_scene, self.running, self.weathers, *own]

    def _observe(self, active: Mask, results: BatchResults, features: Array | None) -> None:
        observations, sensors = results.observations, self.simulation.blank_sensors[self._agent]
        fill_observations(self.episodes, self._row, sensors, active, observations)
        if features is not None:
            observations["features"][active] = features

    def _infos(self) -> dict[str, Any]:
        own = self.functions.get(self._agent)
        costs = own.costs if own else {}
        return self.episodes.measurements(self._row) | self.episodes.hazard_counts() | costs
