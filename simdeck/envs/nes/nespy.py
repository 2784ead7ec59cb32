"""The `nes-py` engine."""

from collections.abc import Sequence
from struct import Struct
from typing import Any

import numpy as np
from nes_py import NESEnv

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import HEIGHT, HIDDEN_ROWS, NTSC_FPS, WIDTH, Frame
from simdeck.envs.nes.game import RAM_BYTES
from simdeck.envs.nes.rom import Rom
from simdeck.errors import ConfigError, UnavailableError
from simdeck.processes import scratch_folder

KEPT_STATES = 16

# nes-py's own states cannot leave the process, so ours is the list of events since power-on:
# an address and the byte written to it, or _FRAME and the two pads.
_EVENT = Struct("<HBB")
_FRAME = 0xFFFF
_MAGIC = b"nes-py events 1\n"


class NesPyEmulator:
    """An `Emulator` that runs nes-py."""

    name = "nes-py"
    fps = NTSC_FPS
    skips_drawing = False
    cartridge_ram: Sequence[int] = b""

    def __init__(self, rom: Rom) -> None:
        if not hasattr(NESEnv, "dump_state"):
            raise UnavailableError('the nes-py engine needs nes-py 9; run `pip install "nes-py>=9"`')
        if reason := rom.beyond_plain_header:
            raise ConfigError(f"nes-py cannot load {rom.path}, which {reason}")
        with scratch_folder() as folder:
            file = folder / "game.nes"
            file.write_bytes(rom.image)
            try:
                self._env = NESEnv(str(file))
            except (ValueError, RuntimeError) as error:
                reason = str(error).partition(" please see")[0]
                raise ConfigError(f"nes-py cannot load {rom.path}: {reason}") from None
        self._env.reset()
        self.ram: Sequence[int] = memoryview(self._env.ram)
        self._frames = [np.zeros((HEIGHT + 2 * HIDDEN_ROWS, WIDTH, 3), np.uint8) for _ in range(2)]
        self._events = bytearray(_MAGIC)
        self._power_on = self._env.dump_state()
        self._recent: dict[bytes, Any] = {}

    def run(self, pads: Pads, draw: bool = True) -> None:
        self._advance(*pads)
        self._events += _EVENT.pack(_FRAME, *pads)
        self._frames.reverse()
        self._env.observation("rgb_array_contiguous", self._frames[0])

    def screen(self, age: int = 0) -> Frame:
        return self._frames[age][HIDDEN_ROWS:-HIDDEN_ROWS].copy()

    def write(self, address: int, byte: int) -> None:
        self._env.ram[address] = byte
        self._events += _EVENT.pack(address, byte, 0)

    def save(self) -> bytes:
        state = bytes(self._events)
        self._keep(state)
        return state

    def load(self, state: bytes) -> bool:
        if state in self._recent:
            self._env.load_state(self._recent[state])
        elif not self._replay(state):
            return False
        self._events = bytearray(state)
        self._keep(state)
        return True

    def close(self) -> None:
        if self._env is not None:
            self._env.close()
            self._env = self._power_on = None
            self._recent.clear()
            self.ram = b""

    def _advance(self, first_pad: int, second_pad: int) -> None:
        self._env.controllers[1][0] = second_pad
        self._env.step(first_pad)

    def _replay(self, state: bytes) -> bool:
        if not state.startswith(_MAGIC) or len(state) % _EVENT.size:
            return False
        events = list(_EVENT.iter_unpack(state[len(_MAGIC) :]))
        if any(RAM_BYTES <= address < _FRAME for address, _, _ in events):
            return False
        self._env.load_state(self._power_on)
        for address, first, second in events:
            if address == _FRAME:
                self._advance(first, second)
            else:
                self._env.ram[address] = first
        return True

    def _keep(self, state: bytes) -> None:
        self._recent.pop(state, None)
        self._recent[state] = self._env.dump_state()
        if len(self._recent) > KEPT_STATES:
            del self._recent[next(iter(self._recent))]
