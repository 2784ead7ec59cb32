"""The real engine of the envs on procedural maps."""

from collections.abc import Callable, Mapping
from typing import Any

from metadrive.constants import TerrainProperty
from metadrive.manager.pg_map_manager import PGMapManager
from panda3d.core import TransformState

from simdeck.core.batch import Mask
from simdeck.driving.physics.bodies import Body
from simdeck.driving.simulator import Start
from simdeck.envs.metadrive.continuous.options import ContinuousOptions, SteeringOptions
from simdeck.envs.metadrive.continuous.rewards import Ego, judge, rules_of
from simdeck.envs.metadrive.continuous.route_view import observe_route
from simdeck.envs.metadrive.engines.managers import MapManager, ThrottleLimiter, TrafficManager
from simdeck.envs.metadrive.engines.scene import bodies_of, route_world
from simdeck.envs.metadrive.engines.stock import StockEnv, quick_copies, vehicle_config
from simdeck.envs.metadrive.maps.from_metadrive import read_network
from simdeck.envs.metadrive.maps.network import Network
from simdeck.envs.metadrive.seeding import DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M, Choice
from simdeck.kernels import Array, new_table

# The options that shape the scene. Actions, rewards, endings and seeds are simdeck's work on both engines.
_PASSED_ON = {
    *("random_lane_num", "random_lane_width", "accident_prob", "log_level"),
    *("traffic_density", "traffic_mode", "need_inverse_traffic"),
    *("random_agent_model", "decision_repeat", "physics_world_step_size"),
}
_FLAGS = ("crash_vehicle", "crash_object", "crash_building", "crash_sidewalk")
_FLAGS_OF_PLACE = ("on_lane", "out_of_route", "on_broken_line")


class ProceduralStockEnv(StockEnv):
    """Runs one of MetaDrive's envs whose maps come from seeds."""

    _options: SteeringOptions

    def network(self) -> Network:
        return read_network(self.stock.current_map, self._seed)

    def _mend(self, engine: Any) -> None:
        options = self._options
        # MetaDrive's config allows 2048 at most, for the sake of a 3D terrain that is not drawn here.
        TerrainProperty.map_region_size = options.region_m
        if type(engine.map_manager) is PGMapManager:  # The other scenes have maps of their own.
            engine.update_manager("map_manager", MapManager(options.mend_ramps))
        if options.mend_spawns:
            engine.update_manager("traffic_manager", TrafficManager())
        super()._mend(engine)

    def _reset_stock(self, choice: Choice) -> Any:
        if self.stock is None:
            self._start()
        self._choice, self._seed = choice, choice.map_seed
        # MetaDrive takes only seeds in its range, so its range is moved to this one.
        self.stock.config["start_seed"] = self.stock.start_index = choice.map_seed
        with quick_copies():
            return self.stock.reset(seed=choice.map_seed)

    def _observe_routes(self, observers: dict[int, Any], observations: Array) -> None:
        """Write the observation `route` of these vehicles, which are given by row."""
        bodies = bodies_of(self._with_others([observers.get(row) for row in range(len(observations))]))
        for row, vehicle in observers.items():
            observe_route(route_world(bodies, row, vehicle.navigation), row, observations[row])

    def _stored_maps(self) -> Any:
        return self.stock.engine.map_manager.maps

    def _clean_slate(self) -> None:
        super()._clean_slate()
        self.stock.engine.traffic_manager.seed(self._choice.traffic_seed)


class StockSimulator(ProceduralStockEnv):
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

    def limit_traffic(self, most_throttle: Callable[[Body], float]) -> None:
        """From now on, keep each traffic car's throttle under what this function gives for its body."""
        if "throttle_limiter" not in self.stock.engine.managers:
            self.stock.engine.register_manager("throttle_limiter", ThrottleLimiter(most_throttle))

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


def stock_config(options: SteeringOptions) -> dict[str, Any]:
    """The traffic, cars and sensors, as MetaDrive's config has them."""
    car = vehicle_config(options.vehicle_config, casts_rays=options.observation == "lidar")
    return options.model_dump(include=_PASSED_ON) | {"vehicle_config": car}


def map_config(options: SteeringOptions) -> dict[str, Any]:
    """A procedural map, as MetaDrive's config has it."""
    return {
        "type": "block_num" if isinstance(options.map, int) else "block_sequence",
        "config": options.map,
        "lane_num": options.lane_num or DEFAULT_LANE_NUM,
        "lane_width": options.lane_width or DEFAULT_LANE_WIDTH_M,
    }
