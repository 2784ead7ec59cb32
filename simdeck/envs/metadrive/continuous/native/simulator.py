"""The native engine of `metadrive`: any number of worlds in one set of tables, stepped in one kernel call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.batch import Start
from simdeck.envs.metadrive.continuous.native.lanes import recent_map
from simdeck.envs.metadrive.continuous.native.rays import directions
from simdeck.envs.metadrive.continuous.native.scenes import Scene, recent_scene, scene_spec
from simdeck.envs.metadrive.continuous.native.step import poses_of, run_worlds
from simdeck.envs.metadrive.continuous.native.tables import CONTROLLED, GONE, PARKED, SETTINGS, Worlds
from simdeck.envs.metadrive.continuous.observations import observation_space
from simdeck.envs.metadrive.continuous.options import ContinuousOptions, SteeringOptions
from simdeck.envs.metadrive.continuous.render import Outline
from simdeck.envs.metadrive.continuous.rewards import rules_of
from simdeck.envs.metadrive.continuous.route_view import observe_routes
from simdeck.envs.metadrive.maps.network import Network, Row, Table
from simdeck.envs.metadrive.measurements import Poses
from simdeck.envs.metadrive.physics.bodies import CAR
from simdeck.envs.metadrive.seeding import Choice, MapSpec


class NativeWorld(NamedTuple):
    """One env's view of the tables."""

    worlds: Worlds
    world: int
    maps: list[MapSpec]

    @property
    def bodies(self) -> Table:
        """The scene's rows of `physics.bodies.BODY`, the controlled cars first."""
        tables = self.worlds.tables
        return tables.bodies[self.world, : tables.headers["body_count"][self.world]]

    @property
    def ego(self) -> Row:
        """The first controlled car's row of `rewards.EGO`."""
        return self.worlds.tables.egos[self.world, 0]

    def network(self) -> Network:
        return recent_map(self.maps[self.world]).network

    def outlines(self) -> list[Outline]:
        bodies = self.bodies
        shapes = bodies[["shown_x", "shown_y", "shown_heading", "length_m", "width_m"]].tolist()
        forwards = bodies["vx"] * bodies["shown_forward_x"] + bodies["vy"] * bodies["shown_forward_y"]
        speeds = np.where(bodies["kind"] == CAR, forwards, 0.0).tolist()
        roles = self.worlds.tables.cars["role"][self.world].tolist()
        return [
            Outline._make((*shape, role == PARKED, role == CONTROLLED, speed_m_s))
            for shape, role, speed_m_s in zip(shapes, roles, speeds, strict=False)
            if role != GONE
        ]


class NativeWorlds:
    """What the native `Simulator` of one car and that of many have in common."""

    def __init__(self, options: SteeringOptions, worlds: Worlds) -> None:
        car = options.vehicle_config
        rays = [directions(sensor.rays) for sensor in (car.lidar, car.side_detector, car.lane_line_detector)]
        self._constants = _settings(options), rules_of(options), np.concatenate(rays)
        self._worlds, self.egos = worlds, worlds.tables.egos.ravel()
        self._observes_routes = options.observation == "route"
        self._no_controls = np.zeros((len(self.egos), 2))
        self._maps = [scene_spec(options, Choice(options.start_seed, 0)).map] * len(worlds.tables.egos)

    def poses(self, active: Mask) -> Poses:
        tables = self._worlds.tables
        return poses_of(active, tables.headers, tables.bodies)

    def world(self, world: int) -> NativeWorld:
        return NativeWorld(self._worlds, world, self._maps)

    def saved(self, world: int) -> Any:
        return self._maps[world], self._worlds.saved(world)

    def restore(self, world: int, saved: Any) -> None:
        self._maps[world], tables = saved
        self._worlds.restore(world, tables)

    def close(self) -> None:
        """It holds nothing but memory."""

    def _observe_routes(self, observers: Mask, observations: Table) -> None:
        tables = self._worlds.tables
        observe_routes(
            observers, tables.headers, tables.bodies, tables.cars, tables.lanes, tables.roads, observations
        )

    def _load(self, world: int, spec: MapSpec, scene: Scene) -> None:
        self._worlds.load(world, *scene, *recent_map(spec)[1:])
        self._maps[world] = spec


class NativeSimulator(NativeWorlds):
    """The native `Simulator` of `metadrive`."""

    def __init__(self, options: ContinuousOptions, count: int) -> None:
        super().__init__(options, Worlds(count))
        self._options, self.outcomes = options, self.egos

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Table) -> None:
        for world, start in starts.items():
            spec = scene_spec(self._options, start.choice, self._options.random_spawn_lane_index)
            self._load(world, spec.map, recent_scene(spec))
        self.egos["random_state"][list(starts)] = [start.noise_seed for start in starts.values()]
        self._run(True, self._no_controls, active, observations)

    def step(self, controls: Table, active: Mask, observations: Table) -> None:
        self._run(False, controls, active, observations)

    def _run(self, starting: bool, controls: Table, active: Mask, observations: Table) -> None:
        run_worlds(starting, active, controls, observations, *self._constants, *self._worlds.tables)
        if self._observes_routes:
            self._observe_routes(active, observations)


def _settings(options: SteeringOptions) -> Table:
    car, settings = options.vehicle_config, np.zeros(1, SETTINGS)
    settings["frame_s"], settings["frames"] = options.physics_world_step_size, options.decision_repeat
    settings["shows_size"], settings["enable_reverse"] = options.random_agent_model, car.enable_reverse
    if options.observation == "lidar":
        settings["observation_size"] = observation_space(options).shape[0]
    settings["mend_reverse"] = options.mend_reverse
    for name, sensor in (
        ("lidar", car.lidar),
        ("side", car.side_detector),
        ("lane_line", car.lane_line_detector),
    ):
        settings[f"{name}_rays"], settings[f"{name}_m"] = sensor.rays, sensor.distance
    for name in ("gaussian_noise", "dropout_prob", "num_others", "add_others_navi"):
        settings[name] = getattr(car.lidar, name)
    return settings
