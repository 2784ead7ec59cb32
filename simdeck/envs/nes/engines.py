"""Opens the emulator that the option `engine` names. Each is imported only when it is chosen."""

from simdeck.envs.nes.emulator import Emulator
from simdeck.envs.nes.options import NesOptions
from simdeck.envs.nes.rom import Rom


def open_emulator(options: NesOptions, rom: Rom) -> Emulator:
    """A console that has just been switched on with this ROM."""
    if options.engine == "native":
        from simdeck.envs.nes.native.emulator import NativeEmulator

        return NativeEmulator(rom, like_fceumm=options.timing != "hardware")
    if options.engine == "nes-py":
        from simdeck.envs.nes.nespy import NesPyEmulator

        return NesPyEmulator(rom)
    from simdeck.envs.nes.libretro import LibretroEmulator

    return LibretroEmulator(rom, options.core)
