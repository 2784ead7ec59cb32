"""The native engine, with FCEUmm, the plain wrappers and the plain rules as its judges."""

import dataclasses
import gzip
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simdeck import ENV_REGISTRY, WRAPPER_REGISTRY, ConfigError, load_config, make
from simdeck.build import engine_env
from simdeck.envs.nes import Game, NesEnv, NesOptions, stable_retro
from simdeck.envs.nes.native import console, states
from simdeck.envs.nes.native.emulator import NativeEmulator
from simdeck.envs.nes.rom import read_rom
from simdeck.envs.nes.rules import Rules
from simdeck.envs.nes.tools.compare import compare
from tests.envs.nes.helpers import (
    CATCH,
    EFP,
    cartridge,
    copy_byte,
    needs_efp,
    random_actions,
    store,
    trace,
    with_values,
)

RESIZE = {"resize": {"width": 84, "height": 84}}
ROM = CATCH.read_bytes()
SKIP = {"frame_skip": {"skip": 4, "max_pool": True}}


def test_it_needs_nothing_installed():
    assert ENV_REGISTRY.record("nes").engine({"engine": "native"}).requires.modules == ()


@pytest.mark.parametrize("rom", [CATCH, pytest.param(EFP, marks=needs_efp)], ids=["catch", "efp"])
@pytest.mark.parametrize("frames", [200, pytest.param(3000, marks=pytest.mark.slow)])
def test_ram_pictures_and_rewards_equal_fceumms(rom, frames):
    agreement = compare(NesOptions.parse(rom=rom), frames)
    assert [each.equal_frames for each in (agreement.ram, agreement.pictures, agreement.results)] == [
        frames
    ] * 3


@pytest.fixture
def noisy(nes, tmp_path):
    """A ROM of random tiles that scrolls, and a maker of states in which all that the PPU shows is random."""
    random = np.random.default_rng(0)
    handler = b"\xe6\x00" + copy_byte(0, 0x2005) * 2  # inc $00
    rom = cartridge(tmp_path / "noise.nes", handler=handler, tiles=random.bytes(0x2000), flags=1)
    fceumm = nes(rom=rom, game={})
    fceumm.reset()
    fceumm.step_repeated(0, 3, False)
    blank = fceumm.snapshot()

    def snapshot(mask=None):
        palette = random.integers(64, size=32, dtype=np.uint8)
        palette[::4] = palette[0]
        mask = mask or int(random.integers(256))
        mask &= 0xFF if mask & 0x18 else 0xFE  # FCEUmm does not turn a blank screen grey.
        registers = [int(random.integers(64)) | 0x80, mask, 0, 0]
        parts = {"NTAR": random.bytes(0x800), "SPRA": random.bytes(256), "PRAM": palette, "PPUR": registers}
        machine = with_values(blank.machine, **parts, TADD=[0, registers[0] << 2 & 12])
        return dataclasses.replace(blank, machine=machine)

    return rom, snapshot


def test_random_scenes_have_fceumms_very_pixels(nes, noisy):
    rom, snapshot = noisy
    ours, fceumm = nes(rom=rom, game={}, engine="native"), nes(rom=rom, game={})
    for scene in range(60):
        state = snapshot()
        for env in ours, fceumm:
            env.reset(options={"state": state})
            env.write_ram(0, 37 * scene % 256)
        assert np.array_equal(ours.step(0)[0], fceumm.step(0)[0]), scene


