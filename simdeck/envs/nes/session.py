"""A running game: an emulator with the game's rules and starts, and the progress of its episode."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.core.checks import finite_number
from simdeck.core.info_keys import CHOICE, COST
from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import Emulator, Frame, require_ram
from simdeck.envs.nes.engines import open_emulator
from simdeck.envs.nes.game import Game
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.own_functions import OwnFunctions
from simdeck.envs.nes.rom import Rom
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.starts import Start, Starts
from simdeck.user_functions import UserFunctions

Info = dict[str, Any]
StepResult = tuple[Any, float, bool, bool, Info]
Values = Sequence[int]
"""The game's variables, in their order."""
Played = tuple[NDArray[np.uint8], float, bool, Sequence[Values]]
"""The observation, the game's reward, whether it is over, and the variables before and after each frame.

Where the user has no functions, the last frame's variables will do.
"""
NO_LIMIT = 1 << 60


class Session:
    """What an env holds between its start and `close`. A copy or a pickle of it starts another emulator.

    A subclass plays the frames. A `view` is for one that can make smaller pictures itself.
    """

    frames_left: int
    """Of the episode; 0 if none is running."""
    has_drawn: bool
    """Whether the emulator has the picture. Loading a state does not give it one."""

    def __init__(self, options: NesOptions, game: Game, rom: Rom) -> None:
        self.options, self.game, self._rom = options, game, rom
        self.functions = OwnFunctions(options, game)
        self.max_frames = min(options.max_steps or NO_LIMIT, NO_LIMIT)
        self.began_from: Snapshot | None = None
        self._names = list(game.variables)
        # Some cores show the cartridge's RAM only if they take it to have a battery.
        rom = rom.with_battery() if options.core and game.uses_cartridge_ram else rom
        self.emulator: Emulator = open_emulator(options, rom)
        try:
            require_ram(self.emulator, game.addresses)
            self.starts = Starts(self.emulator, game, rom, options.state)
        except BaseException:
            self.emulator.close()
            raise

    def reset(self, options: Mapping[str, Any], random: np.random.Generator, view: Any) -> tuple[Any, Info]:
        """Start the episode that the reset options choose."""
        start = self.starts.choose(options, random)
        observation, values = self._begin(start, view)
        self.began_from = start.snapshot
        if self.functions:
            features = self.functions.first_features(np.array([values], object))
            observation = _with_features(observation, features)
        return observation, {**dict(zip(self._names, values, strict=True)), CHOICE: start.choice}

    def step(self, pads: Pads, frames: int, max_pool: bool, view: Any) -> StepResult:
        """Play some frames, or fewer if the episode ends."""
        if not (frames_left := self.frames_left):
            raise ResetNeeded("no episode is running; call reset() first")
        if frames < 1:
            raise ValueError(f"times should be at least 1, not {frames}")
        observation, reward, over, history = self._play(pads, min(frames, frames_left), max_pool, view)
        info: Info = dict(zip(self._names, history[-1], strict=True))
        if self.functions:
            own = self.functions.step(np.array([history], object), np.array([len(history) - 1]), max_pool)
            observation = _with_features(observation, own.features)
            reward = reward if own.rewards is None else own.rewards.item()
            if own.costs is not None:
                info[COST] = own.costs.item()
        truncated = frames >= frames_left and not over
        return observation, finite_number(reward, "the reward"), over, truncated, info

    def screen(self) -> Frame:
        began_from = self._require_begun()
        return self.emulator.screen() if self.has_drawn else began_from.picture()

    def memory(self, with_cartridge: bool) -> NDArray[np.uint8]:
        """A copy of the console's RAM, followed by the cartridge's if that is wanted."""
        ram = np.array(self.emulator.ram, np.uint8)
        return np.append(ram, np.array(self.emulator.cartridge_ram, np.uint8)) if with_cartridge else ram

    def snapshot(self, picture: bool = True) -> Snapshot:
        self._require_begun()
        return self.starts.take(self.screen() if picture else None)

    def __reduce__(self) -> tuple[Any, ...]:
        progress = (self.snapshot(), self.frames_left) if self.began_from else None
        return type(self), (self.options, self.game, self._rom), progress

    def __setstate__(self, progress: tuple[Snapshot, int]) -> None:
        self._begin(Start(progress[0], None, {}), None)
        self.began_from, self.frames_left = progress

    def _require_begun(self) -> Snapshot:
        if self.began_from is None:
            raise ResetNeeded("there is no picture; call reset() first")
        return self.began_from

    def _begin(self, start: Start, view: Any) -> tuple[Any, Values]:
        raise NotImplementedError

    def _play(self, pads: Pads, frames: int, max_pool: bool, view: Any) -> Played:
        raise NotImplementedError


def _with_features(observation: Any, features: NDArray[np.float32] | None) -> Any:
    return observation if features is None else UserFunctions.with_features(observation, features[0])
