"""The `metadrive` engine: MetaDrive's own env, made to start any scenario from a clean slate."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from typing import Any, NoReturn, Self
from unittest.mock import patch

import numpy as np
from metadrive.constants import TerrainProperty
from metadrive.engine.core.collision_callback import collision_callback
from metadrive.manager.base_manager import BaseManager
from metadrive.manager.pg_map_manager import PGMapManager
from metadrive.utils.config import Config
from panda3d.core import PythonCallbackObject, TransformState

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import Body
from simdeck.driving.simulator import Poses, Start, write_poses
from simdeck.driving.surroundings import POSE_FIELDS
from simdeck.driving.world import CONTROLLED
from simdeck.envs.metadrive.continuous.observations import Observation, add_noise
from simdeck.envs.metadrive.continuous.options import RAY_SENSORS, ContinuousOptions, SteeringOptions
from simdeck.envs.metadrive.continuous.rewards import Ego, judge, rules_of
from simdeck.envs.metadrive.continuous.route_view import observe_route
from simdeck.envs.metadrive.engines.guard import release_engine, renew_physics, start_engine
from simdeck.envs.metadrive.engines.managers import MapManager, ReverseLimiter, TrafficManager
from simdeck.envs.metadrive.engines.scene import SOLID, bodies_of, role_of, route_world
from simdeck.envs.metadrive.maps.from_metadrive import read_network
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M, Choice
from simdeck.errors import SimulatorError
from simdeck.kernels import Array, Table, new_table

# The options that shape the scene. Actions, rewards, endings and seeds are simdeck's work on both engines.
_PASSED_ON = {
    *("random_lane_num", "random_lane_width", "accident_prob", "log_level"),
    *("traffic_density", "traffic_mode", "need_inverse_traffic"),
    *("random_agent_model", "decision_repeat", "physics_world_step_size"),
}
_PLAIN = {bool, int, float, str, type(None), type}
_FLAGS = ("crash_vehicle", "crash_object", "crash_building", "crash_sidewalk")
_FLAGS_OF_PLACE = ("on_lane", "out_of_route", "on_broken_line")


class StockEnv:
    """Runs one of MetaDrive's envs, which is `stock`, on behalf of `owner`."""

    def __init__(
        self, owner: object, options: SteeringOptions, env_class: str, config: dict[str, Any]
    ) -> None:
        self._options, self._env_class, self._config = options, env_class, config
        self._choice = Choice(0, 0)
        self._owner = weakref.ref(owner)
        self.stock: Any = None
        self._start()

    def network(self) -> Network:
        return read_network(self.stock.current_map, self._choice.map_seed)

    @property
    def bodies(self) -> Table[Body]:
        """A copy of the scene, with the controlled cars first."""
        return bodies_of(self._objects())

    @property
    def roles(self) -> Array:
        agents = list(self.stock.agents.values())
        return np.array(
            [CONTROLLED if each in agents else role_of(each) for each in self._objects()], np.int32
        )

    def poses(self, active: Mask) -> Poses:
        bodies = self.bodies
        poses = np.empty((1, len(bodies), len(POSE_FIELDS)))
        write_poses(bodies, poses[0])
        return poses, np.array([len(bodies)])

    def world(self, world: int) -> Self:
        return self

    def saved(self, world: int) -> NoReturn:
        self.__reduce__()

    def restore(self, world: int, saved: Any) -> NoReturn:
        self.__reduce__()

    def close(self) -> None:
        if self.stock is not None:
            self.stock = None
            release_engine()

    def __reduce__(self) -> NoReturn:
        raise SimulatorError(
            "an env on the metadrive engine cannot be copied or pickled, as MetaDrive runs once in a "
            "process; use engine: native, or make another env from the same config"
        )

    def _controlled(self) -> Sequence[Any]:
        """The vehicle of each agent, or None."""
        return [self.stock.agent]

    def _start(self) -> None:
        self.stock = start_engine(self._owner(), self._config, self._env_class)
        self._mend(self.stock.engine)
        self.stock.engine.map_manager.maps.clear()
        # Managers reset in order of priority, after the last scene has been cleared away.
        first_manager = BaseManager()
        first_manager.PRIORITY, first_manager.reset = -1, self._clean_slate
        self.stock.engine.register_manager("clean_slate", first_manager)

    def _mend(self, engine: Any) -> None:
        options = self._options
        # MetaDrive's config allows 2048 at most, for the sake of a 3D terrain that is not drawn here.
        TerrainProperty.map_region_size = options.region_m
        if type(engine.map_manager) is PGMapManager:  # The other scenes have maps of their own.
            engine.update_manager("map_manager", MapManager(options.mend_ramps))
        if options.mend_spawns:
            engine.update_manager("traffic_manager", TrafficManager())
        if options.mend_reverse and options.vehicle_config.enable_reverse:
            engine.register_manager("reverse_limiter", ReverseLimiter())

    def _reset_stock(self, choice: Choice) -> Any:
        if self.stock is None:
            self._start()
        self._choice = choice
        # MetaDrive takes only seeds in its range, so its range is moved to this one.
        self.stock.config["start_seed"] = self.stock.start_index = choice.map_seed
        with quick_copies():
            return self.stock.reset(seed=choice.map_seed)

    def _objects(self) -> list[Any]:
        return self._with_others(self._controlled())

    def _with_others(self, first: Sequence[Any]) -> list[Any]:
        objects = self.stock.engine.get_objects(lambda each: isinstance(each, SOLID)).values()
        return [*first, *(each for each in objects if each not in first)]

    def _observe_routes(self, observers: dict[int, Any], observations: Array) -> None:
        """Write the observation `route` of these vehicles, which are given by row."""
        bodies = bodies_of(self._with_others([observers.get(row) for row in range(len(observations))]))
        for row, vehicle in observers.items():
            observe_route(route_world(bodies, row, vehicle.navigation), row, observations[row])

    def _with_noise(self, stock_observation: Any, ego: Any, after_lidar: int = 0) -> Observation:
        observation, lidar = np.array(stock_observation, np.float32), self._options.vehicle_config.lidar
        if lidar.is_noisy:
            ranges = observation[-lidar.rays - after_lidar :][: lidar.rays]
            add_noise(ranges, ego, lidar.gaussian_noise, lidar.dropout_prob)
        return observation

    def _clean_slate(self) -> None:
        engine = self.stock.engine
        self._keep_recent_maps(engine.map_manager.maps)
        # The lidar keeps its search volumes in the static world from one episode to the next.
        detectors = [each.node() for each in engine.get_sensor("lidar").broad_detectors.values()]
        for detector in detectors:
            engine.physics_world.static_world.remove(detector)
        renew_physics(engine)
        for detector in detectors:
            engine.physics_world.static_world.attach(detector)
        engine.physics_world.dynamic_world.set_contact_added_callback(
            PythonCallbackObject(collision_callback)
        )
        engine.traffic_manager.seed(self._choice.traffic_seed)

    def _keep_recent_maps(self, maps: dict[int, Any]) -> None:
        """Keep MetaDrive's maps in order of use. It builds the one whose entry is None."""
        maps[self._choice.map_seed] = maps.pop(self._choice.map_seed, None)
        while len(maps) > self._options.max_stored_maps:
            if (oldest := maps.pop(next(iter(maps)))) is not None:
                oldest.destroy()


