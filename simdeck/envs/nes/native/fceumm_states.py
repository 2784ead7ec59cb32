"""Turns a state that FCEUmm saved, such as one of stable-retro's starts, into one of ours.

Such a state is a header and sections of tagged values. FCEUmm saves between frames, as this engine does.
"""

import struct
from typing import Any

import numpy as np

from simdeck.envs.nes.native import apu, console, cpu, mappers, states
from simdeck.envs.nes.native.console import CYCLE_DOTS
from simdeck.envs.nes.rom import Rom

MAGIC = b"FCS"
_MAX_BYTES = 1 << 20
_HEADER_BYTES = 16
_CYCLE = 100_000
"""Any cycle would do for the moment of the state, but 0, which is power-on."""
_TICKS_IN_CYCLE = 48
_MAPPER_IRQ, _NMI, _DMC_IRQ, _FRAME_IRQ = 0x001, 0x0C0, 0x100, 0x200

_NUMBERS = {
    "pc": "PC", "a": "A", "x": "X", "y": "Y", "sp": "S", "strobe": "LSTS", "warm_up_frames": "DEAD",
    "v": "RADD", "t": "TADD", "fine_x": "XOFF", "second_write": "VTGL", "read_buffer": "VBUF",
    "ppu_bus": "PGEN", "channels_on": "ENCH", "dmc_control": "5FMT", "dmc_left": "5SIZ", "dmc_full": "5VDM",
}  # fmt: skip
_MMC3_NUMBERS = {"irq_reload": "IRQR", "irq_count": "IRQC", "irq_latch": "IRQL", "irq_on": "IRQA"}
_MEMORIES = {
    "RAM": (console.RAM, 0x800),
    "NTAR": (console.NAMETABLES, 0x800),
    "EXNR": (console.NAMETABLES + 0x800, 0x800),
    "CHRR": (console.TILE_RAM, 0x2000),
}


class _Values(dict[str, bytes]):
    """A state's values by their tags."""

    def __init__(self, state: bytes) -> None:
        at = _HEADER_BYTES
        end = min(len(state), at + struct.unpack_from("<I", state, 4)[0])
        while at < end:
            (section_bytes,) = struct.unpack_from("<xI", state, at)
            at += 5
            section_end = at + section_bytes
            while at < section_end:
                tag, size = struct.unpack_from("<4sI", state, at)
                at += 8
                (self[tag.rstrip(b"\0").decode("latin-1")],) = struct.unpack_from(f"{size}s", state, at)
                at += size

    def number(self, tag: str, signed: bool = False) -> int:
        return int.from_bytes(self[tag][:4], "little", signed=signed)

    def array(self, tag: str, size: int) -> Any:
        return np.frombuffer(self[tag], np.uint8, size)


def convert(state: bytes, rom: Rom, like_fceumm: bool) -> bytes | None:
    """Our state for the same moment, or None if FCEUmm did not save this for such a cartridge."""
    if len(state) > _MAX_BYTES:
        return None
    consoles = states.power_on(rom, like_fceumm)
    try:
        values = _Values(state)
        for copy in _copy_cpu_and_ppu, _copy_apu, _copy_mapper:
            copy(values, consoles[0])
    except (struct.error, KeyError, ValueError):
        return None
    return states.save(consoles)


