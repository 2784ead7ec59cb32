"""`md_macro`: driving with five macro actions."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import info_keys, load_reward
from simdeck.envs.metadrive.engines.base import World, open_world
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_PICTURE, FRAMES_PER_STEP, Action, checked_action
from simdeck.envs.metadrive.macro.episode import warm_up
from simdeck.envs.metadrive.macro.measurements import MacroMeasurements, measurements
from simdeck.envs.metadrive.macro.observations import Observer
from simdeck.envs.metadrive.macro.options import MacroOptions, map_spec
from simdeck.envs.metadrive.macro.record import RECORD
from simdeck.envs.metadrive.macro.render import Camera
from simdeck.envs.metadrive.macro.scene import (
    INFO_FIELDS,
    TACTICAL_INFO_FIELDS,
    Scene,
    new_scene,
    settings_row,
)
from simdeck.envs.metadrive.seeding import choose_episode
from simdeck.errors import SimulatorError


class MetaDriveMacroEnv(gymnasium.Env[NDArray[Any], Any]):
    """DI-drive's macro-action task: change lane, speed up or slow down, every 0.9 s.

    It takes `MacroOptions`, as an object, a mapping or keywords. On the native engine, `copy.deepcopy`
    gives an independent env.

    >>> env = MetaDriveMacroEnv(engine="native", traffic_density=0.2)
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(Action.FASTER)
    >>> observation.shape, info["lane"]
    ((200, 200, 5), 2)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "rgb_array_list"], "render_fps": 1 / 0.9}

    def __init__(self, options: MacroOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = MacroOptions.parse(options, **keywords)
        RECORD.engine(self.options.model_dump()).require()
        self.render_mode = self.options.render_mode
        self._is_filmed = self.render_mode == "rgb_array_list"
        frames = FRAMES_PER_PICTURE if self._is_filmed else FRAMES_PER_STEP
        fps = 1 / (frames * self.options.physics_world_step_size)
        self.metadata = {**self.metadata, "render_fps": int(fps) if fps.is_integer() else fps}
        self._observer = Observer(self.options)
        self.action_space, self.observation_space = spaces.Discrete(len(Action)), self._observer.space
        self._settings = settings_row(self.options)
        extra_fields = TACTICAL_INFO_FIELDS if self.options.ego_control == "tactical" else ()
        self._info_keys = [name for name, *_ in (*INFO_FIELDS, *extra_fields)]
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None
        self._measured: MacroMeasurements | None = None
        self._scene: Scene | None = None
        self._camera: Camera | None = None
        self._world: World | None = open_world(self.options.engine)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode. `options` may give `map_seed` and `traffic_seed`; those left out are drawn."""
        super().reset(seed=seed)
        maps = range(self.options.start_seed, self.options.start_seed + self.options.environment_num)
        choice = choose_episode(options, self.np_random, maps, self.options.random_traffic)
        self._scene = self._camera = None  # Their bodies are about to go, even if the new map fails.
        self._world = world = self._world or open_world(self.options.engine)
        road_map = world.load(map_spec(self.options, choice.map_seed))
        scene = world.populate(new_scene(self.options, self._settings, road_map, choice))
        warm_up(world, scene)
        self._scene, self._camera = scene, Camera(road_map, scene)
        observation, _, _, _, info = self._results(scene, Action.IDLE)
        scene.outcome["terminated"] = scene.outcome["truncated"] = False
        return observation, info | {info_keys.CHOICE: choice._asdict()}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        scene, world = self._scene, self._world
        if scene is None or world is None or scene.outcome["terminated"][0] or scene.outcome["truncated"][0]:
            raise ResetNeeded("no episode is running; call reset() before step()")
        number, previous = checked_action(action), self._measured
        world.step(scene, number)
        observation, reward, terminated, truncated, info = self._results(scene, Action(number))
        if self._own_reward:
            reward = self._own_reward(previous, self._measured)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        """The present in colour; in the mode `rgb_array_list`, the pictures since the last call."""
        if self.render_mode is None:
            return None
        if self._camera is None:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        return self._camera.film() if self._is_filmed else self._camera.picture()

    def close(self) -> None:
        world, self._world, self._scene, self._camera = self._world, None, None, None
        if world is not None:
            world.close()

    def __getstate__(self) -> dict[str, Any]:
        """For `copy.deepcopy` and `pickle`."""
        if self.options.engine == "native":
            return vars(self) | {"_own_reward": None}
        if self._scene is not None:
            raise SimulatorError(
                f"a running md_macro on the {self.options.engine} engine cannot be copied, because its "
                "cars are in Bullet; use engine: native, or repeat the seed and the actions in another env"
            )
        return vars(self) | {"_own_reward": None, "_world": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None

    def _results(
        self, scene: Scene, action: Action
    ) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, *values = scene.outcome.copy()[0].item()
        info = dict(zip(self._info_keys, values, strict=False))
        if self._own_reward:
            self._measured = measurements(info, action)
        if self._is_filmed and self._camera:
            self._camera.film_step()
        return self._observer.observe(scene), reward, terminated, truncated, info
