"""The `nes` env."""

from collections.abc import Mapping
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.envs.nes import catalog
from simdeck.envs.nes.controls import STANDARD_ACTIONS, Controls, Pads
from simdeck.envs.nes.emulator import HEIGHT, WIDTH, Frame, open_emulator
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.record import RECORDS
from simdeck.envs.nes.rules import Rules
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.starts import Starts
from simdeck.errors import SimulatorError

StepResult = tuple[Frame, float, bool, bool, dict[str, Any]]


class NesEnv(gymnasium.Env[Frame, Any]):
    """An NES game, one frame to a step. `info` holds the game's variables.

    >>> env = NesEnv(game="catch")
    >>> observation, info = env.reset(seed=0)
    >>> observation.shape, info["lives"]
    ((224, 256, 3), 3)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 60}

    def __init__(self, options: NesOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = options = NesOptions.parse(options, **keywords)
        RECORDS["nes"].engine(options.model_dump()).require()
        self.game, self._rom = catalog.choose(options.game, options.rom, options.reward is not None)
        self._rules = Rules(self.game, load_reward(options.reward) if options.reward else None)
        self._controls = Controls(options.actions or self.game.actions or STANDARD_ACTIONS, options.players)
        self._emulator = open_emulator(options.engine, self._rom, options.core)
        try:
            self._starts = Starts(self._emulator, self.game, self._rom.sha1, options.state)
        except BaseException:
            self._emulator.close()
            raise
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = self._controls.space
        self.render_mode = options.render_mode
        self.metadata = {**self.metadata, "render_fps": round(self._emulator.fps)}
        self._values: dict[str, int] = {}
        self._first_frame: Frame | None = None
        self._frames_played = 0
        self._running = self._closed = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        """Start an episode. The options are `state` and `start_seed`."""
        self._require_open()
        super().reset(seed=seed)
        self._first_frame, choice = self._starts.begin(options or {}, self.np_random)
        self._values = self._rules.measure(self._emulator.ram)
        self._frames_played = 0
        self._running = True
        return self._screen(), {**self._values, "choice": choice}

    def step(self, action: Any) -> StepResult:
        return self.step_repeated(action, 1, False)

    def step_repeated(self, action: Any, times: int, max_pool: bool) -> StepResult:
        """What `frame_skip` would get from `times` steps, without converting the frames that it drops."""
        pads = self._controls.pads(action)
        if times < 1:
            raise ValueError(f"times should be at least 1, not {times}")
        if not self._running:
            self._require_open()
            raise ResetNeeded("no episode is running; call reset() first")
        frames_left = self.options.max_steps and self.options.max_steps - self._frames_played
        played, reward, terminated = self._play(pads, min(times, frames_left or times), 1 + max_pool)
        self._frames_played += played
        truncated = played == frames_left and not terminated
        self._running = not (terminated or truncated)
        observation = self._emulator.screen()
        if max_pool and played > 1:
            cv2.max(observation, self._emulator.screen(age=1), observation)
        return observation, reward, terminated, truncated, dict(self._values)

    def render(self) -> Any:
        return self._screen() if self.render_mode else None

    def snapshot(self) -> Snapshot:
        """This moment, for `reset(options={"state": snapshot})`."""
        return self._starts.take(self._screen())

    @property
    def ram(self) -> NDArray[np.uint8]:
        """A copy of the console's 2 KiB of RAM."""
        self._require_open()
        return np.array(self._emulator.ram, np.uint8)

    def get_action_meanings(self) -> list[str]:
        """The buttons of each action, such as `right+a`; with `actions: buttons`, of each switch."""
        return list(self._controls.meanings)

    def close(self) -> None:
        self._running, self._closed = False, True
        self._emulator.close()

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
        self._require_open()
        if self._first_frame is None:
            raise ResetNeeded("there is no picture yet; call reset() first")
        return self._emulator.screen() if self._frames_played else self._first_frame.copy()

    def _require_open(self) -> None:
        if self._closed:
            raise SimulatorError("the env is closed")
