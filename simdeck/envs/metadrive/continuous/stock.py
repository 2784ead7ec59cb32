"""MetaDrive's own env, made to start any scenario from a clean slate."""

from typing import Any

import numpy as np
from metadrive.component.static_object.traffic_object import TrafficObject
from metadrive.component.vehicle.base_vehicle import BaseVehicle
from metadrive.engine.core.collision_callback import collision_callback
from metadrive.manager.base_manager import BaseManager
from panda3d.core import PythonCallbackObject, TransformState

from simdeck.envs.metadrive.engines.guard import renew_physics
from simdeck.envs.metadrive.maps.from_metadrive import bounded_search, read_network
from simdeck.envs.metadrive.maps.markings import lane_markings
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.envs.metadrive.render import Image, TopDownView
from simdeck.envs.metadrive.seeding import Choice
from simdeck.envs.metadrive.traffic.tracking import AWAKE, CAR, PARKED

_OUTCOMES = ("arrive_dest", "out_of_road", "crash_vehicle", "crash_object", "crash_building")


class StockEnv:
    def __init__(self, env: Any) -> None:
        self._env = env
        self._choice = Choice(0, 0)
        self._view: TopDownView | None = None
        # Managers reset in order of priority, after the last scene has been cleared away.
        first_manager = BaseManager()
        first_manager.PRIORITY, first_manager.reset = -1, self._clean_slate
        env.engine.register_manager("clean_slate", first_manager)

    def reset(self, choice: Choice) -> tuple[Any, dict[str, Any]]:
        env = self._env
        self._choice, self._view = choice, None
        # MetaDrive takes only seeds in its range, so its range is moved to this one.
        env.config["start_seed"] = env.start_index = choice.map_seed
        with bounded_search(env.config["map_config"]["config"], choice.map_seed):
            observation, info = env.reset(seed=choice.map_seed)
        return observation, info

    def step(self, action: list[float]) -> Any:
        result = self._env.step(action)
        TransformState.garbage_collect()
        return result

    def measure(self, info: dict[str, Any]) -> Measurements:
        ego = self._env.agent
        return Measurements(
            speed_kmh=float(ego.speed_km_h),
            distance_m=float(ego.navigation.travelled_length),
            lane=int(ego.lane_index[-1]),
            lateral_m=float(ego.lane.local_coordinates(ego.position)[1]),
            lane_width_m=float(ego.lane.width),
            **{outcome: bool(info[outcome]) for outcome in _OUTCOMES},
        )

    def picture(self) -> Image:
        env = self._env
        if self._view is None:
            network = read_network(env.current_map, self._choice.map_seed)
            self._view = TopDownView(network, lane_markings(network))
        objects = env.engine.get_objects(lambda each: isinstance(each, BaseVehicle | TrafficObject)).values()
        cars = np.zeros(len(objects), CAR)
        for row, each in zip(cars, sorted(objects, key=lambda each: each is not env.agent), strict=True):
            (row["x"], row["y"]), row["heading"] = each.position, each.heading_theta
            row["length_m"], row["width_m"] = each.top_down_length, each.top_down_width
            row["wake_road"] = AWAKE if isinstance(each, BaseVehicle) and not each.break_down else PARKED
        self._view.remember(cars)
        return self._view.picture()

    def _clean_slate(self) -> None:
        engine = self._env.engine
        if self._choice.map_seed not in engine.map_manager.maps:
            engine.map_manager.clear_stored_maps()  # One takes 9 MB, so only the last is kept.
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
