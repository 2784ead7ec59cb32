"""The interface that the env drives an emulator through."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.game import CARTRIDGE_RAM_START, RAM_BYTES
from simdeck.errors import ConfigError

HEIGHT, WIDTH = 224, 256
# The console draws 240 rows, of which a television hides 8 at each end.
HIDDEN_ROWS = 8
NTSC_FPS = 60.0988

Frame = NDArray[np.uint8]


class Emulator(Protocol):
    """One console with one ROM in it."""

    name: str
    """Emulators of one name can load each other's states."""
    fps: float
    ram: Sequence[int]
    """A live view, valid until `close`."""
    cartridge_ram: Sequence[int]
    """Likewise, of the 8 KiB at $6000. It is empty if the cartridge has none, or the emulator hides it."""

    @property
    def skips_drawing(self) -> bool:
        """Whether `run` with `draw=False` leaves the frame undrawn."""

    def run(self, pads: Pads, draw: bool = True) -> None:
        """Emulate one frame."""

    def screen(self, age: int = 0) -> Frame:
        """A new RGB array of the last frame run, or with age 1 of the one before."""

    def write(self, address: int, byte: int) -> None:
        """Change a byte of the console's RAM or the cartridge's."""

    def save(self) -> bytes:
        """The console's state, without its screen."""

    def load(self, state: bytes) -> bool:
        """Whether the state was accepted. The screen is not restored."""

    def close(self) -> None:
        """Free the emulator. Closing twice does no harm."""


def require_ram(emulator: Emulator, addresses: Iterable[int]) -> None:
    """Raise `ConfigError` unless the emulator has RAM at each address."""
    cartridge = range(CARTRIDGE_RAM_START, CARTRIDGE_RAM_START + len(emulator.cartridge_ram))
    for address in addresses:
        if address not in range(RAM_BYTES) and address not in cartridge:
            has = "the cartridge's from 0x6000 to 0x7fff" if cartridge else "none in this cartridge"
            raise ConfigError(
                f"there is no RAM at {address:#x}: {emulator.name} shows the console's up to 0x7ff, and {has}"
            )
