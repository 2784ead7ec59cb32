"""Shared memory that has no name in any file system, so that nothing can leave it behind."""

import mmap
import os
import sys
import tempfile
import uuid
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class SharedMemory:
    """A handle to memory that a parent shares with its workers.

    Workers inherit it empty, since only they can say how large their observations are.
    """

    descriptor: int = -1
    tag: str = ""
    """Windows finds a mapping by this instead."""

    @classmethod
    def create(cls) -> Self:
        if sys.platform == "win32":
            return cls(tag=f"simdeck-{uuid.uuid4()}")
        if sys.platform == "linux":
            return cls(os.memfd_create("simdeck"))  # Unlike /dev/shm, containers do not limit it to 64 MB.
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def map(self, size_bytes: int) -> mmap.mmap:
        if sys.platform == "win32":
            return mmap.mmap(-1, size_bytes, tagname=self.tag)
        os.ftruncate(self.descriptor, size_bytes)
        return mmap.mmap(self.descriptor, size_bytes)

    def close(self) -> None:
        if not self.tag:
            os.close(self.descriptor)
