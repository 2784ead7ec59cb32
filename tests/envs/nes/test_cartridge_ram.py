"""A cartridge has the RAM and the wiring that its header says. Values follow the boards' documentation."""

import dataclasses
import zlib

import pytest

from simdeck import ConfigError
from simdeck.envs.nes.native import states
from tests.envs.nes.helpers import cartridge, copy_byte, store
from tests.envs.nes.test_mappers import point_ppu_at, serially

OPEN_BUS = 0x60
ROUND_TRIP = store(0x6000, 0x5A) + copy_byte(0x6000, 0)
LOW_G_MAN_CRC, GENGHIS_KHAN_CRC, BEST_PLAY_CRC = 0x93991433, 0x2225C20F, 0xB8747ABF


def board(folder, code, *, loop=b"", ram=0, tile_ram=7, submapper=0, tiles=b"", **layout):
    """A ROM with an NES 2.0 header, whose bytes 10 and 11 are `ram` and `tile_ram`."""
    path = cartridge(folder / "a.nes", code, loop, tiles=tiles, flags=2 * (ram > 15), **layout)
    data = bytearray(path.read_bytes())
    data[7:12] = data[7] | 8, submapper << 4, 0, ram, 0 if tiles else tile_ram
    path.write_bytes(data)
    return path


def with_crc(path, wanted):
    """Changes the last four bytes of the tiles so that the ROM has this checksum."""
    data = path.read_bytes()[:-4]
    register = wanted ^ 0xFFFFFFFF
    for _ in range(32):
        register = (register ^ 0xEDB88320) << 1 | 1 if register >> 31 else register << 1
    path.write_bytes(data + (register ^ zlib.crc32(data[16:]) ^ 0xFFFFFFFF).to_bytes(4, "little"))
    return path


def choose_bank(register):
    return b"".join(store(*write) for write in serially(0xA000, register))


def fill_banks(registers):
    whole_tiles = b"".join(store(*write) for write in serially(0x8000, 0x0C))
    return whole_tiles + b"".join(
        choose_bank(each) + store(0x6000, n + 1) for n, each in enumerate(registers)
    )


def read_banks(registers):
    return b"".join(choose_bank(each) + copy_byte(0x6000, n) for n, each in enumerate(registers))


def first_bytes(env, count=1):
    env.reset()
    return env.ram[:count].tolist()


@pytest.mark.parametrize("mapper", [0, 1, 2, 3, 4, 7, 66, 206])
@pytest.mark.parametrize(("ram", "read"), [(0, OPEN_BUS), (7, 0x5A), (0x70, 0x5A)])
def test_there_is_ram_if_and_only_if_the_header_declares_it(nes, tmp_path, mapper, ram, read):
    env = nes(rom=board(tmp_path, ROUND_TRIP, mapper=mapper, ram=ram), game={}, engine="native")
    assert first_bytes(env) == [read]
    assert len(env.cartridge_ram) == (0x2000 if ram else 0)


def test_a_small_ram_answers_more_than_once(nes, tmp_path):
    code = store(0x6801, 9) + copy_byte(0x6001, 0) + copy_byte(0x7801, 1) + copy_byte(0x6401, 2)
    env = nes(rom=board(tmp_path, code, ram=5, loop=copy_byte(0x6002, 3)), game={}, engine="native")
    assert first_bytes(env, 3) == [9, 9, 0]
    env.write_ram(0x7002, 4)
    env.step(0)
    assert env.ram[3] == 4


def test_a_small_tile_ram_answers_more_than_once(nes, tmp_path):
    code = point_ppu_at(5) + store(0x2007, 9) + point_ppu_at(0x805) + copy_byte(0x2007, 0) * 2
    assert first_bytes(nes(rom=board(tmp_path, code, tile_ram=5), game={}, engine="native")) == [9]


@pytest.mark.parametrize(
    ("ram", "registers"), [(0x77, [0, 8]), (0x90, [0, 4, 8, 12])], ids=["SOROM", "SXROM"]
)
def test_mmc1_keeps_its_banks_of_ram_apart(nes, tmp_path, ram, registers):
    rom = board(tmp_path, fill_banks(registers), loop=read_banks(registers), mapper=1, ram=ram)
    env = nes(rom=rom, game={}, engine="native")
    assert first_bytes(env, len(registers)) == [1, 2, 3, 4][: len(registers)]


def test_a_snapshot_holds_every_bank_and_so_does_a_step_that_ends_early(nes, tmp_path):
    # Each frame counts up in the last bank, and shows the count at $00.
    code = choose_bank(12) + store(0, 0) + store(0x2000, 0x80)
    rom = board(tmp_path, code, handler=b"\xee\x00\x60" + copy_byte(0x6000, 0), mapper=1, ram=0x90)
    env = nes(rom=rom, game={"variables": {"n": 0}, "done": {"variable": "n", "above": 4}}, engine="native")
    for _ in range(2):
        env.reset()
        assert env.step_repeated(0, 20, True)[4] == {"n": 5}


