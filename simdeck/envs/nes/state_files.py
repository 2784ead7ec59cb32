"""Reads a file to start from: a snapshot, or a core's state, bare or as stable-retro or RetroArch pack it."""

import struct
import zlib
from pathlib import Path

from simdeck.envs.nes.game import POWER_ON
from simdeck.envs.nes.snapshot import MAX_PART_BYTES, Snapshot
from simdeck.errors import ConfigError
from simdeck.stored import MIB, read_limited

_RZIP, _RASTATE = b"#RZIPv", b"RASTATE"
# The magic, the version and a `#`, the size of a chunk, and that of the whole. Chunks of zlib follow.
_RZIP_HEADER = struct.Struct("<6sBxIQ")
_CHUNK_HEADER = struct.Struct("<I")
# After the magic and the version come blocks of a tag, a size and that many bytes, padded to eight.
_BLOCK_HEADER = struct.Struct("<4sI")
_MAX_PIECES = 4096
"""Of chunks or blocks. RetroArch writes a chunk for each 128 KiB, and up to four blocks."""


def read_state_file(path: Path) -> Snapshot | bytes:
    """The snapshot in the file, or the state as a core takes it."""
    try:
        with path.open("rb") as file:
            magic = file.read(2)
    except OSError as error:
        raise ConfigError(
            f"cannot read the state {path}: {error.strerror}; give another as `state`, such as {POWER_ON}"
        ) from None
    if magic == b"PK":
        return Snapshot.load(path)
    content = read_limited(path, MAX_PART_BYTES, gzipped=magic == b"\x1f\x8b")
    try:
        content = _decompressed(content) if content.startswith(_RZIP) else content
        return _core_block(content) if content.startswith(_RASTATE) else content
    except (struct.error, zlib.error):
        raise ConfigError(f"cannot read RetroArch's state {path}: it is truncated or damaged") from None
    except ValueError as error:
        raise ConfigError(f"cannot read RetroArch's state {path}: {error}") from None


def _decompressed(packed: bytes) -> bytes:
    _, version, _, size = _RZIP_HEADER.unpack_from(packed)
    if version != 1:
        raise ValueError(f"its compression has version {version}; save it with SaveState Compression off")
    if size > MAX_PART_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_PART_BYTES // MIB} MiB once unpacked")
    content, at = bytearray(), _RZIP_HEADER.size
    for _ in range(_MAX_PIECES):
        (length,) = _CHUNK_HEADER.unpack_from(packed, at)
        at += _CHUNK_HEADER.size
        chunk = zlib.decompressobj()
        content += chunk.decompress(packed[at : at + length], size + 1 - len(content))
        at += length
        if not chunk.eof or len(content) > size:
            break
        if len(content) == size:
            return bytes(content)
    raise ValueError("it is truncated or damaged")


def _core_block(container: bytes) -> bytes:
    (version,), at = struct.unpack_from("B", container, len(_RASTATE)), len(_RASTATE) + 1
    if version != 1:
        raise ValueError(f"it has version {version}, and simdeck reads 1")
    for _ in range(_MAX_PIECES):
        tag, size = _BLOCK_HEADER.unpack_from(container, at)
        at += _BLOCK_HEADER.size
        if tag == b"MEM ":
            return bytes(struct.unpack_from(f"{size}s", container, at)[0])
        if tag == b"END ":
            break
        at += size + -size % 8
    raise ValueError("it holds no state of a core")
