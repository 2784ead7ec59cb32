"""Each mapper of the native engine, on a ROM that reports which banks it sees.

The expected banks are worked out from each board's documentation, and FCEUmm must see them too.
"""

import pytest

from simdeck.envs.nes.native import mappers
from tests.envs.nes.helpers import cartridge, copy_byte, store

VERTICAL, HORIZONTAL, ONE_SCREEN = [2, 3, 2, 3], [1, 1, 3, 3], [3, 3, 3, 3]
"""What the four screens hold after 0, 1, 2 and 3 have been written to them in turn."""


def point_ppu_at(address):
    return store(0x2006, address >> 8) + store(0x2006, address & 0xFF)


def report():
    """Code that lists the 8 KiB program banks from $00, the 1 KiB tile banks, and then the screens."""
    code = b"".join(copy_byte(0x8100 + 0x2000 * slot, slot) for slot in range(4))
    code += b"".join(point_ppu_at(0x2000 + 0x400 * n) + store(0x2007, n) for n in range(4))
    for page in range(12):
        code += point_ppu_at(0x400 * page) + copy_byte(0x2007, 0x20) + copy_byte(0x2007, 4 + page)
    return code


def serially(address, value):
    return [(address, value >> bit & 1) for bit in range(5)]


def mmc3_banks(mode, *banks):
    return [write for n, bank in enumerate(banks) for write in ((0x8000, mode | n), (0x8001, bank))]


def span(first, count=8):
    return list(range(first, first + count))


# The mapper, its KiB of program and of tiles, the writes, and what should then be seen.
CASES = [
    (0, 16, 8, [(0x8000, 1)], [0, 1, 0, 1], span(0), HORIZONTAL),
    (
        *(
            1,
            128,
            32,
            [*serially(0x8000, 0x1E), *serially(0xA000, 3), *serially(0xC000, 6), *serially(0xE000, 2)],
        ),
        *([4, 5, 14, 15], span(12, 4) + span(24, 4), VERTICAL),
    ),
    (
        *(1, 128, 32, [(0x8000, 1), (0x8000, 0x80), *serially(0x8000, 8), *serially(0xA000, 3)]),
        *([0, 1, 0, 1], span(8), ONE_SCREEN),
    ),
    (1, 128, 8, [*serially(0x8000, 3), *serially(0xE000, 5)], span(8, 4), span(0), HORIZONTAL),
    (2, 128, 8, [(0x8000, 5)], [10, 11, 14, 15], span(0), HORIZONTAL),
    (2, 128, 8, [(0xE100, 0x35)], [10, 11, 14, 15], span(0), HORIZONTAL),
    (3, 32, 32, [(0x8000, 2)], span(0, 4), span(16), HORIZONTAL),
    (3, 32, 32, [(0xA100, 3)], span(0, 4), span(8), HORIZONTAL),  # The ROM holds 1 there, and wins.
    (
        *(4, 128, 32, [*mmc3_banks(0, 9, 2, 20, 21, 5, 7, 3, 6), (0xA000, 0)]),
        *([3, 6, 14, 15], [8, 9, 2, 3, 20, 21, 5, 7], VERTICAL),
    ),
    (
        *(4, 128, 32, [*mmc3_banks(0xC0, 9, 2, 20, 21, 5, 7, 3, 6), (0xA000, 1)]),
        *([14, 6, 3, 15], [20, 21, 5, 7, 8, 9, 2, 3], HORIZONTAL),
    ),
    (7, 128, 8, [(0x8000, 0x12)], span(8, 4), span(0), ONE_SCREEN),
    (11, 128, 32, [(0x8001, 0x31)], span(4, 4), span(24), HORIZONTAL),
    (
        *(32, 128, 32, [(0x8000, 3), (0xA000, 5), (0x9000, 2), *((0xB000 + n, 20 - n) for n in range(8))]),
        *([14, 5, 3, 15], span(13)[::-1], VERTICAL),
    ),
    (
        *(33, 128, 32, [(0x8000, 3), (0x8001, 5), (0x8002, 4), (0x8003, 1), (0xA000, 9), (0xA003, 30)]),
        *([3, 5, 14, 15], [8, 9, 2, 3, 9, 0, 0, 30], VERTICAL),
    ),
    (66, 128, 32, [(0x8000, 0x21)], span(8, 4), span(8), HORIZONTAL),
    (
        *(75, 128, 128, [(0x8000, 3), (0xA000, 5), (0xC000, 1), (0x9000, 4), (0xE000, 2), (0xF000, 3)]),
        *([3, 5, 1, 15], span(8, 4) + span(76, 4), VERTICAL),
    ),
    (87, 32, 32, [(0x6000, 1)], span(0, 4), span(16), HORIZONTAL),
    (
        *(118, 128, 32, mmc3_banks(0, 0x88, 2, 20, 21, 5, 7, 3, 6)),
        *([3, 6, 14, 15], [8, 9, 2, 3, 20, 21, 5, 7], HORIZONTAL),
    ),
    (140, 128, 32, [(0x6000, 0x13)], span(4, 4), span(24), HORIZONTAL),
    (184, 32, 32, [(0x6000, 0x52)], span(0, 4), span(8, 4) + span(20, 4), HORIZONTAL),
    (185, 32, 8, [(0x8000, 0x0F)], span(0, 4), span(0), HORIZONTAL),
    (185, 32, 8, [(0x8000, 0xF0)], span(0, 4), [0xFF] * 8, HORIZONTAL),
    (
        *(206, 128, 32, [*mmc3_banks(0xC0, 8, 2, 20, 21, 5, 7, 3, 6), (0xA000, 0)]),
        *([3, 6, 14, 15], [8, 9, 2, 3, 20, 21, 5, 7], HORIZONTAL),
    ),
]


