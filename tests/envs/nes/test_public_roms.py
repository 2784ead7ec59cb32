"""The native engine on public ROMs. Set SIMDECK_NES_TEST_ROMS to a copy of christopherpow/nes-test-roms."""

import os
from pathlib import Path

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.envs.nes.libretro import LibretroEmulator
from simdeck.envs.nes.native.emulator import NativeEmulator
from simdeck.envs.nes.rom import read_rom

FOLDER = os.environ.get("SIMDECK_NES_TEST_ROMS")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FOLDER, reason="needs SIMDECK_NES_TEST_ROMS")]

# For each suite, its size and how many pass with the hardware's timing and with FCEUmm's.
SUITES = {
    "instr_test-v5": (16, 16, 16),
    "instr_misc": (4, 4, 4),
    "instr_timing": (2, 2, 2),
    "branch_timing_tests": (3, 3, 3),
    "sprite_hit_tests_2005.10.05": (11, 11, 9),
    "oam_read": (1, 1, 1),
    "ppu_vbl_nmi": (10, 10, 1),
    "apu_test": (8, 8, 5),
    "mmc3_test_2": (6, 4, 0),
    "cpu_interrupts_v2": (5, 1, 1),
    "sprite_overflow_tests": (5, 2, 2),
}


def passes(file, like_fceumm):
    """Newer ROMs leave a signature and their result at $6000, and older ones a 1 at $F8."""
    emulator = NativeEmulator(read_rom(file), like_fceumm)
    for _ in range(2400 if file.parent.name == "rom_singles" else 300):
        emulator.run((0, 0), draw=False)
        if emulator.cartridge_ram[1:4] == b"\xde\xb0\x61" and emulator.cartridge_ram[0] < 0x80:
            return emulator.cartridge_ram[0] == 0
    return emulator.ram[0xF8] == 1


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_passes_as_the_manual_says(suite):
    files = list(Path(FOLDER, suite).glob("rom_singles/*.nes")) or list(Path(FOLDER, suite).glob("*.nes"))
    passed = [sum(passes(file, like_fceumm) for file in files) for like_fceumm in (False, True)]
    assert (len(files), *passed) == SUITES[suite]


def test_ram_equals_fceumms_on_most_demos_and_idling_changes_nothing():
    frames, outside_stack = 3000, np.r_[:0x100, 0x200:0x800]
    pads = np.random.default_rng(0).integers(256, size=frames // 8).repeat(8).tolist()
    shares = {}
    for file in sorted(Path(FOLDER, "other").glob("*.[nN][eE][sS]")):
        try:
            rom = read_rom(file)
            ours, plodding = NativeEmulator(rom), NativeEmulator(rom)
            fceumm = LibretroEmulator(rom, None)
        except ConfigError:
            continue
        equal = 0
        plodding.consoles["skips_idling"] = 0
        for frame, pad in enumerate(pads):
            ours.run((pad, 0), draw=False)
            fceumm.run((pad, 0))
            equal += np.array_equal(*(np.asarray(each.ram)[outside_stack] for each in (ours, fceumm)))
            if frame < 300:
                plodding.run((pad, 0), draw=False)
                assert plodding.save() == ours.save(), file.name
        fceumm.close()
        shares[file.name] = equal / frames
    others = {name: share for name, share in shares.items() if share < 0.99}
    print(f"{len(shares) - len(others)} of {len(shares)} agree; the others: {others}")  # noqa: T201
    assert len(shares) >= 55
    assert len(others) <= 0.15 * len(shares)
