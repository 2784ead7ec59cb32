"""The `nes` env."""

from collections.abc import Mapping
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.core import info_keys
from simdeck.core.checks import finite_number
from simdeck.envs.nes import catalog
from simdeck.envs.nes.controls import STANDARD_ACTIONS, Controls, Pads
from simdeck.envs.nes.emulator import HEIGHT, WIDTH, Frame
from simdeck.envs.nes.engines import open_emulator
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.record import RECORD
from simdeck.envs.nes.rules import Rules
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.starts import Starts

StepResult = tuple[Frame, float, bool, bool, dict[str, Any]]

_REBUILT = ("_emulator", "_starts", "_rules")


class NesEnv(gymnasium.Env[Frame, Any]):
    """An NES game, one frame to a step. `info` holds the game's variables.

    It takes `NesOptions`, as an object, a mapping or keywords. `copy.deepcopy` gives an independent env.

    >>> env = NesEnv(game="catch")
    >>> observation, info = env.reset(seed=0)
    >>> observation.shape, info["lives"]
    ((224, 256, 3), 3)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 60}

    def __init__(self, options: NesOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = NesOptions.parse(options, **keywords)
        RECORD.engine(options.model_dump()).require()
        self.game, self._rom = catalog.choose(options.game, options.rom, options.reward is not None)
        self._controls = Controls(options.actions or self.game.actions or STANDARD_ACTIONS, options.players)
        self._open()
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = self._controls.space
        self.render_mode = options.render_mode
        self.metadata = {**self.metadata, "render_fps": round(self._emulator.fps)}
        self._values: dict[str, int] = {}
        self._restored_screen: Frame | None = None  # Loading a state does not give an emulator its picture.
        self._frames_played = 0
        self._running = self._has_picture = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        """Start an episode, and the emulator again if the env was closed.

        Args:
            seed: Seeds the draws of `start_seed`.
            options: `state`, which is a name, a file or a `Snapshot` to start from, and `start_seed`.

        Raises:
            ConfigError: If an option is unknown, or a state does not fit. The old episode then goes on.
        """
        if self._closed:
            self._open()
        super().reset(seed=seed)
        self._restored_screen, choice = self._starts.begin(options or {}, self.np_random)
        self._values = self._rules.measure(self._emulator.ram)
        self._frames_played = 0
        self._running = self._has_picture = True
        return self._screen(), {**self._values, info_keys.CHOICE: choice}

    def step(self, action: Any) -> StepResult:
        """Hold the action's buttons for one frame."""
        return self.step_repeated(action, 1, False)

    def step_repeated(self, action: Any, times: int, max_pool: bool) -> StepResult:
        """What `frame_skip` would get from `times` steps, without converting the frames that it drops."""
        pads = self._controls.pads(action)
        if times < 1:
            raise ValueError(f"times should be at least 1, not {times}")
        if not self._running:
            raise ResetNeeded("no episode is running; call reset() first")
        frames_left = self.options.max_steps and self.options.max_steps - self._frames_played
        played, reward, terminated = self._play(pads, min(times, frames_left or times), 1 + max_pool)
        self._frames_played += played
        self._restored_screen = None
        truncated = played == frames_left and not terminated
        self._running = not (terminated or truncated)
        observation = self._emulator.screen()
        if max_pool and played > 1:
            cv2.max(observation, self._emulator.screen(age=1), observation)
        return observation, finite_number(reward, "the reward"), terminated, truncated, dict(self._values)

    def render(self) -> Any:
        """The last frame in colour, if `render_mode` is set."""
        return self._screen() if self.render_mode else None

    def snapshot(self) -> Snapshot:
        """The console and its screen as they are now, for `reset(options={"state": snapshot})`."""
        screen = self._screen()
        return self._starts.take(screen)

    @property
    def ram(self) -> NDArray[np.uint8]:
        """A copy of the console's 2 KiB of RAM."""
        if self._closed:
            raise ResetNeeded("the env is closed; call reset() first")
        return np.array(self._emulator.ram, np.uint8)

    def get_action_meanings(self) -> list[str]:
        """The buttons of each action, such as `right+a`; with `actions: buttons`, of each switch."""
        return list(self._controls.meanings)

    def close(self) -> None:
        """Free the emulator. A later `reset` starts a new one."""
        if not self._closed:
            self._running = self._has_picture = False
            self._closed = True
            self._emulator.close()

    def __getstate__(self) -> dict[str, Any]:
        """For `copy.deepcopy` and `pickle`: a snapshot stands in for the emulator."""
        state = {name: value for name, value in vars(self).items() if name not in _REBUILT}
        return state | {"snapshot": self.snapshot() if self._has_picture else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        snapshot = vars(self).pop("snapshot")
        if not self._closed:
            self._open()
        if snapshot:
            self._restored_screen = self._starts.restore(snapshot)

    def _open(self) -> None:
        options = self.options
        self._rules = Rules(self.game, load_reward(options.reward) if options.reward else None)
        self._emulator = open_emulator(options.engine, self._rom, options.core)
        try:
            self._starts = Starts(self._emulator, self.game, self._rom.sha1, options.state)
        except BaseException:
            self._emulator.close()
            raise
        self._closed = False

    def _play(self, pads: Pads, frames: int, shown: int) -> tuple[int, float, bool]:
        """Run until the game is over or `frames` have passed, drawing at least the last `shown`."""
        emulator, rules = self._emulator, self._rules
        undrawn = frames - shown if emulator.skips_drawing else 0
        before = emulator.save() if undrawn > 0 else None
        played, reward, over = 0, 0.0, False
        while played < frames and not over:
            emulator.run(pads, played >= undrawn)
            previous, self._values = self._values, rules.measure(emulator.ram)
            reward += rules.reward(previous, self._values)
            over = rules.is_over(previous, self._values)
            played += 1
        if before is not None and played < frames:  # It ended early, so undrawn frames are wanted after all.
            emulator.load(before)
            for _ in range(played):
                emulator.run(pads)
        return played, reward, over

    def _screen(self) -> Frame:
        if not self._has_picture:
            raise ResetNeeded("there is no picture; call reset() first")
        return self._emulator.screen() if self._restored_screen is None else self._restored_screen.copy()
