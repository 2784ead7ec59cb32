"""The native engine's side of one env, and the batch that steps many in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.core.batch import BatchResults
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.native.lanes import recent_map
from simdeck.envs.metadrive.continuous.native.rays import directions
from simdeck.envs.metadrive.continuous.native.scenes import Scene, recent_scene, scene_spec
from simdeck.envs.metadrive.continuous.native.step import run_worlds
from simdeck.envs.metadrive.continuous.native.tables import CONTROLLED, GONE, PARKED, SETTINGS, Worlds
from simdeck.envs.metadrive.continuous.observations import Observation, observation_size
from simdeck.envs.metadrive.continuous.options import ContinuousOptions, SteeringOptions
from simdeck.envs.metadrive.continuous.render import Outline
from simdeck.envs.metadrive.continuous.rewards import INFO_KEYS, rules_of
from simdeck.envs.metadrive.maps.network import Network, Row, Table
from simdeck.envs.metadrive.seeding import Choice, MapSpec

ALONE, _NO_CONTROLS = np.ones(1, np.bool_), np.zeros((1, 2))


class NativeWorld:
    """One world in a set of tables. They are its own until a batch moves it into shared ones."""

    def __init__(self, options: SteeringOptions, worlds: Worlds) -> None:
        self._size = observation_size(options)
        car = options.vehicle_config
        rays = [directions(sensor.rays) for sensor in (car.lidar, car.side_detector, car.lane_line_detector)]
        self.constants = _settings(options), rules_of(options), np.concatenate(rays)
        self._worlds, self._world = worlds, 0
        self._map = scene_spec(options, Choice(options.start_seed, 0)).map

    @property
    def bodies(self) -> Table:
        """The scene's rows of `physics.bodies.BODY`, the controlled cars first."""
        tables = self._worlds.tables
        return tables.bodies[self._world, : tables.headers["body_count"][self._world]]

    def network(self) -> Network:
        return recent_map(self._map).network

    def outlines(self) -> list[Outline]:
        shapes = self.bodies[["shown_x", "shown_y", "shown_heading", "length_m", "width_m"]].tolist()
        roles = self._worlds.tables.cars["role"][self._world].tolist()
        pairs = zip(shapes, roles, strict=False)
        return [
            Outline._make((*shape, role == PARKED, role == CONTROLLED))
            for shape, role in pairs
            if role != GONE
        ]

    def close(self) -> None:
        """It holds nothing but memory."""

    def move_to(self, worlds: Worlds, world: int) -> None:
        worlds.copy_world(world, self._worlds, self._world)
        self._worlds, self._world = worlds, world

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes this world alone, and none of the rest of its batch."""
        alone = type(self._worlds)(1, self._worlds.tables.egos.shape[1])
        alone.copy_world(0, self._worlds, self._world)
        return vars(self) | {"_worlds": alone, "_world": 0}

    def _load(self, spec: MapSpec, scene: Scene) -> None:
        self._map = spec
        self._worlds.load(self._world, *scene, *recent_map(spec)[1:])


class NativeSimulator(NativeWorld):
    """The native engine of `metadrive`."""

    def __init__(self, options: ContinuousOptions) -> None:
        super().__init__(options, Worlds(1))
        self._options = options

    @property
    def ego(self) -> Row:
        return self._worlds.tables.egos[self._world, 0]

    def reset(self, choice: Choice, noise_seed: int) -> Observation:
        spec = scene_spec(self._options, choice, self._options.random_spawn_lane_index)
        self._load(spec.map, recent_scene(spec))
        self.ego["random_state"] = noise_seed
        return self._run(True, _NO_CONTROLS)

    def step(self, controls: NDArray[np.float64]) -> Observation:
        return self._run(False, controls)

    def _run(self, starting: bool, controls: NDArray[np.float64]) -> Observation:
        observations = np.empty((1, self._size), np.float32)
        run_worlds(
            starting, self._world, ALONE, controls, observations, *self.constants, *self._worlds.tables
        )
        observation: Observation = observations[0]
        return observation


class NativeBatch:
    """Steps native `metadrive` envs in one kernel call. See `simdeck.backend.Batch`."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._worlds, self._actions = Worlds(len(envs)), Actions(envs[0].options)
        self._constants: tuple[Table, Table, Table] = envs[0].simulator.constants
        for world, env in enumerate(envs):
            env.simulator.move_to(self._worlds, world)
        egos = self._worlds.tables.egos[:, 0]
        self._infos = {key: egos[key] for key in INFO_KEYS}
        self._rewards, self._terminated, self._truncated = (
            egos["reward"],
            egos["terminated"],
            egos["truncated"],
        )

    def step(
        self, actions: Any, active: NDArray[np.bool_], results: BatchResults
    ) -> Mapping[str, NDArray[Any]]:
        controls = self._actions.batch_controls(actions, active)
        run_worlds(False, 0, active, controls, results.observations, *self._constants, *self._worlds.tables)
        np.copyto(results.rewards, self._rewards, where=active)
        np.copyto(results.terminated, self._terminated, where=active)
        np.copyto(results.truncated, self._truncated, where=active)
        return self._infos


def _settings(options: SteeringOptions) -> Table:
    car, settings = options.vehicle_config, np.zeros(1, SETTINGS)
    settings["frame_s"], settings["frames"] = options.physics_world_step_size, options.decision_repeat
    settings["shows_size"], settings["enable_reverse"] = options.random_agent_model, car.enable_reverse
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
