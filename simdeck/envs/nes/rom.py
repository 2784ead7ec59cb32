"""Reads an iNES file, and refuses what an emulator would crash on."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from simdeck.errors import ConfigError

MAGIC = b"NES\x1a"
HEADER_BYTES = 16
TRAINER_BYTES = 512
PROGRAM_BANK_BYTES = 0x4000
TILE_BANK_BYTES = 0x2000
MAX_BYTES = 16 << 20


@dataclass(frozen=True)
class Rom:
    """An iNES file's bytes, and what its header says."""

    path: Path
    data: bytes

    @cached_property
    def sha1(self) -> str:
        """Of all but the header, which differs between dumps of one cartridge."""
        return hashlib.sha1(self.data[HEADER_BYTES:], usedforsecurity=False).hexdigest()

    @property
    def mapper(self) -> int:
        high = self.data[8] & 0x0F if self._is_nes2 else 0
        return high << 8 | self.data[7] & 0xF0 | self.data[6] >> 4

    @property
    def is_pal(self) -> bool:
        return self.data[12] & 3 == 1 if self._is_nes2 else bool(self.data[9] & 1)

    @property
    def declared_bytes(self) -> int:
        high = self.data[9] if self._is_nes2 else 0
        program = _area_bytes(self.data[4], high & 0x0F, PROGRAM_BANK_BYTES)
        if not program:
            raise ConfigError(f"{self.path} is not a playable NES ROM: its header declares no program")
        trainer = TRAINER_BYTES if self.data[6] & 4 else 0
        return HEADER_BYTES + trainer + program + _area_bytes(self.data[5], high >> 4, TILE_BANK_BYTES)

    @property
    def _is_nes2(self) -> bool:
        return self.data[7] & 0x0C == 0x08


def _area_bytes(low: int, high: int, bank_bytes: int) -> int:
    if high == 0x0F:  # NES 2.0's exponent and multiplier.
        return (2 * (low & 3) + 1) << (low >> 2)
    return (high << 8 | low) * bank_bytes


def read_rom(path: Path) -> Rom:
    """The ROM in a file of any name, or the only one in a zip archive."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if data.startswith(b"PK") and len(data) <= MAX_BYTES:
            data = _unzip(path)
    except OSError as error:
        raise ConfigError(f"cannot read the ROM {path}: {error.strerror or error}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a ROM")
    if not data.startswith(MAGIC):
        raise ConfigError(f"{path} is not an NES ROM: it does not start with an iNES header")
    if len(data) < HEADER_BYTES:
        raise ConfigError(f"{path} is truncated: it ends inside its header")
    rom = Rom(path, _without_signature(data))
    if len(data) < rom.declared_bytes:
        raise ConfigError(
            f"{path} is truncated: its header declares {rom.declared_bytes:,} bytes and it has {len(data):,}"
        )
    return rom


def _without_signature(data: bytes) -> bytes:
    """Old dumping tools wrote their name over the header's last nine bytes, which spoils the mapper."""
    is_signed = data[7] & 0x0C != 0x08 and (data[7] & 0x0C or any(data[12:HEADER_BYTES]))
    return data[:7] + bytes(9) + data[HEADER_BYTES:] if is_signed else data


def _unzip(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            # macOS adds a hidden twin of each file.
            names = [
                name
                for name in archive.namelist()
                if name.lower().endswith(".nes") and not PurePosixPath(name).name.startswith("._")
            ]
            if len(names) != 1:
                raise ConfigError(f"{path} should hold one .nes file, and it holds {len(names)}")
            with archive.open(names[0]) as file:
                return file.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ConfigError(f"cannot unzip {path}: {error}") from None
