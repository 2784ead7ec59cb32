"""Any NES ROM as a Gymnasium env, on a libretro core or nes-py."""

from typing import TYPE_CHECKING, Any

from simdeck.registry import import_object

if TYPE_CHECKING:
    from simdeck.envs.nes.env import NesEnv
    from simdeck.envs.nes.game import Game
    from simdeck.envs.nes.options import NesOptions
    from simdeck.envs.nes.snapshot import Snapshot

__all__ = ["Game", "NesEnv", "NesOptions", "Snapshot"]

_MODULES = {"Game": "game", "NesEnv": "env", "NesOptions": "options", "Snapshot": "snapshot"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_object(f"{__name__}.{_MODULES[name]}:{name}")