@pytest.mark.parametrize(
    ("wrappers", "left"),
    [
        (None, "frame_skip"),
        ([SKIP, "grayscale", RESIZE, {"frame_stack": {"size": 2}}], "frame_skip frame_stack"),
        (["grayscale", {"resize": {"width": 101, "height": 7}}, {"crop": {"left": 9, "right": 2}}], ""),
        ([{"frame_skip": {"skip": 3}}, "grayscale", {"crop": {"left": 8, "bottom": 1}}], "frame_skip"),
        ([SKIP, "grayscale", {"resize": {"width": 128, "height": 112}}], "frame_skip resize"),
        (
            [SKIP, "grayscale", {"resize": RESIZE["resize"] | {"interpolation": "linear"}}],
            "frame_skip resize",
        ),
        ([SKIP, {"resize": {"width": 64, "height": 73}}, "grayscale"], "frame_skip grayscale"),
        ([SKIP, "clip_reward", RESIZE, {"crop": {"top": 3, "left": 5}}], "frame_skip clip_reward"),
        (["grayscale", RESIZE, SKIP, {"crop": {"top": 3}}], "frame_skip crop"),
        ([SKIP, SKIP, "grayscale"], "frame_skip frame_skip grayscale"),
        (["clip_reward", SKIP, "grayscale"], "clip_reward frame_skip grayscale"),
        ([SKIP], "frame_skip"),
    ],
)
def test_a_fused_step_gives_what_the_wrappers_give(noisy, monkeypatch, wrappers, left):
    rom, snapshot = noisy
    game = {"variables": {"n": 0}, "reward": {"n": 0.1}, "done": {"variable": "n", "equals": 14}}
    options = {"rom": str(rom), "game": game, "engine": "native", "max_steps": 13}
    config = load_config(
        {"extends": "nes_rom", "env": options} | ({"wrappers": wrappers} if wrappers else {})
    )
    fused = make(config)
    assert [spec.type for spec in engine_env(config)[1]] == left.split()
    monkeypatch.setattr("simdeck.envs.nes.env.fits_kernels", lambda game: False)
    plain = NesEnv(options)
    for spec in config.wrappers:
        plain = WRAPPER_REGISTRY.get(spec.type)(plain, **spec.options)
    assert (fused.observation_space, fused.metadata) == (plain.observation_space, plain.metadata)
    for first in range(5):  # So that the game ends on each frame of a step, or is truncated.
        state = snapshot(mask=0x1E | first << 5)
        assert np.array_equal(*(env.reset(options={"state": state})[0] for env in (fused, plain)))
        for env in fused, plain:
            env.unwrapped.write_ram(0, first)
        rest = [0, False, False]
        while not any(rest[1:3]):
            (frame, *rest), (expected, *expected_rest) = fused.step(0), plain.step(0)
            assert np.array_equal(frame, expected)
            assert rest == expected_rest
        assert rest[1:3] == [first > 0, first == 0]
        assert fused.unwrapped.snapshot() == plain.unwrapped.snapshot()


ADDRESS = st.sampled_from([0, 1, 2, 0x6000, 0x7FFD])
NAME = st.sampled_from("ab")
NUMBER = st.integers(-3, 3) | st.sampled_from([255, 2**70, -(2**70)])
WEIGHT = st.floats(-9, 9)
VARIABLE = st.builds(
    lambda layout, encoding: layout | encoding,
    st.fixed_dictionaries(
        {"address": ADDRESS, "size": st.integers(1, 3), "order": st.sampled_from(["little", "big"])},
        optional={"mask": st.integers(1, 999)},
    ),
    st.sampled_from(
        [{"encoding": each} for each in ("unsigned", "signed", "bcd", "digits", "base100")]
        + [{"encoding": "tiles", "zero": 1}]
    ),
)
TERM = st.fixed_dictionaries(
    {"rise": WEIGHT, "fall": WEIGHT, "wraps": st.booleans(), "change": st.booleans()},
    optional={"clip": st.integers(1, 9), "ignore_above": st.integers(1, 300)},
)
TESTS = st.dictionaries(
    st.sampled_from(["equals", "differs", "below", "above"]), NUMBER, min_size=1, max_size=2
)
CONDITION = st.recursive(
    st.builds(
        lambda name, change, tests: {"variable": name, "change": change, **tests}, NAME, st.booleans(), TESTS
    ),
    lambda inner: st.dictionaries(
        st.sampled_from(["any", "all"]), st.lists(inner, min_size=1, max_size=3), min_size=1, max_size=1
    ),
    max_leaves=5,
)
GAME = st.fixed_dictionaries(
    {
        "variables": st.fixed_dictionaries({"a": VARIABLE, "b": VARIABLE}),
        "reward": st.dictionaries(NAME, TERM),
        "bonuses": st.lists(st.fixed_dictionaries({"when": CONDITION, "reward": WEIGHT}), max_size=2),
        "done": CONDITION,
        "frame_reward": WEIGHT,
    }
)


