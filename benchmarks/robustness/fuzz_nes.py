"""Feeds the native NES engine damaged input.

    NUMBA_BOUNDSCHECK=1 python -m benchmarks.robustness.fuzz_nes [COUNT]

Half of the cases are ROMs: a random header, over a program that writes at random to the PPU, the APU and the
mapper. The rest are states, ours and FCEUmm's, with bytes changed or numbers at their limits. Each must be
refused with a `ConfigError`, or play two drawn frames. A stray index raises, and a hang ends the process.
"""

import faulthandler
import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from simdeck import ConfigError
from simdeck.envs.nes import Game, NesEnv
from simdeck.envs.nes.native import console, frames, mappers, opcodes, pictures, states
from simdeck.envs.nes.native.emulator import NativeEmulator
from simdeck.envs.nes.native.scoring import scoring_of
from simdeck.envs.nes.rom import read_rom

RULES = scoring_of(Game.parse(variables={"a": 0x7FF, "b": 0x7FFF}, done={"variable": "a", "equals": 7}))
PLANS = (
    (pictures.plan_of(pictures.POOLED_THEN_SHRUNK, 73, 64, 8, 5), (60, 64, 1)),
    (pictures.plan_of(pictures.SHRUNK_THEN_POOLED, 84, 84), (84, 84, 3)),
    (pictures.plan_of(pictures.SCREEN), (224, 256, 3)),
    (pictures.plan_of(pictures.RAM), (10240, 1, 1)),
)
TURNS = itertools.cycle(PLANS)
LIMITS = np.array(list(console.SAVED_NUMBERS.values()))
TARGETS = np.array([*range(0x2000, 0x2008)] * 6 + [*range(0x4000, 0x4018), *range(0x6000, 0x10000, 0x7FF)])
JAMS = opcodes.OPERATIONS == opcodes.JAM
HANG_S = 120


def random_rom(random: np.random.Generator) -> bytes:
    # lda #value, then a store, a load or an increment, plain or indexed.
    code = random.integers(256, size=(1638, 5), dtype=np.uint8)
    targets = random.choice(TARGETS, len(code))
    code[:, 0], code[:, 3], code[:, 4] = 0xA9, targets & 0xFF, targets >> 8
    code[:, 2] = random.choice([0x8D, 0x8D, 0x8D, 0x9D, 0xAD, 0xBD, 0xEE], len(code))
    noise = random.integers(256, size=(random.choice([1, 20, 1000]), 5), dtype=np.uint8)
    code[random.integers(len(code), size=len(noise))] = np.where(JAMS[noise], 0x58, noise)
    bank = code.tobytes()[:-4] + b"\x00\xe0" * 3
    mapper, programs, tiles = random.choice(mappers.SUPPORTED), random.integers(1, 4), random.integers(4)
    header = bytearray([programs, tiles, mapper % 16 * 16 + random.integers(16), mapper & 0xF0, *bytes(8)])
    for _ in range(random.choice([0, 0, 1, 3])):
        header[random.integers(12)] = random.integers(256)
    return b"NES\x1a" + header + bytes(512 if header[2] & 4 else 0) + bank * (2 * programs + tiles)


def mutated(state: bytes, random: np.random.Generator) -> bytes:
    data = np.frombuffer(state, np.uint8).copy()
    reach = random.choice([900, 5000, len(data)])  # The registers come first.
    places = random.integers(reach, size=random.choice([1, 4, 30]))
    if state.startswith(states.MAGIC) and random.random() < 0.7:
        numbers, start = data[len(states.MAGIC) :].view("<i8"), len(states.MAGIC) + LIMITS.size * 4
        for index in random.integers(len(LIMITS), size=6):
            numbers[index] = random.choice([*LIMITS[index], random.integers(*LIMITS[index], endpoint=True)])
        places = random.integers(start, start + 312, size=100)
    data[places] = random.integers(256, size=len(places))
    return data[: random.integers(len(data)) if random.random() < 0.02 else None].tobytes()


def play(emulator: NativeEmulator, rules=RULES) -> None:
    (plan, shape), progress = next(TURNS), np.zeros(1, frames.PROGRESS)
    progress["frames_left"] = 2
    state = emulator.consoles, progress, np.zeros(1, np.intp), np.array([0xAA55])
    outputs = np.zeros((1, *shape), np.uint8), np.zeros((1, 2), np.int64), np.zeros((1, 3, 2), np.int64)
    frames.play(*state, 2, 2, rules, plan, pictures.mixes(), *outputs)


def require_bounds_checks(emulator: NativeEmulator) -> None:
    variables = RULES.variables.copy()
    variables["bytes"] = 9
    try:
        play(emulator, RULES._replace(variables=variables))
    except IndexError:
        return
    sys.exit("bounds checks are off; set NUMBA_BOUNDSCHECK=1")


def main(count: int) -> None:
    random, outcomes = np.random.default_rng(0), Counter()
    with NesEnv() as env:
        env.reset(seed=0)
        fceumm_state, emulator = env.snapshot().machine, NativeEmulator(read_rom(env.game.rom))
    require_bounds_checks(emulator)
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(count // 2):
            if turn % 100 == 0:
                faulthandler.dump_traceback_later(HANG_S, exit=True)
            (file := Path(folder, "a.nes")).write_bytes(random_rom(random))
            try:
                emulator = NativeEmulator(read_rom(file), like_fceumm=bool(turn & 1))
                play(emulator)
                outcomes["ROMs played"] += 1
            except ConfigError:
                outcomes["ROMs refused"] += 1
            state = emulator.save()
            assert emulator.load(state), "a state that the engine saved itself was refused"
            if is_taken := emulator.load(mutated(state if turn % 4 else fceumm_state, random)):
                play(emulator)
            outcomes["states played" if is_taken else "states refused"] += 1
    faulthandler.cancel_dump_traceback_later()
    print(", ".join(f"{number:,} {name}" for name, number in sorted(outcomes.items())))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
