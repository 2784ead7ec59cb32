"""The record that holds a whole console: its registers, its memory and its last two pictures.

The kernels are compiled without bounds checks. So each index into an array of this record is either masked
to the array's size where it is used, or made only of constants, loop counters and bytes.
"""

from typing import Any

import numpy as np

from simdeck.envs.nes.emulator import HEIGHT, WIDTH

Console = Any
"""One element of an array of `CONSOLE`."""

NEVER = 1 << 60
"""The time of an event that is not due."""
LINE_DOTS = 341
CYCLE_DOTS = 3

# Where each chip lies in `memory`. All that can be written comes first.
RAM = 0
NAMETABLES = 0x1000
TILE_RAM = 0x2000
CARTRIDGE_RAM = 0x4000
"""Up to four banks of 8 KiB. A smaller chip is repeated to fill one."""
WRITABLE_END = 0xC000
UNCONNECTED = 0xC000
"""8 KiB of $FF."""
TILE_ROM = 0x40000
PROGRAM_ROM = 0x80000
MEMORY_MASK = 0xFFFFF
MAX_TILE_BYTES = PROGRAM_ROM - TILE_ROM
MAX_PROGRAM_BYTES = MEMORY_MASK + 1 - PROGRAM_ROM

_BIT, _BYTE, _WORD, _TIME = (0, 1), (0, 0xFF), (0, 0xFFFF), (-NEVER, NEVER)

# What a saved state holds, in its order, with each number's range. Changing this changes the stored format.
# A time is in CPU cycles since power-on if its name ends in `_at`, and in PPU dots if in `_dot`.
SAVED_NUMBERS = {
    # CPU
    "cycle": (0, 1 << 50),
    "pc": _WORD,
    "a": _BYTE,
    "x": _BYTE,
    "y": _BYTE,
    "sp": _BYTE,
    "result": (0, 0x1FF),  # Z is set if its low byte is 0, and N if bit 7 or 8 is.
    "carry": _BIT,
    "flags": _BYTE,  # V, D and I.
    "i_changed_at": _TIME,
    "nmi_at": _TIME,
    # PPU
    "control": _BYTE,
    "mask": _BYTE,
    "status": _BYTE,
    "oam_address": _BYTE,
    "v": (0, 0x7FFF),
    "t": (0, 0x7FFF),
    "fine_x": (0, 7),
    "second_write": _BIT,
    "read_buffer": _BYTE,
    "ppu_bus": _BYTE,
    "line": (240, 240),  # A state is saved between pictures.
    "event": (6, 7),
    "event_dot": _TIME,
    "vblank_dot": _TIME,
    "hit_dot": _TIME,
    "odd_frame": _BIT,
    "warm_up_frames": (0, 2),
    # APU
    "frame_mode": _BYTE,
    "frame_step": (0, 3),
    "frame_step_at": _TIME,
    "frame_irq_at": _TIME,
    "channels_on": _BYTE,
    "channels_halted": _BYTE,
    "dmc_control": _BYTE,
    "dmc_length": _WORD,
    "dmc_left": _WORD,
    "dmc_full": _BIT,
    "dmc_empty_at": _TIME,
    "dmc_irq_at": _TIME,
    # Controllers
    "strobe": _BIT,
    # Mapper
    "mirroring": (0, 4),
    "select": _BYTE,
    "shift": _BYTE,
    "mapper_written_at": _TIME,
    "a12": _BIT,
    "irq_latch": _BYTE,
    "irq_count": _BYTE,
    "irq_reload": _BIT,
    "irq_on": _BIT,
    "mapper_irq_at": _TIME,
}
SAVED_BYTES = {"banks": 16, "lengths": 4, "pad_shifts": 4, "palette": 32, "oam": 256}

# With `like_fceumm`, events fall on the cycles on which FCEUmm has them, where the hardware has others.
# `state_end` is where in `memory` the last bank of the cartridge's RAM ends.
_FIXED_NUMBERS = (
    *("like_fceumm", "mapper", "submapper", "program_mask", "tile_mask", "tiles"),
    *("io_end", "ram_bytes", "state_end"),
)
_WORKING_NUMBERS = (
    *("deadline", "irq_at", "frame_done", "draws", "newest"),
    *("skips_idling", "loop_state", "loop_at", "changed", "quiet_until"),
    *("sprites_stale", "colours_stale", "overflow_line", "row_address"),
)
LINE_WORDS = 34
"""A line is drawn in words of eight pixels, from the edge of its first tile to the end of its last sprite."""


def _layout() -> np.dtype[Any]:
    numbers = (*SAVED_NUMBERS, *_FIXED_NUMBERS, *_WORKING_NUMBERS)
    fields: list[Any] = [(name, "i8") for name in numbers]
    fields += [(name, "u1", size) for name, size in SAVED_BYTES.items()]
    fields += [
        ("pads", "u1", 8),
        ("cpu_pages", "i8", 32),  # For each 2 KiB: its place in `memory`, less its address.
        ("ppu_pages", "i8", 16),  # For each 1 KiB: its place in `memory`.
        ("colour_terms", "i8", 32),
        ("row_patterns", "i8", LINE_WORDS),
        ("row_palettes", "u1", 40),
        ("sprite_counts", "u1", 256),
        ("line_sprites", "u1", 256 * 8),
        ("memory", "u1", MEMORY_MASK + 1),
        ("line_words", "i8", LINE_WORDS),
        ("row_sums", "f4", WIDTH),
        ("opaque", "u1", 64),
        ("covered", "u1", 64),
        ("emphasis", "u1", 2 * HEIGHT),
        ("pictures", "u1", 2 * HEIGHT * WIDTH),  # Of colour numbers. The second is the newer if `newest`.
    ]
    plain: Any = np.dtype(fields)
    layout: Any = {name: plain.fields[name] for name in plain.names}
    changing_words = (layout["memory"][1] + WRITABLE_END) // 8
    # These show the same bytes in another width.
    layout["line_pixels"] = np.dtype(("u1", 8 * LINE_WORDS)), layout["line_words"][1]
    layout["line_quads"] = np.dtype(("u4", 2 * LINE_WORDS)), layout["line_words"][1]
    layout["picture_words"] = np.dtype(("i8", 2 * HEIGHT * WIDTH // 8)), layout["pictures"][1]
    layout["changing"] = np.dtype(("i8", changing_words)), 0
    layout["backup"] = np.dtype(("i8", changing_words)), plain.itemsize
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype


CONSOLE = _layout()
MEMORY_OFFSET: int = CONSOLE.fields["memory"][1]  # type: ignore[index]
