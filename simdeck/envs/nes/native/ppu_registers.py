"""The PPU's eight registers at $2000. The PPU has caught up before any of these is called."""

from simdeck.envs.nes.native import mappers, ppu
from simdeck.envs.nes.native.console import CYCLE_DOTS, MEMORY_MASK, NEVER, WRITABLE_END, Console
from simdeck.envs.nes.native.drawing import GREY, TALL_SPRITES
from simdeck.envs.nes.native.memory import byte_at, ppu_place
from simdeck.envs.nes.native.ppu import IN_VBLANK, NMI_ON
from simdeck.kernels import Number, inlined, inner

CONTROL, MASK, STATUS, OAM_ADDRESS, OAM_DATA, SCROLL, ADDRESS, DATA = range(8)
_PALETTE = 0x3F00
_STEP_DOWN = 0x04


@inner
def read(c: Console, register: int) -> Number:
    value = c.ppu_bus
    if register == STATUS:
        value = _read_status(c)
    elif register == OAM_DATA:
        value = c.oam[c.oam_address & 0xFF] & 0xFF
    elif register == DATA:
        in_palette = c.v & _PALETTE == _PALETTE
        value = c.palette[_palette_index(c.v)] | c.ppu_bus & 0xC0 if in_palette else c.read_buffer
        c.read_buffer, c.changed = byte_at(c, ppu_place(c, c.v)), 1
        _step_address(c)
    c.changed |= (c.ppu_bus ^ value) | (register == OAM_DATA)
    c.ppu_bus = value
    return value


@inlined
def _read_status(c: Console) -> Number:
    now = CYCLE_DOTS * c.cycle
    value = c.status | (ppu.SPRITE_HIT if c.hit_dot <= now else 0) | c.ppu_bus & 0x1F
    if c.event == ppu.VBLANK_START and c.event_dot == now + 1 and not c.like_fceumm:
        c.vblank_dot = c.event_dot  # A read just before a vertical blank hides it.
    elif _vblank_began_within(c, 0 if c.like_fceumm else 2):
        c.nmi_at = NEVER
    c.changed |= c.status & IN_VBLANK | c.second_write
    c.status, c.second_write = c.status & ~IN_VBLANK, 0
    c.quiet_until = min(c.quiet_until, (ppu.status_change_dot(c) - 1) // CYCLE_DOTS)
    return value


@inner
def write(c: Console, register: int, value: int) -> None:
    c.ppu_bus, c.row_address = value, -1
    if register == CONTROL:
        _write_control(c, value)
    elif register == MASK:
        c.colours_stale |= (c.mask ^ value) & GREY
        c.mask = value
    elif register == OAM_ADDRESS:
        c.oam_address = value
    elif register == OAM_DATA:
        write_oam(c, c.oam_address, value)
        c.oam_address = c.oam_address + 1 & 0xFF
    elif register == SCROLL:
        if c.second_write:
            c.t = c.t & 0xC1F | (value & 7) << 12 | value >> 3 << 5
        else:
            c.t, c.fine_x = c.t & ~31 | value >> 3, value & 7
        c.second_write ^= 1
    elif register == ADDRESS:
        if c.second_write:
            c.t = c.t & 0x7F00 | value
            _set_address(c, c.t)
        else:
            c.t = c.t & 0xFF | (value & 0x3F) << 8
        c.second_write ^= 1
    elif register == DATA:
        place = ppu_place(c, c.v) & MEMORY_MASK
        if c.v & _PALETTE == _PALETTE:
            c.palette[_palette_index(c.v)], c.colours_stale = value & 0x3F, 1
        elif place < WRITABLE_END:
            c.memory[place] = value
        _step_address(c)


@inlined
def write_oam(c: Console, address: int, value: int) -> None:
    c.oam[address & 0xFF] = value & (0xE3 if address & 3 == 2 else 0xFF)  # Three attribute bits do not exist.
    c.sprites_stale = 1


@inlined
def _write_control(c: Console, value: int) -> None:
    vblank_is_ending = c.event == ppu.VBLANK_END and c.event_dot == CYCLE_DOTS * c.cycle + 1
    if value & ~c.control & NMI_ON and c.status & IN_VBLANK and (c.like_fceumm or not vblank_is_ending):
        c.nmi_at, c.deadline = c.cycle + 1, 0
    elif not value & NMI_ON and _vblank_began_within(c, 12 if c.like_fceumm else 2):
        c.nmi_at = NEVER
    c.sprites_stale |= (c.control ^ value) & TALL_SPRITES
    c.control, c.t = value, c.t & ~0xC00 | (value & 3) << 10


@inlined
def _vblank_began_within(c: Console, dots: int) -> bool:
    """For a few dots, an access can still call off the vertical blank's NMI."""
    return bool(0 <= CYCLE_DOTS * c.cycle - c.vblank_dot < dots)


@inlined
def _step_address(c: Console) -> None:
    _set_address(c, c.v + (32 if c.control & _STEP_DOWN else 1))


@inner
def _set_address(c: Console, address: int) -> None:
    a12 = address >> 12 & 1
    if a12 and not c.a12 and mappers.counts_lines(c) and not c.like_fceumm:
        mappers.count_line(c, CYCLE_DOTS * c.cycle)
        c.deadline = 0
    c.v, c.a12 = address & 0x7FFF, a12


@inlined
def _palette_index(address: int) -> int:
    """The sprites' palettes share their first colours with the background's."""
    return address & (31 if address & 3 else 15)
