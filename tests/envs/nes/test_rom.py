import dataclasses
import gzip
import hashlib
import warnings
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simdeck import ConfigError, make
from simdeck.envs.nes import NesEnv
from simdeck.experiments.training import train
from tests.envs.nes.helpers import (
    CATCH,
    EFP,
    cartridge,
    copy_byte,
    needs_efp,
    random_actions,
    trace,
    unknown_rom,
)

ROM = CATCH.read_bytes()


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("engine", ["libretro", "native"])
def test_a_rom_as_people_keep_it_plays_the_same(nes, tmp_path, engine):
    def play(**options):
        env = nes(engine=engine, **options)
        env.reset(seed=0)
        return env.metadata["render_fps"], trace(env, random_actions(20))

    files = {
        "My Game (E) ü.NES": ROM,
        "no ending": ROM,
        "signed.nes": ROM[:7] + b"DiskDude!" + ROM[16:],
        "nes2.nes": ROM[:7] + b"\x08" + ROM[8:],
        "exponent.nes": ROM[:4] + bytes([14 << 2, 13 << 2, 0, 8, 0, 0xFF]) + ROM[10:],
        "titled.nes": ROM + b"Catch".ljust(127),
        "trainer.nes": ROM[:6] + b"\x04" + ROM[7:16] + b"\x60" * 512 + ROM[16:],
        "playchoice.nes": ROM[:7] + b"\x02" + ROM[8:] + bytes(0x2020),
        "game.nes.gz": gzip.compress(ROM),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    zipped(tmp_path / "game.zip", {"a/GAME.NES": ROM, "__MACOSX/a/._GAME.NES": b"", "readme.txt": b""})
    expected = play()
    for file in tmp_path.iterdir():
        assert play(rom=file) == expected, file


@pytest.mark.parametrize("engine", ["libretro", "native"])
def test_a_program_of_an_odd_size_starts_from_its_last_bank(nes, tmp_path, engine):
    rom = cartridge(tmp_path / "a.nes", copy_byte(0xE100, 0), mapper=2, program_kib=96)
    env = nes(rom=rom, game={}, engine=engine)
    env.reset()
    assert env.ram[0] == 11


def test_a_definition_or_snapshot_may_know_a_padded_rom_by_the_hash_of_all_of_it(nes, tmp_path):
    (tmp_path / "a.nes").write_bytes(ROM + bytes(128))
    whole = hashlib.sha1(ROM[16:] + bytes(128)).hexdigest()
    env = nes(rom=tmp_path / "a.nes", game={"sha1": whole})
    env.reset()
    env.reset(options={"state": dataclasses.replace(env.snapshot(), rom_sha1=whole)})


def test_a_definition_without_a_reward_is_warned_of():
    with pytest.warns(UserWarning, match="every reward is 0: its definition has none"):
        NesEnv(rom=CATCH, game={}).close()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an NES ROM"),
        (b"<html>404</html>", "not an NES ROM"),
        (ROM[:9], "ends inside its header"),
        (ROM[:-1], "declares 24,592 bytes and it has 24,591"),
        (ROM[:6] + b"\x04" + ROM[7:], "declares 25,104 bytes"),
        (ROM[:4] + b"\0" + ROM[5:], "declares no program"),
        (b"PK\x03\x04 and no more", "cannot unzip"),
        (ROM[16:], "no iNES header"),
        (b"UNIF" + bytes(99), "UNIF image"),
        (b"7z\xbc\xaf\x27\x1c", "unpack it first"),
        (ROM[:7] + b"\x08\x0e" + ROM[9:], "mapper 3584; the option `core`"),
        (ROM[:4] + b"\x03" + ROM[5:] + bytes(0x8000), "NROM-368"),
    ],
    ids=range(12),
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.nes").write_bytes(content)
    with pytest.raises(ConfigError, match=message) as error:
        NesEnv(rom=tmp_path / "bad.nes", game={})
    assert "bad.nes" in str(error.value)


def test_what_is_not_one_rom_is_refused(tmp_path):
    cases = {
        tmp_path / "missing.nes": "No such file",
        tmp_path: "cannot read the ROM",
        zipped(tmp_path / "two.zip", {"a.nes": ROM, "b.nes": ROM}): "it holds 2",
        zipped(tmp_path / "bomb.zip", {"a.nes": ROM + bytes(17 << 20)}): "larger than 16 MiB",
    }
    for path, message in cases.items():
        with pytest.raises(ConfigError, match=message):
            NesEnv(rom=path)


@settings(max_examples=40)
@given(header=st.binary(min_size=2, max_size=2), banks=st.tuples(st.integers(0, 2), st.integers(0, 2)))
def test_any_header_runs_or_is_refused(tmp_path_factory, header, banks):
    file = tmp_path_factory.getbasetemp() / "any.nes"
    file.write_bytes(ROM[:4] + bytes(banks) + header + ROM[8:] + ROM)
    try:
        env = NesEnv(rom=file, game={})
    except ConfigError:
        return
    with env:
        env.reset()
        assert env.step_repeated(0, 4, True)[0].shape == (224, 256, 3)


@pytest.mark.train
@pytest.mark.filterwarnings("ignore:no reward is known")
def test_a_rom_with_no_reward_is_not_trained_on(tmp_path):
    (tmp_path / "other.nes").write_bytes(unknown_rom())
    env = {"type": "nes", "engine": "native", "rom": str(tmp_path / "other.nes"), "observation": "ram"}
    with pytest.raises(ConfigError, match=r"nothing to learn: no reward is known for other\.nes"):
        train({"env": env, "train": {"steps": 8, "eval": {"episodes": 0}}}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unknown_rom_plays_and_says_that_it_has_no_reward(tmp_path):
    (tmp_path / "other.nes").write_bytes(unknown_rom())
    with pytest.warns(UserWarning, match=r"no reward is known for other\.nes"):
        env = make("nes_rom", overrides=[f"env.rom={tmp_path / 'other.nes'}", "env.max_steps=60"])
    with env:
        env.reset()
        start = env.unwrapped.get_action_meanings().index("start")
        steps = [env.step(start) for _ in range(15)]
    assert [step[1:4] for step in steps] == [(0, False, False)] * 14 + [(0, False, True)]
    assert steps[-1][0][:50].any()  # Start got it going, and a ball is falling.


@needs_efp
@pytest.mark.parametrize("name", ["efp.nes", "efpbw.nes"])
def test_a_known_rom_gets_its_definition_without_a_warning(nes, name):
    with warnings.catch_warnings(action="error"):
        assert nes(rom=EFP.with_name(name)).game.name == "efp"


def test_the_rom_preset_asks_for_a_rom_and_the_demo_refuses_another(tmp_path):
    with pytest.raises(ConfigError, match=r"env\.rom=PATH"):
        make("nes_rom")
    (tmp_path / "other.nes").write_bytes(unknown_rom())
    with pytest.raises(ConfigError, match="not the ROM of catch"):
        make("nes_demo", overrides=[f"env.rom={tmp_path / 'other.nes'}"])
