"""How vehicles, walkers and traffic lights look: a few boxes each, around the actor's origin."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from simdeck.envs.carla.towns.signals import POLE_EXTENT
from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.rendering.meshes import Rgb, Tag, Triangles, box, joined
from simdeck.standins.carla.simulation.blueprints import BLUEPRINTS

LAMP_NAMES = ("red", "yellow", "green", "off")  # In the order of carla.TrafficLightState.
_VISIBLE_M = 150.0
_DARK: Rgb = (28, 28, 30)
_GLASS: Rgb = (45, 62, 80)
_SKIN: Rgb = (215, 165, 130)
_LAMPS: dict[str, tuple[float, Rgb]] = {
    "red": (3.85, (255, 20, 20)),
    "yellow": (3.35, (255, 220, 0)),
    "green": (2.85, (20, 255, 60)),
}


class Model(NamedTuple):
    """The first fields of a piece."""

    first: int
    last: int
    radius_m: float
    visible_m: float


def _car(length: float, width: float, height: float, tag: Tag) -> Iterator[Triangles]:
    yield box((0, 0, 0.75 * height), (0.99 * length, 0.97 * width, 0.45 * height), tag)
    cabin_x, cabin = -0.12 * length, (0.5 * length, 0.85 * width)
    yield box((cabin_x, 0, 1.55 * height), (*cabin, 0.35 * height), tag, _GLASS)
    yield box((cabin_x, 0, 1.95 * height), (*cabin, 0.05 * height), tag)
    for end, side in product((-1, 1), repeat=2):
        yield box((0.6 * end * length, side * (width - 0.12), 0.3), (0.32, 0.12, 0.3), tag, _DARK)
        lamp = (255, 250, 200) if end > 0 else (150, 10, 10)
        yield box((end * (length - 0.03), 0.68 * side * width, height), (0.03, 0.2, 0.07), tag, lamp)


def _two_wheeler(length: float, width: float, height: float, tag: Tag) -> Iterator[Triangles]:
    for end in (-1, 1):
        yield box((end * (length - 0.3), 0, 0.3), (0.3, 0.06, 0.3), tag, _DARK)
    yield box((0, 0, 0.6), (0.7 * length, 0.4 * width, 0.15), tag)
    yield box((-0.1, 0, height + 0.22), (0.16, 0.75 * width, height - 0.48), Tag.RIDER)
    yield box((-0.05, 0, 2 * height - 0.13), (0.11, 0.11, 0.13), Tag.RIDER, _SKIN)


def _walker(length: float, width: float, height: float) -> Iterator[Triangles]:
    yield box((0, 0, -0.5 * height), (0.7 * length, 0.9 * width, 0.5 * height), Tag.PEDESTRIAN, (40, 45, 90))
    yield box((0, 0, 0.36 * height), (length, width, 0.36 * height), Tag.PEDESTRIAN)
    yield box((0, 0, 0.86 * height), (0.11, 0.11, 0.14 * height), Tag.PEDESTRIAN, _SKIN)


def pole(foot: Pose) -> Triangles:
    return box((foot.x, foot.y, foot.z + POLE_EXTENT[2]), POLE_EXTENT, Tag.POLE, (120, 120, 125))


def _light(lamp: str) -> Iterator[Triangles]:
    """A light's y axis points at its traffic. The lamp is oversized, to show in small images."""
    yield box((0, 0, 3.35), (0.48, 0.12, 0.98), Tag.TRAFFIC_LIGHT, _DARK)
    if lamp in _LAMPS:
        height_m, colour = _LAMPS[lamp]
        glow = box((0, 0.13, height_m), (0.43, 0.01, 0.43), Tag.TRAFFIC_LIGHT, colour)
        glow["ink"] = glow["ink"][-1]  # A lamp is as bright from every side as a box is on top.
        yield glow


def _shapes() -> Iterator[tuple[str, Iterator[Triangles]]]:
    for name, blueprint in BLUEPRINTS.items():
        if blueprint.tag is Tag.CAR or blueprint.tag is Tag.TRUCK:
            yield name, _car(*blueprint.extent, blueprint.tag)
        elif blueprint.tag == Tag.PEDESTRIAN:
            yield name, _walker(*blueprint.extent)
        elif blueprint.tag:
            yield name, _two_wheeler(*blueprint.extent, blueprint.tag)
    for lamp in LAMP_NAMES:
        yield lamp, _light(lamp)


def _catalogue() -> tuple[Triangles, dict[str, Model]]:
    shapes = {name: joined(boxes) for name, boxes in _shapes()}
    models, count = {}, 0
    for name, shape in shapes.items():
        radius_m = float(np.linalg.norm(shape["corners"], axis=2).max())
        models[name] = Model(count, count + len(shape), radius_m, _VISIBLE_M)
        count += len(shape)
    return joined(shapes.values()), models


MODEL_TRIANGLES, MODELS = _catalogue()
