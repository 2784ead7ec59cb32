"""`metadrive`: MetaDrive's own driving task, on the simulator itself or on the native engine."""

from collections.abc import Mapping
from typing import Any

from simdeck.driving.drawing.picture import Painter
from simdeck.driving.member import METADATA, OneCarEnv
from simdeck.driving.simulator import Start
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.batch import ContinuousBatch
from simdeck.envs.metadrive.continuous.observations import observation_space
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.continuous.record import RECORD
from simdeck.envs.metadrive.continuous.rewards import STEERING_INFO_KEYS
from simdeck.envs.metadrive.render import map_layers
from simdeck.envs.metadrive.seeding import Choice, choose_episode
from simdeck.kernels import Array


class MetaDriveContinuousEnv(OneCarEnv):
    """MetaDrive's `MetaDriveEnv`: drive to the end of a route, from the ego's state, its route and a lidar.

    The action is steering (positive to the left) and throttle (negative brakes), each from -1 to 1.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> env = MetaDriveContinuousEnv(engine="native", map="SC", num_scenarios=100)
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step([0.0, 1.0])
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10, **METADATA}
    batch_type, choice_keys = ContinuousBatch, Choice._fields

    def __init__(
        self, options: ContinuousOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = ContinuousOptions.parse(options, **keywords)
        RECORD.engine(self.options).require()
        self.render_mode = self.options.render_mode
        self.metadata = {**self.metadata, "render_fps": self.options.steps_per_second}
        self.info_keys = STEERING_INFO_KEYS + (("hazards_met", "room_m") if self.options.hazards else ())
        self.actions = Actions(self.options)
        self.action_space = self.actions.space
        self._painter: Painter | None = None
        self.observation_space = self._open(self.options, observation_space(self.options))

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        random, self._painter = self._seed(seed), None
        choice = choose_episode(options, random, self.options.map_seeds, self.options.random_traffic)
        return Start(choice, int(random.integers(2**63)) if self.options.vehicle_config.lidar.is_noisy else 0)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._require_scene("render")
        world, lidar = self.simulator, self.options.vehicle_config.lidar
        rays = lidar.rays if self.options.observation == "lidar" else 0
        self._painter = self._painter or Painter(map_layers(world.network()), (rays, lidar.distance))
        return self._painter.picture(world.bodies, world.roles, self._batch.outcomes["crash"][self._position])

    def _controls(self, action: Any) -> Array:
        return self.actions.controls(action)
