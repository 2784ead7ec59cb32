"""The buildings that the stand-in adds to DemoTown."""

from typing import NamedTuple

from simdeck.driving.physics.vectors import Vector
from simdeck.envs.carla.opendrive.demo_town import STOREY_M, buildings
from simdeck.standins.carla.rendering.meshes import Rgb, Tag, Triangles, box, joined

_WALLS: tuple[Rgb, ...] = (
    (205, 150, 120),
    (222, 208, 178),
    (160, 170, 190),
    (180, 120, 105),
    (200, 200, 205),
)
_WINDOWS: Rgb = (70, 90, 115)


class Building(NamedTuple):
    """A box with rows of windows."""

    x: float
    y: float
    extent: Vector
    colour: Rgb

    def triangles(self) -> Triangles:
        length, width, height = self.extent
        windows = [
            box((self.x, self.y, (storey + 0.6) * STOREY_M), band, Tag.BUILDING, _WINDOWS)
            for storey in range(round(2 * height / STOREY_M))
            for band in ((length + 0.05, width - 1.5, 0.6), (length - 1.5, width + 0.05, 0.6))
        ]
        return joined([box((self.x, self.y, height), self.extent, Tag.BUILDING, self.colour), *windows])


def demo_buildings() -> list[Building]:
    return [Building(*place, _WALLS[number % len(_WALLS)]) for number, place in enumerate(buildings())]
