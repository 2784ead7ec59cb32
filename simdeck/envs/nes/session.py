"""A running game: an emulator with the game's rules and starts, and the progress of its episode."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.core.checks import finite_number
from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import Frame, require_ram
from simdeck.envs.nes.engines import open_emulator
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rom import Rom
from simdeck.envs.nes.rules import Rules
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.starts import Starts


class Session:
    """What an env holds between its start and `close`. A copy or a pickle of it starts another emulator."""

    def __init__(self, options: NesOptions, game: Game, rom: Rom) -> None:
        self._arguments = options, game, rom
        self._max_frames = options.max_steps
        self._names = list(game.variables)
        self._rules = Rules(game, load_reward(options.reward) if options.reward else None)
        # Some cores show the cartridge's RAM only if they take it to have a battery.
        rom = rom.with_battery() if options.core and game.uses_cartridge_ram else rom
        self.emulator = open_emulator(options, rom)
        try:
            require_ram(self.emulator, game.addresses)
            self._starts = Starts(self.emulator, game, rom, options.state)
        except BaseException:
            self.emulator.close()
            raise
        self._scoring = None
        if options.engine == "native" and not options.reward:
            from simdeck.envs.nes.native.scoring import scoring_of

            self._scoring = scoring_of(game)
        self._restored_screen: Frame | None = None  # Loading a state does not give an emulator its picture.
        self._frames_played = self.last_step_frames = 0
        self._running = self._has_begun = False

    @property
    def is_compiled(self) -> bool:
        """Whether the emulator applies the game's rules itself."""
        return self._scoring is not None

    def begin(self, options: Mapping[str, Any], random: np.random.Generator) -> dict[str, Any]:
        """Start the episode that the reset options choose, and return options that repeat it."""
        self._restored_screen, choice = self._starts.begin(options, random)
        self._frames_played = 0
        self._running = self._has_begun = True
        return choice

    def advance(
        self, pads: Pads, frames: int, shown: int, shrunk: tuple[Any, ...] = ()
    ) -> tuple[float, bool, bool, dict[str, Any]]:
        """Play some frames, or fewer if the episode ends, and draw at least the last `shown`.

        `shrunk` is for a compiled game: the plan of a grey picture, and the array to write it to.

        Returns:
            The reward, whether the episode is terminated and whether truncated, and the variables.
        """
        if not self._running:
            raise ResetNeeded("no episode is running; call reset() first")
        frames_left = self._max_frames and self._max_frames - self._frames_played
        frames = min(frames, frames_left or frames)
        if self._scoring is None:
            self.last_step_frames, reward, over, values = self._play(pads, frames, shown)
        else:
            native: Any = self.emulator
            self.last_step_frames, reward, over = native.play(pads, frames, shown, self._scoring, *shrunk)
            values = dict(zip(self._names, self._scoring.values[0].tolist(), strict=True))
        self._frames_played += self.last_step_frames
        self._restored_screen = None
        truncated = self.last_step_frames == frames_left and not over
        self._running = not (over or truncated)
        return finite_number(reward, "the reward"), over, truncated, values

    def values(self) -> dict[str, int]:
        """The game's variables."""
        return self._rules.measure(self.emulator.ram, self.emulator.cartridge_ram)

    def screen(self) -> Frame:
        if not self._has_begun:
            raise ResetNeeded("there is no picture; call reset() first")
        return self.emulator.screen() if self._restored_screen is None else self._restored_screen.copy()

    def memory(self, with_cartridge: bool) -> NDArray[np.uint8]:
        """A copy of the console's RAM, followed by the cartridge's if that is wanted."""
        ram = np.array(self.emulator.ram, np.uint8)
        return np.append(ram, np.array(self.emulator.cartridge_ram, np.uint8)) if with_cartridge else ram

    def snapshot(self) -> Snapshot:
        return self._starts.take(self.screen())

    def __reduce__(self) -> tuple[Any, ...]:
        progress = (self.snapshot(), self._frames_played, self._running) if self._has_begun else None
        return Session, self._arguments, progress

    def __setstate__(self, progress: tuple[Snapshot, int, bool]) -> None:
        snapshot, self._frames_played, self._running = progress
        self._restored_screen, self._has_begun = self._starts.restore(snapshot), True

    def _play(self, pads: Pads, frames: int, shown: int) -> tuple[int, float, bool, dict[str, int]]:
        emulator, rules = self.emulator, self._rules
        undrawn = frames - shown if emulator.skips_drawing else 0
        before = emulator.save() if undrawn > 0 else None
        played, reward, over, values = 0, 0.0, False, self.values()
        while played < frames and not over:
            emulator.run(pads, played >= undrawn)
            previous, values = values, self.values()
            reward += rules.reward(previous, values)
            over = rules.is_over(previous, values)
            played += 1
        if before is not None and played < frames:  # It ended early, so undrawn frames are wanted after all.
            emulator.load(before)
            for _ in range(played):
                emulator.run(pads)
        return played, reward, over, values
