"""The `native` engine's `Emulator`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import HEIGHT, NTSC_FPS, WIDTH, Frame
from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, CARTRIDGE_RAM_START, RAM_BYTES, Game
from simdeck.envs.nes.native import console, fceumm_states, frames, mappers, pictures, states
from simdeck.envs.nes.native.pictures import Shrinking
from simdeck.envs.nes.native.scoring import Scoring, scoring_of
from simdeck.envs.nes.rom import TILE_BANK_BYTES, Rom
from simdeck.errors import ConfigError

_NO_PICTURE = np.zeros((0, 0, 1), np.uint8)


class NativeEmulator:
    """An `Emulator` that runs simdeck's own console. It can also apply a game's rules itself, in `play`."""

    name = "native"
    fps = NTSC_FPS
    skips_drawing = True

    def __init__(self, rom: Rom, like_fceumm: bool = True) -> None:
        if reason := why_unsupported(rom):
            raise ConfigError(f"the native engine cannot play {rom.path}: {reason}; set env.engine=libretro")
        self._rom, self._like_fceumm = rom, like_fceumm
        self.consoles = states.power_on(rom, like_fceumm)
        memory = self.consoles["memory"][0]
        self._ram, self._cartridge_ram = (
            memory[:RAM_BYTES],
            memory[console.CARTRIDGE_RAM :][:CARTRIDGE_RAM_BYTES],
        )
        self.ram: Sequence[int] = self._ram.data
        self._chip_bytes = int(self.consoles["ram_bytes"][0])
        self.cartridge_ram: Sequence[int] = self._cartridge_ram[: None if self._chip_bytes else 0].data
        self._no_rules, self._no_shrinking = _nothing_to_do()

    def run(self, pads: Pads, draw: bool = True) -> None:
        self.play(pads, 1, int(draw), self._no_rules)

    def play(
        self,
        pads: Pads,
        count: int,
        shown: int,
        rules: Scoring,
        plan: Shrinking | None = None,
        out: NDArray[Any] = _NO_PICTURE,
    ) -> tuple[int, float, bool]:
        """See `frames.play`."""
        return frames.play(self.consoles, pads, count, shown, rules, plan or self._no_shrinking, out)

    def screen(self, age: int = 0) -> Frame:
        frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        pictures.to_rgb(self.consoles, age, pictures.palette().ravel(), frame.ravel())
        return frame

    def write(self, address: int, byte: int) -> None:
        if address < RAM_BYTES:
            self._ram[address] = byte
        else:
            self._cartridge_ram[(address - CARTRIDGE_RAM_START) % self._chip_bytes :: self._chip_bytes] = byte

    def save(self) -> bytes:
        return states.save(self.consoles)

    def load(self, state: bytes) -> bool:
        if state.startswith(fceumm_states.MAGIC):
            state = fceumm_states.convert(state, self._rom, self._like_fceumm) or b""
        return states.load(self.consoles, state)

    def close(self) -> None:
        """It holds nothing but arrays."""


def why_unsupported(rom: Rom) -> str | None:
    """What keeps this engine from playing the ROM, if anything does."""
    if rom.mapper not in mappers.SUPPORTED:
        return f"it uses mapper {rom.mapper}, and the engine has {', '.join(map(str, mappers.SUPPORTED))}"
    if rom.submapper not in (0, *mappers.SUBMAPPERS.get(rom.mapper, ())):
        return f"it uses submapper {rom.submapper} of mapper {rom.mapper}"
    if rom.ram_bytes and (rom.ram_bytes > _most_ram_bytes(rom) or rom.ram_bytes.bit_count() > 1):
        return f"it has {rom.ram_bytes:,} bytes of RAM, which the engine cannot hold on this board"
    if not rom.tiles and rom.tile_ram_bytes not in (0x400, 0x800, 0x1000, 0x2000):
        return f"it has {rom.tile_ram_bytes:,} bytes of tile RAM, and the engine holds 1, 2, 4 or 8 KiB"
    if not rom.is_ntsc:
        return "it is not for an NTSC console"
    if rom.is_arcade:
        return "it is for the Vs. System"
    if rom.is_nrom_368:
        return "it is for the NROM-368 board"
    if len(rom.program) > console.MAX_PROGRAM_BYTES or len(rom.tiles) > console.MAX_TILE_BYTES:
        program, tiles = console.MAX_PROGRAM_BYTES >> 10, console.MAX_TILE_BYTES >> 10
        return f"it has more than {program} KiB of program or {tiles} KiB of tiles"
    return None


def _most_ram_bytes(rom: Rom) -> int:
    if (
        rom.mapper == mappers.MMC1 and len(rom.tiles) <= TILE_BANK_BYTES
    ):  # Its tile register has bits to spare.
        return console.WRITABLE_END - console.CARTRIDGE_RAM
    return 0 if rom.mapper in mappers.LATCH_AT_6000 else CARTRIDGE_RAM_BYTES


@cache
def _nothing_to_do() -> tuple[Scoring, Shrinking]:
    rules = scoring_of(Game.parse())
    assert rules is not None
    return rules, pictures.shrinking_to(1, 1)
