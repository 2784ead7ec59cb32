"""Reads an iNES file, and refuses what an emulator would crash on."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from simdeck.errors import ConfigError
from simdeck.stored import read_limited

MAGIC = b"NES\x1a"
HEADER_BYTES = 16
TRAINER_BYTES = 512
TRAINER_OFFSET = 0x1000
"""Where a trainer goes in the cartridge's RAM."""
PROGRAM_BANK_BYTES = 0x4000
TILE_BANK_BYTES = 0x2000
RAM_BANK_BYTES = 0x2000
MAX_BYTES = 16 << 20
_VERTICAL, _BATTERY, _TRAINER, _FOUR_SCREENS = 1, 2, 4, 8
# Games that need other RAM than an iNES header implies, by the CRC-32 of the program and the tiles:
# Low G Man, Koei's games on the SOROM board, and those on SXROM.
_KNOWN_RAM_BYTES = {
    **dict.fromkeys((0x93991433, 0xAF65AA84), 0),
    **dict.fromkeys((0x2225C20F, 0xFB69743A, 0x4642DDA6, 0x3F7AD415, 0x2B11E0B0), 0x4000),
    **dict.fromkeys((0xC6182024, 0xABBF7217, 0xCCF35C02), 0x4000),
    **dict.fromkeys((0xB8747ABF, 0xC3DE7C69, 0xC9556B36), 0x8000),
}
_OTHER_FILES = {
    b"UNIF": "it is a UNIF image; convert it to NES 2.0",
    b"FDS\x1a": "it is a disk image",
    b"\x01*NINTENDO-HVC*": "it is a disk image",
    b"NESM\x1a": "it is music in the NSF format",
    b"7z\xbc\xaf": "it is a 7z archive; unpack it first",
    b"Rar!": "it is a RAR archive; unpack it first",
    b"PATCH": "it is an IPS patch; apply it to its ROM first",
}


