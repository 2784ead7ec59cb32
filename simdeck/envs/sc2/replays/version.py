"""Which build of the game a replay needs, read from the file itself."""

import io
import json
from contextlib import suppress

from simdeck.envs.sc2.client.install import Build
from simdeck.stored import MIB

MAX_REPLAY_BYTES = 64 * MIB
_ARCHIVE_MARK = b"MPQ\x1b"
_METADATA = "replay.gamemetadata.json"


def replay_build(replay: bytes) -> Build | None:
    """The build that recorded a `.SC2Replay`. None for other bytes, which are left for the game to judge."""
    if not replay.startswith(_ARCHIVE_MARK):
        return None
    import mpyq

    with suppress(Exception):  # On a damaged archive mpyq raises anything.
        archive = mpyq.MPQArchive(io.BytesIO(replay), listfile=False)
        if archive.block_table[archive.get_hash_table_entry(_METADATA).block_table_index].size <= MIB:
            # The label `GameVersion` is sometimes that of another build.
            metadata = json.loads(archive.read_file(_METADATA))
            return Build(
                int(metadata["BaseBuild"].removeprefix("Base")), metadata.get("DataVersion", "").upper()
            )
    return None
