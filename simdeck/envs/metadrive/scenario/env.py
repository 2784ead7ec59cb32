"""`metadrive_scenario`: recorded scenes, on MetaDrive's ScenarioEnv or on the native engine."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from simdeck.core.entries import declare_entries
from simdeck.driving.drawing.picture import GREEN, RED, YELLOW, Painter, stop_bars
from simdeck.driving.member import METADATA, OneCarEnv
from simdeck.driving.simulator import Simulator, Start
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.batch import ContinuousBatch
from simdeck.envs.metadrive.continuous.observations import lidar_entries
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.options import MAX_SEED
from simdeck.envs.metadrive.scenario.checkpoints import path_entries
from simdeck.envs.metadrive.scenario.dataset import open_dataset, scene_in_turn
from simdeck.envs.metadrive.scenario.description import read_description
from simdeck.envs.metadrive.scenario.native import NativeScenes
from simdeck.envs.metadrive.scenario.options import ScenarioOptions
from simdeck.envs.metadrive.scenario.record import RECORD
from simdeck.envs.metadrive.scenario.recording import CAUTION, GO, STOP, played_part, scene_layers
from simdeck.envs.metadrive.scenario.rules import SCENARIO_INFO_KEYS
from simdeck.envs.metadrive.seeding import whole_numbers
from simdeck.kernels import Array

_MOST_DRAWS = 100
_LIGHT_COLOURS = {GO: GREEN, CAUTION: YELLOW, STOP: RED}


class SceneChoice(NamedTuple):
    """What fixes an episode. It is the options of `reset`."""

    scenario: int


class HazardChoice(NamedTuple):
    """What fixes an episode that has hazards."""

    scenario: int
    hazard_seed: int


class ScenarioBatch(ContinuousBatch):
    """Egos in recorded scenes."""

    def _open(self, env: Any, count: int) -> Simulator:
        if env.options.engine == "native":
            return NativeScenes(env.options, env.dataset, count, len(env.entries))
        import_metadrive()
        from simdeck.envs.metadrive.scenario.stock import StockScenes

        path_at = [each.name for each in env.entries].index("path0_ahead")
        return StockScenes(env, env.options, env.dataset, path_at)


class MetaDriveScenarioEnv(OneCarEnv):
    """MetaDrive's `ScenarioEnv`: follow the path that a car took in a log, among the logged road users.

    The action is steering (positive to the left) and throttle (negative brakes), each from -1 to 1.
    `reset(options={"scenario": k})` plays scene k of the dataset.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> env = MetaDriveScenarioEnv(engine="native", data_directory="waymo")  # doctest: +SKIP
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10, **METADATA}
    batch_type = ScenarioBatch

    def __init__(
        self, options: ScenarioOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = options = ScenarioOptions.parse(options, **keywords)
        RECORD.engine(options).require()
        self.dataset = open_dataset(options.data_directory)
        self._scenes, self._turn, self._scene = options.scenes(len(self.dataset)), 0, 0
        self._choice_type = HazardChoice if options.hazards else SceneChoice
        self.choice_keys = self._choice_type._fields
        self.info_keys = SCENARIO_INFO_KEYS + (("hazards_met",) if options.hazards else ())
        self.render_mode, self.actions = options.render_mode, Actions(options)
        self.action_space = self.actions.space
        self.entries = lidar_entries(options.vehicle_config, path_entries(options.checkpoint_sides))
        self._painter: Painter | None = None
        space = declare_entries(spaces.Box(0, 1, (len(self.entries),), np.float32), self.entries)
        self.observation_space = self._open(options, space)

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        random, self._painter = self._seed(seed), None
        if seed is not None:
            self._turn = 0
        given = whole_numbers(options, self.choice_keys, {"scenario": len(self.dataset) - 1})
        self._scene = given["scenario"] if "scenario" in given else self._draw_scene(random)
        choice = {"scenario": self._scene} | given
        if self.options.hazards:
            choice.setdefault("hazard_seed", int(random.integers(MAX_SEED)))
        noise_seed = int(random.integers(2**63)) if self.options.vehicle_config.lidar.is_noisy else 0
        return Start(self._choice_type(**choice), noise_seed)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._require_scene("render")
        recording = played_part(self.dataset.recording(self._scene), self.options)
        lidar = self.options.vehicle_config.lidar
        if self._painter is None:
            layers = scene_layers(read_description(self.dataset.path(self._scene)), recording.route)
            self._painter = Painter(layers, (lidar.rays, lidar.distance))
        steps, crashed = self._batch.outcomes[["steps", "crash"]].item(self._position)
        lights = recording.lights
        colours = recording.colours[min(steps, len(recording.ego) - 1) * len(lights) :][: len(lights)]
        lines = [(stop_bars(lights[colours == code]), colour) for code, colour in _LIGHT_COLOURS.items()]
        return self._painter.picture(self.simulator.bodies, self.simulator.roles, crashed, lines)

    def _draw_scene(self, random: np.random.Generator) -> int:
        if not self.options.sequential_seed:
            for _ in range(_MOST_DRAWS):
                scene = int(random.integers(self._scenes.start, self._scenes.stop))
                if not (self.options.mend_parked and self.dataset.recording(scene).is_parked):
                    return scene
        self._turn += 1
        return scene_in_turn(self.options, self._turn - 1)

    def _controls(self, action: Any) -> Array:
        return self.actions.controls(action)