@settings(max_examples=40)
@given(definition=GAME)
def test_the_compiled_rules_equal_the_plain_ones(tmp_path_factory, definition):
    # On each frame the ROM copies what the test put at $10 to where the variables lie.
    addresses = [*range(5), *range(0x6000, 0x6003), *range(0x7FFD, 0x8000)]
    loop = b"".join(copy_byte(0x10 + n, address) for n, address in enumerate(addresses))
    rom = cartridge(tmp_path_factory.getbasetemp() / "copy.nes", loop=loop)
    game, random = Game.parse(definition), np.random.default_rng(0)
    env, rules = NesEnv(rom=rom, game=game, engine="native"), Rules(game)
    env.reset()
    for _ in range(12):
        for n in range(len(addresses)):
            env.write_ram(0x10 + n, random.choice([0, 0, 0, 1, 2, 0x99, 255]))
        before = rules.measure(env.ram.tolist(), env.cartridge_ram.tolist())
        _, reward, over, _, info = env.step(0)
        after = rules.measure(env.ram.tolist(), env.cartridge_ram.tolist())
        assert info == after
        assert (reward, over) == (rules.reward(before, after), rules.is_over(before, after))
        if over:
            env.reset(options={"state": env.snapshot()})


def test_a_variable_too_wide_to_compile_is_still_read(nes):
    env = nes(rom=CATCH, game={"variables": {"wide": {"address": 0x700, "size": 8}}}, engine="native")
    env.reset()
    assert env.step(0)[4] == {"wide": 2**64 - 1}


@pytest.mark.parametrize("like_fceumm", [True, False])
def test_skipping_idle_loops_changes_nothing(tmp_path, like_fceumm):
    # Loops that poll for sprite 0 and for the vertical blank, while the DMC and the frame counter interrupt.
    setup = (
        store(0x2001, 0x1E) + store(0x2003, 0) + store(0x2004, 90) + store(0x4010, 0x4E) + store(0x4015, 16)
    )
    loop = bytes.fromhex("2c0220 70fb 2c0220 50fb e601 2c0220 10fb e602")
    handler = b"\x48" + copy_byte(0x4015, 3) + b"\xe6\x04\x68"
    polling = cartridge(
        tmp_path / "a.nes", setup + store(0x4017, 0) + b"\x58", loop, handler, tiles=b"\xff" * 0x2000
    )
    for rom in polling, CATCH:
        skipping, plodding = (NativeEmulator(read_rom(rom), like_fceumm) for _ in range(2))
        plodding.consoles["skips_idling"] = 0
        for pad in random_actions(200, choices=256):
            skipping.run((pad, 0))
            plodding.run((pad, 0))
            assert skipping.save() == plodding.save()
        assert rom == CATCH or min(skipping.ram[1:3]) > 150


def test_a_dmc_whose_rate_keeps_changing_empties_within_eight_slow_bits(tmp_path):
    rom = cartridge(tmp_path / "a.nes", b"", store(0x4010, 0) + store(0x4010, 15))
    emulator = NativeEmulator(read_rom(rom))
    for _ in range(5):
        emulator.run((0, 0))
        assert emulator.consoles["dmc_empty_at"] - emulator.consoles["cycle"] <= 8 * 428
    assert emulator.load(emulator.save())


@pytest.mark.parametrize("timer", ["event_dot", "frame_step_at", "dmc_empty_at"])
@pytest.mark.parametrize("time", [-(2**60), 2**60])
def test_a_state_with_a_timer_far_from_the_clock_is_refused(timer, time):
    emulator = NativeEmulator(read_rom(CATCH))
    emulator.run((0, 0))
    emulator.consoles[timer] = time
    assert not emulator.load(emulator.save())


