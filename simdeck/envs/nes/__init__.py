"""Any NES ROM as a Gymnasium env, on a libretro core, nes-py or simdeck's own emulator."""

from typing import TYPE_CHECKING

from lazy_loader import attach as _attach

if TYPE_CHECKING:
    from simdeck.envs.nes.env import NesEnv
    from simdeck.envs.nes.game import Game
    from simdeck.envs.nes.options import NesOptions
    from simdeck.envs.nes.snapshot import Snapshot
    from simdeck.envs.nes.tools.search import RamSearch

__all__ = ["Game", "NesEnv", "NesOptions", "RamSearch", "Snapshot"]

__getattr__, __dir__, _ = _attach(
    __name__,
    submod_attrs={
        "game": ["Game"],
        "env": ["NesEnv"],
        "options": ["NesOptions"],
        "tools.search": ["RamSearch"],
        "snapshot": ["Snapshot"],
    },
)
