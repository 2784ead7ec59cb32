"""The cartridge's bank switching: its registers, and the page tables that follow from them."""

import numpy as np

from simdeck.envs.nes.native.console import (
    CARTRIDGE_RAM,
    CYCLE_DOTS,
    NAMETABLES,
    NEVER,
    PROGRAM_ROM,
    UNCONNECTED,
    Console,
)
from simdeck.envs.nes.native.memory import peek
from simdeck.kernels import inlined, inner

# By their iNES numbers.
NROM, MMC1, UXROM, CNROM, MMC3, AXROM, COLOR_DREAMS, IREM_G101, TAITO_TC0190 = 0, 1, 2, 3, 4, 7, 11, 32, 33
GXROM, VRC1, JALECO_JF05, TXSROM, JALECO_JF11, SUNSOFT_1 = 66, 75, 87, 118, 140, 184
PROTECTED_CNROM, NAMCO_108 = 185, 206
WITH_RAM = (NROM, MMC1, CNROM, MMC3, IREM_G101, TXSROM)
LATCH_AT_6000 = (JALECO_JF05, JALECO_JF11, SUNSOFT_1)
LATCHES = (UXROM, CNROM, AXROM, COLOR_DREAMS, GXROM, PROTECTED_CNROM, *LATCH_AT_6000)
"""These have one register, which is `banks[0]`."""
_PLAIN_REGISTERS = (IREM_G101, TAITO_TC0190, VRC1)
SUPPORTED = tuple(sorted({*WITH_RAM, *LATCHES, *_PLAIN_REGISTERS, NAMCO_108}))
# NES 2.0's numbers for boards that differ from their mapper's usual one.
_NO_BUS_CONFLICTS, _BUS_CONFLICTS = 1, 2
_UNBANKED_BOARDS = ((MMC1, 5), (NAMCO_108, 1))
_FIRST_TILE_KEY = 4
SUBMAPPERS = {
    MMC1: (1, 2, 3, 4, 5),
    MMC3: (1, 3, 4),  # Revisions of the chip, which FCEUmm does not tell apart either.
    **dict.fromkeys((UXROM, CNROM, AXROM), (_NO_BUS_CONFLICTS, _BUS_CONFLICTS)),
    PROTECTED_CNROM: tuple(range(_FIRST_TILE_KEY, _FIRST_TILE_KEY + 4)),
    NAMCO_108: (1,),
}
FIRST_BANKS = {
    MMC1: (0x1F,),
    JALECO_JF05: (0xFF,),
    **dict.fromkeys((MMC3, TXSROM, NAMCO_108), (0, 2, 4, 5, 6, 7, 0, 1)),
}
"""What `banks` holds at power-on, where that is not zeros. Real chips vary, so these are FCEUmm's."""

LOWER_SCREEN, UPPER_SCREEN, VERTICAL, HORIZONTAL, FOUR_SCREENS = range(5)  # The first four as MMC1 has them.
MMC1_EMPTY_SHIFT = 0x10
"""The marker bit, which reaches the bottom after four writes."""
_SCREENS = np.array([0, 0, 0, 0, 1, 1, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1] + [0, 1, 2, 3] * 4)


@inner
def write(c: Console, address: int, value: int) -> None:
    """Write to the cartridge, from $8000 up, or from $6000 up if it has no RAM."""
    mapper = c.mapper
    if mapper in LATCH_AT_6000:
        if address < 0x8000:
            c.banks[0] = value
    elif address < 0x8000 or mapper == NROM:
        return
    elif mapper == MMC1:
        if not _write_mmc1(c, address, value):
            return
    elif counts_lines(c):
        if not _write_mmc3(c, address, value):
            return
    elif mapper == NAMCO_108:
        if address < 0xA000:
            _write_mmc3(c, address, value & (0x3F if address & 1 else 7))
    elif mapper in _PLAIN_REGISTERS:
        _write_plain_register(c, address, value)
    else:
        c.banks[0] = value & peek(c, address) if _has_bus_conflicts(c) else value
    map_pages(c)


@inlined
def _has_bus_conflicts(c: Console) -> bool:
    """Whether the ROM drives the bus during a write too."""
    return bool(c.submapper == _BUS_CONFLICTS if c.submapper else c.mapper in (UXROM, CNROM))


