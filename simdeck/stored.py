"""Files that users keep: never overwritten by chance, written whole, and read by their format number."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from simdeck.errors import ConfigError

T = TypeVar("T")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` once it is complete."""
    partial = path.with_name(f".{path.name}.{uuid4().hex}.partial")  # Two writers must not share it.
    try:
        yield partial
        partial.replace(path)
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


def require_format(what: object, found: object, known: int) -> None:
    if found != known:
        raise ConfigError(f"{what} has format {found}, and this simdeck reads {known}; upgrade simdeck")


def read_json(path: Path, known: int, kind: str, parse: Callable[[Any], T]) -> T:
    """`parse` gets the file's data if its format is `known`. `kind` says what the file should be."""
    try:
        stored = json.loads(path.read_bytes())
        require_format(path, stored["format"], known)
        return parse(stored)
    except ConfigError:
        raise
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ConfigError(f"{path} is not {kind}") from None
