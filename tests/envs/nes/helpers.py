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
