"""What `md_macro` needs from an engine."""

from typing import Protocol

from simdeck.core.batch import Mask
from simdeck.envs.metadrive.macro.scene import RoadMap, Scene
from simdeck.envs.metadrive.macro.scene_list import SceneList
from simdeck.envs.metadrive.maps.cache import RecentMaps
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.maps.network import Table
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.registry import import_object

DROP_M = 1.0  # DI-drive's cars fall onto the road from this height, and the ego rolls back as it lands.
GENERATED_MAPS = RecentMaps(lambda spec: RoadMap.of(generate_network(spec)))
"""The maps of the native engine, shared by the whole process."""

_WORLDS = {"metadrive": "MetaDriveWorld", "native": "NativeWorld"}


class World(Protocol):
    """Moves the cars of a batch's scenes."""

    def load(self, spec: MapSpec) -> RoadMap:
        """Start afresh on this map."""

    def populate(self, scene: Scene) -> Scene:
        """Give the cars of a new scene their bodies."""

    def step(self, scenes: SceneList, actions: Table, active: Mask) -> None:
        """Run one step of each active scene, as `macro.task` lays down."""

    def push_egos(self, scenes: SceneList, active: Mask, speed_m_s: float) -> None: ...

    def close(self) -> None: ...


def open_world(engine: str) -> World:
    """Only the chosen engine is imported, since MetaDrive may not be installed."""
    world: World = import_object(f"{__package__}.{engine}:{_WORLDS[engine]}")()
    return world
