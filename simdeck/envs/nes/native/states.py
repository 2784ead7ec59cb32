"""A console at power-on, and its state as bytes.

A state is `MAGIC`, the `SAVED_NUMBERS` as little-endian 64-bit integers, the `SAVED_BYTES`, and the RAMs.
Those end with every bank of the cartridge's, or with one if it has none.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.nes.game import CARTRIDGE_RAM_START
from simdeck.envs.nes.native import apu, console, cpu, mappers, ppu
from simdeck.envs.nes.native.console import CONSOLE, CYCLE_DOTS, LINE_DOTS, NEVER, SAVED_BYTES, SAVED_NUMBERS
from simdeck.envs.nes.rom import RAM_BANK_BYTES, TRAINER_OFFSET, Rom, mirrored

Consoles = NDArray[Any]
"""An array of `CONSOLE`, all with one ROM."""

MAGIC = b"simdeck nes 2\n\0\0"
_FIRST_MAGIC = b"simdeck nes 1\n\0\0"
_FIELDS: Any = CONSOLE.fields
_NUMBERS = slice(0, 8 * len(SAVED_NUMBERS))
_BYTES = slice(_FIELDS["banks"][1], _FIELDS["banks"][1] + sum(SAVED_BYTES.values()))
_LOWEST, _HIGHEST = np.array(list(SAVED_NUMBERS.values())).T
_CYCLE, _EVENT_DOT, _FRAME_STEP_AT, _DMC_EMPTY_AT = map(
    list(SAVED_NUMBERS).index, ("cycle", "event_dot", "frame_step_at", "dmc_empty_at")
)
_FRAME_CYCLES = 30_000
_TILE_RAM_BYTES = 0x2000
_TRAINER_PLACE = console.CARTRIDGE_RAM + TRAINER_OFFSET


def power_on(rom: Rom, like_fceumm: bool, blank: Consoles | None = None) -> Consoles:
    """One console as FCEUmm switches it on: RAM full of $FF, and no vertical blank for two frames."""
    consoles = np.zeros(1, CONSOLE) if blank is None else blank
    c = consoles[0]
    _insert(c, rom)
    for name in "nmi_at", "hit_dot", "frame_irq_at", "dmc_irq_at", "mapper_irq_at":
        c[name] = NEVER
    c["sp"], c["flags"], c["result"], c["i_changed_at"] = 0xFD, cpu.I_FLAG, 1, -1
    c["line"], c["event"], c["event_dot"] = ppu.LINES, ppu.VBLANK_START, LINE_DOTS + 1
    c["event_dot"] += ppu.FCEUMM_LAG_DOTS * like_fceumm
    c["vblank_dot"], c["warm_up_frames"], c["odd_frame"] = -LINE_DOTS, 2, 1
    c["like_fceumm"], c["frame_step_at"] = like_fceumm, apu.HALF_FRAME_CYCLES + 1
    if like_fceumm:  # Its frame counter starts a quarter before its end.
        c["frame_step"], c["frame_step_at"] = apu.BEFORE_END, apu.QUARTER_FRAME_CYCLES
    c["dmc_length"], c["dmc_empty_at"] = 1, 7 * apu.DMC_BIT_CYCLES[0]
    c["skips_idling"] = c["sprites_stale"] = 1
    c["memory"][:0x800] = 0xFF
    return consoles


def _insert(c: Any, rom: Rom) -> None:
    program, tiles = (np.frombuffer(mirrored(part), np.uint8) for part in (rom.program, rom.tiles))
    memory = c["memory"]
    memory[console.PROGRAM_ROM :][: len(program)] = program
    memory[console.TILE_ROM :][: len(tiles)] = tiles
    memory[console.TILE_RAM :][:_TILE_RAM_BYTES] = memory[console.UNCONNECTED :][:0x2000] = 0xFF
    memory[_TRAINER_PLACE:][: len(rom.trainer)] = np.frombuffer(rom.trainer, np.uint8)
    c["mapper"], c["submapper"], c["program_mask"] = rom.mapper, rom.submapper, len(program) - 1
    c["tiles"] = console.TILE_ROM if len(tiles) else console.TILE_RAM
    c["tile_mask"] = (len(tiles) or rom.tile_ram_bytes) - 1
    c["ram_bytes"] = ram_bytes = _ram_bytes(rom)
    c["io_end"] = 0x6000 if ram_bytes else 0x8000
    c["state_end"] = console.CARTRIDGE_RAM + max(ram_bytes, RAM_BANK_BYTES)
    wired = mappers.VERTICAL if rom.mirrors_vertically else mappers.HORIZONTAL
    c["mirroring"] = mappers.FOUR_SCREENS if rom.has_four_screens else wired
    c["shift"], c["mapper_written_at"] = mappers.MMC1_EMPTY_SHIFT, -1
    first_banks = mappers.FIRST_BANKS.get(rom.mapper, ())
    c["banks"][: len(first_banks)] = first_banks
    places = (
        [console.RAM] * 4 + [console.UNCONNECTED] * 8 + [console.CARTRIDGE_RAM + 0x800 * n for n in range(4)]
    )
    c["cpu_pages"][:16] = np.array(places) - 0x800 * np.arange(16)


def _ram_bytes(rom: Rom) -> int:
    can_have_ram = rom.mapper not in mappers.LATCH_AT_6000
    if rom.trainer and can_have_ram:
        return max(rom.ram_bytes or 0, RAM_BANK_BYTES)
    if rom.ram_bytes is not None:
        return rom.ram_bytes
    return RAM_BANK_BYTES if rom.mapper in mappers.WITH_RAM or (rom.has_battery and can_have_ram) else 0


def save(consoles: Consoles) -> bytes:
    """The first console's state."""
    return b"".join([MAGIC, *(part[0].data for part in _parts(consoles))])


