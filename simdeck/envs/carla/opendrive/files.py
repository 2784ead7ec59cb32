"""Finding and reading a town's OpenDRIVE file."""

from pathlib import Path

from simdeck.errors import ConfigError
from simdeck.stored import MIB, read_limited

SUFFIXES = (".xodr", ".xodr.gz")
MAX_BYTES = 128 * MIB


def find_town_file(maps_dir: Path | None, name: str) -> Path | None:
    files = [maps_dir / f"{name}{suffix}" for suffix in SUFFIXES] if maps_dir else []
    return next((file for file in files if file.is_file()), None)


def read_town_file(path: Path) -> str:
    """The file's text. Raises `ConfigError` if it cannot be read, or is over `MAX_BYTES` once unpacked."""
    try:
        return (
            read_limited(path, MAX_BYTES, gzipped=path.suffix == ".gz")
            .decode("utf-8-sig")
            .replace("\r\n", "\n")
        )
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: cannot be read: {error}") from None
