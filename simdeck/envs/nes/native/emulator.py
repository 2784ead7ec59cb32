"""The `native` engine's `Emulator`."""

from collections.abc import Sequence

import numpy as np

from simdeck.envs.nes.controls import Pads
from simdeck.envs.nes.emulator import HEIGHT, NTSC_FPS, WIDTH, Frame
from simdeck.envs.nes.game import CARTRIDGE_RAM_BYTES, RAM_BYTES
from simdeck.envs.nes.native import console, fceumm_states, frames, mappers, pictures, states
from simdeck.envs.nes.rom import TILE_BANK_BYTES, Rom
from simdeck.envs.nes.snapshot import Snapshot
from simdeck.envs.nes.starts import cannot_load
from simdeck.errors import ConfigError


class NativeEmulator:
    """An `Emulator` that runs simdeck's own console."""

    name = "native"
    fps = NTSC_FPS
    skips_drawing = True

    def __init__(self, rom: Rom, like_fceumm: bool = True) -> None:
        if reason := why_unsupported(rom):
            raise ConfigError(f"the native engine cannot play {rom.path}: {reason}; set env.engine=libretro")
        self._rom, self._like_fceumm = rom, like_fceumm
        self._last_checked: tuple[bytes, bytes | None] = b"", None
        self._use(states.power_on(rom, like_fceumm))

    def move_to(self, blank: states.Consoles) -> None:
        """Go on in a row of a larger array. The ROM's unused space is not copied, and so takes no memory."""
        states.power_on(self._rom, self._like_fceumm, blank)
        for name in "changing", "emphasis", "pictures":
            blank[name] = self.consoles[name]
        self._use(blank)

    def run(self, pads: Pads, draw: bool = True) -> None:
        frames.run(self.consoles, np.zeros(1, np.intp), np.array([pads[0] | pads[1] << 8]), 1, int(draw))

    def screen(self, age: int = 0) -> Frame:
        frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        pictures.first_screen(self.consoles, age, pictures.mixes(), frame)
        return frame

    def write(self, address: int, byte: int) -> None:
        states.write(self.consoles, 0, address, byte)

    def save(self) -> bytes:
        return states.save(self.consoles)

    def load(self, state: bytes) -> bool:
        if checked := self._checked(state):
            states.load(self.consoles, 0, checked)
        return checked is not None

    def state_in(self, snapshot: Snapshot) -> bytes:
        """What `states.load` takes for the snapshot. Raises `ConfigError` if it is not sound."""
        if checked := self._checked(snapshot.machine):
            return checked
        raise cannot_load(self)

    def close(self) -> None:
        """It holds nothing but arrays."""

    def _use(self, consoles: states.Consoles) -> None:
        self.consoles, memory = consoles, consoles["memory"][0]
        cartridge_bytes = CARTRIDGE_RAM_BYTES if consoles["ram_bytes"][0] else 0
        self.ram: Sequence[int] = memory[:RAM_BYTES].data
        self.cartridge_ram: Sequence[int] = memory[console.CARTRIDGE_RAM :][:cartridge_bytes].data

    def _checked(self, given: bytes) -> bytes | None:
        """Most episodes start from the same state as the last."""
        if given is not self._last_checked[0]:
            state = given
            if state.startswith(fceumm_states.MAGIC):
                state = fceumm_states.convert(state, self._rom, self._like_fceumm) or b""
            self._last_checked = given, states.checked(self.consoles, state)
        return self._last_checked[1]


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
    if rom.mapper == mappers.MMC1 and len(rom.tiles) <= TILE_BANK_BYTES:
        # Its tile register has bits to spare.
        return console.WRITABLE_END - console.CARTRIDGE_RAM
    return 0 if rom.mapper in mappers.LATCH_AT_6000 else CARTRIDGE_RAM_BYTES