def checked(consoles: Consoles, state: bytes) -> bytes | None:
    """The state in today's format, or None if it is not a sound one for these consoles."""
    sizes = [part.shape[1] for part in _parts(consoles)]
    if state.startswith(_FIRST_MAGIC):  # It had one bank of RAM, whichever the program chose.
        further_banks = (sizes[-1] - console.CARTRIDGE_RAM) // RAM_BANK_BYTES - 1
        state = MAGIC + state[len(MAGIC) :] + state[-RAM_BANK_BYTES:] * further_banks
    if len(state) != len(MAGIC) + sum(sizes) or not state.startswith(MAGIC):
        return None
    return state if _is_sound(np.frombuffer(state, "<i8", len(SAVED_NUMBERS), len(MAGIC))) else None


def load(consoles: Consoles, rows: Any, state: bytes) -> None:
    """Put a state that has been `checked` into these rows."""
    rest = np.frombuffer(state, np.uint8, offset=len(MAGIC))
    for part in _parts(consoles):
        part[rows], rest = rest[: part.shape[1]], rest[part.shape[1] :]
    consoles["sprites_stale"][rows] = 1


def write(consoles: Consoles, rows: Any, address: int, values: Any) -> None:
    """Change a byte of the console's RAM or the cartridge's, in each of these rows."""
    places = range(address, address + 1)
    if address >= CARTRIDGE_RAM_START:  # A small chip is repeated.
        chip_bytes = int(consoles["ram_bytes"][0])
        first = console.CARTRIDGE_RAM + (address - CARTRIDGE_RAM_START) % chip_bytes
        places = range(first, console.CARTRIDGE_RAM + RAM_BANK_BYTES, chip_bytes)
    for place in places:
        consoles["memory"][rows, place] = values


def _parts(consoles: Consoles) -> list[NDArray[np.uint8]]:
    raw = consoles.view(np.uint8).reshape(len(consoles), -1)
    return [raw[:, _NUMBERS], raw[:, _BYTES], raw[:, console.MEMORY_OFFSET :][:, : consoles["state_end"][0]]]


def _is_sound(numbers: NDArray[np.int64]) -> bool:
    """Besides their ranges, the timers must be near the CPU's clock, or catching up would never end."""
    if ((numbers < _LOWEST) | (numbers > _HIGHEST)).any():
        return False
    timers = numbers[_EVENT_DOT] // CYCLE_DOTS, numbers[_FRAME_STEP_AT], numbers[_DMC_EMPTY_AT]
    return all(abs(timer - numbers[_CYCLE]) <= _FRAME_CYCLES for timer in timers)
