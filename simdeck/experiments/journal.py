"""A JSON Lines file that gains a line for each finished piece of work, and survives a kill or a full disk."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from simdeck.stored import Format, read_limited

T = TypeVar("T")


class Journal:
    """The lines of `path`, each a document of the given format. Only one process may write to it."""

    def __init__(self, path: Path, line_format: Format) -> None:
        self.path = path
        self._format = line_format

    def read(self, build: Callable[[dict[str, Any]], T]) -> list[T]:
        """What `build` makes of each whole line. A last line that was cut short is left out."""
        if not self.path.exists():
            return []
        *lines, _ = read_limited(self.path, self._format.max_bytes).split(b"\n")
        return [self._format.parse(line, f"{self.path}:{n}", build) for n, line in enumerate(lines, 1)]

    def add(self, line: str) -> None:
        """Append a line, whole or not at all. Raises an `OSError` that names the file."""
        data = memoryview(f"{line}\n".encode())
        with self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while data:
                    data = data[file.write(data) :]
            except OSError as error:
                if file.tell() > size:
                    file.truncate(size)
                raise OSError(error.errno, error.strerror, os.fspath(self.path)) from None
