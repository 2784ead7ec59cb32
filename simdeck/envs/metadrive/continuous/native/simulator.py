"""The native engine of `metadrive`: any number of worlds, stepped in one kernel call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.hazards.stage import Stage, actor_count
from simdeck.driving.physics.bodies import Body
from simdeck.driving.simulator import EpisodeSimulator, Start
from simdeck.driving.world import new_world
from simdeck.envs.metadrive.continuous.native.observation import sensors_of
from simdeck.envs.metadrive.continuous.native.starts import EGO_START_M, Spawns, recent_spawns, spawn_spec
from simdeck.envs.metadrive.continuous.native.step import Episode, Physics, Task, run_episodes
from simdeck.envs.metadrive.continuous.observations import observation_space
from simdeck.envs.metadrive.continuous.options import ContinuousOptions, SteeringOptions
from simdeck.envs.metadrive.continuous.rewards import Ego, rules_of
from simdeck.envs.metadrive.continuous.route_view import observe_routes
from simdeck.envs.metadrive.maps.course import stage_on
from simdeck.envs.metadrive.maps.generate import recent_network
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.kernels import Array, Table, new_table, row_of


class NativeWorld(NamedTuple):
    """What an env on the native engine shows as `simulator`."""

    episode: Any
    map: MapSpec

    @property
    def bodies(self) -> Table[Body]:
        """The controlled cars come first."""
        return self.episode.world.bodies  # type: ignore[no-any-return]

    @property
    def roles(self) -> Any:
        return self.episode.world.cars["role"]

    def network(self) -> Network:
        return recent_network(self.map)


class NativeSimulator(EpisodeSimulator):
    """The native `Simulator` of `metadrive`."""

    def __init__(self, options: ContinuousOptions, count: int) -> None:
        self.egos = self.outcomes = new_table(Ego, count)
        super().__init__(self.egos)
        self._options, self._task, self._no_controls = options, task_of(options), np.zeros((count, 2))
        self._new_ego = self.egos[0].copy()

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        for env, start in starts.items():
            spec = spawn_spec(self._options, start.choice, self._options.random_spawn_lane_index)
            stage = stage_on(recent_network(spec.map), self._options.hazards, EGO_START_M, spec.traffic_seed)
            self.begin(env, NativeWorld(new_episode(spec.map, recent_spawns(spec), stage), spec.map))
            self._new_ego["random_state"] = start.noise_seed
            self.egos[env] = self._new_ego
        self._run(True, self._no_controls, active, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        if self.episodes is not None:
            self._run(False, controls, active, observations)

    def _run(self, starting: bool, controls: Array, active: Mask, observations: Array) -> None:
        run_episodes(self.episodes, starting, active, controls, self._task, self.egos, observations)
        if self._options.observation == "route":
            observe_routes(self.episodes, active, observations)


def new_episode(spec: MapSpec, spawns: Spawns, stage: Stage | None = None) -> Episode:
    """An episode whose bodies have yet to be put down."""
    network = recent_network(spec)
    world = new_world(len(spawns.first) + actor_count(stage), network.lanes, network.roads)
    return Episode(world, *spawns, np.zeros(1, np.int64), stage)


def task_of(options: SteeringOptions) -> Task:
    """The options as kernels read them."""
    physics = row_of(Physics, options, enable_reverse=options.vehicle_config.enable_reverse)
    size = observation_space(options).shape[0] if options.observation == "lidar" else 0
    sensors = sensors_of(options.vehicle_config, size, options.region_m, options.random_agent_model)
    return Task(physics, rules_of(options), *sensors)