class StockSimulator(StockEnv):
    """The real engine of `metadrive`, which runs `MetaDriveEnv`."""

    def __init__(self, owner: object, options: ContinuousOptions) -> None:
        config = stock_config(options) | options.model_dump(include={"random_spawn_lane_index"})
        super().__init__(owner, options, "MetaDriveEnv", config | {"map_config": map_config(options)})
        self._rules = rules_of(options)[0]
        self.egos = self.outcomes = new_table(Ego)
        self.ego = self.egos[0]

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        observation, info = self._reset_stock(starts[0].choice)
        self.egos[:] = new_table(Ego)
        self.ego["random_state"] = starts[0].noise_seed
        self._finish(observation, info, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        observation, *_, info = self.stock.step(controls[0].tolist())
        TransformState.garbage_collect()
        self.ego["steps"] += 1
        self._finish(observation, info, observations)

    def _finish(self, stock_observation: Any, info: dict[str, Any], observations: Array) -> None:
        measure(self.ego, self.stock.agent)
        self.ego["arrive_dest"] = info["arrive_dest"]
        judge(self.ego, self._rules)
        if self._options.observation == "route":
            self._observe_routes({0: self.stock.agent}, observations)
        else:
            observations[0, : len(stock_observation)] = self._with_noise(stock_observation, self.ego)


def measure(ego: Any, car: Any) -> None:
    """Fill in what a row of `Ego` says of the place, speed and contacts of one of MetaDrive's vehicles."""
    position, route_lanes = car.position, car.navigation.current_ref_lanes
    for flag in (*_FLAGS, *_FLAGS_OF_PLACE):
        ego[flag] = getattr(car, flag)
    ego["on_solid_line"] = car.on_yellow_continuous_line or car.on_white_continuous_line
    ego["route_completion"] = car.navigation.route_completion
    ego["speed_kmh"], ego["distance_m"] = car.speed_km_h, car.navigation.travelled_length
    ego["lane"], ego["lane_width_m"] = car.lane_index[-1], car.lane.width
    ego["lateral_m"] = car.lane.local_coordinates(position)[1]
    lane = car.lane if car.lane in route_lanes else route_lanes[0]
    along_m, ego["route_lateral_m"] = lane.local_coordinates(position)
    ego["progress_m"] = along_m - lane.local_coordinates(car.last_position)[0]


def quick_copies() -> AbstractContextManager[Any]:
    """While it lasts, MetaDrive makes a car in half the time."""
    return patch.object(Config, "__deepcopy__", _copy_config, create=True)


def _copy_config(config: Any, memo: dict[int, Any]) -> Any:
    """What `deepcopy` would make, without its work on plain values."""

    def copied(values: dict[str, Any]) -> dict[str, Any]:
        return {key: each if type(each) in _PLAIN else deepcopy(each, memo) for key, each in values.items()}

    twin, attributes = object.__new__(Config), vars(config).copy()
    entries = attributes.pop("_config")
    vars(twin).update(copied(attributes), _config=None if entries is None else copied(entries))
    return twin


def stock_config(options: SteeringOptions) -> dict[str, Any]:
    """The traffic, cars and sensors, as MetaDrive's config has them."""
    car, casts_rays = options.vehicle_config, options.observation == "lidar"
    vehicle_config = {
        name: {"num_lasers": sensor.rays * casts_rays, "distance": sensor.distance}
        for name in RAY_SENSORS
        for sensor in [getattr(car, name)]
    }
    vehicle_config["lidar"] |= car.lidar.model_dump(include={"num_others", "add_others_navi"})
    return options.model_dump(include=_PASSED_ON) | {
        "vehicle_config": vehicle_config | car.model_dump(include={"vehicle_model", "enable_reverse"}),
    }


def map_config(options: SteeringOptions) -> dict[str, Any]:
    """A procedural map, as MetaDrive's config has it."""
    return {
        "type": "block_num" if isinstance(options.map, int) else "block_sequence",
        "config": options.map,
        "lane_num": options.lane_num or DEFAULT_LANE_NUM,
        "lane_width": options.lane_width or DEFAULT_LANE_WIDTH_M,
    }
