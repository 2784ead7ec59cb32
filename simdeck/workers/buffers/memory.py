"""Shared memory that has no name in any file system, so that nothing can leave it behind."""

import mmap
import os
import sys
import tempfile
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class SharedMemory:
    """A handle to memory that a parent shares with its workers.

    Workers inherit it empty, since only they can say how large their observations are.
    """

    descriptor: int

    @classmethod
    def create(cls) -> Self:
        if sys.platform == "linux":
            return cls(os.memfd_create("simdeck"))  # Unlike /dev/shm, containers do not limit it to 64 MB.
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def map(self, size_bytes: int) -> mmap.mmap:
        os.ftruncate(self.descriptor, size_bytes)
        return mmap.mmap(self.descriptor, size_bytes)

    def close(self) -> None:
        os.close(self.descriptor)
