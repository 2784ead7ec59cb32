"""Opens the emulator that the option `engine` names. Each is imported only when it is chosen."""

from pathlib import Path

from simdeck.envs.nes.emulator import Emulator
from simdeck.envs.nes.rom import Rom


def open_emulator(engine: str, rom: Rom, core: Path | None) -> Emulator:
    """A console that has just been switched on with this ROM."""
    if engine == "nes-py":
        from simdeck.envs.nes.nespy import NesPyEmulator

        return NesPyEmulator(rom)
    from simdeck.envs.nes.libretro import LibretroEmulator

    return LibretroEmulator(rom, core)