def test_every_mapper_has_a_case():
    assert {case[0] for case in CASES} == set(mappers.SUPPORTED)


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case[0]))
def test_the_banks_follow_the_registers_and_survive_a_snapshot_from_fceumm(nes, tmp_path, case):
    mapper, program_kib, tile_kib, writes, program, tiles, screens = case
    numbered = b"".join(bytes([n]) * 0x400 for n in range(tile_kib))
    setup = b"".join(store(*write) for write in writes)
    rom = cartridge(
        tmp_path / "a.nes", setup, report(), mapper=mapper, program_kib=program_kib, tiles=numbered
    )
    ours, fceumm = (nes(rom=rom, game={}, engine=engine) for engine in ("native", "libretro"))
    for env in ours, fceumm:
        env.reset()
        assert env.ram[:12].tolist() == program + tiles
    assert ours.ram[12:16].tolist() == screens
    if mapper != 118:  # FCEUmm shows one screen at a time there, chosen by the last tile that it drew.
        assert fceumm.ram[12:16].tolist() == screens

    ours.reset(options={"state": fceumm.snapshot()})
    for address in range(16):
        ours.write_ram(address, 0xEE)
    ours.step(0)
    assert ours.ram[:16].tolist() == program + tiles + screens


@pytest.mark.parametrize("timing", ["fceumm", "hardware"])
def test_mmc3_interrupts_once_in_so_many_lines(nes, tmp_path, timing):
    setup = store(0, 0) + store(0x2000, 8) + store(0x2001, 0x18)
    setup += store(0xC000, 47) + store(0xC001, 0) + store(0xE001, 0) + b"\x58"  # cli
    handler = store(0xE000, 0) + store(0xE001, 0) + b"\xe6\x00"  # inc $00
    env = nes(
        rom=cartridge(tmp_path / "a.nes", setup, b"", handler, mapper=4),
        game={},
        engine="native",
        timing=timing,
    )
    env.reset()
    env.step_repeated(0, 47, False)
    assert env.ram[0] == 241  # 48 frames of 241 lines that count, and an IRQ in 48 of those.
