"""The picture that `render` returns: every actor's view, side by side."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np

from simdeck.envs.carla.actor_options import ActorSpec

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor
    from simdeck.envs.carla.world.sensors import Image

_MIN_TILE_PIXELS = 240
_MAX_COLUMNS_IN_ONE_ROW = 3
_CAPTION_PIXELS = 20
_TAG_CONTRAST = 8


class Mosaic:
    """A grid of the actors' views. Every actor of any scenario has a tile, so its size is fixed."""

    def __init__(self, specs: Iterable[ActorSpec]) -> None:
        self._specs = list(specs)
        width, height = max(spec.width for spec in self._specs), max(spec.height for spec in self._specs)
        zoom = 2 * math.ceil(_MIN_TILE_PIXELS / max(width, height) / 2) if max(width, height) < 240 else 1
        self._width, self._height = max(width * zoom, _MIN_TILE_PIXELS), height * zoom
        count = len(self._specs)
        self._columns = count if count <= _MAX_COLUMNS_IN_ONE_ROW else math.ceil(math.sqrt(count))

    def draw(self, actors: Mapping[str, "Actor"]) -> "Image":
        rows, pitch = math.ceil(len(self._specs) / self._columns), self._height + _CAPTION_PIXELS
        canvas = np.zeros((rows * pitch, self._columns * self._width, 3), np.uint8)
        for position, spec in enumerate(self._specs):
            if (actor := actors.get(spec.name)) is None:
                continue
            top, left = position // self._columns * pitch, position % self._columns * self._width
            if actor.camera is not None:
                tile = self._fit(actor.camera.image, spec)
                canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
            corner = (left + 4, top + pitch - 6)
            cv2.putText(canvas, _caption(actor), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
        return canvas

    def _fit(self, image: "Image", spec: ActorSpec) -> "Image":
        zoom = min(self._width / spec.width, self._height / spec.height)
        size = int(spec.width * zoom), int(spec.height * zoom)
        shown = image * np.uint8(_TAG_CONTRAST) if spec.camera == "semantic_raw" else image
        return np.atleast_3d(cv2.resize(shown, size, interpolation=cv2.INTER_NEAREST)).astype(np.uint8)


def _caption(actor: "Actor") -> str:
    now, spec = actor.now, actor.spec
    if not spec.moves:
        return spec.name if spec.type == "camera" else f"{spec.name}  {now.light}"
    state = "crashed" if now.collided else "arrived" if now.reached_goal else now.next_command.lower()
    pace = "" if actor.finished else f"{3.6 * now.forward_speed:3.0f} km/h  {now.distance_to_goal:.0f} m  "
    return f"{spec.name}  {pace}{state}"