@inlined
def _write_mmc1(c: Console, address: int, value: int) -> bool:
    """Its registers are loaded a bit at a time. Returns whether one changed."""
    same_instruction, c.mapper_written_at = c.mapper_written_at == c.cycle, c.cycle
    if value & 0x80:
        c.shift = MMC1_EMPTY_SHIFT
        c.banks[0] |= 0x0C
        return True
    if same_instruction:
        return False
    is_fifth = c.shift & 1 != 0
    c.shift = c.shift >> 1 | (value & 1) << 4
    if is_fifth:
        c.banks[address >> 13 & 3], c.shift = c.shift, MMC1_EMPTY_SHIFT
    return bool(is_fifth)


@inner
def _write_mmc3(c: Console, address: int, value: int) -> bool:
    """Returns whether the pages may have changed."""
    register = address & 0xE001
    if register == 0x8000:
        modes_changed, c.select = (c.select ^ value) & 0xC0 != 0, value
        return bool(modes_changed)
    if register == 0x8001:
        c.banks[c.select & 7] = value
    elif register == 0xA000:
        _mirror(c, value)
    elif register == 0xC000:
        c.irq_latch = value
    elif register == 0xC001:
        c.irq_reload = 1
    elif register == 0xE000:
        c.irq_on, c.mapper_irq_at = 0, NEVER
    elif register == 0xE001:
        c.irq_on = 1
    if register >= 0xC000:
        c.deadline = 0
    return register <= 0xA000


@inlined
def _write_plain_register(c: Console, address: int, value: int) -> None:
    """Boards with an address for each register. `banks` has the tiles' from 0, and the program's from 8."""
    block = address >> 12
    if c.mapper == TAITO_TC0190:
        register = address >> 11 & 12 | address & 3
        if register < 2:
            c.banks[8 + register] = value & 0x3F
        elif register < 8:
            c.banks[register - 2] = value
        if register == 0:
            _mirror(c, value >> 6)
    elif block == 9:
        c.select = value
        _mirror(c, value)
    elif block == 8 or block == 0xA or (block == 0xC and c.mapper == VRC1):
        c.banks[8 + (block >> 1 & 3)] = value
    elif c.mapper == VRC1:
        if block >= 0xE:
            c.banks[block & 1] = value & 15
    elif block == 0xB:
        c.banks[address & 7] = value


@inlined
def _mirror(c: Console, horizontal_bit: int) -> None:
    if c.mirroring != FOUR_SCREENS:
        c.mirroring = VERTICAL + (horizontal_bit & 1)


@inlined
def counts_lines(c: Console) -> bool:
    """Whether the board has MMC3's scanline counter."""
    return bool(c.mapper == MMC3 or c.mapper == TXSROM)


