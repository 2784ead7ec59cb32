"""The buildings that the stand-in adds to DemoTown."""

from itertools import product
from typing import NamedTuple

from simdeck.standins.carla.geometry import Vector
from simdeck.standins.carla.rendering.meshes import Rgb, Tag, Triangles, box, joined

_WALLS: tuple[Rgb, ...] = (
    (205, 150, 120),
    (222, 208, 178),
    (160, 170, 190),
    (180, 120, 105),
    (200, 200, 205),
)
_WINDOWS: Rgb = (70, 90, 115)
_STOREY_M = 3.5


class Building(NamedTuple):
    """A box with rows of windows."""

    x: float
    y: float
    extent: Vector
    colour: Rgb

    def triangles(self) -> Triangles:
        length, width, height = self.extent
        windows = [
            box((self.x, self.y, (storey + 0.6) * _STOREY_M), band, Tag.BUILDING, _WINDOWS)
            for storey in range(round(2 * height / _STOREY_M))
            for band in ((length + 0.05, width - 1.5, 0.6), (length - 1.5, width + 0.05, 0.6))
        ]
        return joined([box((self.x, self.y, height), self.extent, Tag.BUILDING, self.colour), *windows])


def demo_buildings() -> list[Building]:
    """Four to a block, but for the corners with a bend, and a row along each outer street."""
    inner = [(x, y) for x, y in product((-56, -24, 24, 56), repeat=2) if abs(x) + abs(y) < 112]
    outer = [place for a, b in product((-48, -16, 16, 48), (-102, 102)) for place in ((a, b), (b, a))]
    return [
        Building(x, y, (10.0, 10.0, (2 + n * 5 % 3) * _STOREY_M / 2), _WALLS[n % len(_WALLS)])
        for n, (x, y) in enumerate(inner + outer)
    ]