def test_a_snapshot_from_fceumm_goes_on_as_it_does_there(nes):
    ours, fceumm = nes(engine="native"), nes()
    fceumm.reset(seed=3)
    trace(fceumm, random_actions(9))
    ours.reset(options={"state": fceumm.snapshot()})
    assert trace(ours, random_actions(60)) == trace(fceumm, random_actions(60))
    with pytest.raises(ConfigError, match="taken on native"):
        fceumm.reset(options={"state": ours.snapshot()})


def test_stable_retros_starts_load_on_their_kind_of_board(tmp_path):
    boards = {b"KTEX": 4, b"LRST": 1, b"LATC": 2, b"WRAM": 0}
    emulators = {
        n: NativeEmulator(read_rom(cartridge(tmp_path / "a.nes", mapper=n))) for n in boards.values()
    }
    loaded = 0
    for file in (file for folder in stable_retro.definitions().values() for file in folder.glob("*.state")):
        state = gzip.decompress(file.read_bytes())
        emulator = emulators[next((n for tag, n in boards.items() if tag in state), 0)]
        assert emulator.load(state), file
        ram_at = state.index(b"RAM\0") + 8
        assert bytes(emulator.ram) == state[ram_at : ram_at + 0x800]
        loaded += 1
    assert loaded >= 298


def test_the_stored_state_keeps_its_layout():
    """If this fails, old snapshots no longer open: raise the number in `MAGIC`, and convert them."""
    layout = [states.MAGIC, *console.SAVED_NUMBERS, console.SAVED_BYTES]
    layout += [console.RAM, console.NAMETABLES, console.TILE_RAM, console.CARTRIDGE_RAM, console.WRITABLE_END]
    assert hashlib.sha1(repr(layout).encode()).hexdigest() == "3397b47592a3d8880995d8ed9d1e0998ea70c521"


@pytest.mark.parametrize(
    ("name", "value"), [("a", 256), ("event", -1), ("event_dot", -(2**50)), ("cycle", 2**49)]
)
def test_a_state_that_could_stray_or_hang_is_refused(nes, name, value):
    env = nes(engine="native")
    env.reset()
    snapshot = env.snapshot()
    machine = bytearray(snapshot.machine)
    np.frombuffer(machine, "<i8", offset=len(states.MAGIC))[list(console.SAVED_NUMBERS).index(name)] = value
    with pytest.raises(ConfigError, match="cannot load the snapshot"):
        env.reset(options={"state": dataclasses.replace(snapshot, machine=bytes(machine))})
    assert env.snapshot() == snapshot


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROM[:6] + b"\x50" + ROM[7:], "mapper 5"),
        (ROM[:9] + b"\x01" + ROM[10:], "not for an NTSC console"),
        (ROM[:7] + b"\x08\0\0\0\0\x03" + ROM[13:], "not for an NTSC console"),
        (ROM[:7] + b"\x01" + ROM[8:], "Vs. System"),
        (ROM[:4] + b"\x40" + ROM[5:] + bytes(1 << 20), "more than 512 KiB"),
    ],
    ids=range(5),
)
def test_what_it_cannot_play_is_refused_with_a_pointer_to_libretro(tmp_path, content, cause):
    (tmp_path / "a.nes").write_bytes(content)
    with pytest.raises(ConfigError, match=f"{cause}.*env.engine=libretro"):
        NesEnv(rom=tmp_path / "a.nes", game={}, engine="native")


def test_timing_is_for_the_native_engine():
    with pytest.raises(ConfigError, match="timing is for the native engine"):
        NesOptions.parse(timing="hardware")


@pytest.mark.slow
def test_mutated_roms_and_snapshots_stay_inside_the_arrays():
    command = [sys.executable, "-m", "benchmarks.robustness.fuzz_nes", "2000"]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run(command, cwd=Path(__file__).parents[3], env=environment, check=True, timeout=550)