@inlined
def count_line(c: Console, dot: int) -> None:
    """Clock MMC3's counter, as a rise of the PPU's address line 12 does."""
    c.irq_count = lines_until_irq(c)
    c.irq_reload = 0
    if c.irq_count == 0 and c.irq_on:
        c.mapper_irq_at, c.deadline = min(c.mapper_irq_at, (dot + 2) // CYCLE_DOTS + 1 + c.like_fceumm), 0


@inlined
def lines_until_irq(c: Console) -> int:
    """What the counter will hold after its next clock."""
    lines: int = c.irq_latch if c.irq_reload or c.irq_count == 0 else c.irq_count - 1
    return lines


@inner
def map_pages(c: Console) -> None:
    """Fill the page tables from the registers."""
    if c.mapper == MMC1:
        _map_mmc1(c)
    elif counts_lines(c) or c.mapper == NAMCO_108:
        _map_mmc3(c)
    elif c.mapper in _PLAIN_REGISTERS:
        _map_plain_registers(c)
    else:
        _map_latch(c, c.banks[0] & 0xFF)
    if (c.mapper, c.submapper) in _UNBANKED_BOARDS:
        _map_program(c, 0, 4, 0)
    for page in range(8):
        screen = _SCREENS[c.mirroring << 2 & 31 | page & 3]
        if c.mapper == TXSROM:  # The top bit of a tile bank chooses the screen.
            screen = c.banks[2 + (page & 3) if c.select & 0x80 else page >> 1 & 1] >> 7 & 1
        c.ppu_pages[8 + page] = NAMETABLES + 0x400 * screen
    c.row_address = -1


@inlined
def _map_mmc1(c: Console) -> None:
    control, first, second, bank = c.banks[0], c.banks[1], c.banks[2], c.banks[3] & 15
    mode, half = control >> 2 & 3, first & 0x10  # A program of 512 KiB takes its half from a tile register.
    _map_program(c, 0, 2, half | (bank & 14 if mode < 2 else 0 if mode == 2 else bank))
    _map_program(c, 2, 2, half | (bank | 1 if mode < 2 else bank if mode == 2 else 15))
    _map_tiles(c, 0, 4, first & (31 if control & 0x10 else 30))
    _map_tiles(c, 4, 4, second & 31 if control & 0x10 else first | 1)
    c.mirroring = control & 3
    # So does RAM of 16 or 32 KiB take its bank.
    ram_bank = first >> 2 & 3 if c.ram_bytes > 0x4000 else first >> 3 & 1 if c.ram_bytes > 0x2000 else 0
    for page in range(12, 16):
        c.cpu_pages[page] = CARTRIDGE_RAM + 0x2000 * ram_bank - 0x6000


@inlined
def _map_mmc3(c: Console) -> None:
    _map_two_of_four(c, c.banks[6] & 0xFF, c.banks[7] & 0xFF, c.select >> 5 & 2)
    swap = c.select >> 5 & 4
    for page in range(8):
        bank = c.banks[page >> 1] & 0xFE | page & 1 if page < 4 else c.banks[page - 2] & 0xFF
        _map_tiles(c, page ^ swap, 1, bank)


@inlined
def _map_plain_registers(c: Console) -> None:
    _map_two_of_four(c, c.banks[8] & 0xFF, c.banks[9] & 0xFF, c.select & 2 if c.mapper == IREM_G101 else 0)
    if c.mapper == VRC1:
        _map_program(c, 2, 1, c.banks[10] & 0xFF)
    for page in range(8):
        if c.mapper == VRC1:
            bank = (c.banks[page >> 2] | (c.select >> (page >> 2) & 2) << 3) << 2 | page & 3
        elif c.mapper == TAITO_TC0190:
            bank = c.banks[page >> 1] << 1 | page & 1 if page < 4 else c.banks[page - 2] & 0xFF
        else:
            bank = c.banks[page] & 0xFF
        _map_tiles(c, page, 1, bank)


@inlined
def _map_latch(c: Console, latch: int) -> None:
    mapper, program, tiles = c.mapper, 0, 0
    if mapper == CNROM:
        tiles = latch
    elif mapper == AXROM:
        program, c.mirroring = latch & 15, latch >> 4 & 1
    elif mapper == COLOR_DREAMS:
        program, tiles = latch & 15, latch >> 4
    elif mapper in (GXROM, JALECO_JF11):
        program, tiles = latch >> 4, latch & 15
    elif mapper == JALECO_JF05:
        tiles = latch >> 1 & 1 | latch << 1 & 2
    _map_program(c, 0, 2, latch if mapper == UXROM else 2 * program)
    _map_program(c, 2, 2, -1 if mapper in (UXROM, NROM) else 2 * program + 1)
    _map_tiles(c, 0, 4, latch & 7 if mapper == SUNSOFT_1 else 2 * tiles)
    _map_tiles(c, 4, 4, latch >> 4 & 7 if mapper == SUNSOFT_1 else 2 * tiles + 1)
    # Only a submapper says which value connects the tiles. The other rule holds for the licensed games.
    is_key = latch & 3 == c.submapper - _FIRST_TILE_KEY if c.submapper else latch & 3 != 0 and latch != 0x13
    if mapper == PROTECTED_CNROM and not is_key:
        for page in range(8):
            c.ppu_pages[page] = UNCONNECTED


@inner
def _map_two_of_four(c: Console, first: int, second: int, first_slot: int) -> None:
    """Two switched banks of 8 KiB, and the ROM's last two in the other slots."""
    _map_program(c, first_slot, 1, first)
    _map_program(c, 1, 1, second)
    _map_program(c, 2 - first_slot, 1, -2)
    _map_program(c, 3, 1, -1)


@inner
def _map_program(c: Console, slot: int, size: int, bank: int) -> None:
    """Put a bank of `size` slots of 8 KiB at a slot from $8000. A negative bank counts from the end."""
    for index in range(4 * size):
        page = 16 + 4 * slot + index & 31
        c.cpu_pages[page] = PROGRAM_ROM + (4 * size * bank + index << 11 & c.program_mask) - (page << 11)


@inner
def _map_tiles(c: Console, page: int, size: int, bank: int) -> None:
    """Put a bank of `size` KiB at a page of the PPU's."""
    for index in range(size):
        c.ppu_pages[page + index & 7] = c.tiles + (size * bank + index << 10 & c.tile_mask)
