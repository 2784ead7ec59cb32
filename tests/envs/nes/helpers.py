"""What the NES tests share."""

from pathlib import Path

import numpy as np
import pytest

import simdeck

GAMES = Path(simdeck.__file__).parent / "envs" / "nes" / "games"
CATCH = GAMES / "catch.nes"
EFP = Path("/usr/share/nes/efp.nes")
NESTOPIA = next(Path("/usr/lib").glob("*/libretro/nestopia_libretro.so"), None)

needs_efp = pytest.mark.skipif(not EFP.exists(), reason="needs Debian's efp")
needs_nestopia = pytest.mark.skipif(NESTOPIA is None, reason="needs Debian's libretro-nestopia")

# Addresses in catch.oph.
SCORE, LIVES, PADDLE_X, PAD_1, PAD_2 = 0x12, 0x13, 0x15, 0x19, 0x1A


def unknown_rom():
    """Our game with a byte of padding changed, so that no definition has its hash."""
    data = bytearray(CATCH.read_bytes())
    data[0x3000] ^= 1
    return data


def trace(env, actions, frames=4):
    """Everything that the actions bring about, up to the episode's end, in a form that compares."""
    steps = []
    for action in actions:
        observation, *rest = env.step_repeated(action, frames, True)
        steps.append((observation.tobytes(), *rest))
        if rest[1] or rest[2]:
            break
    return steps


def random_actions(count, choices=3, seed=0):
    return np.random.default_rng(seed).integers(choices, size=count).tolist()


def store(address, value):
    """6502 code: lda #value, sta address."""
    return bytes([0xA9, value, 0x8D, address & 0xFF, address >> 8])


def copy_byte(source, target):
    """6502 code: lda source, sta target."""
    return bytes([0xAD, source & 0xFF, source >> 8, 0x8D, target & 0xFF, target >> 8])


def cartridge(
    path, setup=b"", loop=b"", handler=b"", *, mapper=0, program_kib=32, tiles=bytes(0x2000), flags=0
):
    """A ROM that runs `setup` and then `loop` for ever, with one `handler` for both interrupts.

    Each 8 KiB of its program has its number at $0100 and the same code from $1800, so any banking works.
    """
    setup = store(0x4017, 0x40) + setup
    again = 0xF800 + len(setup)
    code = (setup + loop + bytes([0x4C, again & 0xFF, again >> 8])).ljust(0x700, b"\xff")
    code += (handler + b"\x40").ljust(0xFA, b"\xff") + b"\x00\xff\x00\xf8\x00\xff"
    banks = [(b"\xff" * 0x100 + bytes([n])).ljust(0x1800, b"\xff") + code for n in range(program_kib // 8)]
    header = bytes([program_kib // 16, len(tiles) // 0x2000, (mapper & 15) << 4 | flags, mapper & 0xF0])
    path.write_bytes(b"NES\x1a" + header + bytes(8) + b"".join(banks) + tiles)
    return path


def with_values(state, **values):
    """A state of FCEUmm's, with other bytes under some of its tags."""
    state = bytearray(state)
    for tag, value in values.items():
        start = state.index(tag.encode() + len(value).to_bytes(4, "little")) + 8
        state[start : start + len(value)] = bytes(value)
    return bytes(state)
