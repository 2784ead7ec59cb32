"""A session that runs any emulator a frame at a time, and applies the game's rules in Python."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rom import Rom
from simdeck.envs.nes.rules import Rules
from simdeck.envs.nes.session import Played, Session, Values
from simdeck.envs.nes.starts import Start


class PlainSession(Session):
    """The session of `libretro` and `nes-py`."""

    def __init__(self, options: NesOptions, game: Game, rom: Rom) -> None:
        super().__init__(options, game, rom)
        self._rules = Rules(game)
        self._observes_ram, self._with_cartridge = options.observation == "ram", game.uses_cartridge_ram
        self.frames_left, self.has_drawn = 0, False

    def _begin(self, start: Start, view: Any) -> tuple[Any, Values]:
        self.has_drawn = self.starts.go_to(start)
        self.began_from, self.frames_left = start.snapshot, self.max_frames
        return self._observe(), list(self._measure().values())

    def _play(self, pads: Pads, frames: int, max_pool: bool, view: Any) -> Played:
        emulator, rules = self.emulator, self._rules
        undrawn = frames - 1 - max_pool if emulator.skips_drawing else 0
        before = emulator.save() if undrawn > 0 else None
        played, reward, over, history, older = 0, 0.0, False, [self._measure()], None
        while played < frames and not over:
            if max_pool and self._observes_ram and played:
                older = self._observe()
            emulator.run(pads, played >= undrawn)
            history.append(self._measure())
            reward += rules.reward(*history[-2:])
            over = rules.is_over(*history[-2:])
            played += 1
        if before is not None and played < frames:  # It ended early, so undrawn frames are wanted after all.
            emulator.load(before)
            for _ in range(played):
                emulator.run(pads)
        self.frames_left, self.has_drawn = 0 if over else self.frames_left - played, True
        observation = self._observe()
        if older is not None:
            np.maximum(observation, older, out=observation)
        elif max_pool and played > 1:
            cv2.max(observation, emulator.screen(age=1), observation)
        return observation, reward, over, [list(values.values()) for values in history]

    def _measure(self) -> dict[str, int]:
        return self._rules.measure(self.emulator.ram, self.emulator.cartridge_ram)

    def _observe(self) -> NDArray[np.uint8]:
        return self.memory(self._with_cartridge) if self._observes_ram else self.screen()
