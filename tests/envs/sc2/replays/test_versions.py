"""Opening a replay with the build and the map that it needs."""

import json
import struct

import mpyq
import pytest

from simdeck import ConfigError
from simdeck.envs.sc2 import SC2Env, write_dataset
from simdeck.envs.sc2.client.install import Build, known_builds
from simdeck.envs.sc2.options import ServerOptions
from simdeck.envs.sc2.replays.version import replay_build
from simdeck.envs.sc2.replays.viewer import ReplayViewer
from tests.envs.sc2.rigs import POSING, SMALL, make_install, starts

METADATA = "replay.gamemetadata.json"


def archive(base_build, data_version):
    """The smallest MPQ archive that says which build recorded it."""
    mpq = mpyq.MPQArchive.__new__(mpyq.MPQArchive)

    def encrypted(table, name):  # The cipher's stream depends only on the key and the plain words before.
        key, done = mpq._hash(f"({name} table)", "TABLE"), b""
        for (word,) in struct.iter_unpack("<I", table):
            done += struct.pack(
                "<I", word ^ int.from_bytes(mpq._decrypt(done + bytes(4), key)[-4:], "little")
            )
        return done

    content = json.dumps({"BaseBuild": f"Base{base_build}", "DataVersion": data_version}).encode()
    hashes = struct.pack("<2I2HI", mpq._hash(METADATA, "HASH_A"), mpq._hash(METADATA, "HASH_B"), 0, 0, 0)
    blocks = struct.pack(
        "<4I", 64, len(content), len(content), mpyq.MPQ_FILE_EXISTS | mpyq.MPQ_FILE_SINGLE_UNIT
    )
    header = struct.pack("<4s2I2H4I", b"MPQ\x1a", 32, 64 + len(content), 0, 3, 32, 48, 1, 1)
    tables = encrypted(hashes, "hash") + encrypted(blocks, "block")
    return struct.pack("<4s3I", b"MPQ\x1b", 0, 16, 0) + header + tables + content


def test_the_build_is_read_from_the_file_and_a_damaged_one_is_left_to_the_game():
    whole = archive(75025, "c305")
    assert replay_build(whole) == Build(75025, "C305")
    assert {replay_build(whole[:length]) for length in range(len(whole))} == {None}


def test_real_replays_name_builds_of_our_table(di_star_copy):
    files = sorted(di_star_copy.glob("data/replays/replay_*.SC2Replay"))
    assert len(files) == 16
    for file in files:
        assert replay_build(file.read_bytes()) == known_builds()[file.stem.removeprefix("replay_")]


def test_only_the_replays_own_build_is_launched_since_another_would_refuse_to_describe_it(tmp_path):
    (tmp_path / "old.SC2Replay").write_bytes(archive(75025, "c305"))
    folder = make_install(tmp_path / "game", POSING, builds=(75025, 87702))
    with pytest.raises(ConfigError, match="plays only its own replays"):  # So it got past the version.
        ReplayViewer(ServerOptions(game_dir=folder), tmp_path / "old.SC2Replay")
    (start,) = starts(folder)
    assert "Base75025" in start
    assert "-dataVersion C305" in start


def test_a_replay_whose_build_is_missing_names_it_and_starts_nothing(tmp_path):
    (tmp_path / "old.SC2Replay").write_bytes(archive(75025, "c305"))
    folder = make_install(tmp_path / "game", POSING)
    with pytest.raises(ConfigError, match=r"old\.SC2Replay: StarCraft II 4\.9\.3 \(Base75025\) is not in"):
        write_dataset(tmp_path / "old.SC2Replay", tmp_path / "out", game_dir=folder)
    assert not (folder / "starts").exists()


def test_a_replay_that_the_game_cannot_parse_gets_a_hint(tmp_path, game, env_with):
    with env_with() as env:
        env.reset(seed=0)
        replay = env.save_replay(tmp_path)
    replay.write_text(replay.read_text().replace("player1", "player_1"))
    with pytest.raises(ConfigError, match=r"ParsingError.*version that recorded it.*Battle\.net cache"):
        ReplayViewer(ServerOptions(engine="attach", ports=[game.port]), replay)


@pytest.mark.slow
def test_a_map_is_found_by_its_bare_name_and_one_game_process_reads_ten_replays(tmp_path):
    (tmp_path / "Arena.SC2Map").write_bytes(b"map")
    played_on, read_on = (make_install(tmp_path / name, POSING) for name in ("one", "other"))
    with SC2Env(game_dir=played_on, map=str(tmp_path / "Arena.SC2Map"), feature=SMALL) as env:
        for seed in range(11):
            env.reset(seed=seed)
            env.save_replay(tmp_path / "replays")
    games = write_dataset(tmp_path / "replays", tmp_path / "out", game_dir=read_on, feature=SMALL).games
    assert [game["player"] for game in games] == [1] * 11  # Never the bot.
    assert len(starts(read_on)) == 2
