"""`md_macro`: driving with five macro actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.driving.member import METADATA, OneCarEnv
from simdeck.driving.simulator import Start
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_PICTURE, FRAMES_PER_STEP, Action, checked_action
from simdeck.envs.metadrive.macro.batch import MacroBatch
from simdeck.envs.metadrive.macro.episode import MACRO_INFO_KEYS, TACTICAL_INFO_KEYS
from simdeck.envs.metadrive.macro.observations import Observer
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.macro.record import RECORD
from simdeck.envs.metadrive.macro.render import Film
from simdeck.envs.metadrive.seeding import Choice, choose_episode
from simdeck.kernels import Array


class MetaDriveMacroEnv(OneCarEnv):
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

    metadata: dict[str, Any] = {
        "render_modes": ["rgb_array", "rgb_array_list"],
        "render_fps": 1 / 0.9,
        **METADATA,
    }
    batch_type, choice_keys = MacroBatch, Choice._fields
    _batch: MacroBatch

    def __init__(self, options: MacroOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = MacroOptions.parse(options, **keywords)
        RECORD.engine(self.options).require()
        self.render_mode = self.options.render_mode
        self._is_filmed = self.render_mode == "rgb_array_list"
        frames = FRAMES_PER_PICTURE if self._is_filmed else FRAMES_PER_STEP
        fps = 1 / (frames * self.options.physics_world_step_size)
        self.metadata = {**self.metadata, "render_fps": int(fps) if fps.is_integer() else fps}
        self.action_space = spaces.Discrete(len(Action))
        self.info_keys = TACTICAL_INFO_KEYS if self.options.ego_control == "tactical" else MACRO_INFO_KEYS
        if self.options.hazards:
            self.info_keys = (*self.info_keys, "hazards_met")
        self._episode_film: Film | None = None
        self.observation_space = self._open(self.options, Observer(self.options).space)
        self._batch.simulator.open()

    def draw_start(self, seed: int | None, options: dict[str, Any] | None) -> Start:
        random, self._episode_film = self._seed(seed), None
        maps = range(self.options.start_seed, self.options.start_seed + self.options.environment_num)
        return Start(choose_episode(options, random, maps, self.options.random_traffic))

    def render(self) -> Any:
        """The present in colour; in the mode `rgb_array_list`, the pictures since the last call."""
        if self.render_mode is None:
            return None
        self._require_scene("render")
        return self._film.pictures() if self._is_filmed else self._film.picture()

    @property
    def _film(self) -> Film:
        self._episode_film = self._episode_film or Film(*self.simulator)
        return self._episode_film

    def _controls(self, action: Any) -> Array:
        return np.array([checked_action(action)])

    def _results(self, observations: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._is_filmed:
            self._film.keep_step()
        return super()._results(observations)

    def _outcome(self) -> tuple[Any, ...]:
        """The arrays in the info would otherwise be views of the batch's table."""
        return self._batch.results[self._position].copy().item()  # type: ignore[no-any-return]