def test_a_state_of_the_first_format_has_its_one_bank_in_each(nes, tmp_path):
    rom = board(tmp_path, store(0x6000, 7), loop=read_banks([0, 8]), mapper=1, ram=0x77)
    env = nes(rom=rom, game={}, engine="native")
    assert first_bytes(env, 2) == [7, 0]
    snapshot = env.snapshot()
    first_format = b"simdeck nes 1\n\0\0" + snapshot.machine[len(states.MAGIC) : -0x2000]
    env.reset(options={"state": dataclasses.replace(snapshot, machine=first_format)})
    env.step(0)
    assert env.ram[:2].tolist() == [7, 7]


@pytest.mark.parametrize("engine", ["native", "libretro"])
def test_low_g_man_is_known_to_have_no_ram(nes, tmp_path, engine):
    rom = with_crc(cartridge(tmp_path / "a.nes", ROUND_TRIP, mapper=4), LOW_G_MAN_CRC)
    assert first_bytes(nes(rom=rom, game={}, engine=engine)) == [OPEN_BUS]


def banked(tmp_path, crc, registers):
    rom = cartridge(tmp_path / "a.nes", fill_banks(registers), read_banks(registers), mapper=1)
    return with_crc(rom, crc)


def test_a_game_known_to_have_four_banks_is_refused_by_fceumm_which_gives_it_two(nes, tmp_path):
    rom = banked(tmp_path, BEST_PLAY_CRC, [0, 4, 8, 12])
    assert first_bytes(nes(rom=rom, game={}, engine="native"), 4) == [1, 2, 3, 4]
    with pytest.raises(ConfigError, match=r"more RAM .* try env\.engine=native"):
        nes(rom=rom, game={})


def test_a_game_known_to_have_two_banks_has_them_as_on_fceumm_and_from_its_state(nes, tmp_path):
    rom = banked(tmp_path, GENGHIS_KHAN_CRC, [0, 8])
    ours, fceumm = nes(rom=rom, game={}, engine="native"), nes(rom=rom, game={})
    assert first_bytes(ours, 2) == first_bytes(fceumm, 2) == [1, 2]
    ours.reset(options={"state": fceumm.snapshot()})
    ours.write_ram(1, 0)
    ours.step(0)
    assert ours.ram[:2].tolist() == [1, 2]


# The ROM holds its bank's number at $x100, so a write there is changed by a conflict on the bus.
@pytest.mark.parametrize(
    ("mapper", "submapper", "program_kib", "writes", "bank"),
    [
        (2, 1, 128, [(0x8100, 3)], 6),
        (2, 2, 128, [(0x8100, 3)], 0),
        (7, 1, 128, [(0x8100, 3)], 12),
        (7, 2, 128, [(0x8100, 3)], 0),
        (1, 0, 32, serially(0xE000, 1), 2),
        (1, 5, 32, serially(0xE000, 1), 0),
        (206, 1, 32, [(0x8000, 6), (0x8001, 2)], 0),
    ],
)
def test_a_submapper_says_how_the_program_is_wired(
    nes, tmp_path, mapper, submapper, program_kib, writes, bank
):
    code = b"".join(store(*write) for write in writes) + copy_byte(0x8100, 0)
    rom = board(tmp_path, code, mapper=mapper, submapper=submapper, program_kib=program_kib)
    assert first_bytes(nes(rom=rom, game={}, engine="native")) == [bank]


@pytest.mark.parametrize(("latch", "read"), [(0, 0x33), (1, 0xFF)])
def test_a_submapper_says_which_value_connects_protected_tiles(nes, tmp_path, latch, read):
    code = store(0x8000, latch) + point_ppu_at(0) + copy_byte(0x2007, 0) * 2
    rom = board(tmp_path, code, mapper=185, submapper=4, tiles=b"\x33" * 0x2000)
    assert first_bytes(nes(rom=rom, game={}, engine="native")) == [read]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"mapper": 4, "ram": 8}, "16,384 bytes of RAM"),
        ({"mapper": 1, "ram": 10}, "65,536 bytes of RAM"),
        ({"mapper": 1, "ram": 0x77, "tiles": bytes(0x8000)}, "16,384 bytes of RAM"),
        ({"mapper": 87, "ram": 7}, "8,192 bytes of RAM"),
        ({"mapper": 4, "tile_ram": 9}, "32,768 bytes of tile RAM"),
        ({"mapper": 32, "submapper": 1}, "submapper 1 of mapper 32"),
    ],
)
def test_what_native_cannot_hold_is_refused(nes, tmp_path, header, cause):
    with pytest.raises(ConfigError, match=f"native engine cannot play.*{cause}"):
        nes(rom=board(tmp_path, b"", **header), game={}, engine="native")


@pytest.mark.parametrize(
    "header", [{"mapper": 1, "ram": 0x77}, {"mapper": 2, "ram": 7}, {"mapper": 4, "tile_ram": 9}], ids=str
)
def test_the_bundled_core_refuses_a_cartridge_whose_ram_it_lacks(nes, tmp_path, header):
    with pytest.raises(ConfigError, match=r"FCEUmm cannot .* RAM.*native.*`core`"):
        nes(rom=board(tmp_path, b"", **header), game={})
