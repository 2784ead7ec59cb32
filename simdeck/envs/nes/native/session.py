"""The session of the `native` engine, whose frames, rules and pictures are all compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.native import frames, states
from simdeck.envs.nes.native.emulator import NativeEmulator
from simdeck.envs.nes.native.episodes import Episodes
from simdeck.envs.nes.native.views import View, whole_view
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rom import Rom
from simdeck.envs.nes.session import Played, Session, Values
from simdeck.envs.nes.starts import Start


class NativeSession(Session):
    """A batch of one console, which may be a row of a larger batch too."""

    emulator: NativeEmulator

    def __init__(self, options: NesOptions, game: Game, rom: Rom) -> None:
        super().__init__(options, game, rom)
        self.view = whole_view(options.observation, game.uses_cartridge_ram)
        self._only_row = np.zeros(1, np.intp)
        self._episodes = Episodes(self, self.emulator.consoles, np.zeros(1, frames.PROGRESS))

    def move_to(self, console: states.Consoles, progress: NDArray[Any]) -> None:
        """Go on in a blank row of a batch's arrays."""
        self.emulator.move_to(console)
        progress[:] = self._episodes.progress
        self._episodes.consoles, self._episodes.progress = console, progress

    @property
    def frames_left(self) -> int:
        return self._episodes.progress.item(0)[0]  # type: ignore[no-any-return]

    @frames_left.setter
    def frames_left(self, count: int) -> None:
        self._episodes.progress["frames_left"] = count

    @property
    def has_drawn(self) -> bool:  # type: ignore[override]
        return bool(self._episodes.progress["has_drawn"][0])

    def _begin(self, start: Start, view: View | None) -> tuple[Any, Values]:
        view = view or self.view
        observations = np.empty((1, *view.shape), np.uint8)
        self._episodes.begin(self._only_row, [start], view, observations)
        return observations[0], self._episodes.values[0].tolist()

    def _play(self, pads: Pads, frames: int, max_pool: bool, view: View | None) -> Played:
        episodes, view = self._episodes, view or self.view
        observation = np.empty(view.shape, np.uint8)
        episodes.pads[0] = pads[0] | pads[1] << 8
        episodes.step(self._only_row, frames, max_pool, view, observation)
        _, played, reward, over, _, _ = episodes.progress.item(0)
        history = episodes.history[0, : played + 1] if self.functions else episodes.values
        return observation, reward, over, history.tolist()
