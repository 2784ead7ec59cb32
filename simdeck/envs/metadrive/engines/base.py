"""What `md_macro` needs from an engine."""

from typing import Protocol

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.macro.episode import MacroEpisode, RoadMap
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.kernels import Array
from simdeck.registry import import_object

_ENGINES = {"metadrive": "MetaDriveEngine", "native": "NativeEngine"}


class MacroEngine(Protocol):
    """Moves the cars of a batch's episodes."""

    def load(self, spec: MapSpec) -> RoadMap:
        """Start afresh on this map."""

    def populate(self, episode: MacroEpisode) -> None:
        """Take in a new episode."""

    def step(self, episodes: list[MacroEpisode], actions: Array, active: Mask) -> None:
        """Run one step of each active episode, as `macro.task` lays down."""

    def push_egos(self, episodes: list[MacroEpisode], active: Mask, speed_m_s: float) -> None: ...

    def close(self) -> None: ...


def open_engine(name: str) -> MacroEngine:
    """Only the chosen engine is imported, since MetaDrive may not be installed."""
    engine: MacroEngine = import_object(f"{__package__}.{name}:{_ENGINES[name]}")()
    return engine