def _copy_cpu_and_ppu(values: _Values, c: Any) -> None:
    for name, tag in _NUMBERS.items():
        c[name] = values.number(tag)
    cartridge_ram = console.CARTRIDGE_RAM, c["state_end"] - console.CARTRIDGE_RAM
    for tag, (place, size) in (_MEMORIES | {"WRAM": cartridge_ram}).items():
        if tag in values or tag == "RAM":
            c["memory"][place : place + size] = values.array(tag, size)
    status = values.number("P")
    c["flags"], c["carry"] = status & (cpu.V_FLAG | cpu.D_FLAG | cpu.I_FLAG), status & 1
    c["result"] = (status & 0x80) << 1 | ~status & 2
    c["control"], c["mask"], c["status"], c["oam_address"] = values.array("PPUR", 4)
    c["palette"], c["oam"] = values.array("PRAM", 32) & 0x3F, values.array("SPRA", 256)
    c["v"], c["t"], c["odd_frame"] = c["v"] & 0x7FFF, c["t"] & 0x7FFF, not values.number("KOOK")
    dots_past_frame = -values.number("ICou", signed=True) * CYCLE_DOTS // _TICKS_IN_CYCLE
    c["cycle"] = _CYCLE
    c["event_dot"] += CYCLE_DOTS * _CYCLE - dots_past_frame
    raised = values.number("IQLB")
    lines = {"mapper_irq_at": _MAPPER_IRQ, "nmi_at": _NMI, "dmc_irq_at": _DMC_IRQ, "frame_irq_at": _FRAME_IRQ}
    for name, bits in lines.items():
        if raised & bits:
            c[name] = _CYCLE
    for port, (pad, read) in enumerate(zip(values.array("JOYS", 2), values.array("JYRB", 2), strict=True)):
        c["pad_shifts"][port] = (0xFF00 | int(pad)) >> min(int(read), 8) & 0xFF


def _copy_apu(values: _Values, c: Any) -> None:
    c["frame_mode"] = mode = values.number("IQFM") << 6
    # FCEUmm counts quarters of the frame counter's round. Quarter 2 is half way, and quarter 0 the end.
    quarter, wait = values.number("FCNT"), values.number("FHCN", signed=True) // _TICKS_IN_CYCLE
    quarters_after = {0: 0, 1: 1, 2: 0, 3: 2 if mode & apu.FIVE_STEPS else 1}[quarter]
    c["frame_step"] = apu.HALF_WAY if quarter in (1, 2) else apu.BEFORE_END
    c["frame_step_at"] = _CYCLE + wait - 1 + quarters_after * apu.QUARTER_FRAME_CYCLES
    for channel, (register, bit) in enumerate(zip(values.array("PSG", 16)[::4], (5, 5, 7, 5), strict=True)):
        c["channels_halted"] |= (int(register) >> bit & 1) << channel
        c["lengths"][channel] = values.number(f"LEN{channel}") & 0xFF
    c["dmc_length"] = values.number("5SZL") * 16 + 1
    rest_of_byte = (7 - values.number("5BIT")) * apu.DMC_BIT_CYCLES[c["dmc_control"] & 15]
    c["dmc_empty_at"] = _CYCLE + values.number("5ACC", signed=True) + rest_of_byte


def _copy_mapper(values: _Values, c: Any) -> None:
    mapper, banks, horizontal = c["mapper"], c["banks"], None
    if mapper in mappers.LATCHES:
        banks[0] = values.array("DREG" if mapper == mappers.PROTECTED_CNROM else "LATC", 1)[0]
    elif mapper == mappers.MMC1:
        banks[:4], written = values.array("DREG", 4) & 0x1F, values.number("BFRS")
        c["shift"] = mappers.MMC1_EMPTY_SHIFT >> written | values.number("BFFR") << 5 - written
    elif mapper in (mappers.MMC3, mappers.TXSROM, mappers.NAMCO_108):
        banks[:8], c["select"] = values.array("REGS" if "REGS" in values else "DREG", 8), values.number("CMD")
        if "REGS" not in values:  # There it counts the two large banks in their own size.
            banks[:2] <<= 1
        if mapper != mappers.NAMCO_108:
            horizontal = values.number("A000") & 1
            for name, tag in _MMC3_NUMBERS.items():
                c[name] = values.number(tag)
    elif mapper == mappers.TAITO_TC0190:
        banks[8:10], banks[:6] = np.split(values.array("PREG", 8), [2])
        horizontal = ~values.number("MIRR") & 1
    elif mapper in (mappers.IREM_G101, mappers.VRC1):
        tiles, program, select = (8, 2, "MIRR") if mapper == mappers.IREM_G101 else (2, 3, "MODE")
        banks[:tiles], banks[8 : 8 + program] = values.array("CREG", tiles), values.array("PREG", program)
        c["select"] = values.number(select)
        horizontal = c["select"] & 1
    if horizontal is not None and c["mirroring"] != mappers.FOUR_SCREENS:
        c["mirroring"] = mappers.VERTICAL + horizontal
