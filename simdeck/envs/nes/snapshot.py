"""A moment of a game, to return to in this process or another."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

from simdeck.envs.nes.emulator import HEIGHT, WIDTH
from simdeck.errors import ConfigError
from simdeck.stored import replacing, require_format

FORMAT = 1
MAX_PART_BYTES = 64 << 20


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The console and its screen. It pickles, and fits any env with the same ROM and emulator.

    >>> from simdeck.envs.nes import NesEnv
    >>> env = NesEnv()
    >>> _ = env.reset(seed=0)
    >>> snapshot = env.snapshot()
    >>> observation, info = env.reset(options={"state": snapshot})
    """

    format: int = FORMAT
    emulator: str
    rom_sha1: str
    machine: bytes = field(repr=False)
    screen: bytes = field(repr=False)
    """RGB pixels, because restoring a console does not restore its picture."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that the option `state` accepts."""
        about = {"format": self.format, "emulator": self.emulator, "rom_sha1": self.rom_sha1}
        with replacing(Path(path)) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("snapshot.json", json.dumps(about))
            archive.writestr("machine", self.machine)
            archive.writestr("screen", self.screen)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. No code in it is run."""
        try:
            with zipfile.ZipFile(path) as archive:
                about = json.loads(_part(archive, "snapshot.json"))
                require_format("it", about["format"], FORMAT)
                return cls(**about, machine=_part(archive, "machine"), screen=_part(archive, "screen"))
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise ConfigError(f"cannot read the snapshot {Path(path)}: {error}") from None

    def check_fits(self, emulator: str, rom_sha1: str) -> None:
        require_format("the snapshot", self.format, FORMAT)
        if self.rom_sha1 != rom_sha1:
            raise ConfigError(f"the snapshot is of another ROM, whose SHA-1 is {self.rom_sha1}")
        if self.emulator != emulator:
            raise ConfigError(f"the snapshot was taken on {self.emulator}, and this env runs {emulator}")
        if len(self.screen) != HEIGHT * WIDTH * 3:
            raise ConfigError("the snapshot is damaged: its screen has the wrong size")


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_PART_BYTES:
        raise ValueError(f"its {name} is larger than {MAX_PART_BYTES >> 20} MiB")
    return archive.read(name)
