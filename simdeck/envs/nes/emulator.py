"""The interface that the env drives an emulator through."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.controls import Pads

HEIGHT, WIDTH = 224, 256
# The console draws 240 rows, of which a television hides 8 at each end.
HIDDEN_ROWS = 8

Frame = NDArray[np.uint8]


class Emulator(Protocol):
    """One console with one ROM in it."""

    name: str
    """Emulators of one name can load each other's states."""
    fps: float
    ram: Sequence[int]
    """A live view, valid until `close`."""

    @property
    def skips_drawing(self) -> bool:
        """Whether `run` with `draw=False` leaves the frame undrawn."""

    def run(self, pads: Pads, draw: bool = True) -> None:
        """Emulate one frame."""

    def screen(self, age: int = 0) -> Frame:
        """A new RGB array of the last frame run, or with age 1 of the one before."""

    def write(self, address: int, byte: int) -> None:
        """Change a byte of RAM."""

    def save(self) -> bytes:
        """The console's state, without its screen."""

    def load(self, state: bytes) -> bool:
        """Whether the state was accepted. The screen is not restored."""

    def close(self) -> None:
        """Free the emulator. Closing twice does no harm."""
