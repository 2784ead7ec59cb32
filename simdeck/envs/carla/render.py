"""The picture that `render` returns: every actor's views, side by side."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np

from simdeck.driving.task.picture import TaskPainter
from simdeck.envs.carla.sensors.base import Image, Sensor

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor

_MIN_TILE_PIXELS = 240
_MAX_COLUMNS_IN_ONE_ROW = 3
_CAPTION_PIXELS = 20
_TAG_CONTRAST = 8
_BLANK_TILE = (84, 84)


class Mosaic:
    """A grid of the sensors' pictures. Every actor of any scenario has a tile, so its size is fixed.

    A road user whose sensors have no picture is shown from above.
    """

    def __init__(self, sensors: Mapping[str, Mapping[str, Sensor]]) -> None:
        sizes: dict[tuple[str, str | None], tuple[int, ...]] = {}
        for name, own in sensors.items():
            blanks = {
                key: each.picture(np.zeros(each.space.shape, each.space.dtype)) for key, each in own.items()
            }
            shown: dict[str | None, tuple[int, ...]] = {
                key: blank.shape[:2] for key, blank in blanks.items() if blank is not None
            }
            for key, size in shown.items() or [(None, _BLANK_TILE)]:
                sizes[name, key] = size
        self._tiles = list(sizes)
        self._painters = {name: TaskPainter() for name, key in sizes if key is None}
        height, width = map(max, zip(*sizes.values(), strict=True))
        longest, count = max(width, height), len(sizes)
        zoom = 2 * math.ceil(_MIN_TILE_PIXELS / longest / 2) if longest < _MIN_TILE_PIXELS else 1
        self._width, self._height = max(width * zoom, _MIN_TILE_PIXELS), height * zoom
        self._columns = count if count <= _MAX_COLUMNS_IN_ONE_ROW else math.ceil(math.sqrt(count))

    def draw(self, actors: Mapping[str, "Actor"]) -> Image:
        rows, pitch = math.ceil(len(self._tiles) / self._columns), self._height + _CAPTION_PIXELS
        canvas = np.zeros((rows * pitch, self._columns * self._width, 3), np.uint8)
        for position, (name, key) in enumerate(self._tiles):
            actor = actors.get(name)
            if actor is None or not actor.is_present:
                continue
            top, left = position // self._columns * pitch, position % self._columns * self._width
            if (image := self._picture(actor, key)) is not None:
                tile = self._fit(image)
                canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
            first = position == 0 or self._tiles[position - 1][0] != name
            caption, corner = _caption(actor) if first else f"{name}  {key}", (left + 4, top + pitch - 6)
            cv2.putText(canvas, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
        return canvas

    def _picture(self, actor: "Actor", key: str | None) -> Image | None:
        if key is None:
            return actor.from_above(self._painters[actor.spec.name]) if actor.spec.moves else None
        sensor = actor.sensors[key]
        image = sensor.picture(sensor.value)
        if image is not None and sensor.options.type == "semantic_raw":
            return image * np.uint8(_TAG_CONTRAST)
        return image

    def _fit(self, image: Image) -> Image:
        height, width = image.shape[:2]
        zoom = min(self._width / width, self._height / height)
        size = max(int(width * zoom), 1), max(int(height * zoom), 1)
        return np.atleast_3d(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)).astype(np.uint8)


def _caption(actor: "Actor") -> str:
    now, spec = actor.now, actor.spec
    if not spec.moves:
        return spec.name if spec.type == "camera" else f"{spec.name}  {now.light}"
    state = "arrived" if now.reached_goal else now.next_command.lower()
    if now.collided:
        state = "crashed"
    if actor.trip["terminated"]:
        return f"{spec.name}  {state}"
    return f"{spec.name}  {3.6 * now.forward_speed:3.0f} km/h  {now.distance_to_goal:.0f} m  {state}"
