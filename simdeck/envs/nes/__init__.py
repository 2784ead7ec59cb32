"""Any NES ROM as a Gymnasium env, on a libretro core, nes-py or simdeck's own emulator."""

from typing import TYPE_CHECKING

from simdeck.lazy import lazy_exports

if TYPE_CHECKING:
    from simdeck.envs.nes.env import NesEnv
    from simdeck.envs.nes.game import Game
    from simdeck.envs.nes.options import NesOptions
    from simdeck.envs.nes.snapshot import Snapshot
    from simdeck.envs.nes.tools.search import RamSearch

__all__ = ["Game", "NesEnv", "NesOptions", "RamSearch", "Snapshot"]

_MODULES = {
    "Game": "game",
    "NesEnv": "env",
    "NesOptions": "options",
    "RamSearch": "tools.search",
    "Snapshot": "snapshot",
}
__getattr__, __dir__ = lazy_exports(__name__, _MODULES)
