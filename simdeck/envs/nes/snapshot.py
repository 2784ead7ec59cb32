"""A saved moment of a game, and the file that holds one."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from simdeck.envs.nes.emulator import HEIGHT, WIDTH, Frame
from simdeck.errors import ConfigError
from simdeck.stored import MIB, Format, replacing

FORMAT = Format("a snapshot", 2, migrations={1: dict}, max_bytes=MIB)
"""Of snapshot.json, which a snapshot file zips with the parts `machine` and `screen`.

Since format 2 the screen may be empty.
"""
MAX_PART_BYTES = 64 * MIB


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The console and its screen. It pickles, and fits any env with the same ROM and emulator.

    The `native` engine also takes those made on FCEUmm.

    >>> from simdeck.envs.nes import NesEnv
    >>> env = NesEnv()
    >>> _ = env.reset(seed=0)
    >>> snapshot = env.snapshot()
    >>> observation, info = env.reset(options={"state": snapshot})
    """

    format: int = FORMAT.number
    emulator: str
    rom_sha1: str
    machine: bytes = field(repr=False)
    screen: bytes = field(repr=False)
    """RGB pixels, because restoring a console does not restore its picture. It may be empty."""

    def picture(self) -> Frame:
        """A new array of the screen, for a snapshot that has one."""
        return np.frombuffer(self.screen, np.uint8).reshape(HEIGHT, WIDTH, 3).copy()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that the option `state` accepts."""
        about = {"format": self.format, "emulator": self.emulator, "rom_sha1": self.rom_sha1}
        with replacing(Path(path)) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("snapshot.json", json.dumps(about))
            archive.writestr("machine", self.machine)
            archive.writestr("screen", self.screen)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. No code in it is run.

        Raises:
            ConfigError: If the file is no snapshot, is too large, or has a newer format.
        """
        try:
            if Path(path).stat().st_size > MAX_PART_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_PART_BYTES // MIB} MiB")
            with zipfile.ZipFile(path) as archive:
                about = _part(archive, "snapshot.json", FORMAT.max_bytes)
                machine, screen = (_part(archive, name, MAX_PART_BYTES) for name in ("machine", "screen"))
            return FORMAT.parse(about, "it", lambda data: cls(**data, machine=machine, screen=screen))
        except (
            OSError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            RuntimeError,
            ValueError,
        ) as error:
            raise ConfigError(f"cannot read the snapshot {Path(path)}: {error}") from None

    def check_fits(self, emulator: str, rom_sha1: str) -> None:
        """Raise `ConfigError` unless this emulator can load it for this ROM."""
        FORMAT.upgrade({"format": self.format}, "the snapshot")
        if self.rom_sha1 != rom_sha1:
            raise ConfigError(f"the snapshot is of another ROM, whose SHA-1 is {self.rom_sha1}")
        if self.emulator != emulator and (self.emulator, emulator) != ("FCEUmm", "native"):
            raise ConfigError(f"the snapshot was taken on {self.emulator}, and this env runs {emulator}")
        if len(self.screen) not in (0, HEIGHT * WIDTH * 3):
            raise ConfigError("the snapshot is damaged: its screen has the wrong size")


def _part(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    with archive.open(name) as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ValueError(f"its {name} is larger than the limit of {max_bytes // MIB} MiB")
    return content
