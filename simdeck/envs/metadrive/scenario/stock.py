"""The real engine of `metadrive_scenario`: ScenarioEnv, which is handed each scene and never opens a file."""

import math
from collections.abc import Mapping
from typing import Any

from metadrive.envs import BaseEnv, ScenarioEnv
from metadrive.manager.scenario_curriculum_manager import ScenarioCurriculumManager
from metadrive.manager.scenario_data_manager import ScenarioOnlineDataManager
from metadrive.manager.scenario_light_manager import ScenarioLightManager
from metadrive.manager.scenario_map_manager import ScenarioMapManager
from metadrive.manager.scenario_traffic_manager import ScenarioTrafficManager
from metadrive.scenario import ScenarioDescription
from panda3d.core import TransformState

from simdeck.core.batch import Mask
from simdeck.driving.simulator import Start
from simdeck.driving.traffic.replay import Casting
from simdeck.driving.world import EGO
from simdeck.envs.metadrive.engines.stock import StockEnv, quick_copies, vehicle_config
from simdeck.envs.metadrive.scenario.checkpoints import write_checkpoints
from simdeck.envs.metadrive.scenario.dataset import Dataset
from simdeck.envs.metadrive.scenario.description import read_description
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.envs.metadrive.scenario.recording import played_part
from simdeck.envs.metadrive.scenario.rules import ScenarioEgo, advise, judge_on_path, scenario_rules
from simdeck.kernels import Array, new_table

# The options that shape the scene. Actions, rewards and endings are simdeck's work on both engines.
_PASSED_ON = {
    *Casting.__annotations__,
    "no_traffic",
    "no_light",
    "map_region_size",
    "max_lateral_dist",
    "log_level",
}


class _HandedScenes(ScenarioEnv):  # type: ignore[misc]
    """ScenarioEnv without the manager that would unpickle a dataset."""

    def setup_engine(self) -> None:
        BaseEnv.setup_engine(self)
        self.engine.register_manager("data_manager", ScenarioOnlineDataManager())
        self.engine.register_manager("map_manager", ScenarioMapManager())
        if not self.config["no_traffic"]:
            self.engine.register_manager("traffic_manager", ScenarioTrafficManager())
        if not self.config["no_light"]:
            self.engine.register_manager("light_manager", ScenarioLightManager())
        self.engine.register_manager("curriculum_manager", ScenarioCurriculumManager())


class StockScenes(StockEnv):
    """The real `Simulator` of `metadrive_scenario`. The checkpoints are observed from `path_at` on."""

    _options: ScenarioOptions

    def __init__(self, owner: object, options: ScenarioOptions, dataset: Dataset, path_at: int) -> None:
        config = options.model_dump(include=_PASSED_ON)
        config["vehicle_config"] = vehicle_config(options.vehicle_config)
        fixed = {"num_scenarios": 1, "force_destroy": False, "need_lane_localization": False}
        super().__init__(owner, options, _HandedScenes, config | fixed)
        self._dataset, self._rules = dataset, scenario_rules(options)[0]
        self._path_at = path_at
        self.egos = self.outcomes = new_table(ScenarioEgo)

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        (scene,), noise_seed = starts[0]
        self._recording = played_part(self._dataset.recording(scene), self._options)
        description = ScenarioDescription(read_description(self._dataset.path(scene)))
        if self.stock is None:
            self._start()
        # MetaDrive takes only scenes in its range, so its range is moved to this one.
        self._seed = self.stock.config["start_scenario_index"] = self.stock.start_index = scene
        self.stock.engine.map_manager.start_scenario_index = scene
        self.stock.engine.data_manager._scenario = description
        with quick_copies():
            observation, _ = self.stock.reset(seed=scene)
        self.egos[:] = new_table(ScenarioEgo, random_state=noise_seed, parked=self._recording.is_parked)
        self._finish(observation, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        with quick_copies():
            observation, *_ = self.stock.step(controls[0].tolist())
        TransformState.garbage_collect()
        self.egos["steps"] += 1
        self._finish(observation, observations)

    def _finish(self, observation: Any, observations: Array) -> None:
        car, ego, bodies = self.stock.agent, self.egos[0], self.bodies
        for flag in ("crash_vehicle", "crash_object", "crash_human"):
            ego[flag] = getattr(car, flag)
        ego["on_solid_line"] = car.on_yellow_continuous_line or car.on_white_continuous_line
        bodies["front_axle_m"], bodies["rear_axle_m"] = car.FRONT_WHEELBASE, car.REAR_WHEELBASE
        judge_on_path(ego, bodies[EGO], float(car.steering), self._recording, self._rules)
        advise(ego, bodies, math.radians(car.max_steering), self._recording)
        observations[0, : len(observation)] = self._with_noise(observation, ego)
        if self._options.checkpoint_sides:
            bodies[["shown_qw", "shown_qx", "shown_qy", "shown_qz"]][EGO] = tuple(car.origin.getQuat())
            path_part = observations[0, self._path_at :]
            write_checkpoints(bodies[EGO], self._recording.route, ego["distance_m"], True, path_part)

    def _stored_maps(self) -> Any:
        return self.stock.engine.map_manager._stored_maps