@dataclass(frozen=True)
class Rom:
    """An iNES file's bytes, and what its header says."""

    path: Path
    data: bytes

    @property
    def sha1(self) -> str:
        """Of the program and the tiles, since all else differs between dumps of one cartridge."""
        return self.hashes[0]

    @cached_property
    def hashes(self) -> tuple[str, str]:
        """What definitions and snapshots may know it by: `sha1`, and that of all but the header."""
        return _sha1(self.program + self.tiles), _sha1(self.data[HEADER_BYTES:])

    @property
    def trainer(self) -> bytes:
        return self.data[HEADER_BYTES : self._ends[0]]

    @property
    def program(self) -> bytes:
        return self.data[self._ends[0] : self._ends[1]]

    @property
    def tiles(self) -> bytes:
        return self.data[self._ends[1] : self._ends[2]]

    @cached_property
    def image(self) -> bytes:
        """The file as emulators read it best: sizes in whole banks, and nothing after the last."""
        program = self.program if self.is_nrom_368 else mirrored(self.program)
        program *= max(PROGRAM_BANK_BYTES // len(program), 1)
        tiles = mirrored(self.tiles) if len(self.tiles) % TILE_BANK_BYTES else self.tiles
        tiles *= max(TILE_BANK_BYTES // (len(tiles) or 1), 1)
        programs, tile_banks = len(program) // PROGRAM_BANK_BYTES, len(tiles) // TILE_BANK_BYTES
        header = bytearray(self.data[:HEADER_BYTES])
        header[4:6] = programs & 0xFF, tile_banks & 0xFF
        if self._is_nes2:
            header[9] = tile_banks >> 8 << 4 | programs >> 8
        # Boards with more registers than iNES knows of keep further ROMs at the end, as NES 2.0 declares.
        further = self.data[self._ends[2] :] if self._is_nes2 and self.data[14] & 3 else b""
        return bytes(header) + self.trainer + program + tiles + further

    @property
    def beyond_plain_header(self) -> str | None:
        """What an emulator that knows only iNES, and not NES 2.0, would play wrongly."""
        if self.mapper > 0xFF:
            return f"uses mapper {self.mapper}"
        if len(self.program) > 0x100 * PROGRAM_BANK_BYTES or len(self.tiles) > 0xFF * TILE_BANK_BYTES:
            return "has more banks than an iNES header can count"
        return "is for the NROM-368 board" if self.is_nrom_368 else None

    def with_battery(self) -> "Rom":
        return replace(self, data=self.data[:6] + bytes([self.data[6] | _BATTERY]) + self.data[7:])

    @property
    def has_battery(self) -> bool:
        return bool(self.data[6] & _BATTERY)

    @property
    def mirrors_vertically(self) -> bool:
        return bool(self.data[6] & _VERTICAL)

    @property
    def has_four_screens(self) -> bool:
        return bool(self.data[6] & _FOUR_SCREENS)

    @property
    def is_arcade(self) -> bool:
        return self.data[7] & 3 == 1

    @property
    def is_nrom_368(self) -> bool:
        return self.mapper == 0 and len(self.program) == 3 * PROGRAM_BANK_BYTES

    @property
    def is_ntsc(self) -> bool:
        """Whether it is for an NTSC console, or for any."""
        return not self.data[12 if self._is_nes2 else 9] & 1

    @property
    def mapper(self) -> int:
        high = self.data[8] & 0x0F if self._is_nes2 else 0
        return high << 8 | self.data[7] & 0xF0 | self.data[6] >> 4

    @property
    def submapper(self) -> int:
        """Which of the mapper's boards it is, or 0 if the header does not say."""
        return self.data[8] >> 4 if self._is_nes2 else 0

    @cached_property
    def ram_bytes(self) -> int | None:
        """The size of the cartridge's RAM, or None if it is whatever is usual for its mapper."""
        known = _KNOWN_RAM_BYTES.get(zlib.crc32(self.program + self.tiles))
        if known is None and self._is_nes2:
            return _ram_bytes(self.data[10])
        if known is None and self.mapper == 1 and self.data[8] in (2, 4):  # iNES seldom counts the banks.
            return self.data[8] * RAM_BANK_BYTES
        return known

    @property
    def tile_ram_bytes(self) -> int:
        """The size of the RAM that holds the tiles, if no ROM does."""
        declared = _ram_bytes(self.data[11]) if self._is_nes2 else 0
        return 0 if self.tiles else declared or TILE_BANK_BYTES

    @property
    def is_pal(self) -> bool:
        return self.data[12] & 3 == 1 if self._is_nes2 else bool(self.data[9] & 1)

    @property
    def declared_bytes(self) -> int:
        return self._ends[2]

    @property
    def _ends(self) -> tuple[int, int, int]:
        """Where the trainer, the program and the tiles end in the file."""
        high = self.data[9] if self._is_nes2 else 0
        program = _area_bytes(self.data[4], high & 0x0F, PROGRAM_BANK_BYTES)
        if not program:
            raise ConfigError(f"{self.path} is not a playable NES ROM: its header declares no program")
        start = HEADER_BYTES + (TRAINER_BYTES if self.data[6] & _TRAINER else 0)
        return start, start + program, start + program + _area_bytes(self.data[5], high >> 4, TILE_BANK_BYTES)

    @property
    def _is_nes2(self) -> bool:
        return self.data[7] & 0x0C == 0x08


def mirrored(chips: bytes) -> bytes:
    """Filled up to a power of two, as on a board whose last and smallest chip answers more than once."""
    while len(chips) & len(chips) - 1:
        smallest = len(chips) & -len(chips)
        chips += chips[-smallest:]
    return chips


def _sha1(content: bytes) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def _ram_bytes(shifts: int) -> int:
    """Of the chips with and without a battery, whose sizes NES 2.0 gives in four bits each."""
    return sum(64 << shift for shift in divmod(shifts, 16) if shift)


def _area_bytes(low: int, high: int, bank_bytes: int) -> int:
    if high == 0x0F:  # NES 2.0's exponent and multiplier.
        return (2 * (low & 3) + 1) << (low >> 2)
    return (high << 8 | low) * bank_bytes


def read_rom(path: Path) -> Rom:
    """The ROM in a file of any name, which may be gzipped, or the only one in a zip archive."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if data.startswith(b"PK") and len(data) <= MAX_BYTES:
            data = _unzip(path)
        elif data.startswith(b"\x1f\x8b"):
            data = read_limited(path, MAX_BYTES, gzipped=True)
    except OSError as error:
        raise ConfigError(f"cannot read the ROM {path}: {error.strerror or error}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a ROM")
    if not data.startswith(MAGIC):
        causes = (cause for magic, cause in _OTHER_FILES.items() if data.startswith(magic))
        raise ConfigError(f"{path} is not an NES ROM: {next(causes, 'it has no iNES header')}")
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
