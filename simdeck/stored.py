"""Files that users keep: written whole, read within a size limit, and migrated from older formats."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from simdeck.errors import BadResultError, ConfigError

T = TypeVar("T")
MIB = 1 << 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` once it is complete."""
    partial = path.with_name(f".{path.name}.{uuid4().hex}.partial")  # Two writers must not share it.
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # A full disk names no file.
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def claim(candidates: Iterable[Path], *, folder: bool = False) -> Path:
    """Create the first of these that does not exist. That is atomic, so processes can share a parent."""
    for path in candidates:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (path.mkdir if folder else path.touch)(exist_ok=False)
            return path
    raise FileExistsError("every name is taken")


def read_limited(path: Path, max_bytes: int, *, gzipped: bool = False) -> bytes:
    """A file's content, unpacked if `gzipped`. No more than the limit is ever held in memory.

    Raises:
        ConfigError: If the file cannot be read, or its content is larger than `max_bytes`.
    """
    try:
        too_large = not gzipped and path.stat().st_size > max_bytes
        with gzip.open(path) if gzipped else path.open("rb") as file:
            content = b"" if too_large else file.read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if too_large or len(content) > max_bytes:
        unpacked = " once unpacked" if gzipped else ""
        raise ConfigError(f"{path}: larger than the limit of {max_bytes / MIB:,g} MiB{unpacked}")
    return content


@dataclass(frozen=True)
class Format:
    """One kind of stored JSON document, which carries its version under the key `format`.

    To change a format, raise `number` and add a migration from the number before.

    >>> speeds = Format("a speed", 2, migrations={1: lambda old: {"kmh": old["ms"] * 3.6}})
    >>> speeds.upgrade({"format": 1, "ms": 10}, "speed.json")
    {'kmh': 36.0, 'format': 2}
    """

    kind: str
    """What such a file is, to complete "... is not"."""
    number: int = 1
    """The version that this release writes."""
    migrations: Mapping[int, Callable[[dict[str, Any]], dict[str, Any]]] = field(default_factory=dict)
    """For each older version, what turns its data into the next version's."""
    max_bytes: int = 256 * MIB

    def __post_init__(self) -> None:
        assert set(self.migrations) == set(range(1, self.number)), "each older format needs a migration"

    def upgrade(self, data: dict[str, Any], source: object) -> dict[str, Any]:
        """The data in today's format. Raises `ConfigError`, which names `source`, if it has no known one."""
        found = data.get("format")
        if type(found) is not int or found < 1:
            raise ConfigError(f"{source} is not {self.kind}: its format is {found!r}, not a number from 1 up")
        if found > self.number:
            raise ConfigError(
                f"{source} has format {found}, and this simdeck reads {self.number}; upgrade simdeck"
            )
        for number in range(found, self.number):
            data = self.migrations[number](data) | {"format": number + 1}
        return data

    def parse(self, text: str | bytes, source: object, build: Callable[[dict[str, Any]], T]) -> T:
        """What `build` makes of a document in today's format. Bad data raises `ConfigError`."""
        try:
            return build(self.upgrade(json.loads(text), source))
        except ConfigError:
            raise
        except BadResultError as error:
            raise ConfigError(f"{source} cannot be used: {error}") from None
        except KeyError as error:
            raise ConfigError(f"{source} is not {self.kind}: it lacks {error}") from None
        except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError):
            raise ConfigError(f"{source} is not {self.kind}") from None

    def read(self, path: Path, build: Callable[[dict[str, Any]], T]) -> T:
        """As `parse`, for a file of at most `max_bytes`."""
        return self.parse(read_limited(path, self.max_bytes), path, build)
