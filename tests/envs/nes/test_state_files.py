"""Files to start from. RetroArch 1.14 saved states/retroarch.state on Catch's title screen, by default."""

import struct
import zlib
from pathlib import Path

import pytest

from simdeck import ConfigError
from tests.envs.nes.helpers import CATCH, NESTOPIA, needs_nestopia, random_actions, trace

SAVED = Path(__file__).with_name("states") / "retroarch.state"


def container(*blocks, version=1):
    padded = (tag + struct.pack("<I", len(data)) + data + bytes(-len(data) % 8) for tag, data in blocks)
    return b"RASTATE" + bytes([version]) + b"".join(padded) + b"END " + bytes(4)


def rzip(content, chunk=1 << 17, size=None, version=1):
    chunks = [zlib.compress(content[at : at + chunk]) for at in range(0, len(content), chunk)]
    header = b"#RZIPv" + struct.pack("<BcIQ", version, b"#", chunk, size or len(content))
    return header + b"".join(struct.pack("<I", len(each)) + each for each in chunks)


def test_a_native_snapshot_of_the_first_format_plays_on(nes):
    restored, replayed = nes(engine="native"), nes(engine="native")
    restored.reset(options={"state": SAVED.with_name("native_format_1.snapshot")})
    replayed.reset(seed=5)
    replayed.step_repeated(1, 20, False)
    assert restored.snapshot() == replayed.snapshot()
    assert trace(restored, random_actions(30)) == trace(replayed, random_actions(30))


@pytest.mark.parametrize("engine", ["libretro", "native"])
def test_a_state_that_retroarch_saved_plays_on(nes, engine):
    env = nes(
        engine=engine, state=SAVED, actions=[[], ["start"]], game={"variables": {"lives": 0x13}}, rom=CATCH
    )
    env.reset()
    state = zlib.decompress(SAVED.read_bytes()[24:])
    ram = state[state.index(b"RAM\0") + 8 :]
    assert env.ram[0x12:0x18].tobytes() == ram[0x12:0x18] != b"\xff" * 6
    assert env.step_repeated(1, 3, False)[4] == {"lives": 3}


@pytest.mark.parametrize(
    "options", [{}, {"engine": "native"}, pytest.param({"core": NESTOPIA}, marks=needs_nestopia)], ids=str
)
def test_each_packing_gives_what_the_bare_state_gives(nes, tmp_path, options):
    env = nes(**options)
    source = nes() if "engine" in options else env
    source.reset(seed=0)
    trace(source, random_actions(9))
    bare = source.snapshot().machine
    plain = container((b"RPLY", b"odd"), (b"MEM ", bare), (b"ACHV", b"12345"))
    played = []
    for content in bare, plain, rzip(plain), rzip(plain, chunk=1000), rzip(bare):
        env.reset(seed=1)
        (tmp_path / "a.state").write_bytes(content)
        first = env.reset(options={"state": tmp_path / "a.state"})[0]
        played.append((first.tobytes(), trace(env, random_actions(9))))
    assert all(each == played[0] for each in played)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"RASTATE", "truncated"),
        (container((b"MEM ", bytes(99)))[:60], "truncated"),
        (container((b"ACHV", b"")), "no state of a core"),
        (container(*[(b"ACHV", b"")] * 5000), "no state of a core"),
        (container(version=2), "version 2"),
        (SAVED.read_bytes()[:-9], "truncated"),
        (SAVED.read_bytes()[:30] + bytes(600), "damaged"),
        (rzip(bytes(1 << 20), chunk=1 << 20, size=10), "damaged"),
        (rzip(b"FCS", size=1 << 40), "limit of 64 MiB"),
        (rzip(b"FCS", version=2), "SaveState Compression off"),
    ],
    ids=range(10),
)
def test_a_broken_state_is_named_with_its_fault(nes, tmp_path, content, cause):
    (tmp_path / "bad.state").write_bytes(content)
    with pytest.raises(ConfigError, match=rf"bad\.state: .*{cause}"):
        nes(engine="native", state=tmp_path / "bad.state")
